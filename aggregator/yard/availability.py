"""Availability in its three meanings: of data, of nodes and of stock."""

from collections import defaultdict
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from aggregator.grading.rule_set import RuleSet
from aggregator.store.enrolment import Enrolled, enrolled
from aggregator.store.spans import Span, State, overlapping
from aggregator.yard.board_stock import BoardStock, board_stock
from aggregator.yard.intervals import covered, gaps
from aggregator.yard.paging import to_time
from aggregator.yard.piles import watched_piles
from aggregator.yard.summary import LogTotals, log_totals
from protocol.vocabulary import Subject


class Missing(BaseModel):
    """The time without fresh data, by its first cause."""

    node_down_s: float
    link_down_s: float = Field(description="A node was running, but not heard. Includes the aggregator being off.")
    view_unusable_s: float
    no_pictures_s: float = Field(description="A node was heard, but had nothing to report.")


class DataAvailability(BaseModel):
    kind: Literal["line", "pile"]
    name: str
    period_s: float = Field(description="The part of the period since its first node was enrolled.")
    share: float | None = Field(description="Of that time, from 0 to 1, with a fresh and usable look stored.")
    missing: Missing


class NodeUptime(BaseModel):
    name: str
    period_s: float
    share: float | None
    outages: int = Field(description="Not counting the wait for its first start.")
    mean_time_between_failures_s: float | None
    mean_time_to_recovery_s: float | None = Field(description="Of the outages that have ended.")


class Stock(BaseModel):
    logs: LogTotals
    boards: BoardStock


class Availability(BaseModel):
    since: datetime
    until: datetime
    data: list[DataAvailability]
    nodes: list[NodeUptime]
    stock: Stock = Field(description="Now, whatever the period.")


def availability(db: Connection, rules: RuleSet, period: Span, now_ms: int) -> Availability:
    period = (min(period[0], now_ms), min(period[1], now_ms))
    data, nodes = time_shares(db, period, now_ms)
    stock = Stock(logs=log_totals(db, watched_piles(db, now_ms)), boards=board_stock(db, rules))
    return Availability(since=to_time(period[0]), until=to_time(period[1]), data=data, nodes=nodes, stock=stock)


def time_shares(db: Connection, period: Span, now_ms: int) -> tuple[list[DataAvailability], list[NodeUptime]]:
    """For a period that does not reach past `now_ms`."""
    everyone = enrolled(db)
    watching = defaultdict(list)
    for node in everyone:
        watching[node.place_id].append(node)
    alive, heard = (
        overlapping(db, state, [node.id for node in everyone], period) for state in (State.ALIVE, State.HEARD)
    )
    usable, unusable = (overlapping(db, state, list(watching), period) for state in (State.USABLE, State.UNUSABLE))
    for node in everyone:
        if node.heard_ms and now_ms < node.online_until_ms:  # between two heartbeats
            alive[node.id].append((node.heard_ms, now_ms))
            heard[node.id].append((node.heard_ms, now_ms))

    def of_any(by_node: defaultdict[int, list[Span]], some: list[Enrolled]) -> list[Span]:
        return [span for node in some for span in by_node[node.id]]

    data = [
        _data(some[0], period, usable[place_id], unusable[place_id], of_any(alive, some), of_any(heard, some))
        for place_id, some in watching.items()
    ]
    return data, [_uptime(node, period, alive[node.id]) for node in everyone]


def _since_enrolment(node: Enrolled, period: Span) -> Span:
    return min(max(period[0], node.created_ms), period[1]), period[1]


def _data(
    first: Enrolled, period: Span, usable: list[Span], unusable: list[Span], alive: list[Span], heard: list[Span]
) -> DataAvailability:
    period = _since_enrolment(first, period)
    length, available = period[1] - period[0], covered(usable, period)
    explained, so_far, causes = list(usable), available, []
    for cause in (gaps(alive, period), gaps(heard, period), unusable, [period]):
        explained += cause
        causes.append(covered(explained, period) - so_far)
        so_far += causes[-1]
    return DataAvailability(
        kind="line" if first.subject is Subject.BOARD else "pile",
        name=first.place,
        period_s=length / 1000,
        share=available / length if length else None,
        missing=Missing(**{name: ms / 1000 for name, ms in zip(Missing.model_fields, causes, strict=True)}),
    )


def _uptime(node: Enrolled, period: Span, alive: list[Span]) -> NodeUptime:
    period = _since_enrolment(node, period)
    length, up = period[1] - period[0], covered(alive, period)
    outages = [outage for outage in gaps(alive, period) if node.first_heard_ms and outage[1] > node.first_heard_ms]
    recoveries = [until - since for since, until in outages if until < period[1]]
    return NodeUptime(
        name=node.name,
        period_s=length / 1000,
        share=up / length if length else None,
        outages=len(outages),
        mean_time_between_failures_s=up / 1000 / len(outages) if outages else None,
        mean_time_to_recovery_s=sum(recoveries) / 1000 / len(recoveries) if recoveries else None,
    )
