"""Nodes and their health."""

from datetime import datetime
from math import isfinite
from typing import Any, Literal, Self
from urllib.parse import quote

from pydantic import BaseModel, Field, model_validator
from sqlalchemy import Connection, Row, select

from aggregator.fleet.progress import ModelOnNode, model_on
from aggregator.fleet.settings import UNTUNED, Settings
from aggregator.fleet.steering import settings_in
from aggregator.store.enrolment import Enrolled, enrolled
from aggregator.store.names import plain
from aggregator.store.tables import models, nodes, orders, snapshots
from aggregator.yard.gaps import lost_by_node
from aggregator.yard.paging import Page, page_of, to_time
from aggregator.yard.quarantined import quarantined_by_node
from aggregator.yard.scope import Scope
from aggregator.yard.troubles import troubles_of
from protocol import wire_pb2 as wire
from protocol.vocabulary import Face, Subject

Status = Literal["online", "asleep", "offline", "never seen", "revoked"]


class Snapshot(BaseModel):
    url: str = Field(description="Of the JPEG, which may be smaller than the camera's picture. It changes with each.")
    width: int = Field(description="Of the camera's picture, in whose pixels a calibration is given.")
    height: int
    at: datetime


class Node(BaseModel):
    id: int
    name: str
    line: str | None
    pile: str | None
    face: Face | None
    status: Status
    troubles: list[str] = Field(description="All that is wrong with it now, or was when it was last heard.")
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
    settings: Settings = Field(description="Those given here, which override its own file's; the rest are null.")
    models: list[ModelOnNode] = Field(description="Those rolled out from here.")
    orders_waiting: bool = Field(description="It has not yet taken a change of settings, model, key or certificate.")
    orders_fault: str | None
    snapshot_asked: bool
    snapshot: Snapshot | None = Field(description="The latest.")


class NodeFilter(BaseModel):
    status: Status | None = None
    line: str | None = None
    pile: str | None = None
    search: str | None = Field(default=None, description="A part of its name, or of its line's or pile's.")
    troubled: bool | None = Field(default=None, description="Whether it has any `troubles`.")

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.line is not None and self.pile is not None:
            raise ValueError("give only one of pile and line")
        return self


def list_nodes(
    db: Connection, now_ms: int, limit: int | None = None, cursor: str | None = None, only: NodeFilter | None = None
) -> Page[Node]:
    """In the order of their enrolment."""
    only, after = only or NodeFilter(), int(cursor or 0)
    part = plain(only.search or "")
    chosen = [
        node
        for node in Scope(line=only.line, pile=only.pile).nodes(db)
        if only.status in (None, status_of(node, now_ms)) and part in f"{node.name}\n{node.place}".casefold()
    ]
    if only.troubled is not None:
        troubles = troubles_of(db, chosen, now_ms)
        chosen = [node for node in chosen if bool(troubles[node.id]) is only.troubled]
    found = [node for node in chosen if node.id > after][: limit and limit + 1]
    return page_of(_described(db, found, now_ms), limit, len(chosen), lambda node: node.id)


def get_node(db: Connection, now_ms: int, name: str) -> Node | None:
    return next(iter(_described(db, enrolled(db, nodes.c.name == name), now_ms)), None)


def _missed_share(seen: int, missed: int) -> float | None:
    return round(missed / (seen + missed), 6) if seen + missed > 0 else None


def status_of(node: Enrolled, now_ms: int) -> Status:
    if node.revoked_ms or node.heard_ms is None:
        return "revoked" if node.revoked_ms else "never seen"
    return "offline" if now_ms >= node.online_until_ms else "asleep" if node.heartbeat.asleep_ms else "online"


def _vital(beat: wire.Heartbeat, name: Any, unit: float) -> float | None:
    return round(value / unit, 3) if beat.HasField(name) and isfinite(value := getattr(beat, name)) else None


def _snapshot(node: Enrolled, row: Row[Any]) -> Snapshot:
    url = f"/api/v1/nodes/{quote(node.name)}/snapshot?at_ms={row.captured_ms}"
    return Snapshot(url=url, width=row.width, height=row.height, at=to_time(row.captured_ms))


def _described(db: Connection, found: list[Enrolled], now_ms: int) -> list[Node]:
    lost, ids = lost_by_node(db), (found[0].id, found[-1].id) if found else (0, 0)
    quarantined = quarantined_by_node(db)
    ordered = dict(db.execute(select(orders.c.node_id, orders.c.content).where(orders.c.node_id.between(*ids))).all())
    taken = select(*snapshots.c["node_id", "captured_ms", "width", "height"]).where(snapshots.c.node_id.between(*ids))
    pictured, troubles = {row.node_id: row for row in db.execute(taken)}, troubles_of(db, found, now_ms)
    by_digest, described = {row.sha256: row for row in db.execute(select(models))}, []
    for node in found:
        beat, its = node.heartbeat, wire.Orders.FromString(ordered.get(node.id, b""))
        one = Node(
            id=node.id,
            name=node.name,
            line=node.place if node.subject is Subject.BOARD else None,
            pile=node.place if node.subject is Subject.PILE else None,
            face=node.face if node.subject is Subject.BOARD else None,
            status=status_of(node, now_ms),
            troubles=[trouble.found for trouble in troubles[node.id]],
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
            settings=Settings(**settings_in(its)) if its.settings else UNTUNED,
            models=[model_on(node, rollout, by_digest[rollout.sha256]) for rollout in its.models],
            orders_waiting=beat.orders_id != node.orders_id,
            orders_fault=beat.orders_fault or None,
            snapshot_asked=bool(its.snapshot),
            snapshot=_snapshot(node, pictured[node.id]) if node.id in pictured else None,
        )
        described.append(one)
    return described
