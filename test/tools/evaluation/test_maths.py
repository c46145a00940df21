import itertools
from collections import Counter

import numpy as np
import pytest
from sklearn.linear_model import Lasso
from sklearn.metrics import balanced_accuracy_score, f1_score, roc_auc_score

from fusion_node.decision.decider import UNKNOWN_REASONS
from fusion_node.hidden_space.readings import DAMAGED, OK
from fusion_node.model import FusionModel
from fusion_node.offline.event_scores import ClassEvents
from fusion_node.records import Event
from vedette_core.config.rig import IMAGE, Rig, Sensor
from vedette_core.errors import VedetteError
from vedette_core.resources import DEMO_MODEL
from vedette_tools.evaluation.baselines import rules, subspaces
from vedette_tools.evaluation.outcome import LIKELIEST, MOVING, ORACLE, VEDETTE, ZERO, Outcome, Span
from vedette_tools.evaluation.report.advice import record_next
from vedette_tools.evaluation.report.page import best_baseline
from vedette_tools.evaluation.scores import metrics
from vedette_tools.evaluation.scores.accuracy import AccuracyTally
from vedette_tools.evaluation.scores.detection import DetectionTally
from vedette_tools.evaluation.scores.events import EventTally
from vedette_tools.evaluation.scores.weak_points import WeakPoints
from vedette_tools.evaluation.trials.conditions import (
    EVERY_FAULT,
    HEALTHY,
    Condition,
    Trial,
    plan_trials,
)


def make_rig(numbers, cameras=0):
    kinds = ["std_msgs/msg/Float32"] * numbers + [IMAGE] * cameras
    sensors = {f"s{n}": Sensor(topic=f"s{n}", type=kind, rate=10) for n, kind in enumerate(kinds)}
    return Rig(hop=0.5, classes=("a", "b"), sensors=sensors)


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth, predicted = rng.integers(0, 4, 300), rng.integers(-1, 4, 300)
    matrix = metrics.confusion(truth, predicted, 5)
    assert matrix[:, -1].sum() == (predicted == -1).sum()
    expected = f1_score(truth, predicted, labels=range(4), average="macro")
    assert metrics.macro_f1(matrix) == pytest.approx(expected)
    balanced = metrics.balanced_accuracy(matrix.diagonal(), matrix.sum(1))
    assert balanced == pytest.approx(balanced_accuracy_score(truth, predicted))
    healthy, faulty = rng.random(50).round(1), (rng.random(30) + 0.2).round(1)
    expected = roc_auc_score([0] * 50 + [1] * 30, [*healthy, *faulty])
    assert metrics.auroc(healthy, faulty) == pytest.approx(expected)


def test_calibration_error_worked_by_hand():
    counts = metrics.calibration_counts(np.array([1, 0.9, 0.55, 0.55]), np.bool_([1, 0, 1, 1]))
    assert metrics.calibration(counts)["expected_error"] == pytest.approx((0.9 + 0.9) / 4)


def test_intervals_are_over_groups_and_not_over_windows():
    bootstrap = metrics.Bootstrap(4, seed=0)
    totals = np.full(4, 10_000)
    assert bootstrap.interval(np.array([0, 0, 1, 1]) * totals, totals) == [0, 1]
    assert bootstrap.interval(totals / 2, totals) == [0.5, 0.5]
    assert bootstrap.interval(np.array([5, 0, 0, 0]), np.array([9, 0, 0, 0])) is None


def test_dempster_shafer_equals_the_sum_over_every_combination_of_masses():
    reports = np.random.default_rng(1).dirichlet(np.ones(3), 3)
    reliability = np.array([0.9, 0.6, 0.7])
    masses = [
        [({c}, trust * p) for c, p in enumerate(report)] + [({0, 1, 2}, 1 - trust)]
        for report, trust in zip(reports, reliability, strict=True)
    ]
    combined = Counter()
    for choice in itertools.product(*masses):
        sets, weights = zip(*choice, strict=True)
        combined[frozenset(set.intersection(*sets))] += np.prod(weights)
    found = rules.dempster_shafer(reports, np.ones(3, bool), reliability)
    assert found == pytest.approx([combined[frozenset({c})] for c in range(3)])


