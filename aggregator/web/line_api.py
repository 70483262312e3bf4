"""The routes for saw lines: their boards, lots, rules and sorters."""

from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import Query, Response
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from aggregator.grading.rule_set import RuleSet
from aggregator.line import review
from aggregator.line.comparison import Comparison, compare
from aggregator.line.orders import NewGrades, NewLot, Terms, start_lot
from aggregator.line.regrade import Regraded, regrade
from aggregator.line.settings import MOVES, LineSettings, LotDetails, strict
from aggregator.store import lines, rule_sets, sorters
from aggregator.store import lots as records
from aggregator.store.changes import mention
from aggregator.store.database import Database, now_ms
from aggregator.store.names import NotFound, plain
from aggregator.web.access import Caller, Reading, Store
from aggregator.web.routing import A_FILE, BoardCursor, Content, Id, Paged, found, routers_by_role
from aggregator.yard import boards, downgrades, lots, shifts
from aggregator.yard.board_selection import Selection
from aggregator.yard.paging import Page, sliced
from aggregator.yard.periods import Period

TOML = "application/toml"
RULES = "A name or a version, as `GET rules` lists them."

viewer, manager, admin = routers = routers_by_role()


class BoardQuery(Paged, Selection):
    cursor: BoardCursor = None


class LotQuery(Paged, lots.LotSelection):
    pass


class ShiftQuery(Paged, Period):
    cursor: BoardCursor = None


class DowngradeQuery(Paged, Period):
    pass


class LineQuery(Paged):
    search: str = Field(default="", description="Part of its name.")


class RulesQuery(Paged):
    search: str = Field(default="", description="Part of its name or version.")


class SorterQuery(Paged):
    line: str | None = Field(default=None, description="Its name.")


class Line(LineSettings):
    model_config = ConfigDict(json_schema_extra=None)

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


class Grades(BaseModel):
    model_config = strict({"grades": ["Special", "1"]})

    grades: list[str] = Field(default=[], description="All of the lot, if there are none.")


class NewSorter(BaseModel):
    model_config = strict({"name": "gate"})

    name: str
    line: str | None = Field(default=None, description="Needed where there are several.")


def _line(db: Connection, line: lines.Line) -> Line:
    known = {"id": line.id, "name": line.name, "two_faced": line.two_faced, "running_lot": line.running.id}
    sorting = {"sorters": [sorter.name for sorter in line.sorters], "without_a_lane": lines.without_a_lane(db, line)}
    return Line.model_validate(dict(line.settings) | known | sorting)


def _board(database: Database, board_id: int) -> boards.Board:
    """Once it is committed, so that ingest does not wait for its crosscuts."""
    with database.reading() as db:
        return get_board(db, board_id)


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


@manager.put("/boards/{board_id}/review")
def review_board(database: Store, board_id: Id, given: review.Review, caller: Caller) -> boards.Board:
    """Gives any board a grade, or confirms the one that it has, and takes it out of the queue."""
    with database.writing() as db:
        review.review(db, board_id, given, caller, now_ms())
    return _board(database, board_id)


@manager.delete("/boards/{board_id}/review")
def undo_review(database: Store, board_id: Id) -> boards.Board:
    """The board has the cameras' grade again, and is back in the queue if they had marked it."""
    with database.writing() as db:
        review.withdraw(db, board_id)
    return _board(database, board_id)


@viewer.get("/shifts")
def list_shifts(db: Reading, query: Annotated[ShiftQuery, Query()]) -> Page[shifts.ShiftOutturn]:
    """Each line's shifts that had boards, newest first. One that reaches into the period is given whole."""
    return shifts.list_shifts(db, query, query.limit, query.cursor)


@viewer.get("/downgrades")
def list_downgrades(db: Reading, query: Annotated[DowngradeQuery, Query()]) -> Page[downgrades.Downgrade]:
    """The limits that kept boards from the best grade, commonest first."""
    return downgrades.list_downgrades(db, query, query.limit, query.cursor)


