"""Target events against labelled time, for training to calibrate and evaluation to score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fusion_node.decision.decider import UNKNOWN
from fusion_node.decision.targets import TargetTracker
from vedette_core.arrays import Bools, Floats, Ints
from vedette_core.config.rig import Rig


@dataclass
class _Episode:
    label: str
    first: int
    last: int
    peak: float


class ClassEvents(NamedTuple):
    """One class's events. A peak is the highest threshold that an event would have passed.

    `true_peaks` has one for each time that the class was there, and 0 if it was missed. `delays`
    are seconds from its start to its event, if it was found. `hours` is the labelled time
    without the class, in which the `false_peaks` came.
    """

    true_peaks: list[float]
    delays: list[float]
    false_peaks: list[float]
    hours: float


def score_events(
    rig: Rig,
    thresholds: Mapping[str, float],
    *,
    labels: Ints,
    confidence: Floats,
    fresh: Bools,
    overlaps: Bools,
) -> dict[str, ClassEvents]:
    """The events of each class that is not background, from consecutive windows.

    `labels` (class indices or UNKNOWN), their `confidence` and `fresh` are (windows,). `overlaps`
    is (windows, classes): whether a window holds any time labelled with the class. An event in
    time with no label at all is neither true nor false.
    """
    episodes = _episodes(rig, thresholds, labels, confidence, fresh)
    labelled, scores = np.asarray(overlaps.any(1)), {}
    for name, there in zip(rig.classes, overlaps.T, strict=True):
        if name in rig.background_classes:
            continue
        starts = there & (fresh | ~np.roll(there, 1))
        starts[:1] = there[:1]
        occurrence, first_rows = np.cumsum(starts) - 1, np.flatnonzero(starts)
        peaks, false_peaks = np.zeros(len(first_rows)), []
        delays: dict[int, int] = {}
        for episode in (one for one in episodes if one.label == name):
            rows = slice(episode.first, episode.last + 1)
            if not there[rows].any() and labelled[episode.first]:
                false_peaks.append(episode.peak)
            for found in np.unique(occurrence[rows][there[rows]]).tolist():
                peaks[found] = max(peaks[found], episode.peak)
                delays.setdefault(found, max(episode.first - int(first_rows[found]) + 1, 0))
        hours = float((labelled & ~there).sum()) * rig.hop / 3600
        seconds = [windows * rig.hop for windows in delays.values()]
        scores[name] = ClassEvents(peaks.tolist(), seconds, false_peaks, hours)
    return scores


def _episodes(
    rig: Rig, thresholds: Mapping[str, float], labels: Ints, confidence: Floats, fresh: Bools
) -> list[_Episode]:
    episodes: list[_Episode] = []
    tracker = TargetTracker(rig, thresholds)
    columns = zip(labels.tolist(), confidence.tolist(), fresh.tolist(), strict=True)
    for row, (index, probability, is_fresh) in enumerate(columns):
        if is_fresh:
            tracker = TargetTracker(rig, thresholds)
        label = None if index == UNKNOWN else rig.classes[index]
        if began := tracker.update(label, probability)[1]:
            episodes.append(_Episode(began, row, row, 0.0))
        if label is not None and label == tracker.target:
            episodes[-1].last, episodes[-1].peak = row, tracker.peak
    return episodes
