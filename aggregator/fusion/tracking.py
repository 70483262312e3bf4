"""Follows a camera's logs into its next look."""

import numpy as np

from aggregator.fusion import arriving, health
from aggregator.fusion.absence import explain
from aggregator.fusion.leaving import let_go
from aggregator.fusion.ledger import Ledger
from aggregator.fusion.state import Cause, Log, Sight, ends_in
from aggregator.stock.plane import Ends, as_discs, in_polygon
from protocol.discs import SAME_PLACE, SAME_SIZE, Discs, covered, pair
from protocol.vocabulary import Finding, Look

STEADYING_LOOKS = 10
CUT = 0.78  # of its width or height
PARTLY_HIDDEN = 0.02
# A log lies as it did, has rolled, or is partly hidden: the reach, the ratio of size, and how far it is moved.
MATCHES = ((SAME_PLACE, SAME_SIZE, None), (1.1, 1.08, 1.0), (0.5, 3.0, PARTLY_HIDDEN))


def track(ledger: Ledger, node: int, look: Look, ends: Ends, at_once: Cause | None = None) -> None:
    """`ends` are the look's, laid over the camera's view."""
    pile, at_ms, discs = ledger.pile, ledger.at_ms, as_discs(ends)
    logs = pile.seen_by(node)
    matches = _match(discs, [log.sights[node] for log in logs])
    if pile.departures and arriving.take_back(ledger, node, np.delete(discs, list(matches), 0)):
        logs = pile.seen_by(node)
        matches = _match(discs, [log.sights[node] for log in logs])

    sights, rows, cut = [log.sights[node] for log in logs], ends.tolist(), np.zeros(len(logs), bool)
    for sight in sights:
        sight.missed_ms = sight.missed_ms or at_ms
    for own, (theirs, pull) in matches.items():
        sight, end = sights[theirs], rows[own]
        cut[theirs] = end[2] < CUT * sight.end[2] or end[3] < CUT * sight.end[3]
        _sighted(sight, end, look.findings[own], PARTLY_HIDDEN if cut[theirs] else pull, at_ms)
    clear = np.ones(len(discs), bool)
    if len(matches) < len(logs):
        absence = explain(sights, cut, look, at_ms)
        clear = ~absence.by_a_machine(discs)
        if absence.behind_machines:  # its lamps and mirrors give faint ends further off
            clear &= np.array([end.confidence for end in look.findings]) >= arriving.PLAIN_CONFIDENCE
        let_go(ledger, node, logs, absence)
    whole = [
        (logs[theirs], look.findings[own])
        for own, (theirs, pull) in matches.items()
        if pull is None and clear[own] and not cut[theirs]
    ]

    left = np.delete(np.arange(len(discs)), list(matches))
    if len(left):
        known = as_discs(ends_in([log.sights[node] for log in pile.seen_by(node)]))
        free = ~covered(discs[left], known, 0.4) & in_polygon(discs[left], pile.cameras[node].polygon)
        left = left[free & clear[left]]
    strangers = {
        own: Sight(tuple(rows[own]), look.findings[own].layer, at_ms, at_ms, look.findings[own].confidence)
        for own in left.tolist()
    }
    arriving.let_in(ledger, node, list(strangers.values()), at_once)
    if strangers:
        found = {id(sight): look.findings[own] for own, sight in strangers.items()}
        whole += [(log, found[id(log.sights[node])]) for log in pile.seen_by(node) if id(log.sights[node]) in found]
    _judge(ledger, node, whole)


def _match(discs: Discs, sights: list[Sight]) -> dict[int, tuple[int, float | None]]:
    """By end: its sight, and how far to move that."""
    known = as_discs(ends_in(sights))
    own, theirs, matches = np.arange(len(discs)), np.arange(len(sights)), dict[int, tuple[int, float | None]]()
    for reach, ratio, pull in MATCHES:
        if not (len(own) and len(theirs)):
            break
        # Only a log that was there a look ago can have rolled.
        able = theirs[[pull != 1 or not sights[index].missed_ms for index in theirs.tolist()]]
        these, those = pair(discs[own], known[able], reach, ratio)
        matches |= {end: (sight, pull) for end, sight in zip(own[these].tolist(), able[those].tolist(), strict=True)}
        own, theirs = np.delete(own, these), np.setdiff1d(theirs, able[those])
    return matches


def _sighted(sight: Sight, end: list[float], finding: Finding, pull: float | None, at_ms: int) -> None:
    sight.seen += 1
    sight.flickers += sight.absent
    sight.seen_ms, sight.missed_ms, sight.absent, sight.layer = at_ms, 0, 0, finding.layer
    pull = pull or 1 / min(sight.seen, STEADYING_LOOKS)
    (x, y, wide, tall), stay = sight.end, 1 - pull
    sight.end = (
        stay * x + pull * end[0],
        stay * y + pull * end[1],
        stay * wide + pull * end[2],
        stay * tall + pull * end[3],
    )


def _judge(ledger: Ledger, node: int, seen: list[tuple[Log, Finding]]) -> None:
    changed = []
    for log, finding in seen:
        if condition := finding.condition:
            before = log.condition
            if health.weigh(log, condition, ledger.at_ms):
                changed.append((log, before))
            if condition.tone:
                health.note_tone(log.sights[node], condition.tone, ledger.at_ms)
    if changed:
        ledger.judged(changed)
