"""Decisions from NumPy samples. It reads no clock and starts no thread."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import repeat
from operator import itemgetter
from typing import Any, get_args

from numpy.typing import ArrayLike

from fusion_node import records
from fusion_node.decision.events import EventTracker
from fusion_node.health.drift import drift_warning
from fusion_node.model import FusionModel
from fusion_node.windowing.timing import Timing
from vedette import samples
from vedette.arguments import StrPath, as_list, as_numbers, check_choice, optional_path
from vedette.decisions import Decision
from vedette.errors import Warn, warn_caller, warn_of
from vedette.models import load_model
from vedette.rows import number_rows
from vedette.stamps import Unit, UnitCheck, to_nanoseconds
from vedette_core.errors import VedetteError
from vedette_core.names import suggest
from vedette_core.units import SECOND, to_ns
from vedette_tools.replay.stages import Sample, Stages

# A waveform is cut into this many blocks for each hop, as a driver would send it.
_BLOCKS_IN_A_HOP = 5
_ARRIVAL = itemgetter(1)


class Feed:
    """`push` each sensor's samples, then `advance` for the decisions, and `finish` at the end.

    `rig` is a file whose timing and event keys replace the model's. Times are in `unit`: seconds,
    or integer nanoseconds. `float_cameras` names sensors whose images are floats, such as depth.
    """

    def __init__(
        self,
        model: StrPath | FusionModel,
        *,
        rig: StrPath | None = None,
        unit: Unit = "s",
        float_cameras: Iterable[str] = (),
        device: str = "cpu",
        warn: Warn = warn_caller,
    ) -> None:
        check_choice("unit", unit, get_args(Unit))
        loaded = load_model(model)
        self._rig, self._layouts = loaded.rig_for(optional_path("rig", rig)), loaded.layouts
        self._unit, self._warn, self._float_cameras = unit, warn, as_list(float_cameras)
        for name in self._float_cameras:
            self._check_sensor(name)
        self._kinds = {name: sensor.kind for name, sensor in self._rig.sensors.items()}
        self._unit_checks = {name: UnitCheck(name, unit) for name in self._rig.sensors}
        self._timing = Timing(self._rig.hop_ns)
        self._stages = Stages(loaded, self._rig, device)
        self._events = EventTracker(self._rig, loaded.event_thresholds(self._rig))
        self._queue: list[Sample] = []
        self._in_order, self._finished = True, False
        self._now = self._newest = -1
        self._warned: set[str] = set()
        self._drifted: set[str] = set()
        warn_of(warn, *loaded.event_warnings(self._rig))

    def push(
        self, sensor: str, stamp: ArrayLike, values: ArrayLike, *, arrival: ArrayLike | None = None
    ) -> None:
        """Queue a copy of one sample, or of a block with a stamp for each sample.

        A sample is (channels,) numbers, or a grey (H, W) or BGR (H, W, 3) image. A waveform is
        (n, channels), and needs only its first sample's stamp. `arrival` is when each sample came,
        as a bag's log time is; by default, as it was measured. A refused call queues nothing.

        A point cloud is (points, 3), and a detector's sample a list of (class id, score, width,
        height); each takes one stamp.
        """
        self._check_open()
        self._check_sensor(sensor)
        settings, kind = self._rig.sensors[sensor], self._kinds[sensor]
        stamps = to_nanoseconds("stamp", stamp, self._unit)
        layout, what = self._layouts[sensor], f"the data of {sensor!r}"
        period, offset = SECOND / settings.rate, to_ns(settings.offset)
        items: Any
        if kind == "numbers":
            items = number_rows(sensor, settings, values, layout, len(stamps))
        elif kind == "image":
            floats = sensor in self._float_cameras
            items = samples.as_frames(sensor, as_numbers(what, values), layout, len(stamps), floats)
        else:
            array = as_numbers(what, values)
            items = samples.as_waveform(sensor, settings, array, layout, len(stamps))
        if not len(items):
            return
        if not (check := self._unit_checks[sensor]).passed:
            check.check(stamps, period * len(items) / len(stamps))

        ends = stamps
        if kind == "waveform":
            size = max(1, round(settings.rate * self._rig.hop / _BLOCKS_IN_A_HOP))
            starts = range(0, len(items), size if arrival is None else len(items))
            if len(stamps) == 1:
                stamps = [stamps[0] + round(start * period) for start in starts]
            else:
                stamps = stamps[:: starts.step]
            items = [items[start : start + starts.step] for start in starts]
            ends = [at + round((len(b) - 1) * period) for at, b in zip(stamps, items, strict=True)]
        if arrival is None:
            arrivals = [end + offset for end in ends]
        else:
            arrivals = self._arrivals(arrival, len(stamps))
            if settings.stamp == "arrival":
                stamps = ends = arrivals
        if (earliest := min(arrivals)) < self._now:
            self._check_not_past(f"a sample of {sensor!r}", earliest)
            arrivals = [max(time, self._now) for time in arrivals]
        self._queue += zip(repeat(sensor), arrivals, stamps, items, strict=False)
        self._newest, self._in_order = max(self._newest, max(ends) + offset), False

    def advance(self, now: float | None = None) -> list[Decision]:
        """Let time pass until `now`, by default the newest sample's, and return the decisions due.

        Samples that arrive after `now` stay queued. With no samples the decisions still come, and
        say that the sensors are stale.
        """
        self._check_open()
        if not self._in_order:
            self._queue.sort(key=_ARRIVAL)
            self._in_order = True
        if now is not None:
            [time] = to_nanoseconds("now", now, self._unit)
            self._check_not_past("now", time)
        elif self._queue:
            time = self._queue[-1][1]
        else:
            return []
        self._now = max(self._now, time)
        count = bisect_right(self._queue, self._now, key=_ARRIVAL)
        due = self._queue[:count]
        del self._queue[:count]
        decisions = self._stages.run(due, self._now)
        return self._report(decisions) if decisions else []

    def finish(self) -> list[Decision]:
        """The decisions up to the last sample, as at the end of a bag. The feed is then closed."""
        decisions = self.advance()
        self._finished = True
        if self._now < 0:
            return decisions
        rest = self._stages.run([], self._now + self._timing.skew)
        return decisions + self._report([one for one in rest if one.stamp_ns <= self._newest])

    def _arrivals(self, arrival: ArrayLike, count: int) -> list[int]:
        times = to_nanoseconds("arrival", arrival, self._unit)
        if len(times) not in (1, count):
            raise VedetteError(f"arrival has {len(times)} times; give one, or one for each sample")
        return times * (count // len(times))

    def _report(self, decisions: list[records.Decision]) -> list[Decision]:
        for name, generator in self._stages.generators.items():
            if (generator.counts.late or generator.counts.dropped) and name not in self._warned:
                self._warned.add(name)
                self._warn(
                    f"samples of {name!r} were late or dropped; check its stamps and its rate, and "
                    "push every sensor's samples before advancing past them"
                )
        for name in sorted(self._stages.drift.ever_drifted - self._drifted):
            self._drifted.add(name)
            self._warn(drift_warning(name))
        return [Decision.of(one, events=self._events.update(one)) for one in decisions]

    def _check_open(self) -> None:
        if self._finished:
            raise VedetteError("this feed has finished; make a new Feed for more samples")

    def _check_sensor(self, name: str) -> None:
        if not isinstance(name, str) or name not in self._rig.sensors:
            owner = "rig" if isinstance(name, str) and name in self._layouts else "model"
            raise VedetteError(
                f"the {owner} has no sensor {name!r}; {suggest(str(name), self._rig.sensors)}"
            )

    def _check_not_past(self, what: str, time: int) -> None:
        if time < self._now - self._timing.jump:
            raise VedetteError(
                f"{what} is at {time / SECOND:.3f} s, and the feed has advanced to "
                f"{self._now / SECOND:.3f} s; use one clock and unit, push every sensor's samples "
                "before advancing past them, and make a new Feed for a new recording"
            )