def test_similar_sensors_confirm_and_dissimilar_ones_sharpen():
    reports, present = np.array([[0.8, 0.2], [0.8, 0.2], [0.0, 1.0]]), np.bool_([1, 1, 0])
    weighed = (reports, present, np.ones(3))
    assert rules.averaging(reports, present) == pytest.approx([0.8, 0.2])
    assert rules.similar_sensors(*weighed) == pytest.approx([0.8, 0.2])
    assert rules.dissimilar_sensors(*weighed) == pytest.approx([16 / 17, 1 / 17])
    assert rules.similar_then_dissimilar(*weighed, [[0, 1], [2]]) == pytest.approx([0.8, 0.2])
    assert not rules.dissimilar_sensors(reports, np.zeros(3, bool), np.ones(3)).any()


@pytest.mark.parametrize(
    "fit",
    [
        subspaces.hidden_space,
        subspaces.canonical_correlation,
        subspaces.discriminant_analysis,
        subspaces.dictionary_learning,
    ],
)
def test_subspace_baselines_learn_and_do_without_a_sensor(fit):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 900)
    features = (rng.normal(0, 1, (3, 3, 8))[labels] + rng.normal(0, 0.7, (900, 3, 8))).astype("f4")
    present = np.ones((900, 3), bool)
    classify = fit(features[:600], present[:600], labels[:600])
    assert (classify(features[600:], present[600:]) == labels[600:]).mean() > 0.9
    features[:, 0], present[:, 0] = 0, False
    assert (classify(features[600:], present[600:]) == labels[600:]).mean() > 0.7


def test_the_sparse_code_is_the_lasso_over_known_values():
    rng = np.random.default_rng(0)
    atoms, row = np.linalg.qr(rng.normal(size=(30, 5)))[0].T, rng.normal(size=(1, 30))
    known = np.arange(30) < 24
    lasso = Lasso(0.3 / 24, fit_intercept=False).fit(atoms.T[known], row[0, known])
    assert subspaces.sparse_code(row, known, atoms, 0.3)[0] == pytest.approx(lasso.coef_, abs=1e-3)


def test_a_small_rig_gets_every_subset_and_camera_faults_stay_on_cameras():
    trials = plan_trials(make_rig(2, cameras=2), EVERY_FAULT, most_subsets=6, seed=0)
    by_name = Counter(trial.condition.name for trial in trials[1:])
    assert (by_name["stuck"], by_name["noise=0"], by_name["covered=0.1"]) == (15, 15, 3)
    assert {t.broken for t in trials[1:] if t.condition.kind == "covered"} == {(2,), (3,), (2, 3)}


def test_a_large_rig_gets_a_number_of_trials_that_grows_linearly():
    trials = plan_trials(make_rig(64), ["stuck"], most_subsets=6, seed=0)
    assert len(trials) < 64 + 40
    assert {1, 32, 64} <= {len(trial.broken) for trial in trials}
    with pytest.raises(VedetteError, match="no camera"):
        plan_trials(make_rig(2), ["covered"], most_subsets=6, seed=0)


def outcome(trials, **changes):
    """Twelve windows of class 0, whose fault touches windows 2 to 7 and fills 3 to 6."""
    shape = (len(trials), 12, 2)
    inside = (np.arange(12) >= 3) & (np.arange(12) <= 6)
    fields = {
        "bag": "bag",
        "span": Span(1.0, 3.5, first=2, inside=inside, clear=8),
        "seconds": np.arange(1, 13) / 2,
        "truth": np.zeros(12, int),
        "groups": np.zeros(12, int),
        "tried": np.ones(len(trials), bool),
        "predictions": {VEDETTE: np.zeros(shape[:2], int)},
        "confidence": np.ones(shape[:2]),
        "reasons": np.zeros(shape[:2], int),
        "damage": np.zeros(shape),
        "states": np.full(shape, OK),
        "changed": np.ones(shape, bool),
        "looks": np.full(shape, MOVING),
        "targets": {},
        "events": [],
    }
    return Outcome(**fields | changes)


