"""Files that ship with the code.

`share/` holds links in a checkout and copies in a wheel or a colcon install, so one path
serves all three.
"""

from pathlib import Path

_SHARE = Path(__file__).parent / "share"

CONFIG = (_SHARE / "config").resolve()
MESSAGE_DEFINITIONS = (_SHARE / "msg").resolve()
DEMO_MODEL = CONFIG / "demo_model"
