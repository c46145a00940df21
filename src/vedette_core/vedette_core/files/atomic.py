"""Output that appears whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vedette_core.errors import VedetteError


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a path beside `target`; on success, the file or folder made there becomes `target`.

    A folder that already exists keeps whatever the new one does not replace, since it may hold
    the user's own files. Its files are then replaced one by one, each whole.
    """
    place = target.resolve()
    place.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=place.parent, prefix=f".{place.name}.") as scratch:
        draft = Path(scratch) / place.name
        yield draft
        if place.exists() and place.is_dir() != draft.is_dir():
            found = "a folder" if place.is_dir() else "a file"
            raise VedetteError(f"{target} is {found}; choose another path for the output")
        for file in [draft, *draft.rglob("*")]:
            if file.is_file():
                with file.open("rb") as written:
                    os.fsync(written.fileno())
        _move(draft, place)


def _move(draft: Path, target: Path) -> None:
    if draft.is_dir() and target.is_dir():
        for child in list(draft.iterdir()):
            _move(child, target / child.name)
    else:
        draft.replace(target)
