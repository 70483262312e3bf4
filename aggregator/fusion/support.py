"""Gravity: a log cannot have gone while others still lie on it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.discs import Discs, Indices, covered, groups, touching

Mask = NDArray[np.bool_]

BENEATH = 0.6  # the sine of the slope from a log down to one that bears it
SQUARELY = 0.25  # the cosine, where one log alone can bear another
BEARING_SHARE = 0.12  # of the visible logs round a gap
VOID_DEPTHS = (1.7, 2.6)  # diameters
WIDE_GAP = 8  # logs


class Gaps(NamedTuple):
    group: Indices  # for each log; missing logs that touch share theirs
    bearing: Mask  # the missing logs that must still be there


def gaps_in(discs: Discs, visible: Mask, cut: Mask | None = None) -> Gaps:
    """A removal leaves a stable pile. The edge of something in front leaves ends that are `cut`, or hang in the air."""
    upper, lower = touching(discs)
    both_missing = ~visible[upper] & ~visible[lower]
    group = groups(len(discs), (upper[both_missing], lower[both_missing]))

    across, down = (discs[lower, :2] - discs[upper, :2]).T
    reach = np.hypot(across, down)
    beneath = down > BENEATH * reach

    def any_of(links: Mask) -> Mask:
        return np.bincount(upper[links], minlength=len(discs)) > 0

    held = beneath & visible[lower]
    left, right = any_of(held & (across < SQUARELY * reach)), any_of(held & (across > -SQUARELY * reach))
    rim = visible[upper] & ~visible[lower]
    hanging = rim & beneath & np.where(across < 0, ~left[upper], ~right[upper])

    for depth in VOID_DEPTHS:  # in a ragged pile a log may seem to rest on others, which overhang the gap themselves
        under = discs + discs[:, 2:] * (0, depth, 0)
        hanging |= rim & covered(under, discs[~visible])[upper]
    if cut is not None:
        hanging |= rim & cut[upper]

    def logs_by_gap(links: Mask) -> NDArray[np.intp]:
        gap_and_log = np.unique(group[lower[links]] * len(discs) + upper[links])
        return np.bincount(gap_and_log // max(1, len(discs)), minlength=len(discs))

    excused = np.bincount(group, minlength=len(discs)) >= WIDE_GAP  # one log may be held further back
    bearing = logs_by_gap(hanging) > np.maximum(BEARING_SHARE * logs_by_gap(rim), excused)
    return Gaps(group, ~visible & bearing[group])
