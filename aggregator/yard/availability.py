"""Availability in its three meanings: of data, of nodes and of stock."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from aggregator.grading.rule_set import RuleSet
from aggregator.store.enrolment import Enrolled
from aggregator.store.spans import EVER
from aggregator.yard.board_stock import BoardStock, board_stock
from aggregator.yard.intervals import Span
from aggregator.yard.lanes import Numbers, is_among
from aggregator.yard.paging import to_time
from aggregator.yard.piles import watched_piles
from aggregator.yard.scope import Scope, kind_of
from aggregator.yard.stock_levels import StockLevel, stock_level
from aggregator.yard.summary import LogTotals, log_totals
from aggregator.yard.timelines import Cause, Timelines

_MISSING = [f"{cause}_s" for cause in Cause]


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
    data, uptime = _data_sums(timelines), _node_sums(timelines)
    overall = Overall(
        data=Freshness(**_freshness(*data.sum(axis=0).tolist())),
        nodes=Uptime(**_uptime(*uptime.sum(axis=0).tolist())),
        aggregator_down_s=int(timelines.aggregator_down.lengths.sum()) / 1000,
    )
    places = zip(timelines.places, data.tolist(), strict=True)
    return (
        overall,
        [DataAvailability(**_freshness(*sums), kind=kind_of(node), name=node.place) for node, sums in places],
        [NodeUptime(**_uptime(*sums), name=node.name) for node, sums in zip(some, uptime.tolist(), strict=True)],
    )


def _data_sums(timelines: Timelines) -> Numbers:
    """A row for each place, as `_freshness` takes it."""
    it, ids = timelines.of_data(), [node.id for node in timelines.places]
    parts = it.life, it.good, it.looked, *(it.bad[cause] for cause in Cause)
    return np.column_stack([timelines.lanes.sums(part.since, part.lengths, ids) for part in parts])


def _node_sums(timelines: Timelines) -> Numbers:
    """A row for each node, as `_uptime` takes it."""
    it, lanes, ids = timelines.of_nodes(), timelines.lanes, [node.id for node in timelines.nodes]
    blamed, unknown = it.bad[Cause.NODE_DOWN], it.bad[Cause.AGGREGATOR_DOWN]
    down = (blamed | unknown).touching(blamed)  # each whole, even if the aggregator was away for a part of it
    started = lanes.of((node.id, node.first_heard_ms, EVER[1]) for node in timelines.nodes if node.first_heard_ms)
    outages = down.touching(started)
    ended = outages[~is_among(outages.until, it.life.until)]
    times = [
        lanes.sums(part.since, part.lengths, ids) for part in (it.good, blamed, unknown, it.bad[Cause.LINK_DOWN], ended)
    ]
    return np.column_stack([*times, *(lanes.sums(part.since, None, ids) for part in (ended, outages))])


def _freshness(life_ms: int, fresh_ms: int, late_ms: int, *missing_ms: int) -> dict[str, Any]:
    return {
        "period_s": life_ms / 1000,
        "share": fresh_ms / life_ms if life_ms else None,
        "missing": {name: ms / 1000 for name, ms in zip(_MISSING, missing_ms, strict=True)},
        "late_s": late_ms / 1000,
        "never_s": (life_ms - fresh_ms - late_ms) / 1000,
    }


def _uptime(
    up_ms: int, down_ms: int, unknown_ms: int, unheard_ms: int, recovering_ms: int, recoveries: int, outages: int
) -> dict[str, Any]:
    return {
        "period_s": (up_ms + down_ms) / 1000,
        "share": up_ms / (up_ms + down_ms) if up_ms + down_ms else None,
        "unknown_s": unknown_ms / 1000,
        "link_down_s": unheard_ms / 1000,
        "outages": outages,
        "mean_time_between_failures_s": up_ms / 1000 / outages if outages else None,
        "mean_time_to_recovery_s": recovering_ms / 1000 / recoveries if recoveries else None,
    }
