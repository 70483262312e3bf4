"""Each camera's calibration and polygon. They belong to a view, and hold for all of its looks, past and to come."""

from collections import defaultdict
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, func, select

from aggregator.stock.calibration import ByMarker, Calibration, check_polygon, to_face
from aggregator.stock.plane import shift
from aggregator.store.enrolment import Enrolled, enrolled
from aggregator.store.piles import mark_due
from aggregator.store.tables import nodes, pile_looks, reports, setups
from aggregator.yard.paging import to_time
from protocol.codec import parse_report
from protocol.errors import InputError
from protocol.vocabulary import Look, Point, Subject


class Setup(StrEnum):
    CALIBRATION = "calibration"
    POLYGON = "polygon"


class SetupRecord(BaseModel):
    kind: Setup
    view_id: int = Field(description="Changes when the camera has moved.")
    given: Calibration | list[Point] | None = Field(description="Null where one was withdrawn.")
    created_at: datetime
    created_by: str


class Signature(NamedTuple):
    by: str
    at_ms: int


# By node and view. The view None stands for a node's first, which takes the scale that it was enrolled with.
Setups = dict[tuple[int, int | None], dict[Setup, list[list[float]] | None]]


def setups_of(db: Connection, pile_id: int) -> Setups:
    found: Setups = defaultdict(dict)
    for node in enrolled(db, nodes.c.place_id == pile_id, nodes.c.x_mm.is_not(None)):
        found[node.id, None][Setup.CALIBRATION] = np.diag([*(node.scale or ()), 1]).tolist()
    for row in db.execute(select(setups).join(nodes).where(nodes.c.place_id == pile_id).order_by(setups.c.id)):
        found[row.node_id, row.view_id][Setup(row.kind)] = row.value
    return found


def records_of(db: Connection, node_id: int) -> list[SetupRecord]:
    rows = db.execute(select(setups).where(setups.c.node_id == node_id).order_by(setups.c.id.desc()))
    return [SetupRecord(**row._mapping, created_at=to_time(row.created_ms)) for row in rows]


def calibrate(db: Connection, node: Enrolled, calibration: Calibration | None, signature: Signature) -> None:
    """The present view, by its latest picture. None withdraws the calibration."""
    look, mapping = _present(db, node), None
    if isinstance(calibration, ByMarker):
        marked = latest_look(db, node.id, pile_looks.c.has_marker, pile_looks.c.view_id == look.framing.view_id)
        if marked is None:
            raise InputError(f"{node.name} has not seen the marker: hang it in full view, and start the node again")
        look = marked
    if calibration:
        mapping = (to_face(calibration, look) @ shift(*look.framing.sway)).tolist()
    _add(db, node, look, Setup.CALIBRATION, (calibration and calibration.model_dump(), mapping), signature)


def set_polygon(db: Connection, node: Enrolled, polygon: list[Point] | None, signature: Signature) -> None:
    look, steadied = _present(db, node), None
    if polygon:
        check_polygon(polygon, look)
        steadied = np.subtract(polygon, look.framing.sway).tolist()
    _add(db, node, look, Setup.POLYGON, (polygon, steadied), signature)


def latest_look(db: Connection, node_id: int, *conditions: ColumnElement[bool]) -> Look | None:
    """The latest that is usable and full."""
    full = pile_looks.c.node_id == node_id, pile_looks.c.usable, pile_looks.c.base_sequence.is_(None)
    query = select(reports.c.body).join(pile_looks).where(*full, *conditions)
    body = db.scalar(query.order_by(pile_looks.c.captured_ms.desc(), reports.c.sequence.desc()).limit(1))
    return parse_report(body)[1] if body else None


def _present(db: Connection, node: Enrolled) -> Look:
    if node.subject is not Subject.PILE:
        raise InputError(f"{node.name} watches a saw line; its scale is given with `nodes add --mm-per-pixel`")
    if (found := latest_look(db, node.id)) is None:
        raise InputError(f"{node.name} has had no usable look yet: start it first, in daylight")
    return found


def _add(db: Connection, node: Enrolled, look: Look, kind: Setup, new: tuple[Any, Any], signature: Signature) -> None:
    view_id, (given, value) = look.framing.view_id, new
    row = {"kind": kind, "given": given, "value": value, "created_by": signature.by, "created_ms": signature.at_ms}
    db.execute(setups.insert().values(node_id=node.id, view_id=view_id, **row))
    its = pile_looks.c.node_id == node.id, pile_looks.c.view_id == view_id, pile_looks.c.usable
    mark_due(db, node.place_id, db.scalar(select(func.min(pile_looks.c.captured_ms)).where(*its)) or 0)
