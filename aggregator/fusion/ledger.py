"""Logs entering, leaving and changing state, and the record that this leaves."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from aggregator.fusion.health import outlasts
from aggregator.fusion.state import (
    CONFIRMING_LOOKS,
    DAY_MS,
    PLAIN_CONFIDENCE,
    TREND_DAYS,
    Cause,
    Departure,
    Log,
    PileState,
    Sight,
    Struck,
    ends_in,
)
from aggregator.stock.plane import diameters
from aggregator.stock.volume import Diameter
from protocol.log_states import LogState, state_of
from protocol.vocabulary import Box, Condition

RETURN_MS = 7 * DAY_MS


class Movement(NamedTuple):
    number: int
    cause: Cause
    change: int
    since_ms: int  # when it was first seen
    at_ms: int  # when it was confirmed
    known_ms: int
    logs: list[int]
    diameters: list[Diameter | None]


class Event(NamedTuple):
    log: int
    at_ms: int
    what: str  # arrived, judged, corrected, left or returned
    movement: int | None
    condition: Condition | None
    state: LogState | None  # a person's word, where one stood
    made_by: str | None


@dataclass
class Ledger:
    pile: PileState
    at_ms: int = 0
    known_ms: int = 0  # when the look in hand arrived
    by: str | None = None  # whose correction is in hand
    movements: list[Movement] = field(default_factory=list)
    withdrawn: dict[int, int] = field(default_factory=dict)  # movements, and when
    events: list[Event] = field(default_factory=list)

    def enter(self, node: int, sights: list[Sight], cause: Cause) -> list[Log]:
        pile = self.pile
        logs = [Log(number, sight.first_ms, {node: sight}) for number, sight in enumerate(sights, pile.last_log + 1)]
        if logs:
            pile.logs += logs
            pile.cameras[node].entered_ms = self.at_ms
            pile.last_log += len(logs)
            self._move(logs, cause, len(logs), min(sight.first_ms for sight in sights))
            self._now_seen(sum(_was_there(sight, cause, pile.hand_count_ms) for sight in sights))
        return logs

    def leave(self, logs: list[Log], cause: Cause) -> None:
        if not logs:
            return
        pile, numbers = self.pile, {log.number for log in logs}
        pile.logs = [log for log in pile.logs if log.number not in numbers]
        missed = [sight.missed_ms for log in logs for sight in log.sights.values() if sight.missed_ms]
        self._move(logs, cause, -len(logs), sorted(missed)[len(missed) // 2] if missed else self.at_ms)
        pile.departures.append(departure := Departure(pile.last_movement, self.at_ms, logs))
        if not pile.logs and cause is not Cause.CORRECTION and not all(log.doubtful for log in logs):
            departure.unseen = pile.unseen  # the pile that a person counted is no more
            self.count_unseen(0)
        if cause is not Cause.RECOUNT and not pile.logs and not pile.unseen:
            pile.emptied_ms = self.at_ms

    def take_back(self, departure: Departure) -> None:
        """They had never left. Those that are still not to be seen will leave again in their time."""
        self.pile.departures.remove(departure)
        self.pile.logs = sorted(self.pile.logs + departure.logs, key=lambda log: log.number)
        self.withdrawn[departure.movement] = self.at_ms
        for log in departure.logs:
            self.note(log, "returned")
        if departure.at_ms <= self.pile.hand_count_ms:
            self._now_seen(len(departure.logs))
        else:
            self.count_unseen(self.pile.unseen + departure.unseen)
        if self.pile.emptied_ms == departure.at_ms:
            self.pile.emptied_ms = 0

    def strike(self, logs: list[Log], guessed: bool = False) -> None:
        if logs:
            self.leave(logs, Cause.CORRECTION)
            self.pile.departures.pop()  # seeing them again proves nothing
            self.pile.struck += [Struck(log, self.at_ms, guessed) for log in logs]

    def restore(self, struck: list[Struck]) -> None:
        pile, logs = self.pile, [each.log for each in struck]
        if logs:
            pile.struck = [each for each in pile.struck if each not in struck]
            pile.logs = sorted(pile.logs + logs, key=lambda log: log.number)
            self._move(logs, Cause.CORRECTION, len(logs), self.at_ms, "returned")
            self._now_seen(sum(each.at_ms <= pile.hand_count_ms for each in struck))
            if any(each.at_ms == pile.emptied_ms for each in struck):
                pile.emptied_ms = 0

    def count_unseen(self, unseen: int) -> None:
        if change := unseen - self.pile.unseen:
            self.pile.unseen = unseen
            self._move([], Cause.CORRECTION, change, self.at_ms)

    def note(self, log: Log, what: str, movement: int | None = None) -> None:
        word = log.word.state if log.word else None
        self.events.append(Event(log.number, self.at_ms, what, movement, log.condition, word, self.by))

    def judged(self, log: Log, before: Condition | None) -> None:
        if word := log.word:
            if outlasts(word, log.condition, self.at_ms):
                word.overruled = log.condition or word.overruled
                return
            log.word, log.was = None, [(self.at_ms, word.state)] if log.condition else []
        self.note(log, "judged")
        if not word and before and log.judged > CONFIRMING_LOOKS + 1:  # or it only mends a first impression
            log.was = [
                *(each for each in log.was if self.at_ms - each[0] < TREND_DAYS * DAY_MS),
                (self.at_ms, state_of(before)),
            ]

    def forget(self) -> None:
        self.pile.departures = [each for each in self.pile.departures if self.at_ms - each.at_ms <= RETURN_MS]

    def _now_seen(self, logs: int) -> None:
        """A person's count had them in it already."""
        self.count_unseen(max(0, self.pile.unseen - logs))

    def _move(self, logs: list[Log], cause: Cause, change: int, since_ms: int, what: str = "") -> None:
        number = self.pile.last_movement = self.pile.last_movement + 1
        numbers, sizes = [log.number for log in logs], measure(self.pile, logs) or [None]
        self.movements.append(Movement(number, cause, change, since_ms, self.at_ms, self.known_ms, numbers, sizes))
        for log in logs:
            self.note(log, what or ("arrived" if change > 0 else "left"), number)


def _was_there(sight: Sight, cause: Cause, counted_ms: int) -> bool:
    """When a person counted. A faint end that comes and goes must not wear that count down."""
    uncovered = cause is Cause.RECOUNT and sight.confidence >= PLAIN_CONFIDENCE
    return sight.first_ms <= counted_ms or cause is Cause.FIRST_COUNT or uncovered


def measure(pile: PileState, logs: list[Log]) -> list[Diameter | None]:
    """Each by the calibrated camera that sees it largest, since the edge of a picture may cut it."""
    best: dict[int, Diameter] = {}
    for node, camera in pile.cameras.items():
        if camera.to_face:
            seen = [log for log in logs if node in log.sights]
            picture = Box(-camera.sway[0], -camera.sway[1], *camera.size)
            found = diameters(np.array(camera.to_face), ends_in([log.sights[node] for log in seen]), picture)
            best |= {log.number: max(it, best.get(log.number, it)) for log, it in zip(seen, found, strict=True) if it}
    return [best.get(log.number) for log in logs]
