"""Decides which of the ends that match no log are new logs."""

import numpy as np

from aggregator.fusion.joining import same_logs
from aggregator.fusion.ledger import Ledger
from aggregator.fusion.matching import EXACT_PLACE, EXACT_SIZE
from aggregator.fusion.state import (
    CONFIRMING_LOOKS,
    DAY_MS,
    LONE_MS,
    PLAIN_CONFIDENCE,
    SEVERAL,
    Cause,
    PileState,
    Sight,
    discs_in,
)
from aggregator.fusion.support import gaps_in
from aggregator.stock.plane import mapped
from protocol.discs import Discs, pair

RETURNED_SHARE = 0.6


def let_in(ledger: Ledger, node: int, strangers: list[Sight], at_once: Cause | None) -> None:
    """`at_once` is the cause under which they enter unconfirmed, where there is nothing to confirm them against."""
    pile, camera = ledger.pile, ledger.pile.cameras[node]
    waiting = camera.newcomers
    for own, theirs in zip(*pair(discs_in(strangers), discs_in(waiting)), strict=True):
        now, before = strangers[own], waiting[theirs]
        now.seen, now.first_ms = before.seen + 1, before.first_ms
        now.confidence = round(before.confidence + (now.confidence - before.confidence) / now.seen, 3)
    ready = [sight for sight in strangers if at_once or sight.seen >= CONFIRMING_LOOKS]
    alone = not at_once and sum(sight.confidence >= PLAIN_CONFIDENCE for sight in ready) < SEVERAL
    if alone and ledger.at_ms - camera.joined_ms > DAY_MS:
        ready = [sight for sight in ready if ledger.at_ms - sight.first_ms >= LONE_MS]
    entering = set(map(id, ready))
    camera.newcomers = [sight for sight in strangers if id(sight) not in entering]
    if not ready:
        return
    # Where cameras overlap, one may confirm a log that the other has entered already.
    others = [log for log in pile.logs if node not in log.sights]
    here = mapped(np.array(camera.to_plane), discs_in(ready))
    own, theirs = same_logs(pile, here, others)
    for index, other in zip(own.tolist(), theirs.tolist(), strict=True):
        others[other].sights[node] = ready[index]
    new = [ready[index] for index in np.setdiff1d(np.arange(len(ready)), own).tolist()]
    faint = [sight for sight in new if alone and sight.confidence < PLAIN_CONFIDENCE]
    plain = [sight for sight in new if not alone or sight.confidence >= PLAIN_CONFIDENCE]
    for sights, cause in ((plain, at_once or _cause(pile, node, plain)), (faint, Cause.RECOUNT)):
        for log in ledger.enter(node, sights, cause):
            log.doubtful = cause is Cause.RECOUNT and not at_once


def take_back(ledger: Ledger, node: int, strangers: Discs) -> bool:
    """Logs that turn up again just as they lay were hidden, not removed. True if any did."""
    returned = False
    for departure in list(ledger.pile.departures):
        lay = discs_in([log.sights[node] for log in departure.logs if node in log.sights])
        if len(pair(strangers, lay, EXACT_PLACE, EXACT_SIZE)[0]) > RETURNED_SHARE * len(lay):
            ledger.take_back(departure)
            returned = True
    return returned


def _cause(pile: PileState, node: int, new: list[Sight]) -> Cause:
    """Nothing is delivered underneath a pile: those were there, and had not been seen."""
    first_ms = min((sight.first_ms for sight in new), default=0)
    known = (log.sights[node] for log in pile.seen_by(node) if not log.doubtful)
    old = [sight for sight in known if sight.first_ms < first_ms and not sight.missed_ms]
    bearing = gaps_in(discs_in(old + new), np.arange(len(old) + len(new)) < len(old)).bearing
    return Cause.RECOUNT if bearing.sum() > len(new) / 2 else Cause.ADDITION
