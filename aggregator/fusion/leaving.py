"""Decides which of the logs that a look misses have gone."""

from collections import Counter
from math import log as ln

import numpy as np

from aggregator.fusion.absence import Absence
from aggregator.fusion.ledger import Ledger
from aggregator.fusion.state import CONFIRMING_LOOKS, DAY_MS, LONE_MS, SEVERAL, Cause, Log, Sight

TOLERATED_CHANCE = 0.001
MOST_LOOKS = 24
FAINT = 0.5  # confidence


def let_go(ledger: Ledger, node: int, logs: list[Log], absence: Absence) -> None:
    """`logs` are all that this camera knows."""
    if absence.poor:
        return
    sights, absent, doubtful = [log.sights[node] for log in logs], [], set()
    missing = np.flatnonzero(absence.missing).tolist()
    of_real_logs = {absence.gap[index] for index in missing if not logs[index].doubtful}
    for index in missing:
        sight = sights[index]
        unproven = logs[index].doubtful or sight.seen < CONFIRMING_LOOKS or sight.confidence < FAINT
        if (unproven and absence.lone[index]) or absence.gap[index] not in of_real_logs:
            doubtful.add(index)
        exposed = not absence.screened[index] and (index in doubtful or not absence.bearing[index])
        sight.absent = sight.absent + 1 if exposed else max(0, sight.absent - 1)
        if exposed and sight.absent >= CONFIRMING_LOOKS:
            absent.append(index)
    sure = Counter(absence.gap[index] for index in absent if sights[index].absent >= _patience(sights[index]))
    gone = [
        index for index in absent if sure[absence.gap[index]] >= SEVERAL or _gone_alone(sights[index], ledger.at_ms)
    ]

    removed, mistaken = list[Log](), list[Log]()
    for index in gone:
        log, missed_ms = logs[index], sights[index].missed_ms
        if any(other.seen_ms > missed_ms and not other.missed_ms for other in log.sights.values()):
            del log.sights[node]  # another camera still sees it
        else:
            (mistaken if index in doubtful or log.doubtful else removed).append(log)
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
