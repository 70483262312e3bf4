"""The routes for nodes: their health and gaps, settings, snapshots, models and keys."""

from typing import Annotated, Self

from fastapi import Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator
from sqlalchemy import Connection

from aggregator.fleet import models, progress, rotation, steering
from aggregator.fleet.enrolling import enrol_with_file
from aggregator.fleet.models import Task
from aggregator.fleet.settings import Settings
from aggregator.ingest.streams import Loss
from aggregator.store import enrolment
from aggregator.store.database import now_ms
from aggregator.store.setups import Signature
from aggregator.web.access import Caller, Reading, Store
from aggregator.web.pages.visit import Said
from aggregator.web.routing import (
    A_FILE,
    A_JPEG,
    BoardCursor,
    Content,
    Paged,
    found,
    routers_by_role,
)
from aggregator.yard import gaps, nodes, quarantined
from aggregator.yard.paging import Page, sliced
from protocol.marker import marker_svg
from protocol.signing import NODE_NAME_RULE
from protocol.tuning import Join, Tuning
from protocol.vocabulary import COARSEST_MM, FINEST_MM, Face, Scale, Subject

SVG = "image/svg+xml"

viewer, manager, admin = routers = routers_by_role()

Nodes = Annotated[list[str], Query(description="By default every node that it suits.", default_factory=list)]
Millimetres = Annotated[float, Field(ge=FINEST_MM, le=COARSEST_MM)]
PixelSize = Annotated[tuple[Millimetres, Millimetres], Field(description="Across the picture, and down it.")]


class NewNode(BaseModel, extra="forbid"):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"name": "north-1", "pile": "North", "source": "rtsp://USER:PASSWORD@camera.example/stream"}]
        }
    )

    name: str = Field(description=f"Must be {NODE_NAME_RULE}.")
    line: str | None = Field(None, description="The saw line that it watches. One of a new name is created.")
    pile: str | None = Field(None, description="Or the pile, likewise.")
    source: SecretStr = Field(
        max_length=2000,
        description="A camera's number, RTSP or HTTP(S) URL, `pi`, or a folder or video file on the node. "
        "It goes into the file, and is not kept here.",
    )
    face: Face | None = Field(None, description="Of the boards, that it sees; by default the top.")
    join: Join | None = Field(None, description=Tuning.model_fields["join"].description)
    mm_per_pixel: PixelSize | None = None
    replace: bool = Field(
        False, description="Gives a node of this name a new key and file. Its old file stops working."
    )

    @model_validator(mode="after")
    def _watches_one_place(self) -> Self:
        if (self.line is None) == (self.pile is None):
            raise ValueError("give either a line or a pile")
        return self


class Enrolment(BaseModel):
    node: nodes.Node
    file_name: str
    file: str = Field(repr=False, description="The node's whole file, with its key. Shown this once.")
    notes: list[str]


class NewScale(BaseModel, extra="forbid", json_schema_extra={"examples": [{"mm_per_pixel": [0.27, 0.69]}]}):
    mm_per_pixel: PixelSize


class Affected(BaseModel):
    nodes: list[str]


class NodeQuery(Paged, nodes.NodeFilter):
    pass


class OfANode(Paged):
    node: str | None = None

    def known_node(self, db: Connection) -> str | None:
        return None if self.node is None else enrolment.named(db, self.node).name


class GapQuery(OfANode):
    cursor: BoardCursor = None
    cause: Loss | None = None


class ModelQuery(Paged):
    task: Task | None = None


@viewer.get("/nodes")
def list_nodes(db: Reading, query: Annotated[NodeQuery, Query()]) -> Page[nodes.Node]:
    """In the order of their enrolment."""
    return nodes.list_nodes(db, now_ms(), query.limit, query.cursor, query)


@admin.post("/nodes", status_code=201)
def enrol_node(database: Store, new: NewNode, said: Said) -> Enrolment:
    """Copy the file to the node, and run it there."""
    subject, scale = Subject.PILE if new.line is None else Subject.BOARD, new.mm_per_pixel and Scale(*new.mm_per_pixel)
    wanted = enrolment.Enrolment(new.name, subject, new.line or new.pile or "", scale, new.replace, new.face)
    own = {"source": new.source.get_secret_value().strip()} | ({"join": new.join} if new.join else {})
    with database.writing() as db:
        issued = enrol_with_file(db, wanted, own)
        return Enrolment(
            node=get_node(db, new.name),
            file_name=f"{new.name}.toml",
            file=issued.text,
            notes=[*map(said, issued.notes)],
        )


@viewer.get("/nodes/{name}")
def get_node(db: Reading, name: str) -> nodes.Node:
    return found(nodes.get_node(db, now_ms(), name), "node")


