"""A trained fusion model, as stored in a model folder."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from fusion_node.calibration import Calibration, from_format_1
from fusion_node.front_ends.choice import make_front_end
from fusion_node.front_ends.encoder import ImageEncoder
from fusion_node.front_ends.front_end import FrontEnd
from fusion_node.front_ends.layout import Layout
from vedette_core.arrays import Array, Floats
from vedette_core.config.rig import Rig, load_rig
from vedette_core.errors import VedetteError
from vedette_core.models.folder import read_model_folder, write_model_folder

KIND = "fusion"
FORMAT = 2
# What a generator was trained on. A rig may change a sensor's other keys.
_FIXED_KEYS = ("kind", "fields", "levels", "changes", "rate", "channels")
# A rate of false events can be told only from a time in which this many are expected: if none
# comes, the rate is lower, at 95% confidence.
FEWEST_EXPECTED = 3


@dataclass(frozen=True)
class FusionModel:
    """`arrays` run over the sensors in the trained rig's order. `training` is a record of it.

    `encoders` holds the graphs of the frozen encoders that the layouts name, by their ids. A model
    whose rig has no classes judges health alone, and has no graphs.
    """

    id: str
    rig: Rig
    calibration: Calibration
    graphs: Mapping[str, bytes]
    arrays: Mapping[str, Array]
    training: Mapping[str, Any]
    encoders: Mapping[str, bytes] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path | str) -> "FusionModel":
        """The model in a folder of any format so far. A VedetteError says why there is none."""
        stored = read_model_folder(Path(folder), kind=KIND, newest_format=FORMAT)
        try:
            rig = Rig.model_validate(stored.details["rig"])
            chosen = stored.details["calibration"]
            calibration = Calibration.model_validate(
                from_format_1(chosen) if stored.format == 1 else chosen
            )
        except (KeyError, ValidationError):
            raise VedetteError(
                f"{folder} does not hold what format {stored.format} describes; train again"
            ) from None
        networks = enumerate(rig.sensors if rig.classes else ())
        graphs = {name: stored.files[_graph_name(index)] for index, name in networks}
        used = (sensor.layout.encoder for sensor in calibration.sensors.values())
        encoders = {one.id: stored.files[_encoder_name(one.id)] for one in used if one}
        training = stored.details["training"]
        return cls(stored.id, rig, calibration, graphs, stored.arrays, training, encoders)

    def save(self, folder: Path) -> str:
        """Write the model folder in the newest format, and return the model's id."""
        details = {
            "rig": self.rig.model_dump(mode="json", exclude_defaults=True, exclude={"faces"}),
            "calibration": self.calibration.model_dump(mode="json"),
            "training": self.training,
        }
        files = {_graph_name(index): graph for index, graph in enumerate(self.graphs.values())}
        files |= {_encoder_name(key): graph for key, graph in self.encoders.items()}
        return write_model_folder(
            folder, kind=KIND, format=FORMAT, details=details, files=files, arrays=self.arrays
        )

    def with_settings(self, **settings: Any) -> "FusionModel":
        """A copy with these fields of its calibration changed."""
        return replace(self, calibration=self.calibration.model_copy(update=settings))

    def with_sensor_settings(self, settings: Iterable[Mapping[str, Any]]) -> "FusionModel":
        """A copy with changes to each sensor's calibration, given in the rig's order."""
        pairs = zip(self.calibration.sensors.items(), settings, strict=True)
        return self.with_settings(
            sensors={name: sensor.model_copy(update=own) for (name, sensor), own in pairs}
        )

    @property
    def prior_doc(self) -> Floats:
        """Each sensor's degree of confidence while it is healthy, in the rig's order."""
        return np.array([sensor.doc for sensor in self.calibration.sensors.values()])

    @property
    def layouts(self) -> dict[str, Layout]:
        """The layout of each sensor's windows, by name."""
        return {name: sensor.layout for name, sensor in self.calibration.sensors.items()}

    def front_end(self, name: str) -> FrontEnd:
        """What turns the named sensor's samples into its generator's input."""
        layout = self.calibration.sensors[name].layout
        info = layout.encoder
        return make_front_end(layout, ImageEncoder(self.encoders[info.id], info) if info else None)

    def event_thresholds(self, rig: Rig) -> dict[str, float]:
        """The probability that each class's events need, for the rig's `false_events_per_hour`."""
        events, budget = self.calibration.events, rig.false_events_per_hour
        return {
            name: own.threshold if budget is None else own.threshold_for(budget / len(events))
            for name, own in events.items()
        }

    def event_warnings(self, rig: Rig) -> list[str]:
        """Why the rig's `false_events_per_hour` may not be kept; nothing if it has none."""
        events, budget = self.calibration.events, rig.false_events_per_hour
        if budget is None:
            return []
        if not self.rig.classes:
            return ["`false_events_per_hour` has no effect on a model with no classes"]
        if not events:
            return ["`false_events_per_hour` has no effect on this model; train it again"]
        hours = min(own.hours for own in events.values())
        if budget * hours >= FEWEST_EXPECTED:
            return []
        return [
            f"too little background to support {budget:g} false events an hour: validation has "
            f"{60 * hours:.0f} min of it, and that rate needs "
            f"{60 * FEWEST_EXPECTED / budget:.0f}; label more, and train again"
        ]

    def at_hop(self, hop: float) -> "FusionModel":
        """A copy for windows `hop` seconds apart, whose memories last as long as before."""
        ratio, calibration = hop / self.rig.hop, self.calibration
        model = self.with_settings(
            scene_memory=calibration.scene_memory**ratio, pace=calibration.pace * ratio
        )
        return replace(model, rig=self.rig.model_copy(update={"hop": hop}))

    def rig_for(self, rig: Rig | Path | None) -> Rig:
        """The rig to run with: the trained one, or one with other wiring, hop or fewer sensors.

        A `hysteresis` that the rig does not state lasts as many seconds as at the trained hop.
        """
        if rig is None:
            return self.rig
        where = str(rig) if isinstance(rig, Path) else "the rig"
        rig = load_rig(rig) if isinstance(rig, Path) else rig

        def require(key: str, given: object, trained: object) -> None:
            if given != trained:
                raise VedetteError(
                    f"{where}: {key} is {given}, but the model was trained with {trained}; "
                    "restore it, or train again"
                )

        require("classes", sorted(rig.classes), sorted(self.rig.classes))
        if not rig.sensors or rig.sensors.keys() - self.rig.sensors.keys():
            raise VedetteError(
                f"{where}: sensors is {sorted(rig.sensors)}, but the model was trained with "
                f"{sorted(self.rig.sensors)}; keep some of those, and add a new one with "
                "`vedette calibrate --rig`"
            )
        for name, sensor in rig.sensors.items():
            trained = self.rig.sensors[name]
            key = f"sensors.{name}.window" if sensor.window or trained.window else "window"
            require(key, rig.window_of(name), self.rig.window_of(name))
            for key in _FIXED_KEYS:
                require(f"sensors.{name}.{key}", getattr(sensor, key), getattr(trained, key))
        rig = rig.read_as(self.rig)
        if "hysteresis" not in rig.model_fields_set:
            windows = min(max(round(rig.hysteresis * self.rig.hop / rig.hop), 1), 1000)
            rig = rig.model_copy(update={"hysteresis": windows})
        sensors = {name: rig.sensors[name] for name in self.rig.sensors if name in rig.sensors}
        return rig.model_copy(update={"sensors": sensors, "classes": self.rig.classes})


def _encoder_name(key: str) -> str:
    return f"encoder_{key}.onnx"


def _graph_name(index: int) -> str:
    return f"generator_{index}.onnx"
