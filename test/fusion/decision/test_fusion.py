from dataclasses import replace

import numpy as np
import pytest

from fusion_node.calibration import MOST_DOC
from fusion_node.decision.fusion import Fusion
from fusion_node.health.clusters import Clusters
from fusion_node.hidden_space.generator import Generator
from fusion_node.model import FusionModel
from fusion_node.offline.pipeline import Pipeline
from support import toy
from vedette_core.config.rig import Rig
from vedette_core.errors import VedetteError
from vedette_core.units import SECOND

VEHICLE = 2


@pytest.fixture(scope="module")
def model(toy_model):
    return FusionModel.load(toy_model)


def decide(model, messages):
    """Decisions by the second at which their window ends."""
    decisions = Pipeline(model, model.rig).decisions(messages)
    return {(one.stamp_ns - toy.START) / SECOND: one for _, one in decisions}


def with_fault(model, topics, fault):
    def change(topic, second, values):
        return fault(values) if topic[1:] in topics and 5 < second <= 15 else values

    return decide(model, toy.messages(VEHICLE, 99, change=change))


def states(decision):
    return [health.state for health in decision.sensors.values()]


def test_healthy_data_is_classified_with_few_alarms(model):
    alarms = []
    for label, name in enumerate(toy.CLASSES):
        for second, decision in decide(model, toy.messages(label, 77)).items():
            assert sum(decision.probabilities.values()) == pytest.approx(1)
            if second >= 1:
                assert decision.label == name
                assert decision.doc > 0.99
                alarms.append([state != "ok" for state in states(decision)])
    assert np.mean(alarms, 0).max() <= 0.02


NOISE = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("fault", "state"),
    [
        (lambda values: values + NOISE.normal(0, values.mean(), values.shape), "damaged"),
        (np.ones_like, "damaged"),
        (np.zeros_like, "damaged"),
        (lambda values: values / 6, "damaged"),
        (lambda values: values + 80, "damaged"),
        (lambda values: values[:1], "invalid"),
        (lambda values: None, "stale"),
    ],
)
@pytest.mark.parametrize("sensor", ["left", "camera"])
def test_a_broken_sensor_is_named_changes_no_label_and_rejoins(model, sensor, fault, state):
    decisions = with_fault(model, [sensor], fault)
    assert {decisions[step / 2].label for step in range(2, 41)} == {"vehicle"}
    for second in range(7, 15):
        health = dict(decisions[second].sensors)
        assert (health[sensor].state, bool(health.pop(sensor).reason)) == (state, True)
        assert {one.state for one in health.values()} == {"ok"}
    assert states(decisions[17]) == ["ok"] * 4


@pytest.mark.parametrize("value", [np.nan, np.inf, 3e38])
def test_values_that_are_not_finite_never_reach_the_result(model, value):
    decision = with_fault(model, ["left"], lambda values: [value, 0])[14]
    missing = with_fault(model, ["left"], lambda values: None)[14]
    assert (decision.sensors["left"].state, decision.sensors["left"].damage) == ("invalid", None)
    assert decision.probabilities == pytest.approx(missing.probabilities, abs=1e-9)


@pytest.mark.parametrize("fault", [lambda values: None, np.zeros_like])
def test_with_no_working_sensor_the_label_is_unknown(model, fault):
    decisions = with_fault(model, toy.RIG["sensors"], fault)
    assert (decisions[10].label, decisions[10].reason, decisions[10].doc) == (None, "no_sensor", 0)
    assert sum(decisions[10].probabilities.values()) == pytest.approx(1)
    assert list(decisions) == [step / 2 for step in range(1, 41)]


def test_a_scene_that_moves_every_sensor_damages_none(model):
    decision = with_fault(model, toy.RIG["sensors"], lambda values: values * 0.3 + 20)[10]
    assert states(decision) == ["ok"] * 4
    assert (decision.label, decision.reason) == (None, "unfamiliar")
    assert "scene is unfamiliar" in decision.sensors["left"].reason


def showing(**labels):
    """Each sensor sees the class that is given for it; the others send nothing."""
    streams = [
        message
        for name, label in labels.items()
        for message in toy.messages(label, 5, seconds=30)
        if message[0] == f"/{name}"
    ]
    return sorted(streams, key=lambda message: message[1])


