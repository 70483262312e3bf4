"""The routes for saw lines: their boards, lots, rules and sorters."""

from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from aggregator.grading.rule_set import RuleSet
from aggregator.line.orders import NewGrades, NewLot, start_lot
from aggregator.line.regrade import Regraded, regrade
from aggregator.line.settings import MOVES, LineSettings, LotDetails
from aggregator.store import lines, rule_sets, sorters
from aggregator.store import lots as records
from aggregator.store.database import now_ms
from aggregator.web.access import Caller, Reading, Store
from aggregator.web.routing import (
    A_FILE,
    DEFAULT_LIMIT,
    BoardCursor,
    Content,
    Cursor,
    Id,
    Limit,
    found,
    routers_by_role,
)
from aggregator.yard import boards, lots
from aggregator.yard.paging import Page, whole

viewer, manager, admin = routers = routers_by_role()


class BoardQuery(boards.Selection):
    limit: Limit = DEFAULT_LIMIT
    cursor: BoardCursor = None


class Line(LineSettings):
    id: int
    name: str
    two_faced: bool = Field(description="It has a camera for each face.")
    running_lot: int
    sorters: list[str]
    without_a_lane: list[str] = Field(description="The running lot's grades that take the default lane.")


class Rules(BaseModel):
    name: str
    version: str
    content: RuleSet


class Grades(BaseModel, extra="forbid"):
    grades: list[str] = Field(default=[], description="All of the lot, if there are none.")


class NewSorter(BaseModel, extra="forbid"):
    name: str
    line: str | None = Field(default=None, description="Needed where there are several.")


def _line(db: Connection, line: lines.Line) -> Line:
    known = {"id": line.id, "name": line.name, "two_faced": line.two_faced, "running_lot": line.running.id}
    sorting = {"sorters": [sorter.name for sorter in line.sorters], "without_a_lane": lines.without_a_lane(db, line)}
    return Line.model_validate(dict(line.settings) | known | sorting)


def _rules(rules: RuleSet) -> Rules:
    return Rules(name=rules.name, version=rules.version, content=rules)


@viewer.get("/boards")
def list_boards(db: Reading, query: Annotated[BoardQuery, Query()]) -> Page[boards.Board]:
    """Newest first, without their crosscuts."""
    return boards.list_boards(db, query, query.limit, query.cursor)


@viewer.get("/boards/{board_id}")
def get_board(db: Reading, board_id: Id, rules: str | None = None) -> boards.Board:
    """With its crosscuts. With `rules`, as those would grade it."""
    return found(boards.get_board(db, board_id, rule_sets.named(db, rules) if rules else None), "board")


@viewer.get("/lines")
def list_lines(db: Reading) -> Page[Line]:
    return whole([_line(db, line) for line in lines.every_line(db)])


@manager.patch("/lines/{line_id}")
def configure_line(database: Store, line_id: Id, changes: LineSettings) -> Line:
    """A field that is left out stays as it is."""
    with database.writing() as db:
        return _line(db, lines.configure(db, found(lines.lines_of(db, [line_id]).get(line_id), "line"), changes))


@viewer.get("/lots")
def list_lots(
    db: Reading, line: str | None = None, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[lots.Lot]:
    """Newest first."""
    return lots.list_lots(db, limit, cursor, lines.named(db, line).id if line else None)


@viewer.get("/lots/{lot_id}")
def get_lot(db: Reading, lot_id: Id) -> lots.Lot:
    return lots.get_lot(db, lot_id)


@manager.post("/lots", status_code=201)
def change_over(database: Store, new: NewLot) -> lots.Lot:
    """Ends the line's running lot, and begins this one."""
    return start_lot(database, new)


@manager.patch("/lots/{lot_id}")
def describe_lot(database: Store, lot_id: Id, changes: LotDetails) -> lots.Lot:
    """A field that is left out stays as it is; null clears it."""
    with database.writing() as db:
        records.describe(db, lot_id, changes)
        return lots.get_lot(db, lot_id)


@manager.post("/lots/{lot_id}/close")
def close_lot(database: Store, lot_id: Id) -> lots.Lot:
    """Any further boards go to a lot without a name."""
    with database.writing() as db:
        records.close(db, lot_id, now_ms())
        return lots.get_lot(db, lot_id)


@manager.post("/lots/{lot_id}/regrade")
def regrade_lot(database: Store, db: Reading, lot_id: Id, asked: NewGrades) -> Regraded:
    return regrade(database, lot_id, asked.of_lot(db, lot_id))


@manager.post("/lots/{lot_id}/{move}")
def move_lot(
    database: Store,
    lot_id: Id,
    move: Literal["pack", "dispatch", "restock"],
    caller: Caller,
    part: Grades | None = None,
) -> lots.Lot:
    """`restock` undoes either of the others."""
    with database.writing() as db:
        records.move(db, lot_id, MOVES[move], part.grades if part else [], caller, now_ms())
        return lots.get_lot(db, lot_id)


@viewer.get("/rules")
def list_rules(db: Reading) -> Page[Rules]:
    """The shipped ones, and every version that was loaded or has graded a board."""
    return whole([_rules(rules) for rules in rule_sets.every(db)])


@manager.post("/rules", status_code=201, openapi_extra=A_FILE)
def add_rules(database: Store, content: Content) -> Rules:
    """The body is a rule file. Lots can then be given its `version`."""
    rules = RuleSet.parsed(content, "the rule file")
    with database.writing() as db:
        rule_sets.load(db, rules, now_ms())
    return _rules(rules)


@admin.post("/sorters", status_code=201)
def add_sorter(database: Store, new: NewSorter) -> sorters.Login:
    """Its password is shown this once."""
    with database.writing() as db:
        return sorters.add(db, new.name, lines.named(db, new.line).id)


@admin.delete("/sorters/{name}", status_code=204)
def remove_sorter(database: Store, name: str) -> None:
    with database.writing() as db:
        found(sorters.remove(db, name), "sorter")
