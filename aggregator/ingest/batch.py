"""Takes a batch of messages in one transaction. Ingest keeps no state of its own between batches."""

from collections import Counter
from collections.abc import Sequence

from google.protobuf.message import DecodeError
from sqlalchemy import Connection, select

from aggregator.grading.rule_set import RuleSet
from aggregator.ingest import presence
from aggregator.ingest.filing import Filing
from aggregator.store.database import Database, now_ms
from aggregator.store.enrolment import Enrolled, enrolled
from aggregator.store.tables import nodes, site
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.codec import MAX_CLOCK_MS
from protocol.mqtt import Message

MAX_ENTRIES = 5000  # a message


def ingest(database: Database, rules: RuleSet, messages: Sequence[Message]) -> list[tuple[str, bytes]]:
    """The receipts to publish, as topic and payload. They exist only once the commit has succeeded."""
    receipts = []
    rejected: Counter[str] = Counter()
    with database.writing() as db:
        epoch = db.scalar(select(site.c.epoch))
        names = [signing.node_of(message.topic) for message in messages]
        senders = {node.name: node for node in enrolled(db, nodes.c.name.in_(set(names)))}
        for name, message in zip(names, messages, strict=True):
            node = senders.get(name)
            uplink = _open(node, message) if node else None
            if node is None or uplink is None:
                rejected[name] += 1
            elif (downlink := _take(db, node, uplink, rules, message.received_ms)).ListFields():
                downlink.MergeFrom(wire.Downlink(stream=uplink.stream, epoch=epoch))
                topic = signing.down_topic(name)
                receipts.append((topic, signing.sign(node.key, topic, downlink.SerializeToString())))
        for name, count in rejected.items():
            if name in senders:
                db.execute(
                    nodes.update()
                    .where(nodes.c.name == name)
                    .values(rejected_messages=nodes.c.rejected_messages + count)
                )
            else:
                db.execute(site.update().values(unattributed_messages=site.c.unattributed_messages + count))
    return receipts


def _open(node: Enrolled, message: Message) -> wire.Uplink | None:
    """None if it is forged, or malformed in a way that no receipt could name."""
    body = signing.verify(node.key, message.topic, message.payload)
    if body is None:
        return None
    try:
        uplink = wire.Uplink.FromString(body)
    except DecodeError:
        return None
    beat = uplink.heartbeat
    if len(uplink.reports) + len(uplink.previews) > MAX_ENTRIES:
        return None
    counters = (beat.now.monotonic_ms, beat.running_ms, beat.dropped_through)
    return uplink if all(0 <= counter < MAX_CLOCK_MS for counter in counters) else None


def _take(db: Connection, node: Enrolled, uplink: wire.Uplink, rules: RuleSet, received_ms: int) -> wire.Downlink:
    downlink = wire.Downlink()
    filing = Filing(db, node, uplink.stream, max(received_ms, now_ms()))
    if uplink.HasField("heartbeat"):
        downlink.answer.CopyFrom(presence.hear(db, node, uplink.stream, uplink.heartbeat, received_ms))
    if bodies := {entry.sequence: entry.body for entry in uplink.reports}:
        filing.reports(bodies, rules)
        downlink.reports.extend(bodies)
    if jpegs := {entry.sequence: entry.body for entry in uplink.previews}:
        downlink.previews.extend(filing.previews(jpegs))
    if uplink.goodbye:
        presence.part(db, node, uplink.goodbye, received_ms)
    return downlink
