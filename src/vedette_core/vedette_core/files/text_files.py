"""Reading the text files that people write."""

from pathlib import Path

from vedette_core.errors import VedetteError


def read_text(path: Path, max_bytes: int) -> str:
    """UTF-8 text, with or without a byte-order mark, and with every line end as a newline."""
    try:
        if path.stat().st_size > max_bytes:
            limit = f"{max_bytes >> 20} MB" if max_bytes >> 20 else f"{max_bytes >> 10} kB"
            raise VedetteError(f"{path} is larger than the limit of {limit}")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise VedetteError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise VedetteError(
            f"{path} is not UTF-8 text; save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8')"
        )
    return text
