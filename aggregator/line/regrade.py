"""Grades a lot's stored boards again, from their reports: under other rules, prices or scales."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, bindparam, select

from aggregator.grading.rule_set import RuleSet
from aggregator.line.sides import Side, graded, sides_of
from aggregator.line.tally import Tally
from aggregator.store import lots
from aggregator.store.database import Database, now_ms
from aggregator.store.enrolment import enrolled
from aggregator.store.tables import boards, nodes, reports
from aggregator.yard.lots import Outturn, get_lot, outturn

AT_ONCE = 100  # boards in a transaction, which holds up the sorter

_UPDATE = boards.update().where(boards.c.id == bindparam("board_id"))
_RESCALE = reports.update().where(reports.c.id == bindparam("report_id"))


class Regrading(NamedTuple):
    rules: RuleSet
    chosen: bool  # the lot keeps them as its own
    remeasure: bool = False  # by each camera's present scale; a face that had none takes it in any case
    dry_run: bool = False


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
    unpacks: bool = Field(description="Boards were packed, and have to be sorted again.")
    drops_prices: bool = Field(description="The lot had prices, and these rules have none for their grades.")


class _Board(NamedTuple):
    row: Row[Any]
    sides: list[Side]
    columns: dict[str, Any]


def regrade(database: Database, lot_id: int, how: Regrading) -> Regraded:
    """If it is cut short, each board has one grade or the other, and running it again finishes it."""
    rules, after, moves = how.rules, Tally(), Counter[tuple[str, str]]()
    with database.reading() if how.dry_run else database.writing() as db:
        lot, packed = get_lot(db, lot_id), lots.is_packed(db, lot_id)
        lots.check_whole(db, lot_id)
        if not how.dry_run:
            lots.begin_regrading(db, lot_id, rules, how.chosen, now_ms())
    for chunk in _chunks(database, lot_id, how):
        for row, _, columns in chunk:
            after.add({"lot_id": lot_id, **columns})
            moves[row.grade, columns["grade"]] += 1
        if not how.dry_run:
            with database.writing() as db:
                _store(db, lot_id, chunk, how)
    if not how.dry_run:
        with database.writing() as db:
            lots.go_on_regrading(db, lot_id, rules, finished=True)
    changes = [Change(before=old, after=new, boards=n) for (old, new), n in moves.most_common() if old != new]
    return Regraded(
        lot=lot_id,
        rules=rules.version,
        stored=not how.dry_run,
        before=Outturn(**{name: getattr(lot, name) for name in Outturn.model_fields}),
        after=outturn(after.counts, {rules.version: rules}, lot.thickness_mm, lot.sawn_logs_m3),
        changes=changes,
        unpacks=packed and bool(changes),
        drops_prices=not rules.prices and any(each.price_per_m3 for each in lot.by_grade),
    )


def _chunks(database: Database, lot_id: int, how: Regrading) -> Iterator[list[_Board]]:
    """Newest first, so that a lot that is running comes to an end."""
    before, newest_first = None, (boards.c.captured_ms.desc(), boards.c.id.desc())
    while True:
        with database.reading() as db:
            query = select(boards).where(*lots.holding(db, lot_id, before)).order_by(*newest_first)
            chunk = _graded(db, db.execute(query.limit(AT_ONCE)).all(), how)
        if not chunk:
            return
        yield chunk
        before = chunk[-1].row.captured_ms, chunk[-1].row.id


def _graded(db: Connection, rows: Sequence[Row[Any]], how: Regrading) -> list[_Board]:
    if not rows:
        return []
    present, found = {node.name: node.scale for node in enrolled(db, nodes.c.place_id == rows[0].place_id)}, []
    for row, sides in zip(rows, sides_of(db, rows), strict=True):
        sides = [side._replace(scale=present[side.node]) if how.remeasure or not side.scale else side for side in sides]
        found.append(_Board(row, sides, graded(sides, row.two_faced, how.rules)))
    return found


def _store(db: Connection, lot_id: int, chunk: list[_Board], how: Regrading) -> None:
    """The boards are read again, since one may have had its second face meanwhile, or gone to another lot."""
    lots.go_on_regrading(db, lot_id, how.rules)
    fresh, tally, changed, scales = {board.row.id: board for board in chunk}, Tally(), [], []
    for row in db.execute(select(boards).where(boards.c.id.in_(fresh), boards.c.lot_id == lot_id)).all():
        _, sides, columns = fresh[row.id] if fresh[row.id].row == row else _graded(db, [row], how)[0]
        tally.change(row._mapping, columns)
        first = {"first_grade": row.first_grade or row.grade, "first_rules": row.first_rules or row.rules}
        changed.append({"board_id": row.id, **columns, **first})
        scales += [{"report_id": side.report_id, **side.scale._asdict()} for side in sides if side.scale]
    if any(board.row.grade != board.columns["grade"] for board in chunk):
        lots.unpack(db, lot_id)
    for statement, values in ((_UPDATE, changed), (_RESCALE, scales)):
        if values:
            db.execute(statement, values)
    tally.save(db)
