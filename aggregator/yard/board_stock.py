"""The boards that have been graded, and those that are still in the yard."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, and_, func, select

from aggregator.grading.rule_set import RuleSet
from aggregator.line.settings import StockState
from aggregator.store import rule_sets
from aggregator.store.tables import board_counts, lot_states, lots, piles
from aggregator.yard.lots import ITS_STATE, SPECIES, THICKNESS_MM

# Once for each lot, and not for each of its grades.
_LOTS = select(lots.c.id, lots.c.place_id, SPECIES.label("species"), THICKNESS_MM.label("thickness_mm")).outerjoin(
    piles
)
_LOT, _COUNT = _LOTS.cte().prefix_with("MATERIALIZED"), board_counts.c
_MEASURED = and_(_COUNT.unmeasured == 0, _LOT.c.thickness_mm.is_not(None))
_KEY = _COUNT.rules, _COUNT.grade, lot_states.c.state, _LOT.c.species
_SUMS = (
    select(*_KEY, func.sum(_COUNT.boards).label("boards"), func.sum(_COUNT.review).label("review"))
    .add_columns(func.sum(_COUNT.face_missing).label("face_missing"))
    .add_columns(func.coalesce(func.sum(_COUNT.boards).filter(_MEASURED), 0).label("measured"))
    .add_columns(func.sum(_COUNT.area_mm2 * _LOT.c.thickness_mm).filter(_MEASURED).label("volume_mm3"))
    .join_from(_LOT, board_counts, _COUNT.lot_id == _LOT.c.id)
    .outerjoin(lot_states, ITS_STATE)
    .where(_COUNT.boards > 0)
    .group_by(*_KEY)
)


class BoardCounts(BaseModel):
    total: int
    by_grade: dict[str, int] = Field(description="Best grade first.")
    not_judged: int = Field(description="Their view was not usable.")


class BoardStock(BoardCounts):
    """The boards that have not been dispatched."""

    available: int = Field(description="Of those, the graded ones that are no rejects.")
    face_missing: int = Field(description="If these are many, faces are not being paired, and boards count twice.")
    by_state: dict[StockState, int]
    by_species: dict[str, dict[str, int]] = Field(description="And by grade. Where none is given, it is empty.")
    volume_m3: float | None = Field(description="Of the available boards that have one.")
    value: float | None = Field(description="Of the boards that have one.")
    unmeasured: int = Field(description="Available, but missing from the volume for want of a thickness or a scale.")
    unvalued: int = Field(description="Graded, but missing from the value.")


class BoardTotals(BoardCounts):
    """All that were ever stored."""

    for_review: int
    in_stock: BoardStock


def board_totals(db: Connection, rules: RuleSet) -> BoardTotals:
    rows, by_grade = db.execute(_SUMS).all(), Counter[str]()
    for row in rows:
        by_grade[row.grade] += row.boards
    for_review = sum(row.review for row in rows)
    return BoardTotals(**dict(_counts(by_grade, rules)), for_review=for_review, in_stock=_stock(db, rows, rules))


def board_stock(db: Connection, usual: RuleSet, line_id: int | None = None) -> BoardStock:
    return _stock(db, db.execute(_SUMS if line_id is None else _SUMS.where(_LOT.c.place_id == line_id)).all(), usual)


def _stock(db: Connection, rows: Sequence[Row[*tuple[Any, ...]]], usual: RuleSet) -> BoardStock:
    here = [row for row in rows if row.state != StockState.DISPATCHED]
    rules = rule_sets.several(db, {row.rules for row in here})
    by_grade, by_state, sums = Counter[str](), {StockState.LOOSE: 0, StockState.PACKED: 0}, defaultdict[str, int](int)
    by_species, volumes, values = defaultdict[str, Counter[str]](Counter), [], []
    for version, grade, state, species, boards, _, face_missing, measured, volume_mm3 in here:
        by_grade[grade] += boards
        by_state[state or StockState.LOOSE] += boards
        sums["face_missing"] += face_missing
        if not grade:
            continue
        by_species[(species or "").casefold()][grade] += boards
        price = rules[version].prices.get(grade)
        valued = 0 if price is None else measured
        values += [volume_mm3 / 1e9 * price] if valued else []
        sums["unvalued"] += boards - valued
        if grade != rules[version].reject:
            volumes += [volume_mm3 / 1e9] if measured else []
            sums["available"] += boards
            sums["unmeasured"] += boards - measured
    return BoardStock(
        **dict(_counts(by_grade, usual)),
        available=sums["available"],
        face_missing=sums["face_missing"],
        by_state=by_state,
        by_species={species: dict(grades) for species, grades in by_species.items()},
        volume_m3=round(sum(volumes), 4) if volumes else None,
        value=round(sum(values), 2) if values else None,
        unmeasured=sums["unmeasured"],
        unvalued=sums["unvalued"],
    )


def _counts(by_grade: Counter[str], rules: RuleSet) -> BoardCounts:
    graded = dict.fromkeys(rules.ranking, 0) | {grade: by_grade[grade] for grade in sorted(by_grade) if grade}
    return BoardCounts(total=by_grade.total(), by_grade=graded, not_judged=by_grade[""])
