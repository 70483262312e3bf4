"""The signed reports that could not be read."""

from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import Connection, func, select

from aggregator.store.tables import nodes, quarantine
from aggregator.yard.paging import Page, page_of, to_time

KEPT = quarantine.c


class Quarantined(BaseModel):
    id: int
    node: str
    sequence: int
    stored_at: datetime
    reason: str
    size_bytes: int


def quarantined_by_node(db: Connection, since_ms: int | None = None) -> dict[int, int]:
    query = select(KEPT.node_id, func.count()).group_by(KEPT.node_id)
    return dict(db.execute(query.where(KEPT.stored_ms >= since_ms) if since_ms else query).all())


def list_quarantine(db: Connection, limit: int, cursor: str | None, node: str | None = None) -> Page[Quarantined]:
    chosen = [] if node is None else [nodes.c.name == node]
    query = select(KEPT.id, nodes.c.name, KEPT.sequence, KEPT.stored_ms, KEPT.reason, func.length(KEPT.body))
    rows = db.execute(query.join(nodes).where(*chosen, KEPT.id > int(cursor or 0)).order_by(KEPT.id).limit(limit + 1))
    found = [
        Quarantined(id=number, node=name, sequence=sequence, stored_at=to_time(at_ms), reason=reason, size_bytes=size)
        for number, name, sequence, at_ms, reason, size in rows
    ]
    total = db.scalar(select(func.count()).select_from(quarantine).join(nodes).where(*chosen)) or 0
    return page_of(found, limit, total, lambda item: item.id)
