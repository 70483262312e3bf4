"""What is wrong with each node, and what to do about it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import Connection

from aggregator.alerts.of_nodes import LOSS_MS
from aggregator.store.enrolment import Enrolled
from aggregator.yard.gaps import lost_by_node
from aggregator.yard.quarantined import quarantined_by_node
from protocol import wire_pb2 as wire
from protocol.checkup import CLOCK_TOLERANCE_S, HOT_C, LITTLE_DISK_BYTES, SET_THE_CLOCK

MOST_MISSED = 0.01  # of a camera's frames; a few go by at every start
ON_IT = "Run `timberwatch doctor` on it, with its file."


class Trouble(NamedTuple):
    found: str
    fix: str


def troubles_of(db: Connection, some: Iterable[Enrolled], now_ms: int) -> dict[int, list[Trouble]]:
    """By the node's id. Lost and unreadable reports count for as long as a loss's alert stays open."""
    lost, unreadable = lost_by_node(db, now_ms - LOSS_MS), quarantined_by_node(db, now_ms - LOSS_MS)
    return {
        node.id: []
        if node.revoked_ms
        else [
            *_of_its_work(node, now_ms),
            *_of_its_messages(node, lost.get(node.id), unreadable.get(node.id)),
            *_of_its_machine(node.heartbeat),
        ]
        for node in some
    }


def _of_its_work(node: Enrolled, now_ms: int) -> Iterator[Trouble]:
    beat = node.heartbeat
    if node.heard_ms is None:
        yield Trouble("It has never been heard.", f"Copy its file to it, and start it. {ON_IT}")
    elif now_ms >= node.online_until_ms:
        yield Trouble("It is offline.", f"Check its power and network. {ON_IT}")
    if beat.fault:
        yield Trouble(f"Its last picture failed: {beat.fault}", ON_IT)
    if (blind := node.blindness) and now_ms <= blind.looked_ms + node.freshness_ms:
        yield Trouble(f"Its view cannot be used: {blind.reason}.", "Check its lens and the light.")
    frames = beat.seen_frames + beat.missed_frames
    if frames > 0 and (share := beat.missed_frames / frames) >= MOST_MISSED:
        fix = "Lower the camera's frame rate or size, or give the node a faster computer."
        yield Trouble(f"It cannot keep up: it has missed {share:.0%} of its camera's frames.", fix)
    if beat.orders_fault:
        yield Trouble(f"It cannot follow its orders: {beat.orders_fault}", "Change its settings.")
    for model in beat.models:
        if model.stage == wire.ModelState.ROLLED_BACK:
            yield Trouble(f"It has rolled its new model back: {model.fault}", "Withdraw that model, or send another.")
        elif model.fault:
            yield Trouble(f"Its new model is held up: {model.fault}", ON_IT)


def _of_its_messages(node: Enrolled, lost: int | None, unreadable: int | None) -> Iterator[Trouble]:
    if lost is not None:
        found = f"Reports lost lately: at least {lost:,}." if lost else "Reports may have been lost lately."
        yield Trouble(found, "Its gaps say when and why.")
    if unreadable:
        yield Trouble(f"Reports that could not be read lately: {unreadable:,}.", "Give it the aggregator's version.")
    if rejected := node.rejected_messages + node.heartbeat.rejected_messages:
        fix = "Stop any node that still runs with an old file of this name. Replacing this one starts the count again."
        yield Trouble(f"Messages rejected as forged or malformed: {rejected:,}.", fix)


def _of_its_machine(beat: wire.Heartbeat) -> Iterator[Trouble]:
    if beat.HasField("disk_free_bytes") and beat.disk_free_bytes < LITTLE_DISK_BYTES:
        yield Trouble(f"Its disk is nearly full: {beat.disk_free_bytes / 1e6:.0f} MB are left.", "Free some.")
    if beat.temperature_c >= HOT_C:
        yield Trouble(f"It runs hot: {beat.temperature_c:.0f} °C.", "Give it shade or air.")
    if abs(beat.clock_offset_ms) > 1000 * CLOCK_TOLERANCE_S:
        yield Trouble(f"Its clock is {abs(beat.clock_offset_ms) / 1000:,.0f} s off.", SET_THE_CLOCK)
