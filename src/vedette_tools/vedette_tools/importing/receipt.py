"""The list of files that imports have written to a folder, so that they replace no others."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from vedette_core.files.own_output import check_replaceable

RECEIPT = ".vedette-import.json"
_STORAGE = (".mcap", ".db3", ".zstd", ".bag")


def claim_files(draft: Path, out: Path, bags: Iterable[str]) -> None:
    """Add a receipt to `draft`. Raises if moving it to `out` would spoil someone else's file."""
    check_replaceable(out / RECEIPT, "an import's list of files", _read)
    earlier = _read(out / RECEIPT) if (out / RECEIPT).is_file() else {}
    files = sorted(file for file in draft.rglob("*") if file.is_file())
    written = {file.relative_to(draft).as_posix(): _digest(file) for file in files}

    def is_own(file: Path) -> bool:
        name = file.relative_to(out).as_posix()
        return _digest(file) in (earlier.get(name), written.get(name))

    # Another recording's files would not be replaced, but would become part of the new bag.
    beside = [file for bag in bags for file in (out / bag).glob("*") if file.suffix in _STORAGE]
    for file in dict.fromkeys([*(out / name for name in written), *beside]):
        check_replaceable(file, "as an earlier import left it", is_own)
    (draft / RECEIPT).write_text(json.dumps({"sha256": earlier | written}, indent=1))


def _read(receipt: Path) -> dict[str, str]:
    return dict(json.loads(receipt.read_bytes() or '{"sha256": {}}')["sha256"])


def _digest(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as content:
        while block := content.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
