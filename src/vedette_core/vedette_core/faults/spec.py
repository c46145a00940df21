"""A fault as users write it: SENSORS:KIND[=AMOUNT][@START[-END]]."""

import re
from dataclasses import dataclass
from pathlib import Path

from vedette_core.config.rig import Rig
from vedette_core.errors import VedetteError
from vedette_core.faults.kinds import KINDS

_FORM = "SENSOR[,SENSOR]:KIND[=AMOUNT][@START[-END]]"
_EXAMPLES = "camera:covered@10-20, imu,wheels:noise=-5 or imu:wrong=OTHER_BAG@30"
FAULT_HELP = (
    f"Break sensors: {_FORM}, such as {_EXAMPLES}. Times are seconds from the start. "
    f"Kinds: {', '.join(KINDS)}. May be repeated."
)
_SECONDS = r"\d{1,9}(?:\.\d*)?|\.\d+"
_SPAN = re.compile(rf"\s*({_SECONDS})\s*(?:-\s*({_SECONDS})?)?\s*")


@dataclass(frozen=True)
class Fault:
    """It lasts from `start` up to `end`, in seconds of arrival time from the recording's start.

    With no `amount` the kind's default holds. `donor` is the bag that `wrong` takes from.
    """

    sensors: tuple[str, ...]
    kind: str
    amount: float | None = None
    start: float = 0.0
    end: float | None = None
    donor: Path | None = None

    def check(self, rig: Rig) -> None:
        """Raise VedetteError if the rig lacks a sensor, or the kind does not apply to it."""
        for name in self.sensors:
            if name not in rig.sensors:
                raise VedetteError(
                    f"fault on {name!r}: the rig has no such sensor; "
                    f"choose from {', '.join(rig.sensors)}"
                )
            if KINDS[self.kind].images_only and rig.sensors[name].kind != "image":
                raise VedetteError(
                    f"fault on {name!r}: only a camera can be {self.kind}; choose another kind"
                )


def parse_kind(text: str) -> tuple[str, float | None]:
    """KIND[=AMOUNT], as a kind's name and its amount."""
    name, has_amount, written = (part.strip() for part in text.partition("="))
    name = name.lower()
    if name not in KINDS:
        raise VedetteError(f"there is no fault kind {name!r}; choose from {', '.join(KINDS)}")
    kind = KINDS[name]
    if not has_amount:
        return name, None
    if kind.amount is None:
        raise VedetteError(f"fault {text!r}: {name} takes no amount; write it as {name}")
    low, high = kind.limits
    try:
        amount = float(written)
    except ValueError:
        amount = float("nan")
    if not low <= amount <= high:
        raise VedetteError(
            f"fault {text!r}: give a number from {low:g} to {high:g} ({kind.summary})"
        )
    return name, amount


def parse_fault(text: str) -> Fault:
    """A fault from text such as `imu:noise=-5@10-20`. Raises VedetteError."""
    names, _, rest = text.partition(":")
    sensors = tuple(dict.fromkeys(name.strip() for name in names.split(",")))
    what, _, when = rest.rpartition("@") if "@" in rest else (rest, "", "0")
    span = _SPAN.fullmatch(when)
    if not all(sensors) or not what.strip() or span is None:
        raise VedetteError(f"fault {text!r} should be {_FORM}, such as {_EXAMPLES}")
    start, end = float(span[1]), float(span[2]) if span[2] else None
    if end is not None and end <= start:
        raise VedetteError(f"fault {text!r} must end after it starts; write @START-END in seconds")
    name, _, donor = (part.strip() for part in what.partition("="))
    if name.lower() != "wrong":
        return Fault(sensors, *parse_kind(what), start, end)
    if not donor:
        raise VedetteError(f"fault {text!r}: name the bag to take the signal from, as wrong=BAG")
    return Fault(sensors, "wrong", None, start, end, Path(donor).expanduser())
