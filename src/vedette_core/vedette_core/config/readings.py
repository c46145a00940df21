"""How a sensor's messages are read. Training decides it, and a model keeps it with its rig.

A channel is a place among the numbers that the sensor's fields give, counted from 0.
"""

from typing import Literal

from vedette_core.config.settings import Settings


class Marker(Settings):
    """A field by which a message says that it is invalid: when it has one of these `values`."""

    field: str
    values: tuple[int, ...]


class Change(Settings):
    """A channel that is read as its change in a second. It wraps round at `period`, unless 0.

    Degrees of latitude and longitude become metres. `latitude` is a longitude's other channel.
    """

    channel: int
    period: float = 0.0
    geographic: bool = False
    latitude: int | None = None


class Angle(Settings):
    """A channel that is read within half a `period` of its usual value, `centre`."""

    channel: int
    period: float
    centre: float


class Rotation(Settings):
    """A quaternion's channels. With `as_tilt` they are x, y, z, w, and lose their heading.

    Otherwise they keep their values, with the sign that makes the last one positive. If w is not
    among them, `w_field` names it, and they take the sign that makes it positive.
    """

    channels: tuple[int, ...]
    as_tilt: bool = False
    w_field: str = ""


class Turn(Settings):
    """How a moved mount is undone: each of `vectors`, as channels (x, y, z), is turned.

    `degrees` is the rotation vector: along the axis, and as long as the angle.
    """

    vectors: tuple[tuple[int, int, int], ...]
    degrees: tuple[float, float, float]


class Blank(Settings):
    """A channel that may be NaN, which then reads as `fill`. An `unused` one always does."""

    channel: int
    fill: float = 0.0
    unused: bool = False


class Ranger(Settings):
    """The fields of distances and of their limits. A scan has `beams` over `span` radians.

    `beyond` is what a distance above the greatest means: nothing in range, or a failure.
    `greatest` is that limit in training, for samples that come without their message.
    """

    distances: str
    nearest: str
    farthest: str
    greatest: float
    beyond: Literal["clear", "failed"] = "failed"
    beams: int = 0
    span: float = 0.0


class Cloud(Settings):
    """The edges of a point cloud's cells, in radians. Cells run by elevation, then by azimuth.

    A cell that reads under its entry of `blocked_below`, in metres, is blocked.
    """

    azimuths: tuple[float, ...]
    elevations: tuple[float, ...]
    blocked_below: tuple[float, ...] = ()


class Reading(Settings):
    """`left_out` names fields that are no signal, and `class_ids` are a detector's classes.

    With `may_be_empty`, a message whose numbers are all NaN has nothing to report, and is no fault.
    """

    left_out: tuple[str, ...] = ()
    markers: tuple[Marker, ...] = ()
    changes: tuple[Change, ...] = ()
    angles: tuple[Angle, ...] = ()
    rotations: tuple[Rotation, ...] = ()
    blanks: tuple[Blank, ...] = ()
    turn: Turn | None = None
    may_be_empty: bool = False
    ranger: Ranger | None = None
    cloud: Cloud | None = None
    class_ids: tuple[str, ...] | None = None
