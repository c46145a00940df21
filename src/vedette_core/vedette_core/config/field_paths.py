"""Field paths such as `twist.twist.linear.x`, `ranges[0:90]` and `position.left_wheel`."""

import re
from collections.abc import Iterable

Step = str | int | slice
Path = tuple[Step, ...]

_STEP = re.compile(r"(?:^|\.)([^.\[\]]+)|\[([^\[\]]+)\]")


def parse_field(field: str) -> Path:
    """The names, indices and slices in a path's text. Raises ValueError."""
    matches = list(_STEP.finditer(field))
    if not matches or "".join(match[0] for match in matches) != field or field[0] in ".[":
        raise ValueError(f"{field!r} is not a field; write it like linear_acceleration.x or data.0")
    return tuple(_parse_step((match[1] or match[2]).strip()) for match in matches)


def spell_field(path: Path) -> str:
    """The text that `parse_field` reads as this path."""
    return "".join(map(_spell_step, path))[1:]


def is_under(path: Path, parts: Iterable[Path]) -> bool:
    """Whether the path is one of `parts`, or leads into one."""
    return any(path[: len(part)] == part for part in parts)


def _spell_step(step: Step) -> str:
    if isinstance(step, slice):
        bounds = (step.start, step.stop, step.step)[: 3 if step.step else 2]
        return f"[{':'.join('' if bound is None else str(bound) for bound in bounds)}]"
    is_plain = isinstance(step, int) or re.fullmatch(r"(?![-\d:])[^.\[\]]+", step)
    return f".{step}" if is_plain else f"[{str(step)!r}]"


def _parse_step(text: str) -> Step:
    if re.fullmatch(r"-?\d{1,9}", text):
        return int(text)
    if re.fullmatch(r"(-?\d{1,9})?:(-?\d{1,9})?(:[1-9]\d{0,8})?", text):
        return slice(*(int(bound) if bound else None for bound in text.split(":")))
    return text.strip("'\"")
