"""What training chose on validation data, as a model's manifest holds it."""

from typing import Any

from fusion_node.front_ends.layout import Layout
from vedette_core.config.settings import Settings

# Higher, and the sensor that is best in training would overrule the others when it is wrong.
MOST_DOC = 0.9
# The share of a decision's evidence that earlier windows give. Under a half, so a change is seen.
SCENE_MEMORY = 0.3


class SensorCalibration(Settings):
    """`doc` is the sensor's confidence while healthy. Each limit is where damage reaches 1/2."""

    layout: Layout
    signature_size: int
    train_accuracy: float
    doc: float
    usual_coverage: float
    distance_limit: float = 1.0
    diagnosis_limit: float = 0.0
    damage_threshold: float = 0.5
    drift_limit: float = 1.0


class EventCalibration(Settings):
    """One class's events on validation data.

    `threshold` is the probability that gave the best event F1. `false_peaks` are those that its
    strongest false events reached, highest first, in `hours` of other classes.
    """

    threshold: float
    false_peaks: tuple[float, ...]
    hours: float

    def threshold_for(self, false_per_hour: float) -> float:
        """The lowest threshold that kept validation's false events within this rate."""
        allowed = int(false_per_hour * self.hours)
        return self.false_peaks[allowed] if allowed < len(self.false_peaks) else 0.0


class Calibration(Settings):
    """`as_published` selects the paper's health rule.

    A signature holds the signal's misfit to each class if there is a `novelty_limit`, then the
    logits of the first `diagnoses` faults, then statistics.
    """

    recipe: str
    as_published: bool
    finds_damage: bool
    hidden_size: int
    sensors: dict[str, SensorCalibration]
    diagnoses: int = 0
    novelty_limit: float | None = None
    events: dict[str, EventCalibration] = {}  # noqa: RUF012 (pydantic copies it)
    rho: float = 0.0
    reconstruct: bool = False
    tracking_limit: float | None = None
    fused_weight: float = 1.0
    joint_weight: float = 0.0
    scene_memory: float = 0.0
    pace: float = 1.0  # The hop, in hops of training.


def from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """A format 1 calibration in today's form. It has no class misfits or event thresholds."""
    calibration = {key: value for key, value in stored.items() if key in Calibration.model_fields}
    most_doc = 1.0 if stored["as_published"] else MOST_DOC
    sensors = {
        name: {key: value for key, value in own.items() if key in SensorCalibration.model_fields}
        | {"doc": min(own["doc"], most_doc)}
        for name, own in stored["sensors"].items()
    }
    memory = SCENE_MEMORY if stored["recipe"] == "default" else 0.0
    return calibration | {"sensors": sensors, "diagnoses": 5, "scene_memory": memory}
