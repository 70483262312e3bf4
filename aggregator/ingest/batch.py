"""Takes a batch of messages in one transaction. Ingest keeps no state of its own between batches."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from aggregator.grading.rule_set import RuleSet
from aggregator.ingest import presence
from aggregator.ingest.filing import Arrival, Filing
from aggregator.ingest.previews import keep_previews
from aggregator.store.database import Database
from aggregator.store.enrolment import Enrolled, enrolled
from aggregator.store.tables import nodes, site
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.codec import MAX_CLOCK_MS, open_signed
from protocol.mqtt import Message

MAX_ENTRIES = 5000  # a message

_EPOCH = select(site.c.epoch)


class Answers(NamedTuple):
    """As topic and payload."""

    commands: list[tuple[str, bytes]]  # for sorters
    receipts: list[tuple[str, bytes]]


def ingest(database: Database, rules: RuleSet, messages: Sequence[Message], now_ms: int) -> Answers:
    """What to publish, which exists only once the commit has succeeded."""
    with database.writing() as db:
        epoch, accepted = db.execute(_EPOCH).scalar_one(), _accept(db, messages)
        # Heartbeats place the reports' clocks; previews and answers need the reports.
        for node, uplink, received_ms in accepted:
            if uplink.HasField("heartbeat"):
                presence.hear(db, node, uplink.heartbeat, received_ms)
            if uplink.goodbye:
                presence.part(db, node, uplink.goodbye, received_ms)
        arrivals = [
            Arrival(node, uplink.stream, entry.sequence, entry.body, 0 < entry.sequence <= uplink.replayed_through)
            for node, uplink, _ in accepted
            for entry in uplink.reports
        ]
        filing = Filing(db, rules, now_ms)
        if arrivals:
            filing.file(arrivals)
        answered = [(node, _downlink(db, node, uplink)) for node, uplink, _ in accepted]
    receipts = []
    for node, downlink in answered:
        if downlink:
            downlink.epoch, topic = epoch, signing.down_topic(node.name)
            receipts.append((topic, signing.sign(node.key, topic, downlink.SerializeToString())))
    return Answers(filing.commands, receipts)


def _accept(db: Connection, messages: Sequence[Message]) -> list[tuple[Enrolled, wire.Uplink, int]]:
    """The genuine messages, each with its sender and time of arrival. The others are counted."""
    names = [signing.node_of(message.topic) for message in messages]
    senders = {node.name: node for node in enrolled(db, nodes.c.name.in_(set(names)))}
    accepted, rejected = [], Counter[str]()
    for name, message in zip(names, messages, strict=True):
        if (node := senders.get(name)) and (uplink := _open(node, message)):
            accepted.append((node, uplink, message.received_ms))
        else:
            rejected[name] += 1
    for name, count in rejected.items():
        if name in senders:
            db.execute(
                nodes.update().where(nodes.c.name == name).values(rejected_messages=nodes.c.rejected_messages + count)
            )
        else:
            db.execute(site.update().values(unattributed_messages=site.c.unattributed_messages + count))
    return accepted


def _open(node: Enrolled, message: Message) -> wire.Uplink | None:
    """None if it is forged, or malformed in a way that no receipt could name."""
    uplink = open_signed(wire.Uplink, node.key, message.topic, message.payload)
    if uplink is None or len(uplink.reports) + len(uplink.previews) > MAX_ENTRIES:
        return None
    beat = uplink.heartbeat
    counters = (beat.now.monotonic_ms, beat.running_ms, beat.dropped_through)
    return uplink if all(0 <= counter < MAX_CLOCK_MS for counter in counters) else None


def _downlink(db: Connection, node: Enrolled, uplink: wire.Uplink) -> wire.Downlink | None:
    reports = [entry.sequence for entry in uplink.reports]
    jpegs = {entry.sequence: entry.body for entry in uplink.previews}
    previews = keep_previews(db, node.id, uplink.stream, jpegs) if jpegs else []
    answer = presence.answer(db, node, uplink.stream, uplink.heartbeat) if uplink.HasField("heartbeat") else None
    if not (reports or previews or answer):
        return None
    return wire.Downlink(stream=uplink.stream, reports=reports, previews=previews, answer=answer)
