import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fusion_node.front_ends.layout import Layout
from fusion_node.health.published_rule import outvoted
from fusion_node.health.tracking import Tracker, blame
from fusion_node.model import Calibration, FusionModel, SensorCalibration
from vedette_core.config.rig import Rig

CLASSES, LIMIT = 5, 7
STEADY, CHANGING = 0.002, 0.3


def vote(*positions, present=None):
    hidden = np.array(positions, float)[None, :, None]
    present = np.array([present or [True] * len(positions)])
    return outvoted(hidden, present, limit=1.0)[0].tolist()


def test_the_vote_blames_the_one_far_from_agreeing_peers():
    assert vote(0, 0.1, 5) == [False, False, True]
    assert vote(0, 0.1, 0.2, 5, 9) == [False, False, False, True, True]


def test_the_vote_needs_peers_that_agree():
    assert vote(0, 5) == [False, False]
    assert vote(0, 5, 10) == [False] * 3
    assert vote(0, 0.1, 5, present=[True, False, True]) == [False] * 3


def tracker(scene_change, skills=(1, 1, 1, 1)):
    layout = Layout(kind="series", shape=(1, 10), samples=10, source=(1,))
    common = {"signature_size": 0, "train_accuracy": 1, "doc": 1, "usual_coverage": 1}
    sensors = {
        f"s{index}": SensorCalibration(layout=layout, skill=skill, dissent_limit=LIMIT, **common)
        for index, skill in enumerate(skills)
    }
    topics = {name: {"topic": name, "type": "std_msgs/msg/Float32", "rate": 10} for name in sensors}
    rig = Rig(window=1, hop=1, classes=list("abcde"), sensors=topics)
    calibration = Calibration(
        recipe="default",
        as_published=False,
        finds_damage=True,
        hidden_size=1,
        sensors=sensors,
        scene_change=scene_change,
    )
    return Tracker(FusionModel("", rig, calibration, {}, {}, {}))


def show(follower, *classes, windows=20, trust=1.0):
    """The chance of being wrong and of being declared damaged, for sensors sure of `classes`."""
    reports = np.tile(np.eye(CLASSES)[list(classes)] * 0.95 + 0.01, (windows, 1, 1))
    trust = np.ones(reports.shape[:2]) * trust
    wrong, dissent = follower.follow(reports, trust, np.zeros(windows, bool))
    return wrong, blame(dissent, LIMIT)


@pytest.mark.parametrize("scene_change", [STEADY, CHANGING])
def test_a_dissenter_loses_trust_then_is_blamed_and_soon_forgiven(scene_change):
    follower = tracker(scene_change)
    wrong, blamed = show(follower, 0, 0, 0, 2, windows=200)
    assert blamed[0].max() < 0.05
    assert (wrong[-1] > 0.5).tolist() == (blamed[-1] > 0.5).tolist() == [False] * 3 + [True]
    wrong, blamed = show(follower, 0, 0, 0, 0)
    assert blamed[2].max() < 0.5
    assert wrong[-1].max() < 0.2


def test_in_a_steady_scene_the_sensor_that_keeps_to_it_is_believed_over_peers_that_scatter():
    follower = tracker(STEADY)
    show(follower, 0, 0, 0, 0)
    wrong, _ = show(follower, 0, 0, 1, 2)
    assert (wrong[5:] > 0.5).tolist() == [[False, False, True, True]] * 15


@pytest.mark.parametrize("scene_change", [STEADY, CHANGING])
def test_a_real_change_costs_no_trust_and_a_sensor_that_misses_it_is_the_wrong_one(scene_change):
    follower = tracker(scene_change)
    show(follower, 0, 0, 0, 0)
    assert show(follower, 1, 1, 1, 1)[0].max() < 0.1
    wrong, _ = show(follower, 2, 2, 2, 1)
    assert wrong[:, :3].max() < 0.2
    assert wrong[-1, 3] > 0.9


def test_of_two_sensors_that_disagree_neither_is_blamed():
    _, blamed = show(tracker(STEADY), 0, 1, 2, 3, trust=[1, 1, 0, 0])
    assert blamed.max() < 0.01


def test_a_sensor_that_is_often_mistaken_anyway_is_not_blamed():
    _, blamed = show(tracker(STEADY, skills=(1, 1, 1, 0.2)), 0, 0, 0, 2, windows=200)
    assert blamed.max() < 0.5


@given(st.lists(st.booleans(), min_size=1, max_size=30), st.integers(1, 30), st.integers(0, 99))
def test_any_batches_give_what_single_windows_do_and_a_fresh_window_forgets(fresh, size, seed):
    random, fresh = np.random.default_rng(seed), np.array(fresh)
    reports = random.dirichlet([0.2] * CLASSES, (len(fresh), 4))
    trust = random.uniform(0.5, 1, (len(fresh), 4))
    expected, follower = [], tracker(STEADY)
    for row in range(len(fresh)):
        follower = tracker(STEADY) if fresh[row] else follower
        expected.append(follower.follow(reports[[row]], trust[[row]], np.array([False])))
    follower = tracker(STEADY)
    pieces = [slice(start, start + size) for start in range(0, len(fresh), size)]
    batched = [follower.follow(reports[piece], trust[piece], fresh[piece]) for piece in pieces]
    assert np.concatenate(batched, 1) == pytest.approx(np.concatenate(expected, 1))


def test_the_largest_rig_stays_finite():
    wrong, blamed = show(tracker(STEADY, skills=[1] * 128), *[0] * 127, 1)
    assert np.flatnonzero(wrong[-1] > 0.5).tolist() == np.flatnonzero(blamed[-1] > 0.5).tolist()
    assert wrong[-1, -1] > 0.5
