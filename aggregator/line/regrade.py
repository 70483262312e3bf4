"""Grades a lot's stored boards again, from their reports: under other rules, prices or scales."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, select

from aggregator.grading.rule_set import RuleSet
from aggregator.line.review import camera_grade
from aggregator.line.sides import Side, graded, sides_of
from aggregator.line.tally import Tally
from aggregator.store import lots, rule_sets
from aggregator.store.database import Database, now_ms
from aggregator.store.enrolment import enrolled
from aggregator.store.statements import Values, change
from aggregator.store.tables import boards, nodes, reports
from aggregator.yard.lots import Lot, get_lot
from aggregator.yard.outturn import Outturn, outturn

AT_ONCE = 100  # boards in a transaction, which holds up the sorter


class Regrading(NamedTuple):
    rules: RuleSet
    chosen: bool  # the lot keeps them as its own
    remeasure: bool = False  # by each camera's present scale; a face that had none takes it in any case
    dry_run: bool = False
    keeps_policies: bool = False  # each board its own, so that new prices change no grade


class Change(BaseModel):
    """A grade is empty for boards that have none."""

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


class Fresh(NamedTuple):
    """A row of `boards`, and the columns that grading it again gives."""

    row: Row[Any]
    sides: list[Side]
    rules: RuleSet
    columns: dict[str, Any]


class Outcome:
    """What boards come to under some rules."""

    def __init__(self) -> None:
        self._rules, self._tally, self._moves = dict[str, RuleSet](), Tally(), Counter[tuple[str, str]]()

    def add(self, board: Fresh, before: str, times: int = 1) -> None:
        self._rules[board.rules.version] = board.rules
        self._tally.add({"place_id": 0, "captured_ms": 0, "lot_id": board.row.lot_id, **board.columns}, times)
        self._moves[before, board.columns["grade"]] += times

    def outturn(self, lot: Lot, logs_m3: float | None) -> Outturn:
        return outturn(self._tally.counts, self._rules, {lot.id: lot.thickness_mm}, logs_m3)

    @property
    def changes(self) -> list[Change]:
        return [Change(before=old, after=new, boards=n) for (old, new), n in self._moves.most_common() if old != new]


def regrade(
    database: Database, lot_id: int, how: Regrading, tell: Callable[[int, int], None] = lambda *_: None
) -> Regraded:
    """If it is cut short, each board has one grade or the other, and running it again finishes it."""
    rules, after, done = how.rules, Outcome(), 0
    with database.reading() if how.dry_run else database.writing() as db:
        lot, packed = get_lot(db, lot_id), lots.is_packed(db, lot_id)
        lots.check_whole(db, lot_id)
        if not how.dry_run:
            lots.begin_regrading(db, lot_id, rules, how.chosen, now_ms())
    for chunk in _chunks(database, lot_id, how):
        for board in chunk:
            after.add(board, board.row.grade)
        if not how.dry_run:
            with database.writing() as db:
                _store(db, lot_id, chunk, how)
        tell(done := done + len(chunk), lot.boards)
    if not how.dry_run:
        with database.writing() as db:
            lots.go_on_regrading(db, lot_id, rules, finished=True)
    return Regraded(
        lot=lot_id,
        rules=rules.version,
        stored=not how.dry_run,
        before=Outturn(**{name: getattr(lot, name) for name in Outturn.model_fields}),
        after=after.outturn(lot, lot.sawn_logs_m3),
        changes=after.changes,
        unpacks=packed and bool(after.changes),
        drops_prices=not rules.prices and any(each.price_per_m3 for each in lot.by_grade),
    )


def scaled_sides(db: Connection, rows: Sequence[Row[Any]], remeasure: bool = False) -> list[list[Side]]:
    """Of boards of one line."""
    present = {node.name: node.scale for node in enrolled(db, nodes.c.place_id == rows[0].place_id)} if rows else {}
    return [
        [replace(side, scale=present[side.node]) if remeasure or not side.scale else side for side in sides]
        for sides in sides_of(db, rows)
    ]


def regraded(row: Row[Any], sides: list[Side], rules: RuleSet) -> Fresh:
    return Fresh(row, sides, rules, graded(sides, row.two_faced, rules, row.reviewed))


def _chunks(database: Database, lot_id: int, how: Regrading) -> Iterator[list[Fresh]]:
    """Newest first, so that a lot that is running comes to an end."""
    last = None
    while True:
        with database.reading() as db:
            chunk = _graded(db, lots.boards_before(db, lot_id, last, AT_ONCE), how)
        if chunk:
            yield chunk
        if len(chunk) < AT_ONCE:
            return
        last = chunk[-1].row


def _graded(db: Connection, rows: Sequence[Row[Any]], how: Regrading) -> list[Fresh]:
    faces = scaled_sides(db, rows, how.remeasure)
    rules = {version: _in_place_of(rule_sets.stored(db, version), how) for version in {row.rules for row in rows}}
    return [regraded(row, sides, rules[row.rules]) for row, sides in zip(rows, faces, strict=True)]


def _in_place_of(old: RuleSet, how: Regrading) -> RuleSet:
    keeps = how.keeps_policies and old.limits_version == how.rules.limits_version
    return how.rules.with_policy(old.policy) if keeps else how.rules


def _store(db: Connection, lot_id: int, chunk: list[Fresh], how: Regrading) -> None:
    """The boards are read again: one may have had its second face or a review since, or gone to another lot."""
    lots.go_on_regrading(db, lot_id, how.rules)
    fresh, tally, kept = {board.row.id: board for board in chunk}, Tally(), {how.rules.version}
    plain, reviewed, scales = list[Values](), list[Values](), list[Values]()
    for row in db.execute(select(boards).where(boards.c.id.in_(fresh), boards.c.lot_id == lot_id)).all():
        _, sides, rules, columns = fresh[row.id] if fresh[row.id].row == row else _graded(db, [row], how)[0]
        if rules.version not in kept:
            rule_sets.keep(db, rules, now_ms())
            kept.add(rules.version)
        tally.change(row._mapping, columns)
        first = {"first_grade": row.first_grade or camera_grade(row), "first_rules": row.first_rules or row.rules}
        (reviewed if "reviewed" in columns else plain).append({**columns, **first, "id": row.id})
        scales += [{**side.scale._asdict(), "id": side.report_id} for side in sides if side.scale]
    if any(board.row.grade != board.columns["grade"] for board in chunk):
        lots.unpack(db, lot_id)
    for table, values in ((boards, plain), (boards, reviewed), (reports, scales)):
        change(db, table, values)
    tally.save(db)
