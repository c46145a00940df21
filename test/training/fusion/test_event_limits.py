import pytest
from hypothesis import given
from hypothesis import strategies as st

from fusion_node.calibration import Calibration, EventCalibration
from fusion_node.model import FusionModel
from fusion_node.offline.event_scores import ClassEvents
from vedette_core.config.rig import Rig
from vedette_training.fusion.calibration.event_limits import best_f1_threshold

PEAKS = st.integers(1, 20).map(lambda twentieths: twentieths / 20)


def test_the_threshold_lies_between_false_and_true_events():
    assert best_f1_threshold(ClassEvents([0.9, 0.8, 0], [], [0.5, 0.6], 1)) == pytest.approx(0.7)
    assert best_f1_threshold(ClassEvents([0.9], [], [], 1)) == 0
    assert best_f1_threshold(ClassEvents([], [], [0.9], 1)) == 0


@given(st.lists(PEAKS | st.just(0.0), min_size=1), st.lists(PEAKS))
def test_no_threshold_has_a_better_event_f1(true, false):
    def f1(threshold):
        found, alarms = (sum(peak > threshold for peak in peaks) for peaks in (true, false))
        return 2 * found / (found + alarms + len(true))

    best = max(f1(step / 40) for step in range(41))
    assert f1(best_f1_threshold(ClassEvents(true, [], false, 1))) == pytest.approx(best)


@given(st.lists(PEAKS), st.floats(0.1, 10), st.floats(0.1, 5))
def test_a_budget_is_kept_on_validation_by_the_lowest_threshold(false, rate, hours):
    events = EventCalibration(threshold=0, false_peaks=sorted(false, reverse=True), hours=hours)
    threshold = events.threshold_for(rate)
    assert sum(peak > threshold for peak in false) <= rate * hours
    assert threshold == 0 or sum(peak >= threshold for peak in false) > rate * hours


def model_of(*classes):
    own = EventCalibration(threshold=0.55, false_peaks=(0.9, 0.8, 0.7, 0.6), hours=0.5)
    events = dict.fromkeys(classes, own)
    keys = {"recipe": "default", "as_published": False, "finds_damage": True, "hidden_size": 1}
    return FusionModel(
        "", Rig(classes=["a", "b"]), Calibration(**keys, sensors={}, events=events), {}, {}, {}
    )


def test_the_classes_share_the_rigs_budget_and_without_one_take_the_best_f1():
    budget = Rig(false_events_per_hour=4)
    assert model_of("a").event_thresholds(Rig()) == {"a": 0.55}
    assert model_of("a").event_thresholds(budget) == {"a": 0.7}
    assert model_of("a", "b").event_thresholds(budget) == {"a": 0.8, "b": 0.8}
    assert model_of().event_thresholds(budget) == {}


def test_a_budget_that_cannot_be_checked_is_warned_of():
    assert model_of("a").event_warnings(Rig()) == []
    assert model_of("a").event_warnings(Rig(false_events_per_hour=6)) == []
    (warning,) = model_of("a").event_warnings(Rig(false_events_per_hour=2))
    assert "validation has 30 min of it, and that rate needs 90" in warning
    assert "no effect" in model_of().event_warnings(Rig(false_events_per_hour=2))[0]