def test_unknown_counts_as_wrong_and_faults_are_scored_inside_their_span():
    trials = [HEALTHY, Trial(Condition("stuck", None), (0,)), Trial(Condition("zeros", None), (0,))]
    labels = np.zeros((3, 12), int)
    labels[0, :3] = [-1, 1, 1]
    labels[1, [0, 3, 4]] = [1, -1, 1]
    tally = AccuracyTally(make_rig(2), trials, [VEDETTE], groups=1, seed=0)
    tally.add(outcome(trials, predictions={VEDETTE: labels}))
    summary = tally.summary()
    assert summary["healthy"][VEDETTE]["accuracy"] == 9 / 12
    assert summary["healthy"][VEDETTE]["unknown"] == 1 / 12
    assert summary["confusion"]["healthy"] == [[9, 2, 1], [0, 0, 0]]
    assert summary["faults"]["stuck"]["by_count"]["1"][VEDETTE]["accuracy"] == 2 / 4
    assert summary["failed_sensors"]["1"][VEDETTE]["accuracy"] == 6 / 8
    assert summary["failed_sensors"]["0"] == summary["healthy"]


def test_time_to_detect_false_alarms_and_faults_that_look_healthy():
    trials = [HEALTHY, *(Trial(Condition("zeros", None), (sensor,)) for sensor in (0, 1))]
    result = outcome(trials)
    result.states[1, 3:9, 0], result.damage[1, 3:9, 0] = DAMAGED, 0.9
    result.states[:, 10:, 1] = DAMAGED
    # The second sensor reads zero now and then when healthy, so zeros on it prove nothing.
    result.looks[0, 0, 1] = result.looks[1, :, 0] = result.looks[2, :, 1] = ZERO
    tally = DetectionTally(make_rig(2), trials, groups=1, seed=0)
    tally.add(result)
    summary = tally.summary()
    expected = {
        "cases": 1,
        "cases_like_healthy_data": 1,
        "auroc": 1,
        "first_window": 0,
        "within_3_windows": 1,
        "within_3_windows_of_all_cases": 0.5,
        "windows_flagged": 4 / 8,
        "rejoined_within_3_windows": 1,
    }
    assert {key: summary["severe"][key] for key in expected} == expected
    assert summary["false_alarms"]["s1"]["share"] == 2 / 12
    assert summary["false_alarms"]["s1"]["an_hour"] == pytest.approx(3600 / 6)
    assert summary["false_alarms"]["s0"]["share"] == 0


def test_one_flag_in_a_long_fault_counts_for_one_window():
    trials = [HEALTHY, Trial(Condition("wrong", None), (0,))]
    result = outcome(trials)
    result.states[1, 6, 0] = result.states[1, 4:7, 1] = DAMAGED
    tally = DetectionTally(make_rig(2), trials, groups=1, seed=0)
    tally.add(result)
    score = tally.summary()["detection"]["wrong"]
    assert (score["windows_flagged"], score["peers_blamed"]) == (1 / 4, 3 / 4)
    assert score["within_3_windows"] == 0


