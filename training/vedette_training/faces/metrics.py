"""Identification and verification figures, with intervals from resampling people."""

from dataclasses import dataclass

import numpy as np

from vedette_core.arrays import Array, Floats, Ints

_FALSE_ACCEPTS = {f"vr_at_far_{100 * rate:g}%": rate for rate in (0.0001, 0.001, 0.01, 0.05)}
_FALSE_NAMES = {f"identified_at_fpir_{100 * rate:g}%": rate for rate in (0.01, 0.1)}
_RESAMPLES = 300


@dataclass(frozen=True)
class Figure:
    """A share, with its 95% interval. `supported`: there are enough trials for its error rate."""

    value: float
    low: float
    high: float
    supported: bool = True

    def __str__(self) -> str:
        return f"{self.value:6.1%} ({self.low:.1%} to {self.high:.1%})"


def rank_one(scores: Floats, probes: Ints, gallery: Ints) -> float:
    """The share of rows of `scores` (probes, gallery) whose best column is the same person."""
    return float(np.mean(gallery[scores.argmax(1)] == probes))


class Comparison:
    """`scores` are (probes, people), and `truth` is each probe's column."""

    def __init__(self, scores: Floats, truth: Ints) -> None:
        self._truth, self._people = truth, scores.shape[1]
        mate = np.arange(self._people) == truth[:, None]
        self._genuine = scores[mate]
        # With its own entry taken out of the gallery, a probe is a stranger.
        others = np.where(mate, -np.inf, scores)
        self._stranger = others.max(1)
        self._ranks = 1 + (others >= self._genuine[:, None]).sum(1)
        rows, columns = np.nonzero(~mate)
        order = np.argsort(-scores[~mate], kind="stable")
        self._impostor_people = truth[rows[order]], columns[order]
        descending = scores[~mate][order]
        self._impostors_above = np.searchsorted(-descending, -self._genuine, side="right")
        self._stranger_order = np.argsort(-self._stranger, kind="stable")
        self._strangers_above = np.searchsorted(
            -self._stranger[self._stranger_order], -self._genuine, side="right"
        )

    def figures(self, threshold: float | None = None) -> dict[str, Figure]:
        """With a `threshold`, also who would be named at it."""
        random = np.random.default_rng(0)
        draws = random.multinomial(self._people, [1 / self._people] * self._people, _RESAMPLES)
        usable = [d for d in draws if np.count_nonzero(d) > 1 and d[self._truth].any()]
        resampled = [self._measure(counts, threshold) for counts in usable]
        trials = {key: rate * len(self._impostor_people[0]) for key, rate in _FALSE_ACCEPTS.items()}
        trials |= {key: rate * len(self._truth) for key, rate in _FALSE_NAMES.items()}
        figures = {}
        for key, value in self._measure(np.ones(self._people), threshold).items():
            low, high = np.quantile([one[key] for one in resampled], [0.025, 0.975]).tolist()
            if value in (0, 1):  # Resampling cannot find an error that was never seen.
                bound = 1 - 0.05 ** (1 / self._people)
                low, high = (1 - bound, 1) if value else (0, bound)
            supported = trials.get(key, 1) >= 1
            figures[key] = Figure(value, min(low, value), max(high, value), supported)
        return figures

    def roc(self) -> tuple[Floats, Floats]:
        """False accept rates, and the verification rate at each."""
        needed = np.sort(self._impostors_above) / len(self._impostor_people[0])
        reached = np.arange(1, len(needed) + 1) / len(needed)
        return np.concatenate([[0], needed, [1]]), np.concatenate([[0], reached, [1]])

    def cmc(self) -> Floats:
        """The share of probes whose person is among the first 1, 2, ... of the gallery."""
        return np.bincount(self._ranks, minlength=self._people + 1)[1:].cumsum() / len(self._ranks)

    def _measure(self, counts: Floats, threshold: float | None) -> dict[str, float]:
        """Every figure, with each person counted `counts` times."""
        weights = counts[self._truth]

        def share(values: Array) -> float:
            return float(np.average(values, weights=weights))

        # For each probe: the error rate of the strictest threshold that still accepts it.
        probe, entry = self._impostor_people
        far = _running_share(counts[probe] * counts[entry])[self._impostors_above]
        wrong_names = _running_share(weights[self._stranger_order])[self._strangers_above]
        first = self._ranks == 1
        order = np.argsort(far)
        rejected = 1 - _running_share(weights[order])
        figures = {
            "rank_1": share(first),
            "auc": 1 - share(far),
            "eer": float(np.maximum(np.append(0, far[order]), rejected).min()),
            **{key: share(far <= rate) for key, rate in _FALSE_ACCEPTS.items()},
            **{key: share(first & (wrong_names <= rate)) for key, rate in _FALSE_NAMES.items()},
        }
        if threshold is not None:
            figures["named"] = share(first & (self._genuine >= threshold))
            figures["strangers_named"] = share(self._stranger >= threshold)
        return figures


def _running_share(weights: Floats) -> Floats:
    return np.append(0, weights.cumsum()) / weights.sum()
