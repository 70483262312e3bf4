"""Lots as people record them: changed over, described, packed and dispatched."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, func, select, tuple_

from aggregator.grading.rule_set import RuleSet
from aggregator.line.settings import LotDetails, StockState
from aggregator.line.tally import Tally, sweep
from aggregator.store import piles, rule_sets
from aggregator.store.lines import Line, lines_of
from aggregator.store.names import Conflict, NotFound, plain
from aggregator.store.statements import upsert
from aggregator.store.tables import board_counts, boards, lot_states, lots, places
from aggregator.yard.paging import to_time
from protocol.errors import SetupError

NOT_JUDGED = "not judged"

_LOT = select(lots).where(lots.c.id == bindparam("id"))


def row_of(db: Connection, lot_id: int) -> Row[Any]:
    if row := db.execute(_LOT, {"id": lot_id}).first():
        return row
    raise NotFound(f"there is no lot {lot_id}")


def _ids_by_name(db: Connection) -> dict[str, int]:
    every = db.execute(select(lots.c.id, lots.c.details))
    return {details["name"].casefold(): lot_id for lot_id, details in every if "name" in details}


def meant_by(db: Connection, name_or_id: str) -> int:
    wanted = plain(name_or_id)
    if lot_id := _ids_by_name(db).get(wanted):
        return lot_id
    if re.fullmatch("#?[0-9]{1,9}", wanted):
        return int(row_of(db, int(wanted.removeprefix("#"))).id)
    raise NotFound(f"there is no lot {name_or_id}; `timberwatch lots list` shows them")


def holding(db: Connection, lot_id: int, through_ms: int = piles.AFTER_EVERYTHING_MS) -> list[ColumnElement[bool]]:
    """Picks its rows of `boards`, by their line and by their time."""
    lot = row_of(db, lot_id)
    last_ms = min(through_ms, (lot.until_ms or piles.AFTER_EVERYTHING_MS) - 1)
    return [boards.c.place_id == lot.place_id, boards.c.captured_ms.between(lot.since_ms, last_ms)]


def boards_before(db: Connection, lot_id: int, last: Row[Any] | None, how_many: int) -> Sequence[Row[Any]]:
    """Its newest rows of `boards`, or those that come next after `last`."""
    query = select(boards).order_by(boards.c.captured_ms.desc(), boards.c.id.desc()).limit(how_many)
    if last is None:
        return db.execute(query.where(*holding(db, lot_id))).all()
    earlier = tuple_(boards.c.captured_ms, boards.c.id) < (last.captured_ms, last.id)
    return db.execute(query.where(*holding(db, lot_id, last.captured_ms), earlier)).all()


def change_over(db: Connection, line: Line, details: LotDetails, rules: RuleSet | None, since_ms: int, now: int) -> int:
    """Ends the running lot. The boards that have passed from `since_ms` on go to the new one, graded as they are."""
    old = line.running
    if since_ms > now:
        raise SetupError("a lot cannot begin in the future")
    if since_ms < max(1, old.since_ms):
        raise SetupError(f"a lot cannot begin before the running one did, at {to_time(old.since_ms):%Y-%m-%d %X} UTC")
    if since_ms <= db.execute(select(places.c.cut_ms).where(places.c.id == line.id)).scalar_one():
        raise SetupError("a lot cannot begin so early: retention has taken the boards of that time")
    db.execute(lots.update().where(lots.c.id == old.id).values(until_ms=since_ms))
    if rules:
        rule_sets.keep(db, rules, now)
    new = lots.insert().values(place_id=line.id, since_ms=since_ms, rules=rules and rules.version)
    lot_id: int = db.execute(new.returning(lots.c.id)).scalar_one()
    describe(db, lot_id, details)
    moved, tally = holding(db, lot_id), Tally()
    tally.add_stored(db, *moved, times=-1)
    db.execute(boards.update().where(*moved).values(lot_id=lot_id))
    tally.add_stored(db, *moved)
    tally.save(db)
    sweep(db, line.id, since_ms)
    return lot_id


def close(db: Connection, lot_id: int, now_ms: int) -> None:
    lot = row_of(db, lot_id)
    if lot.until_ms is None:
        change_over(db, lines_of(db, [lot.place_id])[lot.place_id], LotDetails(), None, now_ms, now_ms)


def describe(db: Connection, lot_id: int, changes: LotDetails) -> None:
    """Only the fields that were given change."""
    given = changes.model_dump(include=changes.model_fields_set & set(LotDetails.model_fields))
    if (name := given.get("name")) and _ids_by_name(db).get(name.casefold(), lot_id) != lot_id:
        raise Conflict(f"a lot named {name} exists already")
    values = {}
    if "pile" in given:
        pile = given.pop("pile")
        values["pile_id"] = pile and piles.id_of(db, pile)
    details = {key: value for key, value in (row_of(db, lot_id).details | given).items() if value is not None}
    db.execute(lots.update().where(lots.c.id == lot_id).values(details=details, **values))


def rules_of(db: Connection, lot_id: int) -> RuleSet:
    """Its own, or else those that have graded most of its boards; in either case with the policy of those."""
    its = select(board_counts.c.rules).where(board_counts.c.lot_id == lot_id, board_counts.c.boards > 0)
    commonest = its.group_by(board_counts.c.rules).order_by(func.sum(board_counts.c.boards).desc()).limit(1)
    versions = [version for version in (row_of(db, lot_id).rules, db.scalar(commonest)) if version]
    if not versions:
        return rule_sets.usual(db)
    own, of_most = rule_sets.stored(db, versions[0]), rule_sets.stored(db, versions[-1])
    return of_most if of_most.with_policy(own.policy).version == own.version else own


def check_whole(db: Connection, lot_id: int) -> None:
    if gone := db.scalar(select(func.sum(board_counts.c.pruned)).where(board_counts.c.lot_id == lot_id)):
        raise Conflict(f"lot {lot_id} cannot be regraded: retention has taken the reports of {gone} of its boards")


def begin_regrading(db: Connection, lot_id: int, rules: RuleSet, as_its_own: bool, now_ms: int) -> None:
    if dispatched(db, lot_id):
        raise Conflict(f"lot {lot_id} has been dispatched, whole or in part; restock it first, or make a dry run")
    rule_sets.keep(db, rules, now_ms)
    own = {"rules": rules.version} if as_its_own else {}
    db.execute(lots.update().where(lots.c.id == lot_id).values(regrading=rules.version, **own))


def go_on_regrading(db: Connection, lot_id: int, rules: RuleSet, finished: bool = False) -> None:
    if (lot := row_of(db, lot_id)).regrading != rules.version:
        raise Conflict(f"somebody else has regraded lot {lot_id} meanwhile, and that holds")
    if finished:
        db.execute(lots.update().where(lots.c.id == lot_id).values(regrading=None))
        sweep(db, lot.place_id, lot.since_ms)


def dispatched(db: Connection, lot_id: int) -> set[str]:
    """Its grades that have left."""
    return {grade for grade, state in _states(db, lot_id).items() if state is StockState.DISPATCHED}


def is_packed(db: Connection, lot_id: int) -> bool:
    return StockState.PACKED in _states(db, lot_id).values()


def unpack(db: Connection, lot_id: int) -> None:
    db.execute(lot_states.delete().where(lot_states.c.lot_id == lot_id))


def _states(db: Connection, lot_id: int) -> Mapping[str, StockState]:
    """By grade. Any other is loose."""
    return {
        row.grade: StockState(row.state) for row in db.execute(select(lot_states).where(lot_states.c.lot_id == lot_id))
    }


def move(db: Connection, lot_id: int, state: StockState, grades: Sequence[str], by: str, now_ms: int) -> None:
    """Those grades of a lot or, without any, all of it: also the boards whose reports are still to come."""
    if (lot := row_of(db, lot_id)).regrading:
        raise Conflict(f"lot {lot_id} is being regraded; if that was cut short, regrade it again")
    if lot.until_ms is None:
        raise Conflict(f"lot {lot_id} is still running; close it, or change over to the next, first")
    held = db.scalars(select(board_counts.c.grade).where(board_counts.c.lot_id == lot_id, board_counts.c.boards > 0))
    known = {(name or NOT_JUDGED).casefold(): name for name in (*rules_of(db, lot_id).ranking, *held, "")}
    if unknown := [grade for grade in grades if grade.strip().casefold() not in known]:
        raise SetupError(f"{unknown[0]}: not a grade of this lot; it has {', '.join(filter(None, known.values()))}")
    chosen = {known[grade.strip().casefold()] for grade in grades} or set(known.values())
    if state is StockState.PACKED:
        gone = dispatched(db, lot_id)
        if chosen <= gone or (grades and chosen & gone):
            raise Conflict("what has been dispatched cannot be packed; restock it first")
        chosen -= gone
    moved = {"state": state, "at_ms": now_ms, "moved_by": by}
    moving = upsert(db, lot_states).on_conflict_do_update(
        lot_states.primary_key, set_=moved, where=lot_states.c.state != state
    )
    db.execute(moving, [{"lot_id": lot_id, "grade": grade, **moved} for grade in chosen])
