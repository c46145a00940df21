"""A command replaces only its own earlier output of the same kind."""

from collections.abc import Callable
from pathlib import Path

from vedette_core.errors import VedetteError


def check_replaceable(path: Path, kind: str, is_own: Callable[[Path], object]) -> None:
    """Refuse `path` unless nothing is there, it is empty, or `is_own(path)` is true.

    Call it before any work, for each file or folder that will be written:

        check_replaceable(out, "an earlier report", lambda file: "trials" in read_json(file))

    `is_own` may simply parse: whatever it raises means that the content is someone else's.
    """
    if not path.exists() or _is_empty(path):
        return
    try:
        # A pipe or a device is never ours, and reading one could wait for ever.
        own = (path.is_file() or path.is_dir()) and is_own(path)
    except Exception:
        own = False
    if not own:
        raise VedetteError(
            f"{path} already exists and is not {kind}; choose another name, or move it away"
        )


def _is_empty(path: Path) -> bool:
    if path.is_dir():
        return not any(path.iterdir())
    return path.is_file() and path.stat().st_size == 0
