"""Each outage, with its cause."""

from collections.abc import Iterator
from datetime import datetime
from heapq import nlargest
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from aggregator.store.enrolment import Enrolled
from aggregator.yard.intervals import Span, merged, within, without
from aggregator.yard.paging import Page, page_of, to_ms, to_time
from aggregator.yard.scope import Scope, kind_of
from aggregator.yard.timelines import Cause, Timelines, by_place

SHORTEST_MS = 1000  # every start has a shorter one

Kind = Literal["aggregator", "node", "line", "pile"]
Found = tuple[int, int, int, Kind, str, Cause, bool | None]  # since, a rank that tells equal times apart, until ...


class Outage(BaseModel):
    kind: Kind = Field(description="A line's or pile's is a time without fresh data.")
    name: str
    cause: Cause
    since: datetime = Field(description="Within the period.")
    until: datetime
    duration_s: float
    ongoing: bool
    data_came_late: bool | None = Field(description="Of a line or pile: false if the looks for it have never come.")
    rank: int = Field(exclude=True)


def list_outages(
    db: Connection, period: Span, now_ms: int, scope: Scope, limit: int, cursor: str | None = None
) -> Page[Outage]:
    """Newest first."""
    period, some = (min(period[0], now_ms), min(period[1], now_ms)), scope.nodes(db)
    every = [it for it in _outages(Timelines(db, some, period, now_ms), some) if it[2] - it[0] >= SHORTEST_MS]
    before = tuple(map(int, cursor.split("-"))) if cursor else (2**63,)
    found = [
        Outage(
            kind=kind,
            name=name,
            cause=cause,
            since=to_time(since),
            until=to_time(until),
            duration_s=(until - since) / 1000,
            ongoing=until == now_ms,
            data_came_late=late,
            rank=rank,
        )
        for since, rank, until, kind, name, cause, late in nlargest(limit + 1, (it for it in every if it[:2] < before))
    ]
    return page_of(found, limit, len(every), lambda outage: f"{to_ms(outage.since)}-{outage.rank}")


def _outages(timelines: Timelines, some: list[Enrolled]) -> Iterator[Found]:
    period = timelines.period
    since_ms = min((node.created_ms for node in some), default=period[1])
    for since, until in merged(timelines.away, (max(period[0], since_ms), period[1])):
        yield since, 0, until, "aggregator", "", Cause.AGGREGATOR_DOWN, None
    for node in some:
        bad = timelines.of_node(node).bad
        for cause in (Cause.NODE_DOWN, Cause.LINK_DOWN):
            yield from ((since, 2 * node.id, until, "node", node.name, cause, None) for since, until in bad[cause])
    for watching in by_place(some):
        timeline, first = timelines.of_data(watching), watching[0]
        for cause, spans in timeline.bad.items():
            for late, part in ((True, within), (False, without)):
                for since, until in part(spans, timeline.looked, period):
                    yield since, 2 * first.place_id + 1, until, kind_of(first), first.place, cause, late
