"""Grades a lot's stored boards again, from their reports: under other rules, prices or scales."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, bindparam, select, tuple_

from aggregator.grading.rule_set import RuleSet
from aggregator.line.sides import graded, sides_of
from aggregator.line.tally import Tally
from aggregator.store import lots
from aggregator.store.database import Database, now_ms
from aggregator.store.tables import boards
from aggregator.yard.lots import Outturn, get_lot, outturn

AT_ONCE = 100  # boards in a transaction, which holds up the sorter

_UPDATE = boards.update().where(boards.c.id == bindparam("board_id"))


class Change(BaseModel):
    before: str
    after: str
    boards: int


class Regraded(BaseModel):
    lot: int
    rules: str
    stored: bool = Field(description="False after a dry run, which changes nothing.")
    before: Outturn
    after: Outturn
    changes: list[Change] = Field(description="Of the boards whose grade has another name.")


def regrade(database: Database, lot_id: int, rules: RuleSet, dry_run: bool = False) -> Regraded:
    """If it is cut short, each board has one grade or the other, and running it again finishes it."""
    with database.reading() as db:
        lot = get_lot(db, lot_id)
    if not dry_run:
        with database.writing() as db:
            lots.grade_by(db, lot_id, rules, now_ms())
    after, changes = Tally(), Counter[tuple[str, str]]()
    for rows, fresh in _graded_again(database, lot_id, rules):
        for row, columns in zip(rows, fresh, strict=True):
            after.add({"lot_id": lot_id, **columns})
            changes[row.grade, columns["grade"]] += 1
        if not dry_run:
            with database.writing() as db:
                _store(db, lot_id, dict(zip(map(_made_of, rows), fresh, strict=True)), rules)
    return Regraded(
        lot=lot_id,
        rules=rules.version,
        stored=not dry_run,
        before=Outturn(**{name: getattr(lot, name) for name in Outturn.model_fields}),
        after=outturn(after.counts, {rules.version: rules}, lot.thickness_mm, lot.sawn_logs_m3),
        changes=[Change(before=old, after=new, boards=n) for (old, new), n in changes.most_common() if old != new],
    )


def _graded_again(
    database: Database, lot_id: int, rules: RuleSet
) -> Iterator[tuple[list[Row[Any]], list[dict[str, Any]]]]:
    """Newest first, so that a lot that is running comes to an end."""
    order, before = (boards.c.captured_ms, boards.c.id), (2**62, 0)
    while True:
        with database.reading() as db:
            query = select(boards).where(*lots.holding(db, lot_id), tuple_(*order) < before)
            rows = list(db.execute(query.order_by(*(column.desc() for column in order)).limit(AT_ONCE)))
            faces = sides_of(db, rows)
        if not rows:
            return
        yield rows, [graded(sides, row.two_faced, rules) for row, sides in zip(rows, faces, strict=True)]
        before = rows[-1].captured_ms, rows[-1].id


def _made_of(row: Row[Any]) -> tuple[int, int | None, int | None]:
    return row.id, row.top_id, row.bottom_id


def _store(db: Connection, lot_id: int, fresh: dict[Any, dict[str, Any]], rules: RuleSet) -> None:
    """The boards are read again, since one may have had its second face meanwhile, or gone to another lot."""
    tally, changed = Tally(), []
    for row in db.execute(
        select(boards).where(boards.c.id.in_(key[0] for key in fresh), boards.c.lot_id == lot_id)
    ).all():
        columns = fresh.get(_made_of(row)) or graded(sides_of(db, [row])[0], row.two_faced, rules)
        tally.change(row._mapping, columns)
        first = {"first_grade": row.first_grade or row.grade, "first_rules": row.first_rules or row.rules}
        changed.append({"board_id": row.id, **columns, **first})
    if changed:
        db.execute(_UPDATE, changed)
        tally.save(db)
