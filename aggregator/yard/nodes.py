"""Nodes and their health, and the reports of theirs that could not be read."""

from datetime import datetime
from math import isfinite
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, func, select

from aggregator.fleet.models import Task
from aggregator.fleet.steering import settings_in
from aggregator.store.enrolment import Enrolled, enrolled
from aggregator.store.tables import models, nodes, orders, quarantine, snapshots
from aggregator.yard.gaps import lost_by_node
from aggregator.yard.paging import Page, page_of, to_time
from protocol import wire_pb2 as wire
from protocol.vocabulary import Face, Subject

Status = Literal["online", "asleep", "offline", "never seen", "revoked"]
Stage = Literal["waiting", "fetching", "on trial", "in use", "rolled back"]

STAGES: dict[int, Stage] = {
    wire.ModelState.FETCHING: "fetching",
    wire.ModelState.ON_TRIAL: "on trial",
    wire.ModelState.IN_USE: "in use",
    wire.ModelState.ROLLED_BACK: "rolled back",
}


class ModelOnNode(BaseModel):
    task: Task
    name: str
    version: int
    stage: Stage = Field(description="`waiting` until the node has been heard since the roll-out.")
    fetched_share: float
    fault: str | None


class Node(BaseModel):
    id: int
    name: str
    line: str | None
    pile: str | None
    face: Face | None
    status: Status
    last_seen_at: datetime | None
    mm_per_pixel: tuple[float, float] | None
    look_interval_s: float | None
    backlog: int | None = Field(description="Reports waiting in its outbox at its last heartbeat.")
    temperature_c: float | None = Field(description="Of its processor, where it has a sensor.")
    disk_free_mb: float | None
    clock_offset_s: float | None = Field(description="Its clock less the aggregator's. Reports are placed regardless.")
    fault: str | None = Field(description="Why its last picture failed.")
    failed_pictures: int = Field(description="Since its program last started.")
    missed_frames: int = Field(description="Since then too: its camera gave them, and it had no time for them.")
    missed_share: float | None = Field(description="Of its camera's frames; null unless that streams.")
    lost_reports: int = Field(description="Known never to have arrived; `gaps` says when and why.")
    quarantined_reports: int
    rejected_messages: int = Field(description="Forged or malformed messages in its name, dropped by the aggregator.")
    rejected_receipts: int = Field(description="The same, dropped by the node since its program last started.")
    settings: dict[str, Any] = Field(description="Those given here, which override its own file's.")
    models: list[ModelOnNode] = Field(description="Those rolled out from here.")
    orders_waiting: bool = Field(description="It has not yet taken a change of settings, model, key or certificate.")
    orders_fault: str | None
    snapshot_asked: bool
    snapshot_at: datetime | None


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


def _status(node: Enrolled, now_ms: int) -> Status:
    if node.revoked_ms or node.heard_ms is None:
        return "revoked" if node.revoked_ms else "never seen"
    return "offline" if now_ms >= node.online_until_ms else "asleep" if node.heartbeat.asleep_ms else "online"


def _vital(beat: wire.Heartbeat, name: Any, unit: float) -> float | None:
    return round(value / unit, 3) if beat.HasField(name) and isfinite(value := getattr(beat, name)) else None


def _model(node: Enrolled, rollout: wire.Rollout, described: Row[Any]) -> ModelOnNode:
    state = next((each for each in node.heartbeat.models if each.rollout == rollout.id), None)
    return ModelOnNode(
        task=Task.JUDGE if rollout.judge else Task(node.subject),
        name=described.name,
        version=described.version,
        stage=STAGES.get(state.stage, "waiting") if state else "waiting",
        fetched_share=min(1, state.parts / rollout.parts) if state else 0,
        fault=(state and state.fault) or None,
    )


def _described(db: Connection, found: list[Enrolled], now_ms: int) -> list[Node]:
    lost, ids = lost_by_node(db), (found[0].id, found[-1].id) if found else (0, 0)
    quarantined = dict(db.execute(select(quarantine.c.node_id, func.count()).group_by(quarantine.c.node_id)).all())
    ordered = dict(db.execute(select(orders.c.node_id, orders.c.content).where(orders.c.node_id.between(*ids))).all())
    pictured = dict(db.execute(select(snapshots.c.node_id, snapshots.c.captured_ms)).all())
    by_digest, described = {row.sha256: row for row in db.execute(select(models))}, []
    for node in found:
        beat, its = node.heartbeat, wire.Orders.FromString(ordered.get(node.id, b""))
        one = Node(
            id=node.id,
            name=node.name,
            line=node.place if node.subject is Subject.BOARD else None,
            pile=node.place if node.subject is Subject.PILE else None,
            face=node.face if node.subject is Subject.BOARD else None,
            status=_status(node, now_ms),
            last_seen_at=to_time(node.heard_ms) if node.heard_ms else None,
            mm_per_pixel=node.scale,
            look_interval_s=beat.look_interval_ms / 1000 or None,
            backlog=beat.backlog if node.heard_ms else None,
            temperature_c=_vital(beat, "temperature_c", 1),
            disk_free_mb=_vital(beat, "disk_free_bytes", 1e6),
            clock_offset_s=_vital(beat, "clock_offset_ms", 1000),
            fault=beat.fault or None,
            failed_pictures=beat.failed_pictures,
            missed_frames=beat.missed_frames,
            missed_share=_missed_share(beat.seen_frames, beat.missed_frames),
            lost_reports=lost.get(node.id, 0),
            quarantined_reports=quarantined.get(node.id, 0),
            rejected_messages=node.rejected_messages,
            rejected_receipts=beat.rejected_messages,
            settings=settings_in(its),
            models=[_model(node, rollout, by_digest[rollout.sha256]) for rollout in its.models],
            orders_waiting=beat.orders_id != node.orders_id,
            orders_fault=beat.orders_fault or None,
            snapshot_asked=bool(its.snapshot),
            snapshot_at=to_time(pictured[node.id]) if node.id in pictured else None,
        )
        described.append(one)
    return described
