import numpy as np
import pytest

from hfr_node.embedding.calibration import Calibration


def fitted(people, random, draw=None):
    ids = np.arange(people)
    scores = np.tanh((draw or random.normal)(0.1, 0.1, (people, people)))
    np.fill_diagonal(scores, 0.9)
    return Calibration.fit(scores, ids, ids)


@pytest.mark.parametrize("size", [1, 30, 1000])
def test_the_stated_rate_holds_for_new_strangers(size):
    random = np.random.default_rng(0)
    threshold = fitted(100, random).threshold(0.01, size)
    best = np.tanh(random.normal(0.1, 0.1, (10_000, size)).max(1))
    assert (best >= threshold).mean() <= 0.01
    assert (best >= threshold - 0.1).mean() > 0.01


def test_heavy_tails_and_few_people_raise_the_threshold():
    random = np.random.default_rng(0)
    usual = fitted(100, random).threshold(0.01, 10)
    heavy = fitted(100, random, lambda mean, sd, size: random.laplace(mean, sd / 2**0.5, size))
    assert heavy.threshold(0.01, 10) > usual + 0.05
    assert np.mean([fitted(5, random).threshold(0.01, 10) for _ in range(30)]) > usual + 0.05


def test_too_little_data_is_said_plainly():
    random = np.random.default_rng(0)
    assert fitted(4, random) is None
    assert "takes about 79 calibration people, not 12" in fitted(12, random).caveat(0.01, 10)
    assert fitted(79, random).caveat(0.01, 10) == ""
