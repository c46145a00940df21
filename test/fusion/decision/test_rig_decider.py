"""A model on a rig with fewer sensors than it was trained with, or with another hop."""

import numpy as np
import pytest

from fusion_node.health.default_rule import TrustSettings
from fusion_node.launching.plan import Request, make_plan
from fusion_node.model import FusionModel
from support.toy import CLASSES
from vedette import VedetteError, evaluate, replay
from vedette_core.config.rig import load_rig
from vedette_core.datasets.labels import load_labels


@pytest.fixture
def rewrite(toy_data, tmp_path):
    def write(without=None, **keys):
        rig = load_rig(toy_data[0])
        sensors = {name: one for name, one in rig.sensors.items() if name != without}
        rig = rig.model_copy(update={"sensors": sensors, **keys})
        (tmp_path / "rig.yaml").write_text(rig.model_dump_json(exclude_unset=True))
        return tmp_path / "rig.yaml"

    return write


@pytest.fixture
def row(toy_data):
    return load_labels(toy_data[1], CLASSES)[-1]


def test_a_sensor_that_is_left_out_has_no_node_and_does_not_fail(toy_model, rewrite, row):
    rig = rewrite(without="left")
    nodes = [node.name for node in make_plan(Request(rig=rig, model=toy_model)).nodes]
    assert "generator_left" not in nodes
    assert "generator_right" in nodes
    decisions = list(replay(toy_model, row.bag, rig=rig))
    silent = list(replay(toy_model, row.bag, faults="left:missing"))
    assert not any("left" in one.sensors for one in decisions)
    assert not [event for one in decisions for event in one.events if event.subject == "left"]
    assert [one.label for one in decisions] == [one.label for one in silent]


def test_another_hop_gives_the_same_labels_more_often(toy_model, rewrite, row):
    model = FusionModel.load(toy_model)
    rig = rewrite(hop=model.rig.hop / 2)
    usual = {one.stamp_ns: one.label for one in replay(model, row.bag)}
    quick = {one.stamp_ns: one.label for one in replay(model, row.bag, rig=rig)}
    assert len(quick) == pytest.approx(2 * len(usual), abs=2)
    assert np.mean([quick.get(stamp) == label for stamp, label in usual.items()]) > 0.95


def test_memories_and_an_unstated_hysteresis_keep_their_seconds(toy_model, rewrite):
    model = FusionModel.load(toy_model)
    hop = model.rig.hop / 4
    assert model.rig_for(rewrite(hop=hop)).hysteresis == 4 * model.rig.hysteresis
    assert model.rig_for(rewrite(hop=hop, hysteresis=3)).hysteresis == 3
    quick = model.at_hop(hop).calibration
    assert quick.scene_memory**4 == pytest.approx(model.calibration.scene_memory)
    usual, paced = TrustSettings(), TrustSettings().at_pace(quick.pace)
    assert paced.step * sum(paced.memory**age for age in range(4)) == pytest.approx(usual.step)


def test_evaluate_says_that_it_needs_the_models_own_sensors(toy_model, toy_data, rewrite):
    with pytest.raises(VedetteError, match="fewer sensors"):
        evaluate(toy_model, toy_data[1], rig=rewrite(without="left"))
