"""How far each roll-out has got."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, select

from aggregator.fleet.models import Task
from aggregator.store.enrolment import ACTIVE, Enrolled, enrolled
from aggregator.store.tables import models, orders
from aggregator.yard.paging import to_time
from protocol import wire_pb2 as wire

Stage = Literal["waiting", "fetching", "on trial", "in use", "rolled back"]

STAGES: dict[int, Stage] = {
    wire.ModelState.FETCHING: "fetching",
    wire.ModelState.ON_TRIAL: "on trial",
    wire.ModelState.IN_USE: "in use",
    wire.ModelState.ROLLED_BACK: "rolled back",
}


class ModelOnNode(BaseModel):
    task: Task
    name: str
    version: int
    stage: Stage = Field(description="`waiting` until the node has been heard since the roll-out.")
    fetched_share: float
    fault: str | None


class Stages(BaseModel):
    """How many nodes are at each."""

    waiting: int
    fetching: int
    on_trial: int
    in_use: int
    rolled_back: int


class RolledOut(BaseModel):
    task: Task
    name: str
    version: int
    sha256: str
    to_all: bool = Field(description="Nodes that are enrolled later get it too.")
    rolled_out_by: str
    rolled_out_at: datetime
    nodes: Stages


def model_on(node: Enrolled, rollout: wire.Rollout, described: Row[Any]) -> ModelOnNode:
    state = next((each for each in node.heartbeat.models if each.rollout == rollout.id), None)
    return ModelOnNode(
        task=Task.JUDGE if rollout.judge else Task(node.subject),
        name=described.name,
        version=described.version,
        stage=STAGES.get(state.stage, "waiting") if state else "waiting",
        fetched_share=min(1, state.parts / rollout.parts) if state else 0,
        fault=(state and state.fault) or None,
    )


def rolled_out(db: Connection) -> list[RolledOut]:
    """Newest first."""
    ordered = dict(db.execute(select(orders.c.node_id, orders.c.content)).all())
    described = {row.sha256: row for row in db.execute(select(models).order_by(models.c.created_ms.desc()))}
    on_nodes, to_all = defaultdict[bytes, list[ModelOnNode]](list), set()
    for node in enrolled(db, ACTIVE):
        for rollout in wire.Orders.FromString(ordered.get(node.id, b"")).models:
            on_nodes[rollout.sha256].append(model_on(node, rollout, described[rollout.sha256]))
            to_all |= {rollout.sha256} if rollout.to_all else set()
    return [_summed(row, on_nodes[sha256], sha256 in to_all) for sha256, row in described.items() if sha256 in on_nodes]


def _summed(row: Row[Any], on_nodes: list[ModelOnNode], to_all: bool) -> RolledOut:
    counts = Counter(each.stage for each in on_nodes)
    return RolledOut(
        task=on_nodes[0].task,
        name=row.name,
        version=row.version,
        sha256=row.sha256.hex(),
        to_all=to_all,
        rolled_out_by=row.created_by,
        rolled_out_at=to_time(row.created_ms),
        nodes=Stages(**{stage.replace(" ", "_"): counts[stage] for stage in get_args(Stage)}),
    )
