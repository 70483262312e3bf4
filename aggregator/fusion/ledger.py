"""Logs entering, leaving and changing state, and the record that this leaves."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from aggregator.fusion.state import (
    CONFIRMING_LOOKS,
    DAY_MS,
    TREND_DAYS,
    Cause,
    Departure,
    Log,
    PileState,
    Sight,
    ends_in,
)
from aggregator.stock.plane import diameters
from aggregator.stock.volume import Diameter
from protocol.log_states import state_of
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
    what: str  # arrived, judged, left or returned
    movement: int | None
    condition: Condition | None


@dataclass
class Ledger:
    pile: PileState
    at_ms: int = 0
    known_ms: int = 0  # when the look in hand arrived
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
        return logs

    def leave(self, logs: list[Log], cause: Cause) -> None:
        if not logs:
            return
        pile, numbers = self.pile, {log.number for log in logs}
        pile.logs = [log for log in pile.logs if log.number not in numbers]
        missed = [sight.missed_ms for log in logs for sight in log.sights.values() if sight.missed_ms]
        self._move(logs, cause, -len(logs), sorted(missed)[len(missed) // 2] if missed else self.at_ms)
        pile.departures.append(Departure(pile.last_movement, self.at_ms, logs))
        if cause is not Cause.RECOUNT and not pile.logs:
            pile.emptied_ms = self.at_ms

    def take_back(self, departure: Departure) -> None:
        """They had never left. Those that are still not to be seen will leave again in their time."""
        self.pile.departures.remove(departure)
        self.pile.logs = sorted(self.pile.logs + departure.logs, key=lambda log: log.number)
        self.withdrawn[departure.movement] = self.at_ms
        self.events += [Event(log.number, self.at_ms, "returned", None, log.condition) for log in departure.logs]
        if self.pile.emptied_ms == departure.at_ms:
            self.pile.emptied_ms = 0

    def judged(self, log: Log, before: Condition | None) -> None:
        self.events.append(Event(log.number, self.at_ms, "judged", None, log.condition))
        if before and log.judged > CONFIRMING_LOOKS + 1:  # or it only mends a first impression
            log.was = [
                *(each for each in log.was if self.at_ms - each[0] < TREND_DAYS * DAY_MS),
                (self.at_ms, state_of(before)),
            ]

    def forget(self) -> None:
        self.pile.departures = [each for each in self.pile.departures if self.at_ms - each.at_ms <= RETURN_MS]

    def _move(self, logs: list[Log], cause: Cause, change: int, since_ms: int) -> None:
        number = self.pile.last_movement = self.pile.last_movement + 1
        numbers, sizes = [log.number for log in logs], measure(self.pile, logs)
        self.movements.append(Movement(number, cause, change, since_ms, self.at_ms, self.known_ms, numbers, sizes))
        what = "arrived" if change > 0 else "left"
        self.events += [Event(log.number, self.at_ms, what, number, log.condition) for log in logs]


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
