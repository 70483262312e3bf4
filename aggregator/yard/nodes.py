"""Nodes and their health, and the reports of theirs that could not be read."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select

from aggregator.store.enrolment import Enrolled, enrolled
from aggregator.store.tables import gaps, nodes, quarantine
from aggregator.yard.paging import Page, page_of, to_time
from protocol.vocabulary import Face, Subject


class Node(BaseModel):
    id: int
    name: str
    line: str | None
    pile: str | None
    face: Face | None
    status: Literal["online", "offline", "never seen"]
    last_seen_at: datetime | None
    mm_per_pixel: tuple[float, float] | None
    look_interval_s: float | None
    backlog: int | None = Field(description="Reports waiting in its outbox at its last heartbeat.")
    fault: str | None = Field(description="Why its last picture failed.")
    failed_pictures: int = Field(description="Since its program last started.")
    missed_frames: int = Field(description="Since then too: its camera gave them, and it had no time for them.")
    missed_share: float | None = Field(description="Of its camera's frames; null unless that streams.")
    lost_reports: int = Field(description="Dropped from a full outbox before they could be delivered.")
    quarantined_reports: int
    rejected_messages: int = Field(description="Forged or malformed messages in its name, dropped by the aggregator.")
    rejected_receipts: int = Field(description="The same, dropped by the node since its program last started.")


class Quarantined(BaseModel):
    id: int
    node: str
    sequence: int
    stored_at: datetime
    reason: str
    size_bytes: int


def list_nodes(db: Connection, now_ms: int, limit: int | None = None, cursor: str | None = None) -> Page[Node]:
    found = _described(db, enrolled(db, nodes.c.id > int(cursor or 0), limit=limit and limit + 1), now_ms)
    return page_of(found, limit, db.scalar(select(func.count()).select_from(nodes)) or 0, lambda node: node.id)


def get_node(db: Connection, now_ms: int, name: str) -> Node | None:
    return next(iter(_described(db, enrolled(db, nodes.c.name == name), now_ms)), None)


def list_quarantine(db: Connection, limit: int, cursor: str | None) -> Page[Quarantined]:
    kept = quarantine.c
    query = select(kept.id, nodes.c.name, kept.sequence, kept.stored_ms, kept.reason, func.length(kept.body)).join(
        nodes
    )
    rows = db.execute(query.where(kept.id > int(cursor or 0)).order_by(kept.id).limit(limit + 1))
    found = [
        Quarantined(
            id=number, node=node, sequence=sequence, stored_at=to_time(stored_ms), reason=reason, size_bytes=size
        )
        for number, node, sequence, stored_ms, reason, size in rows
    ]
    return page_of(found, limit, db.scalar(select(func.count()).select_from(quarantine)) or 0, lambda item: item.id)


def _missed_share(seen: int, missed: int) -> float | None:
    return round(missed / (seen + missed), 6) if seen + missed > 0 else None


def _described(db: Connection, found: list[Enrolled], now_ms: int) -> list[Node]:
    lost = dict(db.execute(select(gaps.c.node_id, func.sum(gaps.c.lost)).group_by(gaps.c.node_id)).all())
    quarantined = dict(db.execute(select(quarantine.c.node_id, func.count()).group_by(quarantine.c.node_id)).all())
    return [
        Node(
            id=node.id,
            name=node.name,
            line=node.place if node.subject is Subject.BOARD else None,
            pile=node.place if node.subject is Subject.PILE else None,
            face=node.face if node.subject is Subject.BOARD else None,
            status="never seen" if node.heard_ms is None else "online" if now_ms < node.online_until_ms else "offline",
            last_seen_at=to_time(node.heard_ms) if node.heard_ms else None,
            mm_per_pixel=node.scale,
            look_interval_s=node.heartbeat.look_interval_ms / 1000 or None,
            backlog=node.heartbeat.backlog if node.heard_ms else None,
            fault=node.heartbeat.fault or None,
            failed_pictures=node.heartbeat.failed_pictures,
            missed_frames=node.heartbeat.missed_frames,
            missed_share=_missed_share(node.heartbeat.seen_frames, node.heartbeat.missed_frames),
            lost_reports=lost.get(node.id, 0),
            quarantined_reports=quarantined.get(node.id, 0),
            rejected_messages=node.rejected_messages,
            rejected_receipts=node.heartbeat.rejected_messages,
        )
        for node in found
    ]
