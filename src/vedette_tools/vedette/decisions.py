"""A decision as callers get it: fusion's record, with the rest of replay's JSON line."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from fusion_node import records
from vedette_core.units import SECOND
from vedette_tools.replay.lines import json_line

if TYPE_CHECKING:
    from vedette.sightings import Sighting

_FUSED = [field.name for field in fields(records.Decision)]


@dataclass(kw_only=True)
class Decision(records.Decision):
    """The result for one window, with the `events` that it raised.

    `bag` is as the caller named it, and None for fed samples. `faces` are the images with faces
    since the last decision, and None if the rig has no cameras for faces.
    """

    events: list[records.Event]
    bag: str | None = None
    faces: "list[Sighting] | None" = None

    @classmethod
    def of(cls, fused: records.Decision, **rest: Any) -> "Decision":
        """Every field of `fused`, and this class's own from `rest`."""
        return cls(**{name: getattr(fused, name) for name in _FUSED}, **rest)

    @property
    def stamp(self) -> float:
        """The window's end, in seconds."""
        return self.stamp_ns / SECOND

    def as_json(self) -> dict[str, Any]:
        """The line that `vedette replay` writes, as plain values."""
        faces = None if self.faces is None else [image.as_json() for image in self.faces]
        return json_line(self.bag, super().as_json(), self.events, faces)
