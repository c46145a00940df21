"""A column of times, however it is spelt, as integer nanoseconds."""

import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np

from vedette_core.arrays import Ints
from vedette_core.files.tables import parse_number, parse_seconds, row_error
from vedette_core.units import SECOND

_UNITS_NS = {"s": SECOND, "ms": 1_000_000, "us": 1_000, "ns": 1}
_LATEST_NS = 2**31 * SECOND
_DATE = re.compile(
    r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)[T _]+(\d\d?):(\d\d):(\d\d)(?:[.,](\d+))?"
    r" ?(?:Z|UTC|([+-]\d\d):?(\d\d)?)?"
)
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def parse_times(
    path: Path, lines: Sequence[int], cells: Sequence[str], unit: str, time_format: str | None
) -> Ints:
    """Numbers in `unit`, clock times, or dates with the year first (UTC by default)."""
    unit_ns = _UNITS_NS[unit]
    if not time_format and (times := _parse_at_once(cells, unit_ns)) is not None:
        return times
    parse, hint = _parser_for(cells[0], time_format, unit_ns)
    parsed = []
    for line, cell in zip(lines, cells, strict=True):
        try:
            parsed.append(parse(cell.strip()))
        except ValueError:
            raise row_error(path, line, f"the time {cell!r} cannot be read; {hint}") from None
        if abs(parsed[-1]) >= _LATEST_NS:
            problem = f"the time {cell!r} lies past 2038; set `time_unit`, such as ms"
            raise row_error(path, line, problem)
    return np.array(parsed, np.int64)


def _parse_at_once(cells: Sequence[str], unit_ns: int) -> Ints | None:
    """The two usual spellings, through NumPy. None leaves the work to the careful parser."""
    with suppress(ValueError, OverflowError, Warning), warnings.catch_warnings():
        warnings.simplefilter("error")
        if _DATE.fullmatch(cells[0]) and min(map(len, cells)) >= len("2000-01-01 00:00:00"):
            dates = np.array(cells, "datetime64[ns]").view(np.int64)
            return dates if dates.min() > 0 and dates.max() < _LATEST_NS else None
        numbers = np.array(cells, float)
        if np.abs(numbers).max() * unit_ns < _LATEST_NS:
            if unit_ns == 1:
                return np.array(cells, np.int64)
            # A double holds seconds since 1970 to a quarter of a microsecond.
            grain = 1000 if numbers.max() * unit_ns > 2**53 else 1
            return np.round(numbers * (unit_ns // grain)).astype(np.int64) * grain
    return None


def _parser_for(
    first: str, time_format: str | None, unit_ns: int
) -> tuple[Callable[[str], int], str]:
    def formatted(cell: str) -> int:
        moment = datetime.strptime(cell, time_format or "")
        # A format with no date gives the year 1900.
        return _since_epoch(moment.replace(year=1970) if moment.year == 1900 else moment)

    def number(cell: str) -> int:
        plain = parse_number(cell)
        if plain is not None:
            return round(plain * unit_ns)
        if (seconds := parse_seconds(cell)) is None:
            raise ValueError(cell)
        return round(seconds * SECOND)

    if time_format:
        return formatted, f"it does not match the time_format {time_format!r}"
    hint = (
        "write numbers, or dates like 2024-12-31 23:59:59.5, or give a `time_format` such as "
        "'%d/%m/%Y %H:%M:%S.%f'"
    )
    return (_date if _DATE.fullmatch(first.strip()) else number), hint


def _date(cell: str) -> int:
    if not (match := _DATE.fullmatch(cell)):
        raise ValueError(cell)
    year, month, day, hour, minute, second = map(int, match.groups()[:6])
    fraction, zone_hours, zone_minutes = (part or "0" for part in match.groups()[6:])
    sign = -1 if zone_hours.startswith("-") else 1
    zone = timezone(timedelta(hours=int(zone_hours), minutes=sign * int(zone_minutes)))
    moment = datetime(year, month, day, hour, minute, second, tzinfo=zone)
    return _since_epoch(moment) + int(fraction[:9].ljust(9, "0"))


def _since_epoch(moment: datetime) -> int:
    aware = moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)
    return (aware - _EPOCH) // timedelta(microseconds=1) * 1000
