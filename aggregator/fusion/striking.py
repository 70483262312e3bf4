"""Keeps the ends that a person has struck out from being entered again."""

from dataclasses import replace

import numpy as np

from aggregator.fusion.ledger import RETURN_MS, Ledger
from aggregator.fusion.matching import EXACT_PLACE, EXACT_SIZE
from aggregator.fusion.state import discs_in
from aggregator.stock.plane import Ends, as_discs
from protocol.discs import covered, pair
from protocol.vocabulary import Look


def without_struck(ledger: Ledger, node: int, look: Look, ends: Ends) -> tuple[Look, Ends]:
    """A struck end is forgotten after a week out of sight, or once a later log lies in its place."""
    pile, at_ms, discs = ledger.pile, ledger.at_ms, as_discs(ends)
    if not (struck := [each for each in pile.struck if node in each.log.sights]):
        return look, ends
    sights, logs = [each.log.sights[node] for each in struck], pile.seen_by(node)
    # The logs take part, so that a struck end does not take its neighbour's.
    own, theirs = pair(discs, discs_in(sights + [log.sights[node] for log in logs]))
    found, passed_over = dict(zip(theirs.tolist(), own.tolist(), strict=True)), []
    for index, (each, sight) in enumerate(zip(struck, sights, strict=True)):
        end = found.get(index)
        if end is not None and sight.missed_ms:  # it may be a new log in its hollow
            end = end if len(pair(discs[[end]], discs_in([sight]), EXACT_PLACE, EXACT_SIZE)[0]) else None
        if end is not None:
            sight.seen_ms, sight.missed_ms = at_ms, 0
            passed_over.append(end)
            continue
        sight.missed_ms = sight.missed_ms or at_ms
        later = discs_in([log.sights[node] for log in logs if log.arrived_ms > each.at_ms])
        if at_ms - sight.missed_ms > RETURN_MS or covered(discs_in([sight]), later).any():
            del each.log.sights[node]
    pile.struck = [each for each in pile.struck if each.log.sights]
    findings = tuple(finding for index, finding in enumerate(look.findings) if index not in passed_over)
    return replace(look, findings=findings), np.delete(ends, passed_over, 0)
