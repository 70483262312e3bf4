"""Each outage, with its cause."""

from collections.abc import Iterator
from datetime import datetime
from heapq import nlargest
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from aggregator.store.spans import EVER
from aggregator.yard.intervals import Span
from aggregator.yard.lanes import Numbers, Stretches
from aggregator.yard.paging import Page, page_of, to_time
from aggregator.yard.scope import Scope, kind_of
from aggregator.yard.timelines import Cause, Timelines

SHORTEST_MS = 1000  # every start has a shorter one

Kind = Literal["aggregator", "node", "line", "pile"]


class Outage(BaseModel):
    kind: Kind = Field(description="A line's or pile's is a time without fresh data.")
    name: str
    cause: Cause
    since: datetime = Field(description="Within the period.")
    until: datetime
    duration_s: float
    ongoing: bool
    data_came_late: bool | None = Field(description="Of a line or pile: false if the looks for it have never come.")
    cursor: str = Field(exclude=True)


class OutageFilter(Scope):
    kind: Kind | None = None
    cause: Cause | None = None


class _Alike(NamedTuple):
    of_a: Literal["aggregator", "node", "place"]
    cause: Cause
    late: bool | None
    stretches: Stretches


def list_outages(
    db: Connection, period: Span, now_ms: int, only: OutageFilter, limit: int, cursor: str | None = None
) -> Page[Outage]:
    """Newest first."""
    period, kind = (min(period[0], now_ms), min(period[1], now_ms)), only.kind
    some = {node.id: node for node in only.nodes(db) if kind not in ("line", "pile") or kind_of(node) == kind}
    timelines = Timelines(db, list(some.values()), period, now_ms)
    groups = [
        each._replace(stretches=each.stretches[each.stretches.lengths >= SHORTEST_MS])
        for each in _outages(timelines, kind)
        if only.cause in (None, each.cause)
    ]
    found = []
    for of_a, why, late, stretches in groups:
        ids, sinces = timelines.lanes.split(stretches.since)
        # The default period moves on between two pages, and with it the start of every outage that began before it.
        keys, ranks = np.where(sinces > period[0], sinces, 0), 2 * ids + (of_a == "place")
        for at in _newest(keys, ranks, cursor, limit + 1):
            since = int(sinces[at])
            until = since + int(stretches.until[at] - stretches.since[at])
            found.append((int(keys[at]), int(ranks[at]), since, until, of_a, int(ids[at]), why, late))
    outages = [
        Outage(
            kind=kind_of(some[node_id]) if of_a == "place" else of_a,
            name="" if of_a == "aggregator" else some[node_id].name if of_a == "node" else some[node_id].place,
            cause=why,
            since=to_time(since),
            until=to_time(until),
            duration_s=(until - since) / 1000,
            ongoing=until == now_ms,
            data_came_late=late,
            cursor=f"{key}-{rank}",
        )
        for key, rank, since, until, of_a, node_id, why, late in nlargest(limit + 1, found)
    ]
    return page_of(outages, limit, sum(len(each.stretches.since) for each in groups), lambda outage: outage.cursor)


def _newest(keys: Numbers, ranks: Numbers, cursor: str | None, most: int) -> Numbers:
    """The places of those that come first after the cursor. A rank tells equal times apart."""
    key, rank = map(int, cursor.split("-")) if cursor else (EVER[1], 0)
    after = np.flatnonzero((keys < key) | ((keys == key) & (ranks < rank)))
    if len(after) > most:
        after = after[keys[after] >= np.partition(keys[after], -most)[-most]]
    return after[np.lexsort((ranks[after], keys[after]))][-most:]


def _outages(timelines: Timelines, kind: Kind | None) -> Iterator[_Alike]:
    if kind in (None, "aggregator"):
        yield _Alike("aggregator", Cause.AGGREGATOR_DOWN, None, timelines.aggregator_down)
    if kind in (None, "node"):
        bad = timelines.of_nodes().bad
        yield from (_Alike("node", cause, None, bad[cause]) for cause in (Cause.NODE_DOWN, Cause.LINK_DOWN))
    if kind in (None, "line", "pile"):
        data = timelines.of_data()
        for cause, stretches in data.bad.items():
            yield _Alike("place", cause, True, stretches & data.looked)
            yield _Alike("place", cause, False, stretches - data.looked)
