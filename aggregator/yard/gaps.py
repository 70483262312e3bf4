"""The reports that will never arrive."""

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select, tuple_

from aggregator.ingest.streams import Loss
from aggregator.store.tables import gaps, nodes
from aggregator.yard.paging import Page, page_of, to_ms, to_time

_LOST, _SIZE = gaps.c.cause.is_not(None), gaps.c.last - gaps.c.first + 1


class Gap(BaseModel):
    node: str
    cause: Loss
    since: datetime = Field(description="When the report before it was captured.")
    until: datetime
    reports: int
    maybe_more: bool = Field(description="Nothing is known of what it captured after its last heartbeat.")
    rank: int = Field(exclude=True)


def lost_by_node(db: Connection, since_ms: int = 0) -> dict[int, int]:
    query = select(gaps.c.node_id, func.sum(_SIZE)).where(_LOST, gaps.c.until_ms >= since_ms)
    return dict(db.execute(query.group_by(gaps.c.node_id)).all())


def list_gaps(
    db: Connection, limit: int, cursor: str | None = None, node: str | None = None, cause: Loss | None = None
) -> Page[Gap]:
    """Newest first."""
    chosen = [gaps.c.cause == cause if cause else _LOST, *([] if node is None else [nodes.c.name == node])]
    query = select(gaps, nodes.c.name, _SIZE.label("size")).join(nodes).where(*chosen)
    if cursor:
        query = query.where(tuple_(gaps.c.since_ms, gaps.c.id) < tuple(map(int, cursor.split("-"))))
    found = [
        Gap(
            node=row.name,
            cause=row.cause,
            since=to_time(row.since_ms),
            until=to_time(row.until_ms),
            reports=row.size,
            maybe_more=row.open_ended,
            rank=row.id,
        )
        for row in db.execute(query.order_by(gaps.c.since_ms.desc(), gaps.c.id.desc()).limit(limit + 1))
    ]
    total = db.scalar(select(func.count()).select_from(gaps).join(nodes).where(*chosen)) or 0
    return page_of(found, limit, total, lambda gap: f"{to_ms(gap.since)}-{gap.rank}")
