"""Decides which of the logs that a look misses have gone."""

from collections import Counter
from math import log as ln

import numpy as np

from aggregator.fusion.ledger import Ledger
from aggregator.fusion.state import CONFIRMING_LOOKS, DAY_MS, LONE_MS, SEVERAL, Cause, Log, Sight, ends_in
from aggregator.fusion.support import Mask, gaps_in
from aggregator.stock.plane import as_discs
from protocol.discs import inside
from protocol.vocabulary import Box, Look

TOLERATED_CHANCE = 0.001
MOST_LOOKS = 24
POOR_LOOK_SHARE, POOR_LOOK_GAPS, POOR_LOOK_MS = 0.08, 3, 7 * DAY_MS


def let_go(ledger: Ledger, node: int, logs: list[Log], visible: Mask, cut: Mask, look: Look) -> None:
    """`logs` are all that this camera knows."""
    sights = [log.sights[node] for log in logs]
    discs = as_discs(ends_in(sights))
    gaps, missing = gaps_in(discs, visible, cut), np.flatnonzero(~visible).tolist()
    in_picture = discs + np.array([*look.framing.sway, 0])
    screened = ~inside(in_picture, Box(0, 0, look.width, look.height))
    for area in look.framing.hidden:
        screened |= inside(in_picture, area)
    sizes = np.bincount(gaps.group)[gaps.group]  # of the gap that each is in
    if (sizes[screened & ~visible] >= SEVERAL).any() and look.framing.hidden:
        screened |= sizes < SEVERAL  # its bucket or boom may hide a log some way off
    for index in missing:
        sights[index].missed_ms = sights[index].missed_ms or ledger.at_ms

    # Haze and dusk take ends here and there, also where none can have gone. Such a look proves nothing.
    unexplained = np.flatnonzero(gaps.bearing & ~screened).tolist()
    holes = [gaps.group[index] for index in unexplained if ledger.at_ms - sights[index].missed_ms < POOR_LOOK_MS]
    if len(set(holes)) >= POOR_LOOK_GAPS and len(holes) >= POOR_LOOK_SHARE * len(logs):
        return

    doubtful = {
        index
        for index in missing
        if logs[index].doubtful or (sights[index].seen < CONFIRMING_LOOKS and sizes[index] < SEVERAL)
    }
    exposed = [index for index in missing if not screened[index] and (index in doubtful or not gaps.bearing[index])]
    for index in exposed:
        sights[index].absent += 1
    absent = [index for index in exposed if sights[index].absent >= CONFIRMING_LOOKS]
    sure = Counter(gaps.group[index] for index in absent if sights[index].absent >= _patience(sights[index]))
    gone = [index for index in absent if sure[gaps.group[index]] >= SEVERAL or _gone_alone(sights[index], ledger.at_ms)]

    removed, mistaken = list[Log](), list[Log]()
    for index in gone:
        log, missed_ms = logs[index], sights[index].missed_ms
        if any(other.seen_ms > missed_ms and not other.missed_ms for other in log.sights.values()):
            del log.sights[node]  # another camera still sees it
        else:
            (mistaken if index in doubtful else removed).append(log)
    ledger.leave(removed, Cause.REMOVAL)
    ledger.leave(mistaken, Cause.RECOUNT)


def _patience(sight: Sight) -> float:
    """So many misses in a row are too unlikely for an end with this record."""
    if not sight.flickers:
        return CONFIRMING_LOOKS
    return min(MOST_LOOKS, ln(TOLERATED_CHANCE) / ln(sight.flickers / (sight.flickers + sight.seen)))


def _gone_alone(sight: Sight, at_ms: int) -> bool:
    lasted = at_ms - sight.missed_ms >= LONE_MS or sight.missed_ms - sight.first_ms < DAY_MS
    return lasted and sight.absent >= _patience(sight)
