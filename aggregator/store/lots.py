"""Lots as people record them: changed over, described, packed and dispatched."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select
from sqlalchemy.dialects.sqlite import insert

from aggregator.grading.rule_set import RuleSet
from aggregator.line.settings import LotDetails, StockState
from aggregator.line.tally import Tally
from aggregator.store import piles, rule_sets
from aggregator.store.lines import Line, lines_of
from aggregator.store.names import Conflict, NotFound
from aggregator.store.tables import board_counts, boards, lot_states, lots
from aggregator.yard.paging import to_time
from protocol.errors import SetupError

NOT_JUDGED = "not judged"
PRICES = {"prices_per_m3"}


def row_of(db: Connection, lot_id: int) -> Row[Any]:
    if row := db.execute(select(lots).where(lots.c.id == lot_id)).first():
        return row
    raise NotFound(f"there is no lot {lot_id}")


def meant_by(db: Connection, name_or_id: str) -> int:
    wanted = " ".join(name_or_id.split()).casefold()
    every = {lot_id: details.get("name", "") for lot_id, details in db.execute(select(lots.c.id, lots.c.details))}
    named = [lot_id for lot_id, name in every.items() if name and name.casefold() == wanted]
    found = {*named, *(lot_id for lot_id in every if wanted == f"#{lot_id}" or (wanted == str(lot_id) and not named))}
    if len(found) > 1:
        raise SetupError(
            f"{name_or_id}: several lots have this name; say {' or '.join(f'#{n}' for n in sorted(found))}"
        )
    if not found:
        raise NotFound(f"there is no lot {name_or_id}; `timberwatch lots list` shows them")
    return int(found.pop())


def holding(db: Connection, lot_id: int) -> list[ColumnElement[bool]]:
    """Picks its rows of `boards`."""
    lot = row_of(db, lot_id)
    passed = boards.c.captured_ms.between(lot.since_ms, (lot.until_ms or piles.AFTER_EVERYTHING_MS) - 1)
    return [boards.c.place_id == lot.place_id, passed]


def change_over(db: Connection, line: Line, details: LotDetails, rules: RuleSet | None, since_ms: int, now: int) -> int:
    """Ends the running lot. The boards that have passed from `since_ms` on go to the new one, graded as they are."""
    old = line.running
    if since_ms > now:
        raise SetupError("a lot cannot begin in the future")
    if since_ms < max(1, old.since_ms):
        raise SetupError(f"a lot cannot begin before the running one did, at {to_time(old.since_ms):%Y-%m-%d %X} UTC")
    db.execute(lots.update().where(lots.c.id == old.id).values(until_ms=since_ms))
    if rules:
        rule_sets.keep(db, rules, now)
    new = lots.insert().values(place_id=line.id, since_ms=since_ms, rules=rules and rules.version)
    lot_id: int = db.execute(new.returning(lots.c.id)).scalar_one()
    describe(db, lot_id, details)
    moved, tally = holding(db, lot_id), Tally()
    counted = select(boards.c.lot_id, boards.c.rules, boards.c.grade, boards.c.review, boards.c.area_mm2)
    for board in db.execute(counted.where(*moved)).mappings():
        tally.change(board, {"lot_id": lot_id})
    db.execute(boards.update().where(*moved).values(lot_id=lot_id))
    tally.save(db)
    return lot_id


def close(db: Connection, lot_id: int, now_ms: int) -> None:
    lot = row_of(db, lot_id)
    if lot.until_ms is None:
        change_over(db, lines_of(db, [lot.place_id])[lot.place_id], LotDetails(), None, now_ms, now_ms)


def describe(db: Connection, lot_id: int, changes: LotDetails) -> None:
    """Only the fields that were given change."""
    given = changes.model_dump(include=changes.model_fields_set & set(LotDetails.model_fields))
    values = {}
    if "pile" in given:
        pile = given.pop("pile")
        values["pile_id"] = pile and piles.ids_by_name(db).get(pile.casefold())
        if pile and not values["pile_id"]:
            raise SetupError(f"there is no pile named {pile}; `timberwatch piles list` shows them")
    details = {key: value for key, value in (row_of(db, lot_id).details | given).items() if value is not None}
    db.execute(lots.update().where(lots.c.id == lot_id).values(details=details, **values))


def rules_of(db: Connection, lot_id: int) -> RuleSet:
    """Its own, or else those that have graded most of its boards."""
    its = select(board_counts.c.rules).where(board_counts.c.lot_id == lot_id, board_counts.c.boards > 0)
    commonest = its.group_by(board_counts.c.rules).order_by(func.sum(board_counts.c.boards).desc()).limit(1)
    version = row_of(db, lot_id).rules or db.scalar(commonest)
    return rule_sets.stored(db, version) if version else rule_sets.usual(db)


def grade_by(db: Connection, lot_id: int, rules: RuleSet, now_ms: int) -> None:
    """Before its boards are regraded. Under other limits they have to be sorted again, so its packs are undone."""
    if StockState.DISPATCHED in states_of(db, [lot_id]).values():
        raise Conflict(f"lot {lot_id} has been dispatched, whole or in part; restock it first, or make a dry run")
    if rules.model_dump(exclude=PRICES) != rules_of(db, lot_id).model_dump(exclude=PRICES):
        db.execute(lot_states.delete().where(lot_states.c.lot_id == lot_id))
    rule_sets.keep(db, rules, now_ms)
    db.execute(lots.update().where(lots.c.id == lot_id).values(rules=rules.version))


def states_of(db: Connection, lot_ids: Sequence[int]) -> Mapping[tuple[int, str], StockState]:
    """By lot and grade. Any other is loose."""
    rows = db.execute(select(lot_states).where(lot_states.c.lot_id.in_(lot_ids)))
    return {(row.lot_id, row.grade): StockState(row.state) for row in rows}


def move(db: Connection, lot_id: int, state: StockState, grades: Sequence[str], by: str, now_ms: int) -> None:
    """Those grades of a lot or, without any, all of it: also the boards whose reports are still to come."""
    if row_of(db, lot_id).until_ms is None:
        raise Conflict(f"lot {lot_id} is still running; close it, or change over to the next, first")
    held = db.scalars(select(board_counts.c.grade).where(board_counts.c.lot_id == lot_id, board_counts.c.boards > 0))
    known = {(name or NOT_JUDGED).casefold(): name for name in (*rules_of(db, lot_id).ranking, *held, "")}
    if unknown := [grade for grade in grades if grade.strip().casefold() not in known]:
        raise SetupError(f"{unknown[0]}: not a grade of this lot; it has {', '.join(filter(None, known.values()))}")
    chosen = {known[grade.strip().casefold()] for grade in grades} or set(known.values())
    if state is StockState.PACKED:
        gone = {grade for (_, grade), its in states_of(db, [lot_id]).items() if its is StockState.DISPATCHED}
        if chosen <= gone or (grades and chosen & gone):
            raise Conflict("what has been dispatched cannot be packed; restock it first")
        chosen -= gone
    moved = {"state": state, "at_ms": now_ms, "moved_by": by}
    upsert = insert(lot_states).on_conflict_do_update(
        lot_states.primary_key, set_=moved, where=lot_states.c.state != state
    )
    db.execute(upsert, [{"lot_id": lot_id, "grade": grade, **moved} for grade in chosen])
