"""When each node ran and each place had fresh data, and the cause of every moment at which they did not."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import reduce
from operator import or_
from typing import NamedTuple

from sqlalchemy import Connection

from aggregator.store.enrolment import Enrolled
from aggregator.store.spans import AGGREGATORS, STILL_LISTENING_MS, State, in_lanes, overlapping
from aggregator.yard.intervals import Span
from aggregator.yard.lanes import NEVER, Lanes, Stretches, is_among

RECONNECTING_MS = 30_000  # on either side of the aggregator's absence, a node that is not heard is not to blame


class Cause(StrEnum):
    """The first that applies counts."""

    AGGREGATOR_DOWN = "aggregator_down"
    NODE_DOWN = "node_down"
    LINK_DOWN = "link_down"
    VIEW_UNUSABLE = "view_unusable"
    NO_PICTURES = "no_pictures"


class Timeline(NamedTuple):
    life: Stretches  # the part of the period for which it was enrolled
    good: Stretches
    bad: dict[Cause, Stretches]
    looked: Stretches  # of the bad time, that for which usable looks have arrived since


class Timelines:
    """Each node's lie in the lane of its id, and each place's in that of its first node."""

    def __init__(self, db: Connection, some: Sequence[Enrolled], period: Span, now_ms: int) -> None:
        """The period does not reach past `now_ms`."""
        self._db, self._ids, self.nodes = db, [node.id for node in some], some
        self.lanes = lanes = Lanes(wider := (period[0] - RECONNECTING_MS, period[1] + RECONNECTING_MS))
        watching = by_place(some)
        self.places = [nodes[0] for nodes in watching]
        self._firsts = {node.id: nodes[0].id for nodes in watching for node in nodes[1:]}

        between_beats = lanes.of(
            (it.id, it.heard_ms, now_ms) for it in some if it.heard_ms and now_ms < it.online_until_ms
        )
        self._alive, self._heard = (self._read(state) | between_beats for state in (State.ALIVE, State.HEARD))
        lives = lanes.of(
            (it.id, max(it.created_ms, period[0]), min(it.revoked_ms or period[1], period[1])) for it in some
        )
        self._life = lives - self._read(State.REVOKED)

        listening = overlapping(db, State.LISTENING, AGGREGATORS, wider)
        lately = [(until, wider[1]) for _, until in listening if now_ms - until <= STILL_LISTENING_MS]
        away = lanes.of([(0, *wider)]) - lanes.of((0, *span) for span in (*listening, *lately))
        self._away = lanes.repeated(away, self._ids)
        first_ms = min((node.created_ms for node in some), default=period[1])
        self.aggregator_down = away & lanes.of([(0, max(period[0], first_ms), period[1])])

    def of_nodes(self) -> Timeline:
        """Their good time is that for which they ran, so a broken link lies within that."""
        down, up = self._life - self._alive, self._life & self._alive
        bad = {
            Cause.AGGREGATOR_DOWN: down & self._away,
            Cause.NODE_DOWN: down - self._away,
            Cause.LINK_DOWN: up - self._heard - self._excused(self._alive, self._heard),
        }
        return Timeline(self._life, up, bad, NEVER)

    def of_data(self) -> Timeline:
        """From any of each place's nodes."""
        life, alive, heard = (self.lanes.moved(each, self._firsts) for each in (self._life, self._alive, self._heard))
        in_its_places = {node_id: self._firsts.get(node_id, node_id) for node_id in self._ids}
        usable, looked, unusable = (
            in_lanes(self._db, state, in_its_places, self.lanes)
            for state in (State.USABLE, State.LOOKED, State.UNUSABLE)
        )
        missing = life - usable
        looked, bad = looked & missing, {}
        # These are rare, and `missing` has every night: so they are taken out of it together, and told apart then.
        faults = {
            Cause.AGGREGATOR_DOWN: self._excused(alive, heard),
            Cause.NODE_DOWN: life - alive,
            Cause.LINK_DOWN: (life - heard) | looked,
        }
        any_fault = reduce(or_, faults.values())
        left, faultless = missing & any_fault, missing - any_fault
        for cause, stretches in faults.items():
            bad[cause], left = left & stretches, left - stretches
        bad |= {Cause.VIEW_UNUSABLE: faultless & unusable, Cause.NO_PICTURES: faultless - unusable}
        return Timeline(life, life & usable, bad, looked)

    def _read(self, state: State) -> Stretches:
        return in_lanes(self._db, state, {node_id: node_id for node_id in self._ids}, self.lanes)

    def _excused(self, alive: Stretches, heard: Stretches) -> Stretches:
        away = self._away
        unheard = alive - heard - away
        beside = is_among(unheard.since, away.until) | is_among(unheard.until, away.since)
        return away | unheard[beside & (unheard.lengths <= RECONNECTING_MS)]


def by_place(some: Iterable[Enrolled]) -> list[list[Enrolled]]:
    watching = defaultdict(list)
    for node in some:
        watching[node.place_id].append(node)
    return list(watching.values())
