"""What the face commands print."""

import json
import sys

from vedette_core.names import printable


def say(text: str, record: object = None) -> None:
    """Print `record` as JSON, or else `text`."""
    print(printable(text) if record is None else json.dumps(record))


def note(text: str) -> None:
    """Print a remark on standard error, unless it is empty."""
    if text:
        print(f"note: {printable(text)}", file=sys.stderr)
