"""Names that people choose: matching them, suggesting them, and fitting them into ROS."""

import difflib
import re
import unicodedata
import zlib
from collections.abc import Iterable

_PLAIN_TOKEN = re.compile(r"[A-Za-z](_?[A-Za-z0-9])*")
_MOST_CHOICES_LISTED = 12


def topic_token(name: str) -> str:
    """A valid ROS name token. A name that has to change gets a checksum, so it stays distinct."""
    if _PLAIN_TOKEN.fullmatch(name):
        return name
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    words = re.findall(r"[A-Za-z0-9]+", letters)
    if not words or words[0][0].isdigit():
        words.insert(0, "n")
    return "_".join([*words, f"{zlib.crc32(name.encode()):08x}"])


def fold(name: str) -> str:
    """The form in which two spellings of one name are equal: any case, any word separator."""
    name = unicodedata.normalize("NFKC", name).casefold().replace("_", " ")
    # A hyphen between words separates them; in -1 or A- it is part of the name.
    return " ".join(re.sub(r"(?<=\w)-(?=\w)", " ", name).split())


def suggest(name: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name: the near miss, or else the choices."""
    known = {fold(choice): choice for choice in choices}
    if near := difflib.get_close_matches(fold(name), known, n=1, cutoff=0.65):
        return f"did you mean {known[near[0]]!r}?"
    if not known:
        return "there are none to choose from"
    listed = ", ".join(repr(choice) for choice in list(known.values())[:_MOST_CHOICES_LISTED])
    return f"choose from {listed}{', ...' if len(known) > _MOST_CHOICES_LISTED else ''}"


def printable(text: str) -> str:
    """Text from a file with its control characters spelt out, so that it is safe on a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts run2 before run10."""
    return [(int(digits or -1), text) for text, digits in re.findall(r"(\D*)(\d*)", name)]


def full_type_name(name: str) -> str:
    """`sensor_msgs/Imu` and `sensor_msgs.msg.Imu` as `sensor_msgs/msg/Imu`."""
    parts = re.split(r"/|\.|::", name)
    return "/".join([parts[0], "msg", parts[1]] if len(parts) == 2 else parts)
