"""What is wrong with a node or its view."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Connection

from aggregator.alerts.concern import HOUR_MS, AlertKind, Review, Verdict, duration
from aggregator.fusion.digest import CameraDigest
from aggregator.ingest.presence import WAKING_MS
from aggregator.store.enrolment import Enrolled
from aggregator.store.spans import State, overlapping
from aggregator.yard.intervals import covered
from protocol import wire_pb2 as wire
from protocol.checkup import HOT_C, LITTLE_DISK_BYTES
from protocol.vocabulary import Subject, Unusable

PASSING = (Unusable.TOO_DARK, Unusable.FOGGY, Unusable.BLOWN_OUT, None)
LOSS_MS = 72 * HOUR_MS  # for which a gap's alert stays open


class _View(NamedTuple):
    reason: Unusable | None  # why its latest look was unusable
    reason_ms: int  # since when that has held
    usable_ms: int
    looked_ms: int


def of_a_node(db: Connection, node: Enrolled, seen: CameraDigest | None, review: Review) -> Iterator[Verdict]:
    if seen and seen.moved:
        without = f"{node.place} has no volume until it is calibrated again"
        yield AlertKind.CAMERA_MOVED, f"The camera {node.name} has moved. {without}."
    if node.heard_ms is None:
        return
    if node.id in review.lost:
        lost = f"At least {review.lost[node.id]} reports" if review.lost[node.id] else "Any reports that were waiting"
        yield AlertKind.REPORTS_LOST, f"{lost} of the node {node.name} at {node.place} are lost."
    if troubles := list(_troubles(node.heartbeat, bool(review.opened_ms(AlertKind.NODE_TROUBLE, node)))):
        yield AlertKind.NODE_TROUBLE, f"The node {node.name} at {node.place} {', and '.join(troubles)}."
    if review.now_ms >= node.online_until_ms:
        beat = node.heartbeat  # a sleeper that woke while nobody listened is not due until it wakes again
        turn_ms = beat.interval_ms + (beat.asleep_ms and beat.look_interval_ms + WAKING_MS)
        offline_ms = review.now_ms - max(node.online_until_ms, review.listening_ms + turn_ms)
        message = (
            f"The node {node.name} at {node.place} has not been heard for {duration(review.now_ms - node.heard_ms)}."
        )
        yield AlertKind.NODE_SILENT, message if offline_ms >= review.limits.silent_minutes * 60_000 else None
        yield AlertKind.VIEW_UNUSABLE, None
        return
    if node.subject is Subject.BOARD:
        view = _line_view(node, review.now_ms)
    elif seen:
        view = _View(seen.unusable, seen.unusable_ms, seen.usable_ms, seen.looked_ms)
    else:
        view = _View(None, 0, *[node.first_heard_ms or 0] * 2)
    if view:
        # Looks that are still on their way may well be usable.
        until_ms = view.looked_ms if node.heartbeat.backlog else max(node.heard_ms, view.looked_ms)
        if _blind(db, node, view, until_ms, review):
            without = f"no usable view of {node.place} for {duration(until_ms - view.usable_ms)}"
            cause = view.reason or node.heartbeat.fault or "no picture"
            yield AlertKind.VIEW_UNUSABLE, f"The camera {node.name} has had {without}: {cause}."


def _troubles(beat: wire.Heartbeat, open_already: bool) -> Iterator[str]:
    """Each closes with a margin, so that one near its limit does not come and go."""
    if beat.HasField("disk_free_bytes") and beat.disk_free_bytes < LITTLE_DISK_BYTES * (1 + open_already):
        yield "has its disk nearly full"
    if beat.temperature_c >= HOT_C - 10 * open_already:
        yield "runs hot, and needs shade or air"
    if beat.orders_fault:
        yield f"cannot follow its orders: {beat.orders_fault}"
    for model in beat.models:
        if model.stage == wire.ModelState.ROLLED_BACK:
            yield f"has rolled its new model back: {model.fault}"


def _blind(db: Connection, node: Enrolled, view: _View, until_ms: int, review: Review) -> bool:
    if view.usable_ms < review.opened_ms(AlertKind.VIEW_UNUSABLE, node):
        return True
    if view.reason not in PASSING and view.looked_ms - view.reason_ms >= review.limits.unusable_hours * HOUR_MS:
        return True
    period, limit_ms = (
        (view.usable_ms, until_ms),
        max(review.limits.dark_hours * HOUR_MS, 0 if view.reason else node.freshness_ms),
    )
    if until_ms - view.usable_ms < limit_ms:
        return False
    return covered(overlapping(db, State.ALIVE, node.id, period), period) >= limit_ms  # while it was on


def _line_view(node: Enrolled, now_ms: int) -> _View | None:
    """None where all is well."""
    blind = node.blindness
    if not blind or now_ms > blind.looked_ms + node.freshness_ms:
        return None
    return _View(blind.reason, blind.since_ms, blind.since_ms, blind.looked_ms)
