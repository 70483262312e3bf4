"""Changes a node's settings, asks it for a snapshot, and tells it that there is something to ask for."""

import json
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, Row, select

from aggregator.fleet.settings import Settings
from aggregator.ingest.batch import signed_for
from aggregator.store.database import Database
from aggregator.store.enrolment import ACTIVE, Enrolled, enrolled
from aggregator.store.names import Conflict
from aggregator.store.orders import amending, orders_of
from aggregator.store.tables import nodes, orders, snapshots
from protocol import wire_pb2 as wire
from protocol.errors import SetupError
from protocol.signing import new_id
from protocol.tuning import Tuning, misfit

_UNTOLD = select(orders.c.node_id).where(orders.c.untold)


def settings_in(its: wire.Orders) -> dict[str, Any]:
    return dict(json.loads(its.settings or "{}"))


def tune(db: Connection, node: Enrolled, changes: Mapping[str, object]) -> None:
    """None gives a setting back to the node's own file."""
    changed = Settings.checked(dict(changes), node.name).model_dump(exclude_unset=True)
    with amending(db, _active(node).id) as its:
        given = {key: value for key, value in (settings_in(its) | changed).items() if value is not None}
        if fault := misfit(tuning := Tuning.checked(given, node.name), node.subject):
            raise SetupError(f"{node.name}: {fault}")
        its.settings = tuning.model_dump_json(exclude_unset=True) if given else ""


def ask_for_snapshot(db: Connection, node: Enrolled) -> None:
    with amending(db, _active(node).id) as its:
        its.snapshot = its.snapshot or new_id()


def cancel_snapshot(db: Connection, node: Enrolled) -> None:
    with amending(db, node.id) as its:
        its.snapshot = 0


def awaits_snapshot(db: Connection, node: Enrolled) -> bool:
    return bool(orders_of(db, node.id).snapshot)


def snapshot_of(db: Connection, node: Enrolled) -> Row[Any] | None:
    return db.execute(select(snapshots).where(snapshots.c.node_id == node.id)).first()


def nudges(database: Database, everyone: bool = False) -> list[tuple[str, bytes]]:
    """For the nodes whose orders have changed. If one is lost, the next heartbeat brings them all the same."""
    with database.reading() as db:
        untold = db.scalar(_UNTOLD.limit(1))
        chosen = enrolled(db, ACTIVE) if everyone else []
    if untold:
        with database.writing() as db:
            chosen = chosen or enrolled(db, ACTIVE, nodes.c.id.in_(_UNTOLD))
            db.execute(orders.update().where(orders.c.untold).values(untold=False))
    return [signed_for(node, wire.Downlink(nudge=True)) for node in chosen]


def _active(node: Enrolled) -> Enrolled:
    if node.revoked_ms:
        raise Conflict(f"{node.name} has been revoked; replace it to enrol it again")
    return node
