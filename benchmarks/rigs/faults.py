"""Every fault on every sensor of every rig of two or more of a set's sensors."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import combinations, compress
from pathlib import Path

import numpy as np
from data_sets import DataSet
from scipy.spatial.transform import Rotation
from splicing import splice

from fusion_node.decision.decider import Decider, Verdicts
from fusion_node.decision.failures import FailureTracker
from fusion_node.health.default_rule import DefaultRule, TrustSettings
from fusion_node.health.rule import REASONS, FixedTrust
from fusion_node.hidden_space.readings import DAMAGED, OK, STATES, Readings
from fusion_node.model import FusionModel
from fusion_node.records import SensorHealth
from vedette_core.datasets.labels import LabelRow
from vedette_core.faults.kinds import KINDS, Kind
from vedette_tools.evaluation.trials.conditions import HEALTHY, Condition, Trial
from vedette_tools.evaluation.trials.donors import find_donors
from vedette_tools.evaluation.trials.recording import Networks, Recording


def _slow(seconds, parameters):
    return np.diff(np.floor(np.arange(len(seconds) + 1) * parameters.amount)) == 0


def _lossy(seconds, parameters):
    return parameters.rng.random(len(seconds)) < parameters.amount


def _turned(rows, parameters):
    axis = parameters.uniform_table[:3] - 0.5
    turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * parameters.amount, degrees=True)
    return turn.apply(rows.values)


# These need a whole recording at once, or an IMU, so users' `--fault` does not offer them.
KINDS["slow"] = Kind("this share of the rate", 0.6, lose=_slow)
KINDS["lossy"] = Kind("this share of messages lost singly", 0.3, lose=_lossy)
KINDS["turned"] = Kind("the mount turned by this many degrees", 15, change=_turned)
ALL_NOISE = Condition("noise", -30)
CONDITIONS = [
    ALL_NOISE,
    Condition("noise", 10),
    *(Condition(name, kind.amount) for name, kind in KINDS.items()),
]


def _every_sensor(model: FusionModel, **settings: float) -> FusionModel:
    return model.with_sensor_settings([settings] * len(model.rig.sensors))


VARIANTS: dict[str, Callable[[FusionModel], Decider]] = {
    "Vedette": Decider,
    "no agreement": lambda model: Decider(model, DefaultRule(model, TrustSettings(step=0))),
    "no clusters": lambda model: Decider(_every_sensor(model, distance_limit=1e9)),
    "no diagnosis": lambda model: Decider(_every_sensor(model, diagnosis_limit=1e9)),
    "the same prior DoC for all": lambda model: Decider(_every_sensor(model, doc=0.9)),
    "no memory of the scene": lambda model: Decider(model.with_settings(scene_memory=0)),
    "no health rule": lambda model: Decider(model, FixedTrust(model)),
}
COUNTS = ("windows", "labelled", "likeliest", "averaging", "unknown", "flagged", "blamed")


def measure(data: DataSet, *, ablate: bool) -> dict[str, object]:
    """`rows` count windows by mode, variant, rig, fault and broken sensors."""
    model, variants = data.model(), VARIANTS if ablate else {"Vedette": Decider}
    counts = defaultdict(lambda: np.zeros(len(COUNTS), int))
    failures, hours = [], 0.0
    with tempfile.TemporaryDirectory(dir=data.folder) as scratch:
        for mode, by_bag in (("recorded", data.scored), ("spliced", splice(data, Path(scratch)))):
            for path, recording, trials in _recordings(model, by_bag):
                for key, found in _count(model, variants, recording, trials):
                    counts[(mode, *key)] += found
                if mode == "recorded":
                    failures += [
                        {"bag": str(path)} | one for one in _failures(model, recording, trials)
                    ]
                    hours += len(recording.labels) * model.rig.hop / 3600
    keys = ("mode", "variant", "rig", "fault", "broken", *COUNTS)
    rows = [dict(zip(keys, (*key, *own.tolist()), strict=True)) for key, own in counts.items()]
    return {"rows": rows, "failures": failures, "hours": hours, "recordings": len(data.scored)}


def _recordings(model: FusionModel, by_bag: Mapping[Path, list[LabelRow]]):
    rig = model.rig
    trials = [HEALTHY, Trial(ALL_NOISE, tuple(range(len(rig.sensors))))]
    for index, sensor in enumerate(rig.sensors.values()):
        for condition in CONDITIONS:
            needs_camera, needs_imu = KINDS[condition.kind].images_only, condition.kind == "turned"
            if (sensor.kind == "image" or not needs_camera) and (
                "Imu" in sensor.type or not needs_imu
            ):
                trials.append(Trial(condition, (index,)))
    imus = tuple(at for at, sensor in enumerate(rig.sensors.values()) if "Imu" in sensor.type)
    trials += [Trial(one, imus) for one in CONDITIONS if one.kind in ("turned", "slow", "missing")]
    networks = Networks(rig, [model])
    shapes = {name: layout.source for name, layout in model.layouts.items()}
    for seed, (path, rows) in enumerate(by_bag.items()):
        donors = find_donors(path, by_bag, rig, shapes, np.random.default_rng(seed))
        recording = Recording(path, rows, networks, trials, donors, seed)
        if any(recording.labels):
            yield path, recording, [trial for trial in trials if recording.can_try(trial)]


def _count(model: FusionModel, variants, recording: Recording, trials: list[Trial]):
    names, windows = list(model.rig.sensors), len(recording.labels)
    truth = np.array(
        [model.rig.classes.index(row.label) if row else -2 for row in recording.labels]
    )
    labelled = np.flatnonzero(truth >= 0)
    faulty = labelled[recording.span.inside[labelled]]
    everything = recording.gather(trials)[0][0]
    for rig in _rigs(len(names), few=len(variants) > 1):
        inside = [set(trial.broken) <= set(rig) for trial in trials]
        own = list(compress(trials, inside))
        readings = _only_sensors(everything.only(np.repeat(inside, windows)), rig)
        for variant, make in variants.items():
            verdicts, key = make(model).weigh(readings), (variant, tuple(names[at] for at in rig))
            yield (*key, "whole", ()), _tally(verdicts, labelled, truth[labelled], ())
            for at, trial in enumerate(own):
                fault = trial.condition.name if trial.condition else "none"
                found = _tally(verdicts, at * windows + faulty, truth[faulty], trial.broken)
                yield (*key, fault, tuple(names[index] for index in trial.broken)), found


def _rigs(sensors: int, *, few: bool) -> list[tuple[int, ...]]:
    """Every subset of two or more. Ablations take only those of neighbours in the rig's order."""
    rigs = [rig for size in range(2, sensors + 1) for rig in combinations(range(sensors), size)]
    return [rig for rig in rigs if not few or rig[-1] - rig[0] < len(rig)]


