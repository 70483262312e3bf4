"""Stretches of time, merged as they are recorded, so that availability never has to read the reports."""

from collections import defaultdict
from enum import StrEnum

from sqlalchemy import Connection, bindparam, select

from aggregator.store.tables import spans

Span = tuple[int, int]


class State(StrEnum):
    ALIVE = "alive"  # of a node: its program was running
    HEARD = "heard"  # of a node: its heartbeats were arriving
    USABLE = "usable"  # of a place: a fresh, usable look was in the database
    UNUSABLE = "unusable"  # of a place: a fresh look was, but could not be judged


_LATEST = (
    select(spans.c.id, spans.c.since_ms, spans.c.until_ms)
    .where(spans.c.state == bindparam("state"), spans.c.owner_id == bindparam("owner_id"))
    .order_by(spans.c.until_ms.desc())
    .limit(1)
)
_WIDEN = spans.update().where(spans.c.id == bindparam("span_id"))


def record(db: Connection, state: State, owner_id: int, since_ms: int, until_ms: int) -> None:
    if until_ms <= since_ms:
        return
    owner = {"state": state, "owner_id": owner_id}
    latest = db.execute(_LATEST, owner).first()
    if latest and since_ms <= latest.until_ms and latest.since_ms <= until_ms:
        merged = {"since_ms": min(since_ms, latest.since_ms), "until_ms": max(until_ms, latest.until_ms)}
        db.execute(_WIDEN, {"span_id": latest.id, **merged})
    else:
        db.execute(spans.insert(), {**owner, "since_ms": since_ms, "until_ms": until_ms})


def overlapping(db: Connection, state: State, owner_ids: list[int], period: Span) -> defaultdict[int, list[Span]]:
    found = defaultdict(list)
    query = select(spans.c.owner_id, spans.c.since_ms, spans.c.until_ms).where(
        spans.c.state == state,
        spans.c.owner_id.in_(owner_ids),
        spans.c.until_ms > period[0],
        spans.c.since_ms < period[1],
    )
    for owner_id, since_ms, until_ms in db.execute(query):
        found[owner_id].append((since_ms, until_ms))
    return found


def latest_span(db: Connection, state: State, owner_id: int) -> Span | None:
    latest = db.execute(_LATEST, {"state": state, "owner_id": owner_id}).first()
    return (latest.since_ms, latest.until_ms) if latest else None