@viewer.get("/gaps")
def list_gaps(db: Reading, query: Annotated[GapQuery, Query()]) -> Page[gaps.Gap]:
    """The reports that will never arrive, newest first."""
    return gaps.list_gaps(db, query.limit, query.cursor, query.known_node(db), query.cause)


@manager.get("/quarantine")
def list_quarantine(db: Reading, query: Annotated[OfANode, Query()]) -> Page[quarantined.Quarantined]:
    """Signed reports that could not be read, oldest first."""
    return quarantined.list_quarantine(db, query.limit, query.cursor, query.known_node(db))


@manager.put("/nodes/{name}/scale")
def set_scale(database: Store, name: str, new: NewScale) -> nodes.Node:
    """For the boards to come; regrading can measure earlier ones again. At a pile, a calibration goes before it."""
    with database.writing() as db:
        enrolment.set_scale(db, enrolment.named(db, name), Scale(*new.mm_per_pixel))
        return get_node(db, name)


@manager.patch("/nodes/{name}/settings")
def change_node_settings(database: Store, name: str, changes: Settings) -> nodes.Node:
    """Null gives a setting back to the node's own file."""
    with database.writing() as db:
        steering.tune(db, enrolment.named(db, name), changes.model_dump(exclude_unset=True))
        return get_node(db, name)


@manager.post("/nodes/{name}/snapshot", status_code=202)
def ask_for_snapshot(database: Store, name: str) -> nodes.Node:
    """It has come once the node's `snapshot_asked` is false again."""
    with database.writing() as db:
        steering.ask_for_snapshot(db, enrolment.named(db, name))
        return get_node(db, name)


@manager.delete("/nodes/{name}/snapshot")
def cancel_snapshot(database: Store, name: str) -> nodes.Node:
    """Withdraws the request for a new one. The latest stays."""
    with database.writing() as db:
        steering.cancel_snapshot(db, enrolment.named(db, name))
        return get_node(db, name)


@viewer.get("/nodes/{name}/snapshot", response_class=Response, responses=A_JPEG)
def get_snapshot(
    db: Reading,
    name: str,
    at_ms: Annotated[int | None, Query(description="Only tells one's URL from the next's.")] = None,
) -> Response:
    """The latest."""
    return Response(
        found(steering.snapshot_of(db, enrolment.named(db, name)), "snapshot").jpeg, media_type="image/jpeg"
    )


@viewer.get("/marker", response_class=Response, responses={200: {"content": {SVG: {}}}})
def get_marker() -> Response:
    """To print on A4 or Letter and fix to a pile, for its camera's calibration."""
    return Response(marker_svg(), media_type=SVG, headers={"Content-Disposition": 'inline; filename="marker.svg"'})


@admin.post("/nodes/{name}/revoke")
def revoke_node(database: Store, name: str) -> nodes.Node:
    """Shuts it out at once. Its reports stay, and enrolling it with `replace` brings it back."""
    with database.writing() as db:
        enrolment.revoke(db, enrolment.named(db, name), now_ms())
        return get_node(db, name)


@viewer.get("/models")
def list_models(db: Reading, query: Annotated[ModelQuery, Query()]) -> Page[progress.RolledOut]:
    """Those that are rolled out, newest first. Every other node runs its own."""
    return sliced(
        [each for each in progress.rolled_out(db) if query.task in (None, each.task)], query.limit, query.cursor
    )


@admin.post("/models", status_code=202, openapi_extra=A_FILE)
def roll_out_model(
    request: Request, database: Store, content: Content, caller: Caller, node: Nodes, name: str = "model"
) -> Affected:
    """The body is a model file."""
    examined = request.app.state.examine(content, name)
    with database.writing() as db:
        return Affected(nodes=models.roll_out(db, examined, name, node, Signature(caller, now_ms())))


@admin.delete("/models/{task}")
def withdraw_model(
    database: Store,
    task: Task,
    node: Nodes,
    sha256: Annotated[str | None, Query(description="Only from those that have this model.")] = None,
) -> Affected:
    """The nodes go back to their own."""
    with database.writing() as db:
        return Affected(nodes=models.withdraw(db, task, node, sha256))


@admin.post("/rotate/keys", status_code=204)
def rotate_keys(database: Store) -> None:
    """Each node takes its new key when it is next heard, and its old one holds until then."""
    with database.writing() as db:
        rotation.rotate_keys(db)


@admin.post("/rotate/certificates", status_code=204)
def rotate_certificates(database: Store) -> None:
    """Each node takes the new authority when it is next heard."""
    with database.writing() as db:
        rotation.rotate_certificates(db)
