"""What each node is to be like. It is kept whole, so a node that was away needs only the latest."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, select

from aggregator.store.statements import store
from aggregator.store.tables import nodes, orders
from protocol import wire_pb2 as wire
from protocol.signing import id_of


def orders_of(db: Connection, node_id: int) -> wire.Orders:
    return wire.Orders.FromString(db.scalar(select(orders.c.content).where(orders.c.node_id == node_id)) or b"")


@contextmanager
def amending(db: Connection, node_id: int) -> Iterator[wire.Orders]:
    before = (amended := orders_of(db, node_id)).id
    yield amended
    amended.id = 0
    amended.id = id_of(content) if (content := amended.SerializeToString(deterministic=True)) else 0
    if amended.id != before:
        store(db, orders, [{"node_id": node_id, "content": amended.SerializeToString(), "untold": True}])
        db.execute(nodes.update().where(nodes.c.id == node_id).values(orders_id=amended.id))
