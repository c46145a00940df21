"""Fits a linear classifier to each sensor's features, and keeps those that validation favours.

A camera's background can name the class of a run without showing its target, and validation runs
often share backgrounds with training. So its whole view counts only where it halves the loss that
its regions leave, or doubles what they gain over chance.
"""

import warnings
from collections.abc import Callable
from functools import partial, reduce
from itertools import pairwise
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
from vedette_training.fusion.data.store import WindowStore, evenly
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


class Voter(NamedTuple):
    """A generator, its layout less an encoder that does not help, and its validation loss.

    `refit` fits its features' classifier again, to the validation windows too. Runs are few, so
    each one counts; call it once nothing more is to be chosen on them.
    """

    generator: WindowGenerator
    layout: Layout
    loss: float = 0.0
    refit: Callable[[], None] | None = None


@torch.no_grad()
def with_feature_vote(network: FusionNetwork, store: WindowStore, sensor: int) -> Voter:
    """The generator of the rig's `sensor`, with the features that help it."""
    generator, head = network.generators[sensor], network.heads[sensor]
    layout, classes = store.layouts[sensor], len(store.rig.classes)
    plain = layout.with_encoder(None)
    alone = Voter(WindowGenerator(generator).eval(), plain)
    splits = [_sample(store, sensor, name) for name in ("train", "validation")]
    comparable = all(len(set(store.labels[rows])) > 1 for rows in splits)
    if not (layout.features and comparable and isinstance(generator, Generator)):
        return alone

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
    # A user's encoder may fail on some pictures.
    finite = np.isfinite(train.features).all() and np.isfinite(held_out.features).all()
    candidates = [
        one for one in dict.fromkeys((plain, layout if finite else plain)) if one.features
    ]
    longest = max(map(len, _parts(layout, whole=True)))

    def vote(candidate: Layout, *, whole: bool) -> Voter:
        shares = np.zeros(candidate.features)
        for part in _parts(candidate, whole=whole):
            shares[part] = np.sqrt(longest / len(part))  # A long part counts as a short one does.
        classifier = nn.Linear(candidate.features, classes)

        def fit(*seen: _Examples, weight: float = 1.0) -> None:
            features = np.concatenate([one.features[:, : len(shares)] for one in seen])
            labels = np.concatenate([one.labels for one in seen])
            classifier.weight.data, classifier.bias.data = (
                torch.from_numpy(weight * part).float()
                for part in regress(features, shares, labels, classes)
            )

        fit(train)
        logits = classifier(torch.from_numpy(held_out.features[:, : len(shares)])).numpy()
        pooling, loss = _pool([logits, held_out.logits][: 1 + whole], held_out.labels)
        for parameter in classifier.parameters():
            parameter.mul_(pooling[0])
        voter = FeatureVote(head, classifier, pooling[1] if whole else None, centres)
        refit = partial(fit, train, held_out, weight=pooling[0])
        return Voter(WindowGenerator(generator, voter).eval(), candidate, loss, refit)

    alone = alone._replace(loss=_pool([held_out.logits], held_out.labels)[1])
    chosen = _simplest([alone, *(vote(one, whole=True) for one in candidates)])
    if layout.kind == "camera":
        regions = _simplest([vote(one, whole=False) for one in candidates])
        chance = np.log(len(np.unique(held_out.labels)))
        halves_loss = 2 * chosen.loss < regions.loss
        if not (halves_loss or chance - chosen.loss > 2 * (chance - regions.loss)):
            chosen = regions
    return chosen


def _simplest(choices: list[Voter]) -> Voter:
    """The first, unless a later one is clearly better."""
    return reduce(lambda a, b: b if b.loss < (1 - _USEFUL_GAIN) * a.loss else a, choices)


def _parts(layout: Layout, *, whole: bool) -> list[range]:
    """The columns of each kind of feature, with or without those of a camera's whole view."""
    own = layout.with_encoder(None).features
    size = layout.encoder.features if layout.encoder else 0
    edges = [0, own - layout.view_features, *range(own, layout.features + 1, size or 1)]
    parts = [range(*pair) for pair in pairwise(edges)]
    return [part for part in (parts if whole else parts[::2]) if part]


def _sample(store: WindowStore, sensor: int, name: str) -> Ints:
    """A split's labelled windows that have the sensor. Only common classes are thinned."""
    rows, classes = store.rows(name), len(store.rig.classes)
    rows = rows[store.present[rows, sensor]]
    by_class = (rows[store.labels[rows] == label] for label in range(classes))
    return np.concatenate([evenly(own, _MOST_WINDOWS // classes) for own in by_class])


def regress(features: Floats, shares: Floats, labels: Ints, classes: int) -> tuple[Floats, Floats]:
    """Logistic regression's weights (classes, n) and biases, with the standardisation folded in.

    Each column is standardised to the deviation in `shares`, which may be zero.
    """
    centre, deviation = features.mean(0, dtype=np.float64), features.std(0, dtype=np.float64)
    # A feature that hardly varied in training must not count without bound when it does.
    gain = shares / np.where(deviation > 1e-3 + 1e-5 * np.abs(centre), deviation, np.inf)
    fit = LogisticRegression(C=_FREEDOM / len(labels), class_weight="balanced", tol=1e-3)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Validation judges the result.
        fit.fit(((features - centre) * gain).astype(np.float32), labels)
    weights, biases = np.zeros((classes, len(gain))), np.zeros(classes)
    # Of two classes, only the second has weights. A class with no window gets no vote.
    fitted = fit.classes_[-len(fit.coef_) :]
    biases[np.setdiff1d(np.arange(classes), fit.classes_)] = np.log(SMOOTHING / classes)
    weights[fitted], biases[fitted] = fit.coef_ * gain, fit.intercept_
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
