"""Fits a linear classifier to each sensor's features, and keeps those that validation favours."""

import warnings
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn.functional import one_hot

from fusion_node.front_ends.layout import Layout
from vedette_core.arrays import Floats, Ints
from vedette_training.fusion.data.store import WindowStore
from vedette_training.fusion.fitting.batches import evenly
from vedette_training.fusion.networks.features import FeatureVote, WindowGenerator, split
from vedette_training.fusion.networks.modules import SMOOTHING, FusionNetwork, Generator

_MOST_WINDOWS = 4096
# Features, and then the encoder's, are kept where they remove this share of the validation loss.
_USEFUL_GAIN = 0.03
# The inverse of the L2 penalty on the mean loss. More windows of the same runs earn no more.
_FREEDOM = 10.0
# Pulls the two pooling weights towards the middle, since validation runs are few.
_WEIGHT_PRIOR = 0.02


class _Examples(NamedTuple):
    hidden: Tensor
    logits: Floats
    features: Floats
    labels: Ints


@torch.no_grad()
def with_feature_vote(
    network: FusionNetwork, store: WindowStore, sensor: int
) -> tuple[WindowGenerator, Layout]:
    """The generator of the rig's `sensor`, and its layout, less an encoder that does not help."""
    generator, head = network.generators[sensor], network.heads[sensor]
    layout, classes = store.layouts[sensor], len(store.rig.classes)
    plain = layout.with_encoder(None)
    best = WindowGenerator(generator).eval(), plain
    splits = [_sample(store, sensor, name) for name in ("train", "validation")]
    comparable = all(len(set(store.labels[rows])) > 1 for rows in splits)
    if not (layout.features and comparable and isinstance(generator, Generator)):
        return best

    def examples(rows: Ints) -> _Examples:
        parts = []
        for batch in np.array_split(rows, -(-len(rows) // 128)):
            signals, features = split(torch.from_numpy(store.values[sensor][batch]), layout)
            parts.append((generator(signals)[0], features.clone()))
        hidden, features = map(torch.cat, zip(*parts, strict=True))
        return _Examples(hidden, head(hidden).numpy(), features.numpy(), store.labels[rows])

    train, held_out = map(examples, splits)
    members = one_hot(torch.from_numpy(train.labels), classes).float()
    centres = (members / members.sum(0).clamp(min=1)).T @ train.hidden
    loss = _pool([held_out.logits], held_out.labels)[1]
    for candidate in dict.fromkeys(one for one in (plain, layout) if one.features):
        seen, unseen = (one.features[:, : candidate.features] for one in (train, held_out))
        if not (np.isfinite(seen).all() and np.isfinite(unseen).all()):
            continue  # A user's encoder may fail on some pictures.
        weights, biases = _regress(seen, train.labels, classes)
        logits = unseen @ weights.T + biases
        (own, theirs), pooled_loss = _pool([held_out.logits, logits], held_out.labels)
        if pooled_loss < (1 - _USEFUL_GAIN) * loss:
            classifier = nn.Linear(candidate.features, classes)
            classifier.weight.copy_(torch.from_numpy(theirs * weights))
            classifier.bias.copy_(torch.from_numpy(theirs * biases))
            vote = FeatureVote(head, classifier, own, centres)
            best, loss = (WindowGenerator(generator, vote).eval(), candidate), pooled_loss
    return best


def _sample(store: WindowStore, sensor: int, name: str) -> Ints:
    """A split's labelled windows that have the sensor. Only common classes are thinned."""
    rows, classes = store.rows(name), len(store.rig.classes)
    rows = rows[store.present[rows, sensor]]
    by_class = (rows[store.labels[rows] == label] for label in range(classes))
    return np.concatenate([evenly(own, _MOST_WINDOWS // classes) for own in by_class])


def _regress(features: Floats, labels: Ints, classes: int) -> tuple[Floats, Floats]:
    """Logistic regression's weights (classes, n) and biases, with the standardisation folded in."""
    centre, scale = features.mean(0, dtype=np.float64), features.std(0, dtype=np.float64)
    # A feature that hardly varied in training must not count without bound when it does.
    scale = np.where(scale > 1e-3 + 1e-5 * np.abs(centre), scale, np.inf)
    fit = LogisticRegression(C=_FREEDOM / len(labels), class_weight="balanced", tol=1e-3)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Validation judges the result.
        fit.fit(((features - centre) / scale).astype(np.float32), labels)
    weights, biases = np.zeros((classes, len(scale))), np.zeros(classes)
    # Of two classes, only the second has weights. A class with no window gets no vote.
    fitted = fit.classes_[-len(fit.coef_) :]
    biases[np.setdiff1d(np.arange(classes), fit.classes_)] = np.log(SMOOTHING / classes)
    weights[fitted], biases[fitted] = fit.coef_ / scale, fit.intercept_
    return weights, biases - weights @ centre


def _pool(reports: list[Floats], labels: Ints) -> tuple[list[float], float]:
    """The weights that best sum these logits, and the cross-entropy, with the classes balanced."""
    logits = np.stack(reports, 2).astype(np.float64)
    shares = 1 / np.bincount(labels)[labels]

    def loss(weights: Floats) -> float:
        right = softmax(logits @ weights, 1)[np.arange(len(labels)), labels]
        floor = SMOOTHING / logits.shape[1]
        return -np.average(np.log(right * (1 - SMOOTHING) + floor), weights=shares)

    middle = np.full(len(reports), 1 / len(reports))
    found = minimize(
        lambda weights: loss(weights) + _WEIGHT_PRIOR * np.square(weights - middle).sum(),
        middle,
        bounds=[(0, None)] * len(reports),
    )
    return found.x.tolist(), loss(found.x)
