import numpy as np
import pytest

from fusion_node.decision.decider import UNKNOWN
from fusion_node.offline.event_scores import score_events
from vedette_core.config.rig import Rig

RIG = Rig(classes=["no_target", "human"], hop=0.5, hysteresis=2)


def score(truth, said, thresholds=None, fresh_at=0):
    """`truth` is `.`, `h` or unlabelled. In `said`, a digit is a human's probability in tenths."""
    scores = score_events(
        RIG,
        thresholds or {},
        labels=np.array([{".": 0, "?": UNKNOWN}.get(one, 1) for one in said]),
        confidence=np.array([int(one) / 10 if one.isdigit() else 1 for one in said]),
        fresh=np.arange(len(said)) == fresh_at,
        overlaps=np.array([[one == ".", one == "h"] for one in truth]),
    )
    assert list(scores) == ["human"]
    return scores["human"]


def test_events_are_found_missed_or_false():
    found = score("..hhhhh...hhh.......", "...6897...???..77...")
    assert (found.true_peaks, found.delays, found.false_peaks) == ([0.8, 0], [1.5], [0.7])
    assert found.hours == pytest.approx(12 * 0.5 / 3600)


def test_a_threshold_keeps_the_events_whose_peaks_pass_it():
    found = score("..hhhhh.........", "...6897....77...", {"human": 0.7})
    assert (found.true_peaks, found.delays, found.false_peaks) == ([0.8], [2.0], [])


def test_an_event_in_unlabelled_time_is_neither_true_nor_false():
    assert score("      ", ".999..") == ([], [], [], 0)


def test_two_events_in_one_occurrence_count_once():
    assert score("hhhhhhhh", "66...99.")[:3] == ([0.9], [1.0], [])


def test_nothing_carries_over_from_one_recording_to_the_next():
    assert score("hhhhhh", "9999..", fresh_at=3).true_peaks == [0.9, 0]
