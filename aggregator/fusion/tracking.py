"""Follows a camera's logs into its next look."""

import numpy as np

from aggregator.fusion import arriving, health
from aggregator.fusion.absence import explain
from aggregator.fusion.leaving import let_go
from aggregator.fusion.ledger import Ledger
from aggregator.fusion.matching import match
from aggregator.fusion.state import PLAIN_CONFIDENCE, Cause, Log, Sight, discs_in
from aggregator.stock.plane import Ends, as_discs, in_polygon
from protocol.discs import covered
from protocol.vocabulary import Finding, Look

STEADYING_LOOKS = 10


def track(ledger: Ledger, node: int, look: Look, ends: Ends, at_once: Cause | None = None) -> None:
    """`ends` are the look's, laid over the camera's view."""
    pile, at_ms, discs = ledger.pile, ledger.at_ms, as_discs(ends)
    logs = pile.seen_by(node)
    matches, cut = match(ends, [log.sights[node] for log in logs], bool(look.framing.hidden))
    if pile.departures and arriving.take_back(ledger, node, np.delete(discs, list(matches), 0)):
        logs = pile.seen_by(node)
        matches, cut = match(ends, [log.sights[node] for log in logs], bool(look.framing.hidden))

    sights, rows = [log.sights[node] for log in logs], ends.tolist()
    for sight in sights:
        sight.missed_ms = sight.missed_ms or at_ms
    for own, (theirs, pull) in matches.items():
        # After a move, ends that stand out from the face lie a little elsewhere among the others.
        _sighted(sights[theirs], rows[own], look.findings[own], pull or (1 if at_once else None), at_ms)
    clear = np.ones(len(discs), bool)
    if len(matches) < len(logs):
        absence = explain(sights, cut, look, at_ms)
        clear = ~absence.by_a_machine(discs)
        if absence.behind_machines:  # its lamps and mirrors give faint ends further off
            clear &= np.array([end.confidence for end in look.findings]) >= PLAIN_CONFIDENCE
        let_go(ledger, node, logs, absence)
    whole = [
        (logs[theirs], look.findings[own]) for own, (theirs, pull) in matches.items() if pull is None and clear[own]
    ]

    left = np.delete(np.arange(len(discs)), list(matches))
    if len(left):
        known = discs_in([log.sights[node] for log in pile.seen_by(node)])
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


def _sighted(sight: Sight, end: list[float], finding: Finding, pull: float | None, at_ms: int) -> None:
    sight.seen += 1
    sight.confidence += (finding.confidence - sight.confidence) / min(sight.seen, STEADYING_LOOKS)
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
    at_ms = ledger.at_ms
    for log, finding in seen:
        before, condition = log.condition, finding.condition
        if health.weigh(log, condition, at_ms) if condition else health.lapse(log, at_ms):
            ledger.judged(log, before)
        if condition and condition.tone:
            health.note_tone(log.sights[node], condition.tone, at_ms)
