"""A trained fusion model, as stored in a model folder."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from fusion_node.front_ends.layout import Layout
from vedette_core.arrays import Array
from vedette_core.config.rig import Rig, load_rig
from vedette_core.config.settings import Settings
from vedette_core.errors import VedetteError
from vedette_core.models.folder import read_model_folder, write_model_folder

KIND = "fusion"
FORMAT = 1
# What a generator was trained on. A rig may change a sensor's other keys.
_FIXED_KEYS = ("kind", "fields", "rate", "channels")


class SensorCalibration(Settings):
    """`doc` is the sensor's confidence while healthy. Each limit is where damage reaches 1/2.

    `skill` is its accuracy on validation data, scaled so that guessing is 0.
    """

    layout: Layout
    signature_size: int
    train_accuracy: float
    doc: float
    usual_coverage: float
    skill: float = 1.0
    distance_limit: float = 1.0
    faulty_distance_limit: float = 1.0
    diagnosis_limit: float = 0.0
    dissent_limit: float = 0.0
    damage_threshold: float = 0.5


class Calibration(Settings):
    """Settings chosen on validation data. `as_published` selects the paper's damage tests."""

    recipe: str
    as_published: bool
    finds_damage: bool
    hidden_size: int
    sensors: dict[str, SensorCalibration]
    rho: float = 0.0
    reconstruct: bool = False
    tracking_limit: float | None = None
    fused_weight: float = 1.0
    joint_weight: float = 0.0
    scene_change: float = 0.3
    trust_when_noisy: float = 0.0
    trust_when_flat: float = 0.0
    trust_when_miscalibrated: float = 0.0


@dataclass(frozen=True)
class FusionModel:
    """`arrays` run over the sensors in the trained rig's order. `training` is a record of it."""

    id: str
    rig: Rig
    calibration: Calibration
    graphs: Mapping[str, bytes]
    arrays: Mapping[str, Array]
    training: Mapping[str, Any]

    @classmethod
    def load(cls, folder: Path | str) -> "FusionModel":
        stored = read_model_folder(Path(folder), kind=KIND, newest_format=FORMAT)
        try:
            rig = Rig.model_validate(stored.details["rig"])
            calibration = Calibration.model_validate(stored.details["calibration"])
        except (KeyError, ValidationError):
            raise VedetteError(
                f"{folder} does not hold what format {stored.format} describes; train again"
            ) from None
        graphs = {name: stored.files[_graph_name(index)] for index, name in enumerate(rig.sensors)}
        return cls(stored.id, rig, calibration, graphs, stored.arrays, stored.details["training"])

    def save(self, folder: Path) -> str:
        details = {
            "rig": self.rig.model_dump(mode="json", exclude_defaults=True, exclude={"faces"}),
            "calibration": self.calibration.model_dump(mode="json"),
            "training": self.training,
        }
        files = {_graph_name(index): graph for index, graph in enumerate(self.graphs.values())}
        return write_model_folder(
            folder, kind=KIND, format=FORMAT, details=details, files=files, arrays=self.arrays
        )

    def with_settings(self, **settings: Any) -> "FusionModel":
        return replace(self, calibration=self.calibration.model_copy(update=settings))

    def with_sensor_settings(self, settings: Iterable[Mapping[str, Any]]) -> "FusionModel":
        """A copy with changes to each sensor's calibration, given in the rig's order."""
        pairs = zip(self.calibration.sensors.items(), settings, strict=True)
        return self.with_settings(
            sensors={name: sensor.model_copy(update=own) for (name, sensor), own in pairs}
        )

    @property
    def layouts(self) -> dict[str, Layout]:
        return {name: sensor.layout for name, sensor in self.calibration.sensors.items()}

    def rig_for(self, rig: Rig | Path | None) -> Rig:
        """The rig to run with: the trained one, or one that differs only in how it is wired."""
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
        require("sensors", sorted(rig.sensors), sorted(self.rig.sensors))
        require("hop", rig.hop, self.rig.hop)
        for name, trained in self.rig.sensors.items():
            sensor = rig.sensors[name]
            key = f"sensors.{name}.window" if sensor.window or trained.window else "window"
            require(key, rig.window_of(name), self.rig.window_of(name))
            for key in _FIXED_KEYS:
                require(f"sensors.{name}.{key}", getattr(sensor, key), getattr(trained, key))
        sensors = {name: rig.sensors[name] for name in self.rig.sensors}
        return rig.model_copy(update={"sensors": sensors, "classes": self.rig.classes})


def _graph_name(index: int) -> str:
    return f"generator_{index}.onnx"
