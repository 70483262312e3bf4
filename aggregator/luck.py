"""Whether a gain may be luck: the test that a new policy and a new model both have to pass."""

from collections.abc import Iterable
from math import floor, log2

import numpy as np

STEPS = 2**16  # at most, in all the gains and losses together


def luck(gains: Iterable[float]) -> float:
    """The chance of at least their sum, if each were as likely to have been a loss: a paired permutation test.

    It counts every choice of signs. The step of the sizes is a power of two, so that whole numbers stay exact.
    """
    if not (some := [gain for gain in gains if gain]):
        return 1.0
    scale = 2.0 ** floor(log2(STEPS / sum(map(abs, some))))
    steps = sorted((round(scale * gain) for gain in some), key=abs)
    chances, reach = np.zeros(sum(map(abs, steps)) + 1), 1  # of each total of those that come out as gains
    chances[0] = 1
    for size in map(abs, steps):
        chances[:reach] /= 2
        chances[size : size + reach] += chances[:reach]
        reach += size
    return min(1.0, float(chances[sum(step for step in steps if step > 0) :].sum()))