@pytest.mark.parametrize(
    ("background", "label", "score"), [(None, "a", 9 / 12), (("b",), "b", 3 / 12)]
)
def test_one_answer_throughout_and_the_reasons_for_unknown(background, label, score):
    rig = make_rig(2).model_copy(update={"background": background})
    result = outcome([HEALTHY], truth=np.repeat([0, 1], [9, 3]))
    result.predictions[VEDETTE][0, :3] = -1
    result.reasons[0, :3] = [
        UNKNOWN_REASONS.index(why) for why in ("conflict", "unfamiliar", "unfamiliar")
    ]
    tally = AccuracyTally(rig, [HEALTHY], [VEDETTE], groups=1, seed=0)
    tally.add(result)
    always, ours = tally.always(), tally.healthy()[VEDETTE]
    assert (always["label"], always["accuracy"], always["balanced_accuracy"]) == (label, score, 0.5)
    assert ours["balanced_accuracy"] == pytest.approx((6 / 9 + 0) / 2)
    assert ours["unknown_by_reason"] == {"no_sensor": 0, "conflict": 1 / 12, "unfamiliar": 2 / 12}


def test_vedettes_own_rows_are_never_the_best_baseline():
    scores = {VEDETTE: 0.8, LIKELIEST: 0.9, ORACLE: 0.95, "averaging": 0.7}
    assert best_baseline({name: {"accuracy": one} for name, one in scores.items()}) == "averaging"


def test_losing_a_rare_class_is_worse_than_losing_more_windows_of_a_common_one():
    trials = [HEALTHY, *(Trial(Condition("stuck", None), (sensor,)) for sensor in (0, 1))]
    truth = (np.arange(12) == 6).astype(int)
    ours, without = np.tile(truth, (3, 1)), np.tile(truth, (3, 1))
    ours[1, 3:5], ours[2, 6], without[1, 6] = 1, 0, -1
    ours[0, 0] = 1  # Outside the fault, so it is no part of any loss.
    tally = WeakPoints(make_rig(2), trials)
    tally.add(outcome(trials, truth=truth, predictions={VEDETTE: ours, ORACLE: without}))
    summary = tally.summary()
    cost = {"accuracy": 3 / 4, "balanced_accuracy": 0.5, "loss": 0.5}
    assert summary["worst_fault"] == {"fault": "stuck", "sensor": "s1"} | cost
    assert summary["most_needed_sensor"] == "s0"
    assert summary["without_sensor"]["s0"] == cost
    assert summary["by_class"]["a"]["confused_with"] == "b"
    assert summary["by_class"]["a"]["confused"] == 1 / 11


def test_events_add_up_over_recordings_and_lead_to_advice():
    rig = make_rig(2).model_copy(update={"background": ("a",), "false_events_per_hour": 2.0})
    tally = EventTally(rig, FusionModel.load(DEMO_MODEL))
    for delay, false in ((1.0, [0.7, 0.8]), (4.0, [0.9])):
        targets = {"b": ClassEvents([0.9, 0.0], [delay], false, hours=0.25)}
        events = [(3, Event(0, "unfamiliar_began", "unfamiliar"))]
        tally.add(outcome([HEALTHY], targets=targets, events=events))
    report = tally.summary()
    expected = {
        "found": 2,
        "missed": 2,
        "false_an_hour": 6,
        "median_delay": 2.5,
        "longest_delay": 4,
    }
    assert expected.items() <= report["events"]["targets"].items()
    assert report["events"]["targets"]["warnings"]
    assert report["events"]["unfamiliar"]["an_hour"] == pytest.approx(3600 / 6)

    fine = {"windows": 100, "unfamiliar": 0.0, "confused": 0.01, "confused_with": "b"}
    weak = fine | {"unfamiliar": 0.3, "confused": 0.2, "confused_with": "a"}
    report |= {"split": "test", "groups": 2, "always": {"is_background": True}}
    advice = record_next(report | {"by_class": {"a": fine, "b": weak}})
    facts = [
        "2 of its 4",
        "20% of the windows of b",
        "30% of its",
        "3 of the 3",
        "b (4)",
        "90 min",
        "3 more",
    ]
    for fact, sentence in zip(facts, advice, strict=True):
        assert fact in sentence
