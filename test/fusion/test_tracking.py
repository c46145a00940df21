import numpy as np
import pytest

from fusion_node.tracking import Dissent, blame, disagreement, outvoted


def vote(*positions, present=None):
    hidden = np.array(positions, float)[None, :, None]
    present = np.array([present or [True] * len(positions)])
    return outvoted(hidden, present, limit=1.0)[0].tolist()


def test_the_vote_blames_the_one_far_from_agreeing_peers():
    assert vote(0, 0.1, 5) == [False, False, True]
    assert vote(0, 0.1, 0.2, 5, 9) == [False, False, False, True, True]


def test_the_vote_needs_peers_that_agree():
    assert vote(0, 5) == [False, False]
    assert vote(0, 5, 10) == [False] * 3
    assert vote(0, 0.1, 5, present=[True, False, True]) == [False] * 3


def reports(*classes, windows=1):
    return np.tile(np.eye(4)[list(classes)] * 0.96 + 0.01, (windows, 1, 1))


def test_lasting_disagreement_blames_the_dissenter_and_then_forgives_it():
    follower, fresh = Dissent(4), np.zeros(20, bool)
    wrong = follower.follow(disagreement(reports(0, 0, 0, 2, windows=20), np.ones((20, 4))), fresh)
    assert blame(wrong, 12)[0].max() < 0.01
    assert blame(wrong, 12)[-1] == pytest.approx([0, 0, 0, 1], abs=0.01)
    right = follower.follow(disagreement(reports(0, 0, 0, 0, windows=20), np.ones((20, 4))), fresh)
    assert blame(right, 12)[-1].max() < 0.01


def test_of_two_sensors_that_disagree_neither_is_blamed():
    assert not disagreement(reports(0, 1, 2), np.array([[1.0, 1, 0]])).any()


def test_a_fresh_window_forgets():
    levels = Dissent(1).follow(np.ones((3, 1)), np.array([True, False, True]))
    assert levels[:, 0] == pytest.approx([1, 1.95, 1])