def test_a_plausible_but_wrong_sensor_is_found_by_its_lasting_dissent(model):
    decisions = decide(model, showing(left=0, right=2, rear=2, camera=2))
    assert {decisions[second].label for second in range(1, 30)} == {"vehicle"}
    for second, state in ((5, "ok"), (30, "damaged")):
        sensors = decisions[second].sensors
        assert [name for name, one in sensors.items() if "contradict" in one.reason] == ["left"]
        assert sensors["left"].state == state


@pytest.mark.parametrize("second", [2, 30])
def test_sure_sensors_in_flat_conflict_give_no_label(model, second):
    decision = decide(model, showing(left=0, right=2))[second]
    assert (decision.label, decision.reason) == (None, "conflict")
    assert decision.doc == pytest.approx(1 - (1 - MOST_DOC) ** 2, abs=0.005)
    assert decision.conflict > 0.95 * MOST_DOC**2
    assert "damaged" not in states(decision)


def as_nodes(model, tamper=lambda estimate: estimate):
    generators = {f"/{name}": Generator(model, model.rig, name) for name in model.rig.sensors}
    fusion, decisions = Fusion(model, model.rig), []
    for topic, time, message in toy.messages(VEHICLE, 3):
        for estimate in generators[topic].push(message, time):
            decisions += fusion.push(tamper(estimate), time)
    return decisions, fusion


def test_one_window_at_a_time_equals_batched_replay(model):
    replayed = decide(model, toy.messages(VEHICLE, 3)).values()
    for one, other in zip(as_nodes(model)[0], replayed, strict=True):
        assert (one.stamp_ns, one.label, states(one)) == (
            other.stamp_ns,
            other.label,
            states(other),
        )
        assert one.probabilities == pytest.approx(other.probabilities, abs=1e-4)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"model_id": "other"}, "runs model other"),
        ({"status": "bogus"}, "no known status"),
        ({"hidden": np.zeros(3, np.float32)}, "wrong size"),
        ({"hidden": np.full(32, np.nan, np.float32)}, "not finite"),
    ],
)
def test_a_foreign_estimate_makes_its_sensor_invalid(model, change, words):
    decisions, fusion = as_nodes(
        model, lambda one: replace(one, **change) if one.sensor == "rear" else one
    )
    assert (decisions[-1].label, states(decisions[-1])) == (
        "vehicle",
        ["ok", "ok", "invalid", "ok"],
    )
    assert words in decisions[-1].sensors["rear"].reason
    assert fusion.counts.rejected > 30


def rig_with(sensor=None, **keys):
    sensors = dict(reversed(toy.RIG["sensors"].items()))
    sensors["left"] = sensors["left"] | (sensor or {})
    return Rig(**(toy.RIG | {"sensors": sensors} | keys))


def test_a_rig_may_be_wired_and_ordered_differently(model):
    rig = model.rig_for(rig_with({"topic": "other", "host": "mast"}, classes=toy.CLASSES[::-1]))
    assert (list(rig.sensors), rig.classes) == (list(model.rig.sensors), model.rig.classes)
    assert rig.sensors["left"].topic == "other"


@pytest.mark.parametrize(
    ("rig", "key"),
    [
        (rig_with(window=2), "window"),
        (rig_with(classes=["a", "b"]), "classes"),
        (rig_with({"fields": ["data[0]"]}), "sensors.left.fields"),
    ],
)
def test_a_rig_that_the_model_was_not_trained_for_is_refused(model, rig, key):
    with pytest.raises(VedetteError, match=f"{key} is .* but the model was trained with"):
        model.rig_for(rig)


def test_a_point_joins_a_single_linkage_tree_at_its_distance_from_the_clusters():
    from scipy.cluster.hierarchy import linkage

    members, point = np.array([[0.0, 0], [1, 0], [0, 2]]), np.array([[4.0, 4]])
    joined_at = linkage(np.concatenate([members, point]), "single")[-1, 2]
    assert Clusters(members[None]).distance(point[None]).item() == pytest.approx(joined_at)
