"""Lots, with their yield and value."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Row, Text, cast, exists, func, select

from aggregator.fusion.state import Cause
from aggregator.grading.rule_set import RuleSet
from aggregator.line.settings import LotDetails, StockState
from aggregator.line.tally import COUNTS, Count
from aggregator.stock.details import Details
from aggregator.stock.volume import Diameter, volumes
from aggregator.store import rule_sets
from aggregator.store.lots import row_of
from aggregator.store.piles import AFTER_EVERYTHING_MS
from aggregator.store.tables import board_counts, lot_states, lots, movements, piles, places
from aggregator.yard.paging import Page, page_of, to_time

_PILE = places.alias()
LOTS = (
    select(lots, places.c.name.label("line"), _PILE.c.name.label("pile"), piles.c.details.label("pile_details"))
    .join_from(lots, places, places.c.id == lots.c.place_id)
    .outerjoin(piles, piles.c.id == lots.c.pile_id)
    .outerjoin(_PILE, _PILE.c.id == piles.c.id)
)
_HAS_BOARDS = exists().where(board_counts.c.lot_id == lots.c.id, board_counts.c.boards > 0)
_DESCRIBED = lots.c.pile_id.is_not(None) | lots.c.rules.is_not(None) | (cast(lots.c.details, Text) != "{}")


class Amount(BaseModel):
    boards: int
    volume_m3: float | None = Field(description="Null without a thickness, or if a graded board has no scale.")
    value: float | None = Field(description="Null also without prices.")


class OfAGrade(Amount):
    grade: str | None = Field(description="Null for the boards that could not be judged.")
    rules: str
    share: float = Field(description="Of the lot's boards.")
    price_per_m3: float | None
    state: StockState = StockState.LOOSE
    moved_at: datetime | None = None
    moved_by: str | None = None


class Outturn(Amount):
    """The volume and value are those of the boards that were graded."""

    not_judged: int
    for_review: int
    face_missing: int = Field(description="If these are many, faces are not being paired, and boards count twice.")
    yield_share: float | None = Field(
        description="The volume of the boards that are no rejects, over that of the logs."
    )
    by_grade: list[OfAGrade] = Field(description="Best first.")


class Lot(Outturn, LotDetails):
    id: int
    line: str
    state: Literal["running", "closed", "packed", "partly dispatched", "dispatched"]
    since: datetime | None = Field(description="Null for a line's first lot.")
    until: datetime | None
    rules: str | None = Field(description="Its own; null if it takes those that `serve` is given.")
    sawn_logs_m3: float | None = Field(description="`log_volume_m3`, or else what left its pile while it ran.")


def amount(count: Count, rules: RuleSet, thickness_mm: float | None) -> Amount:
    volume = count.area_mm2 * thickness_mm / 1e9 if thickness_mm and not count.unmeasured else None
    price = rules.prices.get(count.grade)
    value = None if volume is None or price is None else round(volume * price, 2)
    return Amount(boards=count.boards, volume_m3=volume and round(volume, 6), value=value)


def total(values: Iterable[float | None]) -> float | None:
    """A part must not pass for the whole."""
    listed = list(values)
    return None if None in listed else round(sum(filter(None, listed)), 6)


def outturn(
    counts: Sequence[Count], rules: Mapping[str, RuleSet], thickness_mm: float | None, logs_m3: float | None
) -> Outturn:
    boards = sum(count.boards for count in counts)
    by_grade = [
        OfAGrade(
            **dict(amount(count, rules[count.rules], thickness_mm)),
            grade=count.grade or None,
            rules=count.rules,
            share=round(count.boards / boards, 4),
            price_per_m3=rules[count.rules].prices.get(count.grade),
        )
        for count in sorted(
            counts, key=lambda count: (count.rules, (*rules[count.rules].ranking, "").index(count.grade))
        )
    ]
    graded = [each for each in by_grade if each.grade]
    sound = total(each.volume_m3 for each in graded if each.grade != rules[each.rules].reject)
    return Outturn(
        boards=boards,
        volume_m3=total(each.volume_m3 for each in graded) if graded else None,
        value=total(each.value for each in graded) if graded else None,
        not_judged=boards - sum(each.boards for each in graded),
        face_missing=sum(count.face_missing for count in counts),
        for_review=sum(count.review for count in counts),
        yield_share=round(sound / logs_m3, 4) if graded and sound is not None and logs_m3 else None,
        by_grade=by_grade,
    )


def list_lots(db: Connection, limit: int, cursor: str | None = None, line_id: int | None = None) -> Page[Lot]:
    """Newest first. One that began by itself is left out for as long as it has no board."""
    chosen: list[ColumnElement[bool]] = [_DESCRIBED | _HAS_BOARDS, *([lots.c.place_id == line_id] if line_id else [])]
    query = LOTS.where(*chosen, lots.c.id < int(cursor or 2**62)).order_by(lots.c.id.desc()).limit(limit + 1)
    number = db.scalar(select(func.count()).select_from(lots).where(*chosen)) or 0
    return page_of(_described(db, db.execute(query).all()), limit, number, lambda lot: lot.id)


def get_lot(db: Connection, lot_id: int) -> Lot:
    return _described(db, db.execute(LOTS.where(lots.c.id == row_of(db, lot_id).id)).all())[0]


def species_of(lot: Row[Any]) -> str | None:
    species: str | None = lot.details.get("species") or (lot.pile_details or {}).get("species")
    return species


def _described(db: Connection, rows: Sequence[Row[Any]]) -> list[Lot]:
    ids, counts = [row.id for row in rows], defaultdict(list)
    for count in db.execute(COUNTS.where(board_counts.c.lot_id.in_(ids), board_counts.c.boards > 0)):
        counts[count.lot_id].append(Count(*count))
    rules = {version: rule_sets.stored(db, version) for version in {c.rules for own in counts.values() for c in own}}
    moves = {(row.lot_id, row.grade): row for row in db.execute(select(lot_states).where(lot_states.c.lot_id.in_(ids)))}
    found = []
    for row in rows:
        logs_m3 = row.details.get("log_volume_m3") or _left_the_pile_m3(db, row)
        made = outturn(counts[row.id], rules, row.details.get("thickness_mm"), logs_m3)
        for each in made.by_grade:
            if move := moves.get((row.id, each.grade or "")):
                each.state, each.moved_at, each.moved_by = StockState(move.state), to_time(move.at_ms), move.moved_by
        lot = Lot(
            **row.details | {"species": species_of(row)},
            **dict(made),
            id=row.id,
            line=row.line,
            pile=row.pile,
            state="running" if row.until_ms is None else _state({each.state for each in made.by_grade}),
            since=to_time(row.since_ms) if row.since_ms else None,
            until=row.until_ms and to_time(row.until_ms),
            rules=row.rules,
            sawn_logs_m3=logs_m3,
        )
        found.append(lot)
    return found


def _state(states: set[StockState]) -> Any:
    if StockState.DISPATCHED in states:
        return "dispatched" if len(states) == 1 else "partly dispatched"
    return "packed" if states == {StockState.PACKED} else "closed"


def _left_the_pile_m3(db: Connection, lot: Row[Any]) -> float | None:
    if lot.pile_id is None:
        return None
    taken = select(movements.c.diameters).where(
        movements.c.pile_id == lot.pile_id,
        movements.c.cause == Cause.REMOVAL,
        movements.c.withdrawn_ms.is_(None),
        movements.c.since_ms.between(lot.since_ms, (lot.until_ms or AFTER_EVERYTHING_MS) - 1),
    )
    pile, sizes = Details(**lot.pile_details), [size and Diameter(*size) for own in db.scalars(taken) for size in own]
    found = volumes(sizes, pile.log_length_m, pile.bark_mm) if sizes else None
    return found.cylinder_m3 if found else None
