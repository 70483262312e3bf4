"""Heartbeats and goodbyes: whether a node is there, what its clock reads, and what it has had to drop."""

from collections import defaultdict

from sqlalchemy import Connection, Table, bindparam, func, select
from sqlalchemy.dialects.sqlite import insert

from aggregator.ingest.clocks import steadied
from aggregator.store import spans
from aggregator.store.enrolment import Enrolled, sees
from aggregator.store.spans import State
from aggregator.store.tables import boots, gaps, nodes, quarantine, reports
from protocol import wire_pb2 as wire
from protocol.codec import face_of
from protocol.vocabulary import Subject

MISSED_HEARTBEATS = 3

_BOOTS = select(boots).where(boots.c.node_id.in_(bindparam("node_ids", expanding=True)))


def hear(db: Connection, node: Enrolled, heartbeat: wire.Heartbeat, received_ms: int) -> None:
    if _clock_advanced(db, node, heartbeat.now, received_ms):
        _extend(db, node, heartbeat.run_id, received_ms)
        spans.record(db, State.ALIVE, node.id, received_ms - heartbeat.running_ms, received_ms)
        if heartbeat.HasField("face"):
            sees(db, node, face_of(heartbeat))
        node.heartbeat, node.first_heard_ms = heartbeat, node.first_heard_ms or received_ms
        _save(db, node, received_ms, received_ms + MISSED_HEARTBEATS * heartbeat.interval_ms)


def answer(db: Connection, node: Enrolled, stream: int, heartbeat: wire.Heartbeat) -> wire.Answer:
    """Once the batch's reports are stored, so that it never lags behind a receipt."""
    if heartbeat.dropped_through:
        _note_gap(db, node, stream, heartbeat.dropped_through)
    highest = (
        db.scalar(select(func.max(table.c.sequence)).where(table.c.node_id == node.id, table.c.stream == stream)) or 0
        for table in (reports, quarantine)
    )
    return wire.Answer(
        run_id=heartbeat.run_id,
        running_ms=heartbeat.running_ms,
        highest_sequence=max(highest),
        pile=node.subject is Subject.PILE,
    )


def part(db: Connection, node: Enrolled, run_id: int, received_ms: int) -> None:
    if _extend(db, node, run_id, received_ms):
        _save(db, node, received_ms, received_ms)


def booted_ms(db: Connection, node_ids: set[int]) -> defaultdict[int, dict[int, int]]:
    """By node and boot, when its monotonic clock read zero."""
    booted = defaultdict[int, dict[int, int]](dict)
    for boot in db.execute(_BOOTS, {"node_ids": list(node_ids)}):
        booted[boot.node_id][boot.boot_id] = boot.booted_ms
    return booted


def _clock_advanced(db: Connection, node: Enrolled, now: wire.Clock, received_ms: int) -> bool:
    """False for a heartbeat that is played again, which must not keep a dead node alive or shift its clock."""
    known = db.execute(select(boots).where(boots.c.node_id == node.id, boots.c.boot_id == now.boot_id)).first()
    if known and now.monotonic_ms <= known.monotonic_ms:
        return False
    start_ms = implied_ms = received_ms - now.monotonic_ms
    if known:
        start_ms = steadied(known.booted_ms, known.implied_ms, implied_ms, now.monotonic_ms - known.monotonic_ms)
    reading = {"monotonic_ms": now.monotonic_ms, "booted_ms": start_ms, "implied_ms": implied_ms}
    upsert = insert(boots).values(node_id=node.id, boot_id=now.boot_id, **reading)
    db.execute(upsert.on_conflict_do_update(boots.primary_key, set_=reading))
    return True


def _extend(db: Connection, node: Enrolled, run_id: int, received_ms: int) -> bool:
    if node.heard_ms is None or run_id != node.heartbeat.run_id or received_ms > node.online_until_ms:
        return False
    for state in (State.ALIVE, State.HEARD):
        spans.record(db, state, node.id, node.heard_ms, received_ms)
    return True


def _save(db: Connection, node: Enrolled, heard_ms: int, online_until_ms: int) -> None:
    node.heard_ms, node.online_until_ms = heard_ms, online_until_ms
    latest = {"heartbeat": node.heartbeat.SerializeToString(), "heard_ms": heard_ms, "online_until_ms": online_until_ms}
    db.execute(nodes.update().where(nodes.c.id == node.id).values(**latest, first_heard_ms=node.first_heard_ms))


def _note_gap(db: Connection, node: Enrolled, stream: int, dropped_through: int) -> None:
    """Of the reports up to `dropped_through`, those that never arrived are lost."""
    known = db.scalar(select(gaps.c.dropped_through).where(gaps.c.node_id == node.id, gaps.c.stream == stream))
    if known is not None and known >= dropped_through:
        return

    def arrived(table: Table) -> int:
        within = table.c.node_id == node.id, table.c.stream == stream, table.c.sequence <= dropped_through
        return db.scalar(select(func.count()).where(*within)) or 0

    gap = {"dropped_through": dropped_through, "lost": max(0, dropped_through - arrived(reports) - arrived(quarantine))}
    db.execute(
        insert(gaps).values(node_id=node.id, stream=stream, **gap).on_conflict_do_update(gaps.primary_key, set_=gap)
    )
