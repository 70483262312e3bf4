"""People's corrections, as steps of the fold."""

from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from aggregator.fusion.joining import leave_out
from aggregator.fusion.ledger import Ledger
from aggregator.fusion.state import DAY_MS, SEVERAL, Cause, Log, PileState, Word, discs_in
from aggregator.stock.plane import as_discs, mapped
from protocol.discs import pair
from protocol.log_states import LogState

MOST_GUESSED = 0.1  # of the ends in sight: a count that is lower still is more likely mistyped


class Place(NamedTuple):
    node: int
    view_id: int | None
    end: tuple[float, float, float, float]


class Whereabouts(NamedTuple):
    """How a correction names its log, since a replay may give that another number."""

    places: list[Place]
    at_ms: int  # of the state that the person was shown


class Correction(BaseModel):
    kind: Literal["recount", "count", "state", "strike", "restore"] = "recount"
    log: Whereabouts | None = None
    state: LogState | None = None  # None goes by the camera again
    log_count: int = 0


def whereabouts(pile: PileState, log: Log, at_ms: int) -> Whereabouts:
    return Whereabouts([Place(node, pile.cameras[node].view_id, it.end) for node, it in log.sights.items()], at_ms)


def least_count(pile: PileState, at_ms: int) -> int:
    in_sight = sum(_in_sight(log, at_ms) for log in pile.logs)
    return max(0, in_sight - max(SEVERAL, int(MOST_GUESSED * in_sight)))


def apply(ledger: Ledger, correction: Correction, by: str) -> None:
    """One whose log turns out to have left by then does nothing."""
    pile, ledger.known_ms, ledger.by = ledger.pile, ledger.at_ms, by
    among = [each.log for each in pile.struck] if correction.kind == "restore" else pile.logs
    log = _find(pile, among, correction.log) if correction.log else None
    match correction.kind:
        case "recount":
            _recount(ledger)
        case "count":
            _count(ledger, correction.log_count)
        case "state" if log and (correction.state or log.word):
            log.word = Word(correction.state, ledger.at_ms, log.condition) if correction.state else None
            ledger.note(log, "corrected")
        case "strike" if log and log.hidden_ms and ledger.at_ms - log.hidden_ms > DAY_MS:
            ledger.leave([log], Cause.CORRECTION)  # it has gone; and if it has not, it may turn up again
        case "strike" if log:
            ledger.strike([log])
        case "restore" if log:
            ledger.restore([each for each in pile.struck if each.log is log])
    ledger.by = None


def _find(pile: PileState, logs: list[Log], wanted: Whereabouts) -> Log | None:
    for node, view_id, end in wanted.places:
        if (camera := pile.cameras.get(node)) is None:
            continue
        # Looks that came late may show that the camera had moved.
        onto = np.eye(3).tolist() if view_id == camera.view_id else dict(camera.from_earlier).get(view_id)
        known = [log for log in logs if node in log.sights and log.arrived_ms <= wanted.at_ms]
        if onto and known:
            place = as_discs(mapped(np.array(onto), np.array([end])))
            for index in pair(place, discs_in([log.sights[node] for log in known]))[1]:
                return known[int(index)]
    return None


def _recount(ledger: Ledger) -> None:
    """A manager's word that the logs which the cameras have lost sight of are not there."""
    pile = ledger.pile
    latest_ms = max((camera.looked_ms for camera in pile.cameras.values()), default=0)
    blind = [node for node, camera in pile.counting.items() if latest_ms - camera.counted_ms > DAY_MS]
    leave_out(ledger, blind, Cause.CORRECTION)
    ledger.leave([log for log in pile.logs if log.hidden_ms], Cause.CORRECTION)


def _count(ledger: Ledger, counted: int) -> None:
    """It does not say which logs are meant, so the least certain give way."""
    pile, at_ms = ledger.pile, ledger.at_ms
    missing = [log for log in pile.logs if log.hidden_ms and any(sight.absent for sight in log.sights.values())]
    ledger.leave(missing[: max(0, len(pile.logs) + pile.unseen - counted)], Cause.CORRECTION)

    unsure = [log for log in pile.logs if not _in_sight(log, at_ms)]
    unsure.sort(key=lambda log: (not log.hidden_ms, min(sight.end[1] for sight in log.sights.values())))  # top first
    ledger.leave(unsure[: max(0, len(pile.logs) - counted)], Cause.CORRECTION)
    surplus = len(pile.logs) - max(counted, least_count(pile, at_ms))
    ledger.strike(sorted(pile.logs, key=_plainness)[: max(0, surplus)], guessed=True)

    guessed = [each for each in pile.struck if each.guessed and not each.log.hidden_ms]
    guessed.sort(key=lambda each: _plainness(each.log), reverse=True)
    ledger.restore(guessed[: max(0, counted - len(pile.logs))])
    held = pile.unseen
    ledger.count_unseen(max(0, counted - len(pile.logs)))
    if held and not (pile.logs or pile.unseen):
        pile.emptied_ms = at_ms
    pile.hand_count_ms = at_ms


def _in_sight(log: Log, at_ms: int) -> bool:
    return any(not sight.missed_ms and at_ms - sight.seen_ms <= DAY_MS for sight in log.sights.values())


def _plainness(log: Log) -> tuple[bool, bool, float]:
    return bool(log.word), not log.doubtful, max(sight.confidence for sight in log.sights.values())
