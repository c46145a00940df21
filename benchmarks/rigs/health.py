"""Injected faults on MEx, BorealTC and HAPT with labels unused, beside three simple detectors.

    python benchmarks/rigs/health.py BAGS --split validation      to choose settings
    python benchmarks/rigs/health.py BAGS --split test

The simple detectors see each sensor's statistics, as Vedette does, and flag a window that scores
above all but 0.1% of the training windows. Their events follow the same rule.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import data_sets
import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from threadpoolctl import threadpool_limits

from fusion_node.decision.decider import Decider
from fusion_node.health.residuals import Norms, compress
from fusion_node.health.rule import Cause, Health
from fusion_node.hidden_space.readings import OK
from vedette_tools.evaluation import unlabelled
from vedette_tools.evaluation.report.page import percent
from vedette_tools.evaluation.trials.conditions import plan_trials
from vedette_training.health.recordings import read_recordings
from vedette_training.health.trainer import fit, untrained

FAULTS = ("noise", "stuck", "zeros", "gain", "drift", "wrong")
QUANTILE = 0.999


def fixed_limits(points):
    low, high = points.min(0), points.max(0)
    return lambda new: ((new < low) | (new > high)).any(1)


def _beyond(points, *scores):
    limits = [np.quantile(score(points), QUANTILE) for score in scores]
    pairs = list(zip(scores, limits, strict=True))
    return lambda new: np.any([score(new) > limit for score, limit in pairs], 0)


def pca(points):
    """Hotelling's T2 within the components that hold 95% of the variance, and Q outside them."""
    found = PCA(0.95, whiten=True).fit(points)
    return _beyond(
        points,
        lambda new: np.square(found.transform(new)).sum(1),
        lambda new: np.square(new - found.inverse_transform(found.transform(new))).sum(1),
    )


def isolation_forest(points):
    forest = IsolationForest(random_state=0).fit(points)
    return _beyond(points, lambda new: -forest.score_samples(new))


class SimpleRule:
    def __init__(self, model, readings, detector):
        self._norms = Norms.of(model.arrays)
        points = self._points(readings)
        self._tests = [
            detector(points[rows, at]) for at, rows in enumerate(readings.status.T == OK)
        ]

    def _points(self, readings):
        norms = self._norms
        return (compress(readings.signature, norms.floor) - norms.mean) / norms.scale

    def assess(self, readings, probabilities):
        points, present = self._points(readings), readings.status == OK
        flags = present & np.array([test(points[:, at]) for at, test in enumerate(self._tests)]).T
        trust = 1.0 * (present & ~flags)
        return Health(1.0 * flags, flags, flags * Cause.UNFAMILIAR, trust, trust)


def measure(data, split):
    training, scored = (
        list(dict.fromkeys(row.bag for row in data.rows if row.split == one))
        for one in ("train", split)
    )
    began = time.process_time()
    blank, _ = untrained(data.rig.model_copy(update={"classes": ()}), training)
    recordings = read_recordings(blank, training, lambda done, total: None)
    model = fit(blank, recordings)
    minutes = len(recordings.bags) * model.rig.hop / 60
    print(f"trained on {minutes:.0f} min in {time.process_time() - began:.0f} s of one core")
    rules = {"Vedette": None} | {
        one.__name__: SimpleRule(model, recordings.readings, one)
        for one in (fixed_limits, pca, isolation_forest)
    }
    trials = plan_trials(model.rig, FAULTS, most_subsets=1, seed=0)
    trials = [one for one in trials if len(one.broken) < 2]
    findings = {name: [] for name in rules}
    for at, path in enumerate(scored):
        recording = unlabelled.read_bag(model, model.rig, scored, trials, 0, at)
        for name, rule in rules.items():
            decider = partial(Decider, model, rule)
            findings[name].append(unlabelled.examine(path, recording, trials, decider))
    for name, own in findings.items():
        report = unlabelled.summarise(model.rig, own)
        healthy, severe = report["healthy"], report["severe"]
        print(
            f"{name}: severe faults flagged {percent(severe['windows_flagged'])}%, peers blamed "
            f"{percent(severe['peers_blamed'])}%, healthy windows damaged "
            f"{percent(np.mean([*healthy['damaged'].values()]))}%, {healthy['false_failures']} "
            f"false failures in {report['hours']:.2f} h"
        )
        for fault, score in report["detection"].items() if name == "Vedette" else ():
            each = (
                f"{key} {percent(one['windows_flagged'])}"
                for key, one in score["by_sensor"].items()
            )
            print(f"  {fault}: {percent(score['windows_flagged'])} ({', '.join(each)})")
            print(f"    disputed {percent(score['windows_disputed'])}")
        for one in healthy["failures"] if name == "Vedette" else ():
            print(f"  {one['sensor']} at {one['second']:.0f} s of {one['bag']}, {one['reason']}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bags", type=Path)
    parser.add_argument("--split", choices=["validation", "test"], required=True)
    parser.add_argument("--sets", nargs="+", choices=data_sets.TITLES, default=data_sets.TITLES)
    options = parser.parse_args()
    for name in options.sets:
        print(data_sets.TITLES[name])
        with threadpool_limits(1):
            measure(data_sets.load(name, options.bags / name, None, Path(), 0), options.split)
