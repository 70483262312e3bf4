"""A grader's word on a board, which stands in place of the camera's grade."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, Row, select, tuple_

from aggregator.line.sides import Picked, Word, graded, models_of, sides_of
from aggregator.line.tally import Tally
from aggregator.store import lots, rule_sets
from aggregator.store.names import Conflict, NotFound
from aggregator.store.tables import boards
from protocol.errors import SetupError

MAX_NOTE = 500
RUN = 5  # graded boards in a row, after which a grader is taken to be grading every board


class Review(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        str_strip_whitespace=True,
        json_schema_extra={"examples": [{"grade": "2", "note": "The knot is loose."}]},
    )

    grade: str | None = Field(default=None, max_length=60, description="Null confirms the present one.")
    note: str | None = Field(default=None, max_length=MAX_NOTE, pattern=r"^[^\x00]*$")
    spot_check: bool = Field(default=False, description="The board was drawn by `GET policies/spot-check`.")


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
        rules=row.reviewed["rules"] if row.reviewed else row.rules,
        picked="at random" if given.spot_check else _picked(db, row),
        models=models_of(sides_of(db, [row])[0]),
    )
    _settle(db, row, word)


def withdraw(db: Connection, board_id: int) -> None:
    if (row := _row_of(db, board_id)).reviewed:
        _settle(db, row, None)


def camera_grade(row: Row[Any]) -> str:
    """Of a row of `boards`. Empty where no view was usable."""
    grade: str = row.reviewed["camera_now"] if row.reviewed else row.grade
    return grade


def _picked(db: Connection, row: Row[Any]) -> Picked:
    """Boards that a grader chose are mostly those that looked wrong, so they tell nothing of the others."""
    if row.reviewed:
        earlier: Picked = row.reviewed["picked"]
        return earlier
    if row.review:
        return "asked"
    at_ms, order, own = boards.c.captured_ms, tuple_(boards.c.captured_ms, boards.c.id), (row.captured_ms, row.id)
    graded_ones = select(boards.c.reviewed.is_not(None)).where(boards.c.place_id == row.place_id).limit(RUN)
    before = graded_ones.where(at_ms <= row.captured_ms, order < own).order_by(at_ms.desc(), boards.c.id.desc())
    after = graded_ones.where(at_ms >= row.captured_ms, order > own).order_by(at_ms, boards.c.id)
    return "at random" if any(sum(db.scalars(each)) == RUN for each in (before, after)) else "by choice"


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
