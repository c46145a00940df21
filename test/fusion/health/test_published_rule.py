import numpy as np

from fusion_node.health.published_rule import outvoted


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
