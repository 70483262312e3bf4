"""When each node ran and each place had fresh data, and the cause of every moment at which they did not."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection

from aggregator.store.enrolment import Enrolled
from aggregator.store.spans import AGGREGATORS, STILL_LISTENING_MS, State, overlapping
from aggregator.yard.intervals import Span, gaps, merged, within, without

RECONNECTING_MS = 30_000  # on either side of the aggregator's absence, a node that is not heard is not to blame


class Cause(StrEnum):
    """The first that applies counts."""

    AGGREGATOR_DOWN = "aggregator_down"
    NODE_DOWN = "node_down"
    LINK_DOWN = "link_down"
    VIEW_UNUSABLE = "view_unusable"
    NO_PICTURES = "no_pictures"


class Timeline(NamedTuple):
    life: list[Span]  # the part of the period for which it was enrolled
    good: list[Span]
    bad: dict[Cause, list[Span]]
    looked: list[Span]  # of the bad time, that for which usable looks have arrived since

    def downtimes(self, period: Span) -> list[Span]:
        """A node's, each whole even if the aggregator was away for a part of it."""
        blamed = self.bad[Cause.NODE_DOWN]
        edges = sorted(since for since, _ in blamed)
        whole = merged([*blamed, *self.bad[Cause.AGGREGATOR_DOWN]], period)
        return [(since, until) for since, until in whole if bisect_left(edges, since) < bisect_left(edges, until)]


class Timelines:
    def __init__(self, db: Connection, some: Sequence[Enrolled], period: Span, now_ms: int) -> None:
        """The period does not reach past `now_ms`."""
        ids, self.period = [node.id for node in some], period
        self._wider = wider = period[0] - RECONNECTING_MS, period[1] + RECONNECTING_MS
        self._spans: dict[State, defaultdict[int, list[Span]]] = {
            state: overlapping(db, state, ids, wider) for state in State if state is not State.LISTENING
        }
        for node in some:
            if node.heard_ms and now_ms < node.online_until_ms:  # between two heartbeats
                for state in (State.ALIVE, State.HEARD):
                    self._spans[state][node.id].append((node.heard_ms, now_ms))
        listening = overlapping(db, State.LISTENING, [AGGREGATORS], wider)[AGGREGATORS]
        lately = [(until, wider[1]) for _, until in listening if now_ms - until <= STILL_LISTENING_MS]
        self.away = gaps([*listening, *lately], wider)

    def of_node(self, node: Enrolled) -> Timeline:
        """Its good time is that for which it ran, so a broken link lies within that."""
        period, life, alive = self.period, self._life([node]), self._of(State.ALIVE, [node])
        down, unheard = without(life, alive, period), self._unheard([node])
        bad = {
            Cause.AGGREGATOR_DOWN: within(down, self.away, period),
            Cause.NODE_DOWN: without(down, self.away, period),
            Cause.LINK_DOWN: without(within(unheard, life, period), [*down, *self._excused([node])], period),
        }
        return Timeline(life, within(life, alive, period), bad, [])

    def of_data(self, some: Sequence[Enrolled]) -> Timeline:
        """From any of these nodes."""
        period, life, usable = self.period, self._life(some), self._of(State.USABLE, some)
        left = stale = without(life, usable, period)
        looked, bad = within(stale, self._of(State.LOOKED, some), period), {}
        causes = self._excused(some), gaps(self._of(State.ALIVE, some), period), [*self._unheard(some), *looked]
        for cause, spans in zip(Cause, (*causes, self._of(State.UNUSABLE, some), [period]), strict=True):
            bad[cause], left = within(left, spans, period), without(left, spans, period)
        return Timeline(life, within(life, usable, period), bad, looked)

    def _of(self, state: State, some: Iterable[Enrolled]) -> list[Span]:
        return [span for node in some for span in self._spans[state][node.id]]

    def _life(self, some: Iterable[Enrolled]) -> list[Span]:
        period = self.period
        lives = (
            without([(it.created_ms, it.revoked_ms or period[1])], self._of(State.REVOKED, [it]), period) for it in some
        )
        return merged((span for life in lives for span in life), period)

    def _unheard(self, some: Sequence[Enrolled]) -> list[Span]:
        return gaps(self._of(State.HEARD, some), self._wider)

    def _excused(self, some: Sequence[Enrolled]) -> list[Span]:
        if not self.away:
            return []
        edges = {edge for span in self.away for edge in span}
        running = within(self._unheard(some), self._of(State.ALIVE, some), self._wider)
        beside = without(running, self.away, self._wider)
        return [*self.away, *(span for span in beside if span[1] - span[0] <= RECONNECTING_MS and edges & {*span})]


def by_place(some: Iterable[Enrolled]) -> list[list[Enrolled]]:
    watching = defaultdict(list)
    for node in some:
        watching[node.place_id].append(node)
    return list(watching.values())
