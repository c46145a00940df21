"""Models that users have stored must open, and decide as they did, in every later release."""

from pathlib import Path

import numpy as np
import pytest

from fusion_node.calibration import MOST_DOC
from fusion_node.model import FORMAT, FusionModel
from fusion_node.offline.pipeline import Pipeline
from support import pump, toy

FIXTURES = Path(__file__).parent / "stored_models"


@pytest.fixture(scope="module", params=range(1, FORMAT + 1))
def model(request):
    return FusionModel.load(FIXTURES / f"format_{request.param}")


def last_decision(model, label, **options):
    *_, (_, decision) = Pipeline(model, model.rig).decisions(toy.messages(label, 1, 3, **options))
    return decision


def test_a_model_of_every_format_still_decides(model):
    assert model.prior_doc.max() <= MOST_DOC
    for label, name in enumerate(toy.CLASSES):
        decision = last_decision(model, label)
        assert decision.label == name
        assert {health.state for health in decision.sensors.values()} == {"ok"}


def test_a_stuck_sensor_has_no_weight_beside_one_that_works(model):
    def change(topic, second, values):
        return {"/left": np.array([0.0, 5]), "/right": values}.get(topic)

    decision = last_decision(model, 2, change=change)
    stuck = decision.sensors["left"]
    assert (decision.label, stuck.state, stuck.doc) == ("vehicle", "damaged", 0)


def test_all_noise_is_unknown(model):
    random = np.random.default_rng(0)

    def change(topic, second, values):
        return random.normal(values, 3 * values.mean())

    decision = last_decision(model, 2, change=change)
    assert (decision.label, decision.reason) == (None, "no_sensor")
    assert {health.state for health in decision.sensors.values()} == {"damaged"}


def test_a_stored_model_with_no_classes_still_names_the_sensor_at_fault():
    model, signals = FusionModel.load(FIXTURES / "health"), pump.signals(1, 10)
    signals["current"] += 1.5
    *_, (_, decision) = Pipeline(model, model.rig).decisions(pump.messages(signals))
    assert (decision.label, decision.probabilities) == (None, {})
    assert [name for name, one in decision.sensors.items() if one.state != "ok"] == ["current"]


def test_a_stored_model_can_be_saved_in_the_newest_format(model, tmp_path):
    model.save(tmp_path / "model")
    assert FusionModel.load(tmp_path / "model").calibration == model.calibration
