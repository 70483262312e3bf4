"""The stock as it was at some time."""

from collections import Counter
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Connection, and_, exists, func, select

from aggregator.fusion.state import DAY_MS
from aggregator.line.settings import StockState
from aggregator.stock.volume import Volumes, total_of
from aggregator.store import rule_sets
from aggregator.store.piles import AFTER_EVERYTHING_MS
from aggregator.store.tables import board_counts, lot_states, lots, pile_days, piles, places
from aggregator.yard.lots import ITS_STATE
from aggregator.yard.paging import to_time
from aggregator.yard.periods import Stretch, sums_over
from protocol.log_states import SOUND, LogState

_SUMS = select(
    func.count(pile_days.c.day).label("counted"),
    func.count(pile_days.c.available_volume["cylinder_m3"].as_float()).label("measured"),
    *(func.sum(pile_days.c.logs[str(state)].as_integer()).label(str(state)) for state in LogState),
    *(func.sum(pile_days.c.available_volume[name].as_float()).label(name) for name in Volumes.model_fields),
)


class StockLevel(BaseModel):
    at: datetime
    logs_by_state: dict[LogState, int] | None = Field(
        description="At each pile's last count on the latest day, in UTC, whose counts were all in by then."
    )
    logs_available: int | None
    available_volume: Volumes | None = Field(description="Of the piles that had one.")
    boards_by_grade: dict[str, int] | None = Field(
        description="Graded by then, and not dispatched. Null where retention has cut through a lot."
    )
    boards_available: int | None = Field(description="Of those, the ones that are no rejects.")


def stock_level(db: Connection, at_ms: int, place_id: int | None) -> StockLevel:
    (by_state, volume), held = _logs(db, at_ms, place_id), _boards(db, at_ms, place_id)
    by_grade, available = Counter[str](), 0
    rules = rule_sets.several(db, {version for version, _ in held or ()})
    for (version, grade), count in (held or {}).items():
        by_grade[grade] += count
        available += count * (grade != rules[version].reject)
    return StockLevel(
        at=to_time(at_ms),
        logs_by_state=by_state,
        logs_available=sum(by_state[state] for state in SOUND) if by_state else None,
        available_volume=volume,
        boards_by_grade=None if held is None else dict(sorted((+by_grade).items())),
        boards_available=None if held is None else available,
    )


def _logs(db: Connection, at_ms: int, place_id: int | None) -> tuple[dict[LogState, int] | None, Volumes | None]:
    earlier = pile_days.alias()
    its_last = select(earlier.c.day).where(earlier.c.pile_id == piles.c.id, earlier.c.at_ms <= at_ms)
    its_last = its_last.where(earlier.c.day <= at_ms // DAY_MS).order_by(earlier.c.day.desc()).limit(1)
    then = and_(pile_days.c.pile_id == piles.c.id, pile_days.c.day == its_last.correlate(piles).scalar_subquery())
    query = _SUMS.outerjoin_from(piles, pile_days, then)  # or SQLite would start with every day of every pile
    sums = db.execute(query if place_id is None else query.where(piles.c.id == place_id)).one()._mapping
    by_state = {state: sums[state] or 0 for state in LogState} if sums["counted"] else None
    return by_state, total_of([Volumes(**sums)]) if sums["measured"] else None


def _boards(db: Connection, at_ms: int, place_id: int | None) -> Counter[tuple[str, str]] | None:
    """By rules and grade: the totals of the lots that had begun, less the boards that passed later."""
    begun = [lots.c.since_ms <= at_ms, *([] if place_id is None else [lots.c.place_id == place_id])]
    gone = exists().where(ITS_STATE, lot_states.c.state == StockState.DISPATCHED, lot_states.c.at_ms <= at_ms)
    key = board_counts.c.rules, board_counts.c.grade
    totals = select(*key, func.sum(board_counts.c.boards)).join(lots).where(*begun, ~gone).group_by(*key)
    held = Counter({(version, grade): count for version, grade, count in db.execute(totals) if grade})
    every = select(lots.c.id, lots.c.until_ms, places.c.cut_ms).join_from(lots, places)
    running = db.execute(every.where(*begun, lots.c.until_ms.is_(None) | (lots.c.until_ms > at_ms))).all()
    if any(lot.cut_ms > at_ms for lot in running):
        return None
    ids, until_ms = (
        [lot.id for lot in running],
        max((lot.until_ms or AFTER_EVERYTHING_MS for lot in running), default=0),
    )
    later = Stretch(at_ms + 1, until_ms, place_id)
    for version, grade, count in sums_over(db, later, ("rules", "grade"), ("boards",), lambda t: [t.c.lot_id.in_(ids)]):
        held[version, grade] -= count * bool(grade)
    return +held
