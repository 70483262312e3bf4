"""A grader's word on a crop: what is at the marked place."""

from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, func, select

from aggregator.line.settings import strict
from aggregator.store.names import Conflict, NotFound
from aggregator.store.tables import crops
from protocol.vocabulary import Keyword, Kind

MOST_LABELLED = 20_000

Verdict = Literal["confirmed", "relabelled", "rejected"]


class Label(Keyword):
    """The kinds of a board's defects, and clear wood."""

    LIVE_KNOT = Kind.LIVE_KNOT
    DEAD_KNOT = Kind.DEAD_KNOT
    CRACKED_KNOT = Kind.CRACKED_KNOT
    MISSING_KNOT = Kind.MISSING_KNOT
    CRACK = Kind.CRACK
    RESIN = Kind.RESIN
    PITH = Kind.PITH
    QUARTZITY = Kind.QUARTZITY
    STAIN = Kind.STAIN
    WORMHOLE = Kind.WORMHOLE
    ROT = Kind.ROT
    UNKNOWN = Kind.UNKNOWN
    CLEAR = "clear"


class Labelling(BaseModel):
    model_config = strict({"label": "dead_knot"})

    label: Label | None = Field(
        default=None,
        description="Null confirms the node's kind, and `clear` rejects the finding. `unknown` is a defect of no "
        "listed kind.",
    )


def label(db: Connection, crop_id: int, given: Label | None, by: str, now_ms: int) -> None:
    """It replaces any earlier one."""
    row = row_of(db, crop_id)
    labelled = select(func.count()).where(crops.c.label.is_not(None))
    if row.label is None and db.execute(labelled).scalar_one() >= MOST_LABELLED:
        raise Conflict(f"the pool is full, with {MOST_LABELLED} labelled crops; export it, and undo some labels")
    word = {"label": given or row.kind, "labelled_by": by, "labelled_ms": now_ms}
    db.execute(crops.update().where(crops.c.id == crop_id).values(word))


def withdraw(db: Connection, crop_id: int) -> None:
    none = {"label": None, "labelled_by": None, "labelled_ms": None}
    db.execute(crops.update().where(crops.c.id == row_of(db, crop_id).id).values(none))


def verdict_of(kind: str, label: str) -> Verdict:
    return "rejected" if label == Label.CLEAR else "confirmed" if label == kind else "relabelled"


def row_of(db: Connection, crop_id: int) -> Row[Any]:
    if row := db.execute(select(crops).where(crops.c.id == crop_id)).first():
        return row
    raise NotFound(f"there is no crop {crop_id}")
