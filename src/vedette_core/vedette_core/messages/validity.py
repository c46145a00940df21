"""The fields by which a message says that it is invalid, found from its type's structure."""

import re
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral, Real
from operator import attrgetter
from typing import Any

import numpy as np

from vedette_core.config.field_paths import Path, parse_field, spell_field
from vedette_core.config.readings import Marker
from vedette_core.errors import MessageError
from vedette_core.messages.fields import field_names

_GOOD_FLAG = re.compile(r"(?:is_)?(?:valid|ok|healthy)|(?:data|measurement|reading)_(?:valid|ok)")
_GOOD_PART = re.compile(r"(?:is_)?(\w+)_valid|valid_(\w+)")
_BAD_FLAG = re.compile(r"(?:is_|has_)?(?:invalid|error|fault)")
_STATUS = re.compile(r"(?:\w+_)?(?:status|state|quality|validity)|fix_type")
_BAD_STATUS = re.compile(r"(?:^|_)(?:NO_FIX|INVALID|NOT_VALID|ERROR|FAULT|FAIL|FAILED|FAILURE)$")
_NEGATED = re.compile(r"(?:^|_)NO_(?:ERROR|FAULT|FAILURE)$")
_COVARIANCE = re.compile(r"(?:(\w+)_)?(?:co)?variance")


class DisownedError(MessageError):
    """The message says that it holds no measurement. It counts as a lost sample."""


def find_markers(message: Any, above: Path = ()) -> Iterator[tuple[Marker, list[Path]]]:
    """Each marker in a message, with the paths of the parts that it speaks for."""
    names = [name for name in field_names(message) if name != "header"]
    for name in names:
        value, path = getattr(message, name), (*above, name)
        if field_names(value):
            for marker, parts in find_markers(value, path):
                # A status message speaks for the message that holds it.
                yield marker, [above] if _STATUS.fullmatch(name) else parts
        elif match := _COVARIANCE.fullmatch(name):
            parts = _parts(above, names, name, match[1])
            if isinstance(value, Real):
                yield Marker(field=spell_field(path), values=(-1,)), parts
            elif isinstance(value, np.ndarray) and value.size:
                yield Marker(field=spell_field((*path, 0)), values=(-1,)), parts
        elif isinstance(value, Integral | np.bool_):
            match = None if _GOOD_FLAG.fullmatch(name) else _GOOD_PART.fullmatch(name)
            part = match and (match[1] or match[2])
            if values := (0,) if match else _invalid_values(message, name):
                marker = Marker(field=spell_field(path), values=values)
                if parts := _parts(above, names, name, part):
                    yield marker, parts


def marker_check(markers: Sequence[Marker]) -> Callable[[Any], None]:
    """A function that raises DisownedError for a message in which one of the markers is set."""
    checks = []
    for marker in markers:
        path = parse_field(marker.field)
        get = attrgetter(".".join(step for step in path if isinstance(step, str)))
        checks.append((get, isinstance(path[-1], int), marker.values, marker.field))

    def check(message: Any) -> None:
        for get, is_array, values, field in checks:
            if (value := get(message)[0] if is_array else get(message)) in values:
                raise DisownedError(f"its messages say that they are invalid: {field} is {value:g}")

    return check


def _parts(above: Path, names: list[str], marker: str, part: str | None) -> list[Path]:
    """The fields that are named after `part`, or with none the whole of their message."""
    if not part:
        return [above]
    named = (name for name in names if f"{name}_".startswith(f"{part}_") and name != marker)
    return [(*above, name) for name in named]


def _invalid_values(message: Any, name: str) -> tuple[int, ...]:
    if _GOOD_FLAG.fullmatch(name):
        return (0,)
    if _BAD_FLAG.fullmatch(name) and isinstance(getattr(message, name), bool | np.bool_):
        return (1,)
    if not _STATUS.fullmatch(name):
        return ()
    # A constant belongs to the field that its name begins with, and else to the only status.
    fields = field_names(message)
    constants = [constant for constant in dir(type(message)) if constant.isupper()]
    own = [constant for constant in constants if constant.startswith(f"{name.upper()}_")]
    if not own and sum(bool(_STATUS.fullmatch(field)) for field in fields) == 1:
        taken = tuple(f"{field.upper()}_" for field in fields)
        own = [constant for constant in constants if not constant.startswith(taken)]
    bad = (one for one in own if _BAD_STATUS.search(one) and not _NEGATED.search(one))
    values = (getattr(message, constant) for constant in bad)
    return tuple(sorted({value for value in values if isinstance(value, int)}))
