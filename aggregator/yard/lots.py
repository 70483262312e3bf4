"""Lots, with their yield and value."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, Connection, Row, Text, and_, case, cast, exists, func, select

from aggregator.fusion.state import Cause
from aggregator.line.settings import LotDetails, StockState
from aggregator.line.tally import COUNTS, Count
from aggregator.stock.details import Details
from aggregator.stock.volume import Diameter, volumes
from aggregator.store import lines, rule_sets
from aggregator.store import piles as pile_records
from aggregator.store.lots import row_of
from aggregator.store.names import plain
from aggregator.store.piles import AFTER_EVERYTHING_MS
from aggregator.store.tables import board_counts, lot_states, lots, movements, piles, places
from aggregator.yard.outturn import Outturn, outturn
from aggregator.yard.paging import Page, page_of, to_time

State = Literal["running", "closed", "packed", "partly dispatched", "dispatched"]

THICKNESS_MM = lots.c.details["thickness_mm"].as_float()
SPECIES = func.coalesce(lots.c.details["species"].as_string(), piles.c.details["species"].as_string())
ITS_STATE = and_(lot_states.c.lot_id == board_counts.c.lot_id, lot_states.c.grade == board_counts.c.grade)

_HELD = board_counts.c.lot_id == lots.c.id, board_counts.c.boards > 0
_PACKED, _GONE = (func.count().filter(lot_states.c.state == state) for state in ("packed", "dispatched"))
_ONCE_ENDED = case(
    (_GONE > 0, case((func.count() == _GONE, "dispatched"), else_="partly dispatched")),
    (and_(_PACKED > 0, func.count() == _PACKED), "packed"),
    else_="closed",
)
_STATE = case(
    (lots.c.until_ms.is_(None), "running"),
    else_=select(_ONCE_ENDED)
    .select_from(board_counts.outerjoin(lot_states, ITS_STATE))
    .where(*_HELD)
    .scalar_subquery(),
)
_PILE = places.alias()
_LOTS = (
    select(lots, places.c.name.label("line"), _PILE.c.name.label("pile"), piles.c.details.label("pile_details"))
    .add_columns(SPECIES.label("species"), _STATE.label("state"))
    .join_from(lots, places, places.c.id == lots.c.place_id)
    .outerjoin(piles, piles.c.id == lots.c.pile_id)
    .outerjoin(_PILE, _PILE.c.id == piles.c.id)
)
_DESCRIBED = lots.c.pile_id.is_not(None) | lots.c.rules.is_not(None) | (cast(lots.c.details, Text) != "{}")
_WORDS = lots.c.details["name"].as_string(), lots.c.details["customer"].as_string(), SPECIES


class Lot(Outturn, LotDetails):
    model_config = ConfigDict(json_schema_extra=None)

    id: int
    line: str
    state: State
    since: datetime | None = Field(description="Null for a line's first lot.")
    until: datetime | None
    rules: str | None = Field(description="Its own; null if it takes those that `serve` is given.")
    sawn_logs_m3: float | None = Field(description="`log_volume_m3`, or else what left its pile while it ran.")


class LotSelection(BaseModel, extra="forbid"):
    line: str | None = Field(default=None, description="Its name.")
    state: State | None = None
    pile: str | None = Field(default=None, description="The name of the pile that its logs came from.")
    search: str | None = Field(default=None, description="Its number, or part of its name, customer or species.")


def list_lots(db: Connection, selection: LotSelection, limit: int, cursor: str | None = None) -> Page[Lot]:
    """Newest first. One that began by itself is left out for as long as it has no board."""
    chosen: list[ColumnElement[bool]] = [_DESCRIBED | exists().where(*_HELD)]
    if selection.line:
        chosen.append(lots.c.place_id == lines.id_of(db, selection.line))
    if selection.pile:
        chosen.append(lots.c.pile_id == pile_records.id_of(db, selection.pile))
    if selection.state:
        chosen.append(_STATE == selection.state)  # noqa: SIM300
    query = select(lots.c.id).where(*chosen).order_by(lots.c.id.desc())
    if wanted := plain(selection.search or ""):  # the databases fold case differently
        ids = [
            lot_id
            for lot_id, *words in db.execute(query.add_columns(*_WORDS).outerjoin(piles))
            if wanted.removeprefix("#") == str(lot_id) or wanted in "\n".join(filter(None, words)).casefold()
        ]
    else:
        ids = list(db.scalars(query))
    before = int(cursor or 2**62)
    page = page_of([lot_id for lot_id in ids if lot_id < before], limit, len(ids), str)
    rows = db.execute(_LOTS.where(lots.c.id.in_(page.items)).order_by(lots.c.id.desc())).all()
    return Page(items=_described(db, rows), total=page.total, next=page.next)


def get_lot(db: Connection, lot_id: int) -> Lot:
    return _described(db, db.execute(_LOTS.where(lots.c.id == row_of(db, lot_id).id)).all())[0]


def thicknesses(db: Connection, lot_ids: Collection[int]) -> dict[int, float | None]:
    between = lots.c.id.between(min(lot_ids, default=0), max(lot_ids, default=0))
    return dict(db.execute(select(lots.c.id, THICKNESS_MM).where(between)).all())


def logs_of_ended(db: Connection, lot_ids: Collection[int]) -> dict[tuple[int, int], float | None]:
    """The volume of their logs, by lot and the number of its boards."""
    number = select(func.sum(board_counts.c.boards)).where(*_HELD).scalar_subquery().label("boards")
    rows = db.execute(_LOTS.add_columns(number).where(lots.c.id.in_(lot_ids), lots.c.until_ms.is_not(None))).all()
    return {(row.id, row.boards): logs_m3 for row, logs_m3 in zip(rows, _sawn_logs_m3(db, rows), strict=True)}


def _described(db: Connection, rows: Sequence[Row[Any]]) -> list[Lot]:
    ids, counts = [row.id for row in rows], defaultdict(list)
    for count in db.execute(COUNTS.where(board_counts.c.lot_id.in_(ids), board_counts.c.boards > 0)):
        counts[count.lot_id].append(Count(*count))
    rules = rule_sets.several(db, {count.rules for own in counts.values() for count in own})
    moves = {(row.lot_id, row.grade): row for row in db.execute(select(lot_states).where(lot_states.c.lot_id.in_(ids)))}
    found = []
    for row, logs_m3 in zip(rows, _sawn_logs_m3(db, rows), strict=True):
        made = outturn(counts[row.id], rules, {row.id: row.details.get("thickness_mm")}, logs_m3)
        for each in made.by_grade:
            if move := moves.get((row.id, each.grade or "")):
                each.state, each.moved_at, each.moved_by = StockState(move.state), to_time(move.at_ms), move.moved_by
        lot = Lot(
            **row.details | {"species": row.species},
            **vars(made),
            id=row.id,
            line=row.line,
            pile=row.pile,
            state=row.state,
            since=to_time(row.since_ms) if row.since_ms else None,
            until=row.until_ms and to_time(row.until_ms),
            rules=row.rules,
            sawn_logs_m3=logs_m3,
        )
        found.append(lot)
    return found


def _sawn_logs_m3(db: Connection, rows: Sequence[Row[Any]]) -> list[float | None]:
    """As it was given, or else what left each one's pile."""
    taken = select(lots.c.id, movements.c.diameters).where(
        lots.c.id.in_([row.id for row in rows if row.pile_id and "log_volume_m3" not in row.details]),
        movements.c.pile_id == lots.c.pile_id,
        movements.c.cause == Cause.REMOVAL,
        movements.c.withdrawn_ms.is_(None),
        movements.c.since_ms.between(lots.c.since_ms, func.coalesce(lots.c.until_ms, AFTER_EVERYTHING_MS) - 1),
    )
    sizes = defaultdict[int, list[Diameter | None]](list)
    for lot_id, diameters in db.execute(taken):
        sizes[lot_id] += [size and Diameter(*size) for size in diameters]
    return [row.details.get("log_volume_m3") or _volume_m3(sizes[row.id], row.pile_details) for row in rows]


def _volume_m3(sizes: list[Diameter | None], details: dict[str, Any]) -> float | None:
    found = volumes(sizes, (pile := Details(**details)).log_length_m, pile.bark_mm) if sizes else None
    return found.cylinder_m3 if found else None
