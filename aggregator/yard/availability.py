"""Availability in its three meanings: of data, of nodes and of stock."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from aggregator.grading.rule_set import RuleSet
from aggregator.store.enrolment import Enrolled
from aggregator.yard.board_stock import BoardStock, board_stock
from aggregator.yard.intervals import Span, covered
from aggregator.yard.paging import to_time
from aggregator.yard.piles import watched_piles
from aggregator.yard.scope import Scope, kind_of
from aggregator.yard.stock_levels import StockLevel, stock_level
from aggregator.yard.summary import LogTotals, log_totals
from aggregator.yard.timelines import Cause, Timeline, Timelines, by_place


class Missing(BaseModel):
    """The time without fresh data, by its first cause."""

    aggregator_down_s: float = Field(description="Or its broker or database.")
    node_down_s: float
    link_down_s: float = Field(description="A node was running, but not heard, or its reports were held up.")
    view_unusable_s: float
    no_pictures_s: float = Field(description="A node was heard, but had nothing to report.")


class Freshness(BaseModel):
    period_s: float = Field(description="The part of the period for which a node was enrolled.")
    share: float | None = Field(description="Of that time, from 0 to 1, with a fresh and usable look stored.")
    missing: Missing
    late_s: float = Field(description="Of the missing time, that for which usable looks have arrived since.")
    never_s: float = Field(description="The rest of it.")


class DataAvailability(Freshness):
    kind: Literal["line", "pile"]
    name: str


class Uptime(BaseModel):
    period_s: float = Field(description="While it was enrolled, less `unknown_s`.")
    share: float | None
    unknown_s: float = Field(description="The aggregator was down, and the node is not known to have run.")
    link_down_s: float = Field(description="It ran, but was not heard. This does not lower its share.")
    outages: int = Field(description="Not counting the wait for its first start.")
    mean_time_between_failures_s: float | None
    mean_time_to_recovery_s: float | None = Field(description="Of the outages that have ended.")


class NodeUptime(Uptime):
    name: str


class Overall(BaseModel):
    """All of the lines, piles and nodes below, each weighted by its time."""

    data: Freshness
    nodes: Uptime
    aggregator_down_s: float


class Stock(BaseModel):
    logs: LogTotals = Field(description="Now, whatever the period.")
    boards: BoardStock = Field(description="Now.")
    at_start: StockLevel
    at_end: StockLevel


class Availability(BaseModel):
    since: datetime
    until: datetime
    overall: Overall
    data: list[DataAvailability]
    nodes: list[NodeUptime]
    stock: Stock


def availability(db: Connection, rules: RuleSet, period: Span, now_ms: int, scope: Scope) -> Availability:
    period, place_id = (min(period[0], now_ms), min(period[1], now_ms)), scope.place_id(db)
    overall, data, nodes = time_shares(db, scope.nodes(db), period, now_ms)
    stock = Stock(
        logs=log_totals(db, [pile for pile in watched_piles(db, now_ms) if place_id in (None, pile.id)], place_id),
        boards=board_stock(db, rules, place_id),
        at_start=stock_level(db, period[0], place_id),
        at_end=stock_level(db, period[1], place_id),
    )
    since, until = map(to_time, period)
    return Availability(since=since, until=until, overall=overall, data=data, nodes=nodes, stock=stock)


def time_shares(
    db: Connection, some: Sequence[Enrolled], period: Span, now_ms: int
) -> tuple[Overall, list[DataAvailability], list[NodeUptime]]:
    """For a period that does not reach past `now_ms`."""
    timelines = Timelines(db, some, period, now_ms)
    places = [(watching[0], timelines.of_data(watching)) for watching in by_place(some)]
    nodes = [(node, timelines.of_node(node)) for node in some]
    since_ms = min((node.created_ms for node in some), default=period[1])
    overall = Overall(
        data=_freshness([timeline for _, timeline in places]),
        nodes=_uptime(nodes, period),
        aggregator_down_s=covered(timelines.away, (max(period[0], since_ms), period[1])) / 1000,
    )
    return (
        overall,
        [DataAvailability(**vars(_freshness([each])), kind=kind_of(node), name=node.place) for node, each in places],
        [NodeUptime(**vars(_uptime([each], period)), name=each[0].name) for each in nodes],
    )


def _seconds(every: Iterable[list[Span]]) -> float:
    return sum(until - since for spans in every for since, until in spans) / 1000


def _freshness(timelines: list[Timeline]) -> Freshness:
    length, fresh = _seconds(each.life for each in timelines), _seconds(each.good for each in timelines)
    late = _seconds(each.looked for each in timelines)
    return Freshness(
        period_s=length,
        share=fresh / length if length else None,
        missing=Missing(**{f"{cause}_s": _seconds(each.bad[cause] for each in timelines) for cause in Cause}),
        late_s=late,
        never_s=round(length - fresh - late, 3),
    )


def _uptime(nodes: list[tuple[Enrolled, Timeline]], period: Span) -> Uptime:
    up, spent = _seconds(each.good for _, each in nodes), {}
    for cause in (Cause.AGGREGATOR_DOWN, Cause.NODE_DOWN, Cause.LINK_DOWN):
        spent[cause] = _seconds(each.bad[cause] for _, each in nodes)
    length, outages, recoveries = round(up + spent[Cause.NODE_DOWN], 3), 0, []
    for node, timeline in nodes:
        for since, until in timeline.downtimes(period):
            if node.first_heard_ms and until > node.first_heard_ms:
                outages += 1
                recoveries += [until - since] if all(until != end for _, end in timeline.life) else []
    return Uptime(
        period_s=length,
        share=up / length if length else None,
        unknown_s=spent[Cause.AGGREGATOR_DOWN],
        link_down_s=spent[Cause.LINK_DOWN],
        outages=outages,
        mean_time_between_failures_s=up / outages if outages else None,
        mean_time_to_recovery_s=sum(recoveries) / 1000 / len(recoveries) if recoveries else None,
    )
