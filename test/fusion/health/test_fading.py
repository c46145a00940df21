import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fusion_node.health.fading import FadingSum


def test_the_sum_fades_is_capped_and_starts_anew():
    values, fresh = np.array([[4.0], [0], [9], [0], [1]]), np.arange(5) == 4
    assert FadingSum(0.5, most=6).follow(values, fresh)[:, 0].tolist() == [4, 2, 6, 3, 1]


@given(st.lists(st.booleans(), min_size=1, max_size=30), st.integers(1, 30), st.integers(0, 99))
def test_any_batches_give_what_single_windows_do(fresh, size, seed):
    values, fresh = np.random.default_rng(seed).normal(size=(len(fresh), 3)), np.array(fresh)

    def in_pieces(size):
        total = FadingSum(0.9, most=1)
        pieces = [slice(start, start + size) for start in range(0, len(fresh), size)]
        return np.concatenate([total.follow(values[piece], fresh[piece]) for piece in pieces])

    assert in_pieces(size) == pytest.approx(in_pieces(1))
