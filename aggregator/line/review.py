"""A grader's word on a board, which stands in place of the camera's grade."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, Row, select

from aggregator.line.sides import Word, graded, sides_of
from aggregator.line.tally import Tally
from aggregator.store import lots, rule_sets
from aggregator.store.names import Conflict, NotFound
from aggregator.store.tables import boards
from protocol.errors import SetupError

MAX_NOTE = 500


class Review(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        str_strip_whitespace=True,
        json_schema_extra={"examples": [{"grade": "2", "note": "The knot is loose."}]},
    )

    grade: str | None = Field(default=None, max_length=60, description="Null confirms the present one.")
    note: str | None = Field(default=None, max_length=MAX_NOTE, pattern=r"^[^\x00]*$")


def review(db: Connection, board_id: int, given: Review, by: str, now_ms: int) -> None:
    """It replaces any earlier one."""
    row = _row_of(db, board_id)
    rules = rule_sets.stored(db, row.rules)
    if not (grade := row.grade if given.grade is None else rules.spelt(given.grade)):
        raise SetupError("this board could not be judged, so it has no grade to confirm; choose one")
    camera = camera_grade(row)
    word = Word(
        by=by,
        at_ms=now_ms,
        note=given.note or None,
        grade=grade,
        ranking=list(rules.ranking),
        camera_then=camera,
        camera_now=camera,
    )
    _settle(db, row, word)


def withdraw(db: Connection, board_id: int) -> None:
    if (row := _row_of(db, board_id)).reviewed:
        _settle(db, row, None)


def camera_grade(row: Row[Any]) -> str:
    """Of a row of `boards`. Empty where no view was usable."""
    grade: str = row.reviewed["camera_now"] if row.reviewed else row.grade
    return grade


def _row_of(db: Connection, board_id: int) -> Row[Any]:
    if row := db.execute(select(boards).where(boards.c.id == board_id)).first():
        return row
    raise NotFound(f"there is no board {board_id}")


def _settle(db: Connection, row: Row[Any], word: Word | None) -> None:
    columns = graded(sides_of(db, [row])[0], row.two_faced, rule_sets.stored(db, row.rules), word)
    _check_in_stock(db, row, columns)
    db.execute(boards.update().where(boards.c.id == row.id).values(columns | {"reviewed": columns.get("reviewed")}))
    (tally := Tally()).change(row._mapping, columns)
    tally.save(db)


def _check_in_stock(db: Connection, row: Row[Any], columns: Mapping[str, Any]) -> None:
    """A board can be taken from one pack to another, but neither out of a load that has left nor into one."""
    if row.grade != columns["grade"]:
        for grade in sorted(lots.dispatched(db, row.lot_id) & {row.grade, columns["grade"]}):
            which = f"grade {grade}" if grade else "what was not judged"
            raise Conflict(f"{which} of lot {row.lot_id} has been dispatched; restock it first")