def _only_sensors(readings: Readings, rig: tuple[int, ...]) -> Readings:
    kept = np.isin(np.arange(readings.status.shape[1]), rig)
    return replace(readings, status=np.where(kept, readings.status, STATES.index("never_seen")))


def _tally(verdicts: Verdicts, rows, truth, broken: tuple[int, ...]) -> list[int]:
    states = verdicts.states[rows]
    heard = np.isin(states, (OK, DAMAGED))
    average = (verdicts.sensor_probabilities[rows] * heard[..., None]).sum(1)
    return [
        len(rows),
        (verdicts.labels[rows] == truth).sum(),
        (verdicts.probabilities[rows].argmax(1) == truth).sum(),
        (average.argmax(1) == truth).sum(),
        (verdicts.reasons[rows] > 0).sum(),
        (states[:, broken] != OK).all(1).sum(),
        (np.delete(states, broken, 1) == DAMAGED).any(1).sum(),
    ]


def _failures(model: FusionModel, recording: Recording, trials: list[Trial]):
    """Each `sensor_failed` event of the recording as it is, and of each sensor's own faults."""
    for trial in (one for one in trials if len(one.broken) < 2):
        verdicts = Decider(model).weigh(recording.gather([trial])[0][0])
        for index, name in enumerate(model.rig.sensors):
            if trial.broken not in ((), (index,)):
                continue
            tracker = FailureTracker(model.rig, name)
            columns = (verdicts.states, verdicts.causes, np.nan_to_num(verdicts.damage))
            for second, state, cause, damage in zip(
                recording.seconds.tolist(),
                *(one[:, index].tolist() for one in columns),
                strict=True,
            ):
                health = SensorHealth(STATES[state], REASONS[cause], damage)
                if tracker.changes(health) and tracker.failed:
                    fault = trial.condition.name if trial.condition else "none"
                    why = health.reason if health.state == "damaged" else health.state
                    yield {"fault": fault, "sensor": name, "second": second, "reason": why}
