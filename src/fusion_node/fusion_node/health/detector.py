"""How suspect each sensor's signal is, judged from one window. Arrays are (windows, sensors, ...).

    suspicion = max(sigmoid(2 (f - f0)), sigmoid(10 log(d / d0)))

f is the log odds of a fault in the generator's diagnosis. d is the distance to the nearest cluster
of healthy signals, which stands for eq. 15 and 16 of Roheda et al. The limits f0 and d0 lie just
beyond healthy validation data.
"""

import numpy as np

from fusion_node.health.clusters import Clusters
from fusion_node.health.rule import Cause
from fusion_node.model import FusionModel
from vedette_core.arrays import Bools, Floats, Ints

# What a generator tells apart, in the order of its logits. A suspect signal that it takes for
# healthy is only unfamiliar.
DIAGNOSES = (Cause.UNFAMILIAR, Cause.NOISY, Cause.FLAT, Cause.GAIN, Cause.DRIFT, Cause.DISTORTED)
# An object detector's signal is flat, partly dead or new as objects leave and enter its view.
_COMINGS_AND_GOINGS = (Cause.FLAT, Cause.DISTORTED, Cause.UNFAMILIAR)
_DISTANCE_SHARPNESS = 10
_DIAGNOSIS_SHARPNESS = 2


def sigmoid(log_odds: Floats) -> Floats:
    """The probability that has these log odds."""
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def cluster_points(hidden: Floats, signature: Floats, scale: Floats, cameras: Bools) -> Floats:
    """What is clustered: the estimate, and the statistics that end the signature, scaled.

    The estimates of `cameras` (sensors,) are left out, since a new target is no fault of a picture.
    """
    statistics = signature[..., -scale.shape[1] :] * scale
    return np.concatenate([hidden * ~cameras[:, None], statistics], 2)


def camera_mask(model: FusionModel) -> Bools:
    """Which of a model's sensors have a camera's front end."""
    return np.array([layout.kind == "camera" for layout in model.layouts.values()])


def fault_log_odds(logits: Floats) -> Floats:
    """Of any fault against none, from the logits of DIAGNOSES."""
    return np.logaddexp.reduce(logits[..., 1:], axis=2) - logits[..., 0]


class DamageDetector:
    """A model's test of each signal by itself."""

    def __init__(self, model: FusionModel) -> None:
        sensors = model.calibration.sensors.values()
        self._scale, self._cameras = model.arrays["statistic_scale"], camera_mask(model)
        self._healthy = Clusters(model.arrays["healthy_clusters"])
        self._causes = np.array(DIAGNOSES[: model.calibration.diagnoses])
        self._distance_limit = np.array([sensor.distance_limit for sensor in sensors])
        self._diagnosis_limit = np.array([sensor.diagnosis_limit for sensor in sensors])
        readings = (sensor.reading for sensor in model.rig.sensors.values())
        self._is_object_detector = np.array(
            [bool(one and one.class_ids is not None) for one in readings]
        )

    def distances(self, hidden: Floats, signature: Floats) -> Floats:
        """To the nearest healthy cluster, as a share of the distance that means damage."""
        points = cluster_points(hidden, signature, self._scale, self._cameras)
        return self._healthy.distance(points) / self._distance_limit

    def assess(self, hidden: Floats, signature: Floats, present: Bools) -> tuple[Floats, Ints]:
        """Each signal's suspicion, from 0 to 1, and the `Cause` to give if it is suspect."""
        logits = signature[..., : len(self._causes)]
        log_odds = np.maximum(
            _DIAGNOSIS_SHARPNESS * (fault_log_odds(logits) - self._diagnosis_limit),
            _DISTANCE_SHARPNESS * np.log(self.distances(hidden, signature) + 1e-9),
        )
        causes = self._causes[logits.argmax(2)]
        if self._is_object_detector.any():
            present = present & ~(self._is_object_detector & np.isin(causes, _COMINGS_AND_GOINGS))
        return sigmoid(log_odds) * present, causes
