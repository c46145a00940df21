"""What generators and fusion say, as plain values. The ROS messages mirror these."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from vedette_core.arrays import Floats
from vedette_core.units import SECOND

Status = Literal["never_seen", "stale", "invalid", "ok"]
State = Literal["never_seen", "stale", "invalid", "damaged", "ok"]
UnknownReason = Literal["", "no_sensor", "conflict", "unfamiliar"]
EventKind = Literal[
    "target_began",
    "target_ended",
    "sensor_failed",
    "sensor_recovered",
    "unfamiliar_began",
    "unfamiliar_ended",
]


def _nothing() -> Floats:
    return np.empty(0, np.float32)


@dataclass(slots=True)
class Estimate:
    """One sensor's report on the window that ends at `stamp_ns`.

    `hidden` is its place in the shared space and `signature` describes the signal itself.
    Both are empty unless `status` is ok. `clock_offset_ns` is arrival minus stamp.
    """

    sensor: str
    model_id: str
    stamp_ns: int
    status: Status
    reason: str = ""
    coverage: float = 0.0
    clock_offset_ns: int = 0
    hidden: Floats = field(default_factory=_nothing)
    signature: Floats = field(default_factory=_nothing)


@dataclass(slots=True)
class SensorHealth:
    """One sensor in one window. `damage` is a probability, or None if it gave no estimate."""

    state: State
    reason: str = ""
    damage: float | None = None
    doc: float = 0.0
    coverage: float = 0.0


@dataclass(slots=True)
class Decision:
    """The result for the window that ends at `stamp_ns`. `reason` says why `label` is None."""

    stamp_ns: int
    label: str | None
    doc: float
    conflict: float
    probabilities: dict[str, float]
    sensors: dict[str, SensorHealth]
    reason: UnknownReason = ""

    def as_json(self) -> dict[str, Any]:
        """The fields of a JSON line, with the stamp in seconds."""
        return {
            "stamp": self.stamp_ns / SECOND,
            "label": self.label,
            "reason": self.reason,
            "doc": self.doc,
            "conflict": self.conflict,
            "probabilities": self.probabilities,
            "sensors": {
                name: {
                    "state": health.state,
                    "damage": health.damage,
                    "doc": health.doc,
                    "coverage": health.coverage,
                    "reason": health.reason,
                }
                for name, health in self.sensors.items()
            },
        }


@dataclass(slots=True)
class Event:
    """`subject` is a class or a sensor. `names` are the people seen while a target lasted."""

    stamp_ns: int
    kind: EventKind
    subject: str
    reason: str = ""
    names: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        """The event as it appears in a decision's JSON line, which holds the stamp."""
        return {
            "kind": self.kind,
            "subject": self.subject,
            "reason": self.reason,
            "names": list(self.names),
        }
