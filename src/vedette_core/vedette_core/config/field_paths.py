"""Field paths such as `twist.twist.linear.x`, `ranges[0:90]` and `position.left_wheel`."""

import re

Step = str | int | slice
Path = tuple[Step, ...]

_STEP = re.compile(r"(?:^|\.)([^.\[\]]+)|\[([^\[\]]+)\]")


def parse_field(field: str) -> Path:
    """The names, indices and slices in a path's text. Raises ValueError."""
    matches = list(_STEP.finditer(field))
    if not matches or "".join(match[0] for match in matches) != field or field[0] in ".[":
        raise ValueError(f"{field!r} is not a field; write it like linear_acceleration.x or data.0")
    return tuple(_parse_step((match[1] or match[2]).strip()) for match in matches)


def _parse_step(text: str) -> Step:
    if re.fullmatch(r"-?\d{1,9}", text):
        return int(text)
    if re.fullmatch(r"(-?\d{1,9})?:(-?\d{1,9})?(:[1-9]\d{0,8})?", text):
        return slice(*(int(bound) if bound else None for bound in text.split(":")))
    return text.strip("'\"")
