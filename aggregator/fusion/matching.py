"""Which end in a look is which known log."""

from typing import NamedTuple

import numpy as np

from aggregator.fusion.state import Sight, ends_in
from aggregator.fusion.support import Mask
from aggregator.stock.plane import Ends, as_discs
from protocol.discs import SAME_PLACE, SAME_SIZE, Discs, Indices, groups, nearest, pair, touching

CUT = 0.78  # of its width or height
PARTLY_HIDDEN = 0.02
# A log lies as it did, has rolled, or is partly hidden: the reach, the ratio of size, and how far it is moved.
MATCHES = ((SAME_PLACE, SAME_SIZE, None), (1.1, 1.08, 1.0), (0.5, 3.0, PARTLY_HIDDEN))
EXACT_PLACE, EXACT_SIZE = 0.15, 1.12  # a new log in an old hollow is seldom this much like the one before it
PROTRUDING = 0.1  # of the diameter
FOREIGN_ENDS, FOREIGN_SHARE = 4, 0.2


class Matches(NamedTuple):
    by_end: dict[int, tuple[int, float | None]]  # its sight, and how far to move that; None for the usual
    cut: Mask  # the sights of which only a part shows


def match(ends: Ends, sights: list[Sight], obstructed: bool) -> Matches:
    discs, before = as_discs(ends), ends_in(sights)
    known, replaced = as_discs(before), _replaced(ends, before)
    own, theirs, cut = np.arange(len(discs)), np.flatnonzero(~replaced), np.zeros(len(sights), bool)
    by_end: dict[int, tuple[int, float | None]] = {}
    unsettled = obstructed or replaced.any()
    for reach, ratio, pull in MATCHES:
        if not (len(own) and len(theirs)):
            break
        # Only a log that was there a look ago can have rolled, and not among new ones or onto a machine.
        able = theirs[[pull != 1 or not (sights[index].missed_ms or unsettled) for index in theirs.tolist()]]
        these, those = pair(discs[own], known[able], reach, ratio)
        cut[able[those]] = (ends[own[these], 2:] < CUT * before[able[those], 2:]).any(1)
        for end, sight in zip(own[these].tolist(), able[those].tolist(), strict=True):
            by_end[end] = sight, PARTLY_HIDDEN if cut[sight] else pull
        own, theirs = np.delete(own, these), np.setdiff1d(theirs, able[those])
    return Matches(by_end, cut)


def _replaced(ends: Ends, before: Ends) -> Mask:
    """Where logs were taken and others stacked between two looks, ends lie over the old places but do not fit them.

    An end that is partly hidden lies within its old outline, and one that has settled keeps its size.
    """
    discs, known, exact = as_discs(ends), as_discs(before), np.zeros(len(before), bool)
    own, theirs = pair(discs, known, EXACT_PLACE, EXACT_SIZE)
    exact[theirs] = True
    rest = np.delete(np.arange(len(ends)), own)
    if min(len(rest), int((~exact).sum())) < FOREIGN_ENDS:
        return np.zeros(len(before), bool)
    found, distances = nearest(discs[rest], known)
    old, apart = found[:, 0], distances[:, 0]
    size, ratio = known[old, 2], discs[rest, 2] / known[old, 2]
    beyond = (abs(ends[rest, :2] - before[old, :2]) + (ends[rest, 2:] - before[old, 2:]) / 2).max(1)
    misfit = (apart > EXACT_PLACE * size) & (apart < 0.7 * size) & (abs(np.log(ratio)) > np.log(EXACT_SIZE))
    foreign = old[misfit & (beyond > PROTRUDING * size) & ~exact[old]]
    return _patches(known, exact, foreign)


def _patches(known: Discs, exact: Mask, foreign: Indices) -> Mask:
    """Runs of logs that do not fit and hold enough foreign ends, with those among them that fit by chance."""
    one, other = touching(known)
    inexact = ~exact[one] & ~exact[other]
    patch = groups(len(known), (one[inexact], other[inexact]))
    foreigners = np.bincount(patch[foreign], minlength=len(known))
    enough = foreigners >= np.maximum(FOREIGN_ENDS, FOREIGN_SHARE * np.bincount(patch, minlength=len(known)))
    replaced = ~exact & enough[patch]
    beneath = known[other, 1] > known[one, 1] + 0.3 * known[one, 2]
    bearers = np.bincount(one[beneath], minlength=len(known))
    for _ in range(2):  # no further: many exact ends on top show that the misfits stand in front, as on a lorry
        replaced |= np.bincount(one[beneath & replaced[other]], minlength=len(known)) > bearers / 2
    return np.asarray(replaced)
