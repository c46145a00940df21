import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from vedette_training.faces.metrics import Comparison


def test_figures_agree_with_scikit_learn():
    truth = np.repeat(np.arange(60), 5)
    mate = np.arange(60) == truth[:, None]
    scores = np.random.default_rng(0).normal(2.5 * mate)
    comparison = Comparison(scores, truth)
    figures = comparison.figures(threshold=3)
    far, accepted, _ = roc_curve(mate.ravel(), scores.ravel(), drop_intermediate=False)
    first, strangers = scores.argmax(1) == truth, np.where(mate, -9, scores).max(1)
    expected = {
        "rank_1": first.mean(),
        "auc": roc_auc_score(mate.ravel(), scores.ravel()),
        "eer": np.maximum(far, 1 - accepted).min(),
        "vr_at_far_0.1%": accepted[far <= 0.001].max(),
        "vr_at_far_5%": accepted[far <= 0.05].max(),
        "identified_at_fpir_10%": (first & (scores[mate] > np.sort(strangers)[-31])).mean(),
        "named": (first & (scores[mate] >= 3)).mean(),
        "strangers_named": (strangers >= 3).mean(),
    }
    for key, value in expected.items():
        assert figures[key].value == pytest.approx(value), key
        assert figures[key].low < value < figures[key].high
    assert comparison.cmc()[[0, -1]] == pytest.approx([first.mean(), 1])


def test_a_perfect_score_on_few_people_is_not_sure():
    figures = Comparison(np.eye(6), np.arange(6)).figures()
    assert figures["rank_1"].value == 1 and figures["rank_1"].low < 0.65
    assert figures["vr_at_far_5%"].supported and not figures["vr_at_far_1%"].supported


def test_ties_count_against_the_method():
    figures = Comparison(np.ones((6, 6)), np.arange(6)).figures()
    assert figures["rank_1"].value == figures["vr_at_far_5%"].value == 0