@viewer.get("/lines")
def list_lines(db: Reading, query: Annotated[LineQuery, Query()]) -> Page[Line]:
    """Oldest first."""
    ids = sorted(line_id for name, line_id in lines.ids_by_name(db).items() if plain(query.search) in name)
    page = sliced(ids, query.limit, query.cursor)
    items = [_line(db, line) for line in lines.lines_of(db, page.items).values()]
    return Page(items=items, total=page.total, next=page.next)


@manager.patch("/lines/{line_id}")
def configure_line(database: Store, line_id: Id, changes: LineSettings) -> Line:
    """A field that is left out stays as it is."""
    with database.writing() as db:
        return _line(db, lines.configure(db, found(lines.lines_of(db, [line_id]).get(line_id), "line"), changes))


@viewer.get("/lots")
def list_lots(db: Reading, query: Annotated[LotQuery, Query()]) -> Page[lots.Lot]:
    """Newest first."""
    return lots.list_lots(db, query, query.limit, query.cursor)


@viewer.get("/lots/{lot_id}")
def get_lot(db: Reading, lot_id: Id) -> lots.Lot:
    return lots.get_lot(db, lot_id)


@viewer.get("/lots/{lot_id}/comparison")
def compare_rules(
    db: Reading,
    lot_id: Id,
    b: Annotated[str, Query(min_length=1, description=RULES, examples=["en"])],
    a: Annotated[str | None, Query(description="The same; by default the lot's own.")] = None,
    whole: Annotated[bool, Query(description="Grade every board, and not a sample. That takes longer.")] = False,
) -> Comparison:
    """What regrading under each would give. It changes nothing."""
    own = records.rules_of(db, lot_id)
    first, second = (Terms(rules=name).applied_to(db, own, None) or own for name in (a, b))
    return compare(db, lot_id, first, second, whole)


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
    """Grades its stored boards again, under other rules or prices. Graders' grades stay."""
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
def list_rules(db: Reading, query: Annotated[RulesQuery, Query()]) -> Page[Rules]:
    """The shipped ones, and every version that was loaded or has graded a board."""
    chosen = [_rules(rules) for rules in rule_sets.every(db) if query.search.casefold() in rules.version.casefold()]
    return sliced(chosen, query.limit, query.cursor)


@viewer.get("/rules/{name_or_version:path}/file", response_class=Response, responses={200: {"content": {TOML: {}}}})
def get_rule_file(db: Reading, name_or_version: str) -> Response:
    """To edit. Sent back to `POST rules` as it is, it has the same version."""
    rules = rule_sets.named(db, name_or_version, NotFound)
    saved_as = f"attachment; filename*=UTF-8''{quote(rules.name, safe='')}.toml"
    return Response(rules.as_file(), media_type=TOML, headers={"Content-Disposition": saved_as})


@manager.post("/rules", status_code=201, openapi_extra=A_FILE)
def add_rules(database: Store, content: Content) -> Rules:
    """The body is a rule file. Lots can then be given its `version`."""
    rules = RuleSet.parsed(content, "the rule file")
    mention(database, rules.version)
    with database.writing() as db:
        rule_sets.load(db, rules, now_ms())
    return _rules(rules)


@viewer.get("/sorters")
def list_sorters(db: Reading, query: Annotated[SorterQuery, Query()]) -> Page[sorters.Listener]:
    """By name, without their passwords and keys."""
    return sliced(sorters.listeners(db, lines.id_of(db, query.line) if query.line else None), query.limit, query.cursor)


@admin.post("/sorters", status_code=201)
def add_sorter(database: Store, new: NewSorter) -> sorters.Login:
    """Its password is shown this once."""
    with database.writing() as db:
        return sorters.add(db, new.name, lines.named(db, new.line).id)


@admin.delete("/sorters/{name}", status_code=204)
def remove_sorter(database: Store, name: str) -> None:
    with database.writing() as db:
        found(sorters.remove(db, name), "sorter")
