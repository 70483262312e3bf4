from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aggregator.luck import luck


@settings(max_examples=30)
@given(st.lists(st.integers(-3, 3), max_size=7))
def test_luck_is_the_share_of_all_signs_that_gain_as_much(gains):
    sums = [np.dot(signs, gains) for signs in product((-1, 1), repeat=len(gains))]
    assert luck(gains) == pytest.approx(np.mean(np.array(sums) >= sum(gains)))


def test_many_gains_of_any_size_have_the_chance_that_shuffling_gives():
    rng = np.random.default_rng(1)
    gains = rng.normal(0.08, 1, 400) * rng.lognormal(-9, 1, 400)
    shuffled = rng.choice([-1.0, 1.0], (10_000, len(gains))) @ gains
    assert luck(gains.tolist()) == pytest.approx(np.mean(shuffled >= gains.sum()), abs=0.015)
