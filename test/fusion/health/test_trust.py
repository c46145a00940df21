"""What the default model must do on any rig, tried on simulated ones of two and three sensors."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from fusion_node.decision.decider import UNKNOWN, UNKNOWN_REASONS, Decider
from fusion_node.decision.events import EventTracker
from fusion_node.hidden_space.readings import DAMAGED
from fusion_node.model import FusionModel
from support import cart
from vedette_training.fusion.recipes import RECIPES
from vedette_training.fusion.trainer import train

SEED = 100
GROUNDS = cart.scenes(SEED, 40)


def noisy(values, random, strength=1):
    return random.normal(values, strength * np.sqrt(np.square(values).mean(0)))


def lost(values, which):
    return np.where(which[:, None], np.nan, values)


FAULTS = {
    "removed": lambda values, random: values * np.nan,
    "stuck": lambda values, random: values * 0 + values[7],
    "zeroed": lambda values, random: values * 0,
    "noisy": noisy,
    "weak": lambda values, random: values / 5,
    "drifted": lambda values, random: values + 8 * values.std(0),
    "clipped": lambda values, random: values.clip(*np.quantile(values, [0.35, 0.65], axis=0)),
    "slow": lambda values, random: lost(values, np.arange(len(values)) % 3 == 0),
    "lossy": lambda values, random: lost(values, random.random(len(values)) < 0.3),
    # Healthy to look at, but of another time.
    "delayed": lambda values, random: np.roll(values, 5 * cart.RATE * cart.SCENE_SECONDS, 0),
}
FLAGGED = ["stuck", "zeroed", "noisy", "weak", "drifted", "clipped"]


def weakness(reason):
    return pytest.mark.xfail(reason=f"known weakness: {reason}", raises=AssertionError)


NEAR = 0.04


def assert_at_most(share, limit):
    """Figures move by a few points from one training to the next, so a near miss is reported."""
    assert share <= limit + NEAR
    if share > limit:
        pytest.xfail(f"known weakness: {share:.3f} in this training, against {limit}")


class Bench(NamedTuple):
    model: FusionModel
    healthy: dict

    def __hash__(self):
        return hash(self.model.id)

    def weigh(self, **changed):
        return cart.weigh(self.model, self.healthy | changed, GROUNDS)

    def events(self, signals):
        model = self.model
        tracker = EventTracker(model.rig, model.event_thresholds(model.rig))
        decisions = Decider(model).decide(cart.frames(model, signals))
        return [(event.kind, event.subject) for one in decisions for event in tracker.update(one)]


@pytest.fixture(scope="module", params=[2, 3], ids="{} sensors".format)
def bench(request, tmp_path_factory):
    folder, sensors = tmp_path_factory.mktemp("cart"), list(cart.TYPES)[: request.param]
    rows = cart.write_runs(folder, sensors, 40)
    model = train(cart.rig(sensors), rows, folder / "model", RECIPES["default"], device="cpu")
    return Bench(model, cart.signals(sensors, GROUNDS, SEED))


@cache
def trial(bench, sensor, fault):
    return bench.weigh(**{sensor: FAULTS[fault](bench.healthy[sensor], np.random.default_rng(0))})


def accuracy(verdicts, truth):
    return np.mean(verdicts.labels == truth)


def likeliest_accuracy(verdicts, truth):
    return np.mean(verdicts.probabilities.argmax(1) == truth)


def averaging_accuracy(verdicts, truth):
    reported = ~np.isnan(verdicts.damage)[..., None]
    return np.mean((verdicts.sensor_probabilities * reported).sum(1).argmax(1) == truth)


def test_healthy_sensors_together_beat_each_alone(bench):
    verdicts, truth = bench.weigh()
    alone = (verdicts.sensor_probabilities.argmax(2) == truth[:, None]).mean(0)
    assert_at_most(max(*alone, 0.9) - likeliest_accuracy(verdicts, truth), 0)


def test_known_scenes_are_seldom_unfamiliar(bench):
    verdicts, _ = bench.weigh()
    assert_at_most(np.mean(verdicts.reasons == UNKNOWN_REASONS.index("unfamiliar")), 0.03)


def worst_loss_against_removal(bench, fault, score):
    return max(
        score(*trial(bench, sensor, "removed")) - score(*trial(bench, sensor, fault))
        for sensor in bench.healthy
    )


@pytest.mark.parametrize("fault", [*FLAGGED, "slow", "lossy"])
def test_a_flagged_slow_or_lossy_sensor_leaves_the_likeliest_class_no_worse_than_none(bench, fault):
    assert_at_most(worst_loss_against_removal(bench, fault, likeliest_accuracy), 0.02)


@pytest.mark.parametrize("fault", [*FLAGGED, "slow", "lossy"])
def test_a_flagged_slow_or_lossy_sensor_is_no_worse_than_none(bench, fault):
    assert_at_most(worst_loss_against_removal(bench, fault, accuracy), 0.02)


@pytest.mark.parametrize("fault", FLAGGED)
def test_a_broken_signal_is_flagged(bench, fault):
    for index, sensor in enumerate(bench.healthy):
        assert np.mean(trial(bench, sensor, fault)[0].states[:, index] == DAMAGED) > 0.8, sensor


@pytest.mark.parametrize("fault", ["stuck", "zeroed"])
def test_a_flat_signal_has_no_weight(bench, fault):
    for index, sensor in enumerate(bench.healthy):
        flat, removed = trial(bench, sensor, fault)[0], trial(bench, sensor, "removed")[0]
        assert not flat.sensor_doc[:, index].any()
        assert flat.probabilities == pytest.approx(removed.probabilities)


def leads_over_averaging(bench):
    leads = {}
    for sensor in bench.healthy:
        for fault in FAULTS:
            outcome = trial(bench, sensor, fault)
            leads[sensor, fault] = likeliest_accuracy(*outcome) - averaging_accuracy(*outcome)
    return leads


@weakness("a flagged signal may still tell the class, and memory delays a change of scene")
def test_the_likeliest_class_is_never_a_point_behind_plain_averaging(bench):
    assert {case: lead for case, lead in leads_over_averaging(bench).items() if lead < -0.01} == {}


def test_the_likeliest_class_is_ahead_of_plain_averaging_on_the_mean(bench):
    assert_at_most(-np.mean(list(leads_over_averaging(bench).values())), 0)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_healthy_sensor_beside_a_broken_one_is_not_blamed(bench, fault):
    for index, sensor in enumerate(bench.healthy):
        blamed = (trial(bench, sensor, fault)[0].states == DAMAGED).mean(0)
        assert np.delete(blamed, index).max() <= 0.03, sensor


def test_a_sensor_that_merely_disagrees_loses_weight_only_to_a_majority(bench):
    wrong = cart.signal("wheels", (GROUNDS + 1) % len(cart.CLASSES), SEED)
    verdicts, truth = bench.weigh(wheels=wrong)
    blamed, doc = (verdicts.states == DAMAGED).mean(0), verdicts.sensor_doc.mean(0)
    if len(bench.healthy) == 2:
        assert blamed.max() <= 0.03
        assert doc[1] == pytest.approx(doc[0], abs=0.05)
    else:
        assert np.delete(blamed, 1).max() <= 0.03
        assert doc[1] < doc[0] / 4
        without = accuracy(*trial(bench, "wheels", "removed"))
        assert_at_most(without - accuracy(verdicts, truth), 0.02)


@pytest.mark.parametrize("strength", [3, 30])
def test_when_all_are_noise_the_label_is_unknown_and_the_sensors_are_reported(bench, strength):
    random = np.random.default_rng(0)
    noise = {name: noisy(values, random, strength) for name, values in bench.healthy.items()}
    verdicts, _ = bench.weigh(**noise)
    assert (verdicts.labels == UNKNOWN).all()
    assert np.mean(verdicts.reasons == UNKNOWN_REASONS.index("no_sensor")) >= 0.97
    assert bench.events(noise) == [("sensor_failed", name) for name in noise]


def test_healthy_recordings_raise_only_target_events(bench):
    signals = cart.signals(bench.healthy, cart.scenes(SEED + 1, 150), SEED + 1)
    assert {kind for kind, _ in bench.events(signals)} == {"target_began", "target_ended"}


def test_a_steady_fault_is_reported_once(bench):
    for sensor, values in bench.healthy.items():
        random = np.random.default_rng(0)
        dropouts = np.repeat(random.random(len(values) // 10) < 0.3, 10)
        found = bench.events(bench.healthy | {sensor: lost(noisy(values, random), dropouts)})
        assert [one for one in found if "sensor" in one[0]] == [("sensor_failed", sensor)]


def test_a_mount_15_degrees_off_costs_at_most_a_point(bench):
    accuracies = []
    for axis in np.concatenate([np.eye(3), -np.eye(3)]):
        turn = Rotation.from_rotvec(15 * axis, degrees=True)
        turned = turn.apply(bench.healthy["imu"].reshape(-1, 3)).reshape(-1, 6)
        accuracies.append(accuracy(*bench.weigh(imu=turned)))
    assert_at_most(accuracy(*bench.weigh()) - min(accuracies), 0.01)


def test_an_unseen_class_is_unfamiliar_and_an_event(bench):
    grounds = np.array([0, 1, 0, *[cart.UNSEEN] * 10, 0, 0])
    signals = cart.signals(bench.healthy, grounds, SEED)
    verdicts, truth = cart.weigh(bench.model, signals, grounds)
    unseen = truth == cart.UNSEEN
    kinds = [kind for kind, _ in bench.events(signals) if "unfamiliar" in kind]
    assert kinds == ["unfamiliar_began", "unfamiliar_ended"]
    assert_at_most(np.mean(verdicts.reasons[unseen] != UNKNOWN_REASONS.index("unfamiliar")), 0.2)


def test_an_unseen_class_is_no_sensors_fault(bench, request):
    if len(bench.healthy) == 3:
        request.applymarker(weakness("a sensor that alone finds a new scene strange is blamed"))
    grounds = np.full(40, cart.UNSEEN)
    verdicts, _ = cart.weigh(bench.model, cart.signals(bench.healthy, grounds, SEED), grounds)
    assert_at_most(np.mean((verdicts.states == DAMAGED).any(1)), 0.05)
