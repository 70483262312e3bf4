"""Lets in the messages that are genuine and possible, and counts the others."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import Connection

from aggregator.ingest.books import Accepted
from aggregator.ingest.presence import is_possible
from aggregator.store.enrolment import ACTIVE, Enrolled, enrolled
from aggregator.store.network import credentials_changed
from aggregator.store.orders import amending
from aggregator.store.tables import nodes, site
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.codec import open_signed
from protocol.mqtt import Message

MAX_ENTRIES = 5000  # a message


def senders_of(messages: Sequence[Message]) -> set[str]:
    names = {signing.node_of(topic) for topic, _, _ in messages}
    return {name for name in names if signing.NODE_NAME.fullmatch(name)}


def admit(db: Connection, messages: Sequence[Message], names: set[str]) -> list[Accepted]:
    senders = {signing.up_topic(node.name): node for node in enrolled(db, nodes.c.name.in_(names), ACTIVE)}
    accepted, rejected = [], Counter[int | None]()
    for message in messages:
        if (node := senders.get(message.topic)) and (uplink := _open(db, node, message)):
            accepted.append(Accepted(node, uplink, message.received_ms))
        else:
            rejected[node.id if node else None] += 1
    for node_id, count in rejected.items():
        if node_id is None:
            db.execute(site.update().values(unattributed_messages=site.c.unattributed_messages + count))
        else:
            counted = nodes.update().values(rejected_messages=nodes.c.rejected_messages + count)
            db.execute(counted.where(nodes.c.id == node_id))
    return accepted


def _open(db: Connection, node: Enrolled, message: Message) -> wire.Uplink | None:
    """None if it is forged, or malformed in a way that no receipt could name."""
    uplink = open_signed(wire.Uplink, node.key, message.topic, message.payload)
    if uplink is None and node.next_key and signing.verify(node.next_key, message.topic, message.payload) is not None:
        _retire_old_key(db, node, node.next_key)
        return _open(db, node, message)
    if uplink is None or len(uplink.reports) + len(uplink.previews) + len(uplink.crops) > MAX_ENTRIES:
        return None
    return uplink if not uplink.HasField("heartbeat") or is_possible(uplink.heartbeat) else None


def _retire_old_key(db: Connection, node: Enrolled, key: bytes) -> None:
    db.execute(nodes.update().where(nodes.c.id == node.id).values(key=key, next_key=None))
    with amending(db, node.id) as orders:
        orders.ClearField("key_salt")
    node.key, node.next_key, node.orders_id = key, None, orders.id
    credentials_changed(db)
