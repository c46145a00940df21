"""Usual time-series classifiers on the same healthy windows. MiniRocket needs `aeon`."""

from dataclasses import replace

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from data_sets import DataSet
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier

from vedette_training.fusion.data.cutting import cut_windows


def statistics(windows):
    """Of (windows, channels, samples): levels, spreads, spectral bands and correlations."""
    motion = windows - windows.mean(2, keepdims=True)
    unit = motion / (motion.std(2, keepdims=True) + 1e-9)
    power = np.abs(np.fft.rfft(motion)) ** 2
    edges = np.unique(np.geomspace(1, power.shape[2] - 1, 12).astype(int))
    parts = [
        *np.quantile(windows, [0, 0.25, 0.5, 0.75, 1], axis=2),
        windows.mean(2),
        *(np.log(one.std(2) + 1e-6) for one in (windows, np.diff(windows))),
        *((unit**order).mean(2) for order in (3, 4)),
        np.log(np.add.reduceat(power, edges, 2) + 1e-9),
        unit @ unit.transpose(0, 2, 1) / windows.shape[2],
    ]
    return np.concatenate([part.reshape(len(windows), -1) for part in parts], 1)


def measure(data: DataSet) -> dict[str, float]:
    """Each one's accuracy. The sensors' windows must be series of one length."""

    def windows(split: str):
        rows = [replace(row, split="train") for row in data.rows if row.split == split]
        store = cut_windows(data.rig, rows, data.folder, lambda done, bags: None)
        kept = store.rows("train")
        return np.concatenate([one[kept] for one in store.values], 1), store.labels[kept]

    (train, labels), (test, truth) = windows("train"), windows("test")
    methods = {
        "extra trees": (ExtraTreesClassifier(300, random_state=0), statistics),
        "linear discriminant": (LinearDiscriminantAnalysis(), statistics),
        "MiniRocket": (MiniRocketClassifier(random_state=0), np.asarray),
    }
    return {
        name: float(np.mean(method.fit(view(train), labels).predict(view(test)) == truth))
        for name, (method, view) in methods.items()
    }
