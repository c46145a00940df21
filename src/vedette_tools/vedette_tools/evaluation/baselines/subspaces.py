"""The baselines of the paper's Table I that classify a space common to the sensors.

Each is fitted to `features` (windows, sensors, size) that are zero where `present`
(windows, sensors) is false, and gives a function from those two to class indices.
"""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh
from sklearn.decomposition import MiniBatchDictionaryLearning
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from vedette_core.arrays import Bools, Floats, Ints

Classifier = Callable[[Floats, Bools], Ints]
Embedding = Callable[[Floats, Bools], Floats]

_RIDGE = 0.01
_SPARSITY = 0.1
_SHRINKAGE_STEPS = 20


def _linear_on(embed: Embedding, features: Floats, present: Bools, labels: Ints) -> Classifier:
    head = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=300))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        head.fit(embed(features, present), labels)
    return lambda features, present: head.predict(embed(features, present))


def _mean(features: Floats, present: Bools) -> Floats:
    return features.sum(1) / np.maximum(present.sum(1, keepdims=True), 1)


def _centring(features: Floats, present: Bools) -> Embedding:
    """Joins the sensors' features, with an absent sensor at its mean, which says nothing."""
    means = (features.sum(0) / np.maximum(present.sum(0), 1)[:, None]).astype(np.float32)
    return lambda features, present: ((features - means) * present[..., None]).reshape(
        len(features), -1
    )


def hidden_space(features: Floats, present: Bools, labels: Ints) -> Classifier:
    """One classifier on the mean of the sensors' hidden estimates."""
    return _linear_on(_mean, features, present, labels)


def canonical_correlation(features: Floats, present: Bools, labels: Ints) -> Classifier:
    """Multi-set CCA: the directions in which the sum of the sensors' correlations is largest."""
    joined = _centring(features, present)
    sensors, size = features.shape[1:]
    covariance = np.cov(joined(features, present).T)
    within = covariance * np.kron(np.eye(sensors), np.ones((size, size)))
    within += (_RIDGE * within.diagonal().mean() + 1e-12) * np.eye(len(within))
    directions = eigh(covariance, within)[1][:, -size:].astype(np.float32)

    def embed(features: Floats, present: Bools) -> Floats:
        return _mean((joined(features, present) @ directions)[:, None], present)

    return _linear_on(embed, features, present, labels)


def discriminant_analysis(features: Floats, present: Bools, labels: Ints) -> Classifier:
    joined = _centring(features, present)
    fisher = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
    fisher.fit(joined(features, present), labels)
    return lambda features, present: fisher.predict(joined(features, present))


def dictionary_learning(features: Floats, present: Bools, labels: Ints) -> Classifier:
    """Each sensor has a dictionary, and they share one sparse code for a window."""
    joined = _centring(features, present)
    rows = joined(features, present)
    scale = np.float32(np.sqrt((rows**2).sum(1).mean()) + 1e-12)
    learner = MiniBatchDictionaryLearning(
        max(48, 3 * len(np.unique(labels))), alpha=_SPARSITY, max_iter=3, random_state=0
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        atoms = learner.fit(rows / scale).components_.astype(np.float32)

    def embed(features: Floats, present: Bools) -> Floats:
        known = np.repeat(present, features.shape[2], axis=1)
        return sparse_code(joined(features, present) / scale, known, atoms, _SPARSITY)

    return _linear_on(embed, features, present, labels)


def sparse_code(rows: Floats, known: Bools, atoms: Floats, sparsity: float) -> Floats:
    """The lasso over each row's `known` values, by FISTA, for all rows at once."""
    step = np.float32(1 / np.linalg.norm(atoms, 2) ** 2)
    code: Floats = np.zeros((len(rows), len(atoms)), np.float32)
    ahead = code
    for turn in range(_SHRINKAGE_STEPS):
        moved = ahead + step * ((rows - ahead @ atoms) * known) @ atoms.T
        last, code = code, moved - np.clip(moved, -step * sparsity, step * sparsity)
        ahead = code + np.float32(turn / (turn + 3)) * (code - last)
    return code
