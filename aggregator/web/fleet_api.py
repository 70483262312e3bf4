"""The routes for nodes: their health and gaps, settings, snapshots, models and keys."""

from typing import Annotated, Any

from fastapi import Body, Query, Request, Response
from pydantic import BaseModel

from aggregator.fleet import models, rotation, steering
from aggregator.fleet.models import Task
from aggregator.store import enrolment
from aggregator.store.database import now_ms
from aggregator.store.setups import Signature
from aggregator.web.access import Caller, Reading, Store
from aggregator.web.routing import (
    A_FILE,
    A_JPEG,
    DEFAULT_LIMIT,
    BoardCursor,
    Content,
    Cursor,
    Limit,
    found,
    routers_by_role,
)
from aggregator.yard import gaps, nodes
from aggregator.yard.paging import Page

viewer, manager, admin = routers = routers_by_role()

Nodes = Annotated[list[str], Query(description="By default every node that it suits.", default_factory=list)]


class Affected(BaseModel):
    nodes: list[str]


@viewer.get("/nodes")
def list_nodes(db: Reading, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None) -> Page[nodes.Node]:
    return nodes.list_nodes(db, now_ms(), limit, cursor)


@viewer.get("/nodes/{name}")
def get_node(db: Reading, name: str) -> nodes.Node:
    return found(nodes.get_node(db, now_ms(), name), "node")


@viewer.get("/gaps")
def list_gaps(
    db: Reading, node: str | None = None, limit: Limit = DEFAULT_LIMIT, cursor: BoardCursor = None
) -> Page[gaps.Gap]:
    """The reports that will never arrive, newest first."""
    return gaps.list_gaps(db, limit, cursor, node and enrolment.named(db, node).name)


@manager.get("/quarantine")
def list_quarantine(db: Reading, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None) -> Page[nodes.Quarantined]:
    """Signed reports that could not be read."""
    return nodes.list_quarantine(db, limit, cursor)


@manager.patch("/nodes/{name}/settings")
def tune(database: Store, name: str, changes: Annotated[dict[str, Any], Body()]) -> nodes.Node:
    """Null gives a setting back to the node's own file."""
    with database.writing() as db:
        steering.tune(db, enrolment.named(db, name), changes)
        return get_node(db, name)


@manager.post("/nodes/{name}/snapshot", status_code=202)
def ask_for_snapshot(database: Store, name: str) -> nodes.Node:
    """It has come once the node's `snapshot_asked` is false again."""
    with database.writing() as db:
        steering.ask_for_snapshot(db, enrolment.named(db, name))
        return get_node(db, name)


@viewer.get("/nodes/{name}/snapshot", response_class=Response, responses=A_JPEG)
def get_snapshot(db: Reading, name: str) -> Response:
    return Response(
        found(steering.snapshot_of(db, enrolment.named(db, name)), "snapshot").jpeg, media_type="image/jpeg"
    )


@admin.post("/nodes/{name}/revoke")
def revoke(database: Store, name: str) -> nodes.Node:
    with database.writing() as db:
        enrolment.revoke(db, enrolment.named(db, name), now_ms())
        return get_node(db, name)


@admin.post("/models", status_code=202, openapi_extra=A_FILE)
def roll_out(
    request: Request, database: Store, content: Content, caller: Caller, node: Nodes, name: str = "model"
) -> Affected:
    """The body is a model file."""
    examined = request.app.state.examine(content, name)
    with database.writing() as db:
        return Affected(nodes=models.roll_out(db, examined, name, node, Signature(caller, now_ms())))


@admin.delete("/models/{task}")
def withdraw(database: Store, task: Task, node: Nodes) -> Affected:
    """The nodes go back to their own."""
    with database.writing() as db:
        return Affected(nodes=models.withdraw(db, task, node))


@admin.post("/rotate/keys", status_code=204)
def rotate_keys(database: Store) -> None:
    with database.writing() as db:
        rotation.rotate_keys(db)


@admin.post("/rotate/certificates", status_code=204)
def rotate_certificates(database: Store) -> None:
    with database.writing() as db:
        rotation.rotate_certificates(db)
