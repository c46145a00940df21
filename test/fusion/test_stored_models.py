"""Models that users have stored must open, and decide as they did, in every later release."""

from pathlib import Path

from fusion_node.model import FORMAT, FusionModel
from fusion_node.offline.pipeline import Pipeline
from support import toy

FIXTURES = Path(__file__).parent / "stored_models"


def test_a_model_of_every_format_still_decides():
    for format in range(1, FORMAT + 1):
        model = FusionModel.load(FIXTURES / f"format_{format}")
        for label, name in enumerate(toy.CLASSES):
            *_, (_, decision) = Pipeline(model, model.rig).decisions(toy.messages(label, 1, 3))
            assert decision.label == name
            assert {health.state for health in decision.sensors.values()} == {"ok"}
