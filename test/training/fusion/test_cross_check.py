import numpy as np
import pytest
import torch

from fusion_node.health.detector import DIAGNOSES, diagnose
from fusion_node.hidden_space.readings import OK, Readings
from vedette_training.fusion.calibration.cross_check import fit_cross_check, where_useful
from vedette_training.fusion.calibration.probing import mix

WINDOWS, SENSORS, GAIN = 1000, 4, DIAGNOSES.index("gain")


def recorded(seed):
    """Three sensors feel the same ground, whose roughness varies more than a fault changes it.

    The fourth is unrelated to them, so nothing can tell its fault.
    """
    random = np.random.default_rng(seed)
    levels = random.normal(0, 3, (WINDOWS, 2))[:, [0, 0, 0, 1]]
    levels += random.normal(0, 0.1, levels.shape)

    def readings(change):
        signature = np.zeros((WINDOWS, SENSORS, len(DIAGNOSES) + 1), np.float32)
        signature[..., 0], signature[..., -1] = 2, levels + np.array([change] * 3 + [0])
        status = np.full((WINDOWS, SENSORS), OK)
        return Readings(np.zeros(WINDOWS, bool), status, status * 1.0, signature, signature)

    return readings(0), readings(1.5)


@pytest.fixture(scope="module")
def arrays():
    torch.manual_seed(0)
    healthy, faulty = recorded(0)
    return fit_cross_check([healthy], [(faulty, np.full(healthy.status.shape, GAIN))])


def diagnoses(arrays, readings):
    return diagnose(arrays, readings.signature, readings.status == OK).argmax(2)


def test_a_fault_that_only_the_peers_reveal_is_put_on_the_right_sensor(arrays):
    healthy, faulty = recorded(1)
    broken = np.arange(SENSORS) == np.ones((WINDOWS, 1))
    assert (diagnoses(arrays, healthy) == 0).mean() > 0.98
    found = (diagnoses(arrays, mix(healthy, faulty, broken)) == GAIN).mean(0)
    assert found[1] > 0.7
    assert found[[0, 2, 3]].max() < 0.02


def test_a_missing_peer_is_not_read(arrays):
    healthy, faulty = recorded(1)
    gone = np.arange(SENSORS) == np.ones((WINDOWS, 1))
    assert (diagnoses(arrays, mix(healthy, faulty, gone, gone))[:, [0, 2]] == 0).mean() > 0.98


def test_it_is_kept_only_for_the_sensors_that_it_helps(arrays):
    healthy, faulty = recorded(2)
    kept = where_useful(arrays, healthy, faulty)
    assert kept["check_weights_3"].any((1, 2)).tolist() == [True, True, True, False]
    assert where_useful(arrays, healthy, healthy) == {}
