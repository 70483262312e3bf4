"""The crops in the pool: newest first, or by how like another they look."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Row, func, select

from aggregator.ids import OptionalId
from aggregator.looks import BOX, Rectangle
from aggregator.pool.labels import Label, Verdict, row_of, verdict_of
from aggregator.pool.likeness import nearest_first
from aggregator.store.tables import boards, crop_bodies, crops, nodes
from aggregator.yard.paging import Page, page_of, sliced, to_time
from protocol import wire_pb2 as wire
from protocol.crop_codec import read_crop
from protocol.vocabulary import Crop, Kind

COMPARED = 10_000  # the newest so many are searched for similar ones


class Selection(BaseModel):
    labelled: bool | None = Field(default=None, description="False for those that wait for a grader.")
    label: Label | None = Field(default=None, description="The grader's.")
    kind: Kind | None = Field(default=None, description="The node's.")
    board: OptionalId = None
    similar_to: OptionalId = Field(default=None, description="A crop's id: the others come most alike first.")


class PooledCrop(BaseModel):
    id: int
    board: int | None = Field(description="Null once retention has taken it.")
    finding: int = Field(description="Its place among the findings of that node's face of the board, from 0.")
    node: str
    captured_at: datetime
    model_version: int
    kind: Kind = Field(description="As the node found it.")
    confidence: float
    picture: str = Field(description="The address of its JPEG. The grain runs down, squeezed 2.5 times.")
    width: int
    height: int
    box: Rectangle = Field(description=BOX)
    set_aside: bool = Field(description="Models are compared on it, and never learn from it.")
    label: Label | None
    verdict: Verdict | None
    labelled_by: str | None
    labelled_at: datetime | None


class OfALabel(BaseModel):
    label: Label
    to_learn_from: int
    set_aside: int


class Pool(BaseModel):
    waiting: int
    labelled: int
    confirmed: int
    relabelled: int
    rejected: int
    by_label: list[OfALabel]


WITH_BODIES = select(crops, crop_bodies.c.content).join(crop_bodies)
_SHOWN = (
    WITH_BODIES.add_columns(nodes.c.name.label("node"), boards.c.id.label("board"))
    .join(nodes, nodes.c.id == crops.c.node_id)
    .outerjoin(boards, boards.c.id == crops.c.board_id)
)


def list_crops(db: Connection, selection: Selection, limit: int, cursor: str | None = None) -> Page[PooledCrop]:
    chosen = _chosen(selection)
    newest_first = select(crops.c.id).where(*chosen).order_by(crops.c.id.desc())
    if selection.similar_to is None:
        total = db.execute(select(func.count()).select_from(crops).where(*chosen)).scalar_one()
        rest = newest_first.where(crops.c.id < int(cursor)) if cursor else newest_first
        page = page_of(list(db.scalars(rest.limit(limit + 1))), limit, total, str)
    else:
        own = row_of(db, selection.similar_to)
        others = db.execute(
            newest_first.add_columns(crops.c.likeness).where(crops.c.id != own.id).limit(COMPARED)
        ).all()
        order = nearest_first(own.likeness, [likeness for _, likeness in others])
        page = sliced([others[at][0] for at in order], limit, cursor)
    return Page(items=_shown(db, page.items), total=page.total, next=page.next)


def get_crop(db: Connection, crop_id: int) -> PooledCrop:
    return _shown(db, [row_of(db, crop_id).id])[0]


def jpeg_of(db: Connection, crop_id: int) -> bytes:
    return crop_in(db.execute(WITH_BODIES.where(crops.c.id == row_of(db, crop_id).id)).one()).jpeg


def crop_in(row: Row[Any]) -> Crop:
    return read_crop(wire.Crop.FromString(row.content))


def summarise(db: Connection) -> Pool:
    sorts = crops.c["kind", "label", "set_aside"]
    verdicts, labels = Counter[str](), Counter[tuple[str, bool]]()
    for row in db.execute(select(*sorts, func.count()).group_by(*sorts)):
        kind, label, set_aside, count = tuple(row)
        verdicts[verdict_of(kind, label) if label else "waiting"] += count
        labels[label, set_aside] += count
    by_label = [OfALabel(label=it, to_learn_from=labels[it, False], set_aside=labels[it, True]) for it in Label]
    return Pool(
        **{name: verdicts[name] for name in ("waiting", "confirmed", "relabelled", "rejected")},
        labelled=verdicts.total() - verdicts["waiting"],
        by_label=[each for each in by_label if each.to_learn_from or each.set_aside],
    )


def _chosen(selection: Selection) -> list[ColumnElement[bool]]:
    wanted = (crops.c.label, selection.label), (crops.c.kind, selection.kind), (crops.c.board_id, selection.board)
    chosen = [column == value for column, value in wanted if value is not None]
    if selection.labelled is not None:
        chosen.append(crops.c.label.is_not(None) if selection.labelled else crops.c.label.is_(None))
    return chosen


def _shown(db: Connection, ids: Sequence[int]) -> list[PooledCrop]:
    shown = {}
    for row in db.execute(_SHOWN.where(crops.c.id.in_(ids))):
        crop = crop_in(row)
        shown[row.id] = PooledCrop(
            id=row.id,
            board=row.board,
            finding=row.number,
            node=row.node,
            captured_at=to_time(row.captured_ms),
            model_version=row.model_version,
            kind=row.kind,
            confidence=crop.finding.confidence,
            picture=f"/api/v1/pool/crops/{row.id}/picture?at={row.captured_ms}",
            width=crop.width,
            height=crop.height,
            box=crop.finding.box,
            set_aside=row.set_aside,
            label=row.label,
            verdict=verdict_of(row.kind, row.label) if row.label else None,
            labelled_by=row.labelled_by,
            labelled_at=to_time(row.labelled_ms) if row.label else None,
        )
    return [shown[crop_id] for crop_id in ids if crop_id in shown]
