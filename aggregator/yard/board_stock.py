"""The boards that have been graded, and those that are still in the yard."""

from collections import Counter, defaultdict

from pydantic import BaseModel, Field
from sqlalchemy import Connection, and_, func, select

from aggregator.grading.rule_set import RuleSet
from aggregator.line.settings import StockState
from aggregator.line.tally import COUNTS, Count
from aggregator.store import rule_sets
from aggregator.store.tables import board_counts, lot_states, lots
from aggregator.yard.lots import LOTS, amount, species_of

_STATE = func.coalesce(lot_states.c.state, StockState.LOOSE.value)
_HERE = (
    COUNTS.add_columns(_STATE)
    .outerjoin(
        lot_states, and_(lot_states.c.lot_id == board_counts.c.lot_id, lot_states.c.grade == board_counts.c.grade)
    )
    .where(board_counts.c.boards > 0, _STATE != StockState.DISPATCHED.value)  # noqa: SIM300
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
    sums = select(board_counts.c.grade, func.sum(board_counts.c.boards), func.sum(board_counts.c.review))
    rows = db.execute(sums.where(board_counts.c.boards > 0).group_by(board_counts.c.grade)).all()
    counts = _counts(Counter({grade: boards for grade, boards, _ in rows}), rules)
    return BoardTotals(**dict(counts), for_review=sum(row[2] for row in rows), in_stock=board_stock(db, rules))


def board_stock(db: Connection, usual: RuleSet, line_id: int | None = None) -> BoardStock:
    chosen = [] if line_id is None else [board_counts.c.lot_id.in_(select(lots.c.id).where(lots.c.place_id == line_id))]
    here = [(Count(*count), StockState(state)) for *count, state in db.execute(_HERE.where(*chosen))]
    of_lot = {
        lot.id: lot for lot in db.execute(LOTS.where(lots.c.id.in_(_HERE.with_only_columns(board_counts.c.lot_id))))
    }
    rules = {version: rule_sets.stored(db, version) for version in {count.rules for count, _ in here}}
    by_grade, by_state, sums = Counter[str](), {StockState.LOOSE: 0, StockState.PACKED: 0}, Counter[str]()
    by_species, volumes, values = defaultdict[str, Counter[str]](Counter), [], []
    for count, state in here:
        by_grade[count.grade] += count.boards
        by_state[state] += count.boards
        if not count.grade:
            continue
        lot, its_rules = of_lot[count.lot_id], rules[count.rules]
        by_species[(species_of(lot) or "").casefold()][count.grade] += count.boards
        held = amount(count, its_rules, lot.details.get("thickness_mm"))
        values += [held.value] if held.value is not None else []
        sums["unvalued"] += count.boards * (held.value is None)
        if count.grade != its_rules.reject:
            volumes += [held.volume_m3] if held.volume_m3 is not None else []
            sums.update(available=count.boards, unmeasured=count.boards * (held.volume_m3 is None))
    return BoardStock(
        **dict(_counts(by_grade, usual)),
        available=sums["available"],
        face_missing=sum(count.face_missing for count, _ in here),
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
