"""Boards, newest first."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import AwareDatetime, BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Row, Table, func, select, tuple_

from aggregator.board_looks import BoardSeen, FaceSeen, face_seen
from aggregator.grading.crosscut import crosscuts
from aggregator.grading.rule_set import RuleSet
from aggregator.line.sides import SEEN, Side, grade_of, laid_out, sides_of, statuses, stored_grade
from aggregator.store import lines, rule_sets
from aggregator.store.lots import holding
from aggregator.store.tables import board_counts, boards, lots, places, previews
from aggregator.yard.paging import Page, page_of, to_ms, to_time
from aggregator.yard.previews import PREVIEW, preview_url
from protocol.vocabulary import Face


class Reported(FaceSeen):
    face: Face
    node: str
    image: str = Field(description="The file or video frame; empty from a camera.")
    preview: str | None = Field(description=PREVIEW)


class FirstGrade(BaseModel):
    name: str
    rules: str


class Board(Reported, BoardSeen):
    """Its picture, findings and node are those of the face that decided its grade."""

    id: int
    line: str
    lot: int
    captured_at: datetime
    time_uncertain: bool = Field(description="The node's clock could not be checked for this board.")
    trigger: int | None
    encoder: int | None
    position: int = Field(description="Among boards that lay side by side, from 0.")
    faces: dict[Face, str] = Field(
        description="For each camera: `seen`, `missing`, `cut off`, or why its view was not usable."
    )
    other_face: Reported | None
    first_grade: FirstGrade | None = Field(description="As it was given on arrival, whatever has regraded it since.")
    lane: int | None = Field(description="That the sorter was told; null if it was told nothing.")


class Selection(BaseModel, extra="forbid"):  # a mistyped filter must not pass for no filter
    line: str | None = None
    lot: int | None = Field(default=None, ge=0, lt=2**31)
    grade: str | None = None
    usable: bool | None = None
    review: bool | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None


def _conditions(
    db: Connection, selection: Selection, table: Table, before: tuple[int, ...] | None = None
) -> list[ColumnElement[bool]]:
    conditions = []
    if selection.line is not None:
        line_id = lines.ids_by_name(db).get(selection.line.casefold(), 0)
        conditions.append((boards if table is boards else lots).c.place_id == line_id)
    if selection.lot is not None:
        conditions += holding(db, selection.lot, before) if table is boards else [table.c.lot_id == selection.lot]
    if selection.grade:
        names = db.scalars(select(board_counts.c.grade).distinct())
        conditions.append(table.c.grade.in_([name for name in names if name.casefold() == selection.grade.casefold()]))
    if selection.usable is not None:
        conditions.append(table.c.grade != "" if selection.usable else table.c.grade == "")
    if selection.review is not None and table is boards:
        conditions.append(boards.c.review == selection.review)
    if selection.since:
        conditions.append(boards.c.captured_ms >= to_ms(selection.since))
    if selection.until:
        conditions.append(boards.c.captured_ms < to_ms(selection.until))
    return conditions


_BOARDS = select(boards, places.c.name.label("line")).join(places)


def list_boards(
    db: Connection, selection: Selection, limit: int, cursor: str | None = None, with_cuts: bool = False
) -> Page[Board]:
    before = tuple(map(int, cursor.split("-"))) if cursor else None
    query = _BOARDS.where(*_conditions(db, selection, boards, before))
    query = query.order_by(boards.c.captured_ms.desc(), boards.c.id.desc())
    if before:
        query = query.where(tuple_(boards.c.captured_ms, boards.c.id) < before)
    if selection.since or selection.until:
        total = db.scalar(select(func.count()).select_from(boards).where(*_conditions(db, selection, boards)))
    else:
        counts = board_counts.c
        every, review = counts.boards - counts.pruned, counts.review - counts.pruned_review
        counted = func.sum(every if selection.review is None else review if selection.review else every - review)
        total = db.scalar(
            select(counted).join_from(board_counts, lots).where(*_conditions(db, selection, board_counts))
        )
    found = _boards(db, db.execute(query.limit(limit + 1)).all(), with_cuts)
    return page_of(found, limit, total or 0, lambda board: f"{to_ms(board.captured_at)}-{board.id}")


def get_board(db: Connection, board_id: int, other_rules: RuleSet | None = None) -> Board | None:
    rows = db.execute(_BOARDS.where(boards.c.id == board_id)).all()
    return next(iter(_boards(db, rows, True, other_rules)), None)


def _boards(
    db: Connection, rows: Sequence[Row[Any]], with_cuts: bool, other_rules: RuleSet | None = None
) -> list[Board]:
    faces, found = sides_of(db, rows), []
    ids = [side.report_id for sides in faces for side in sides]
    pictured = set(db.scalars(select(previews.c.id).where(previews.c.id.in_(ids))))
    versions = {version: rule_sets.stored(db, version) for version in {row.rules for row in rows}}

    def reported(side: Side) -> dict[str, Any]:
        preview = preview_url(side.report_id if side.report_id in pictured else None, side.captured_ms)
        seen = face_seen(side.look, side.scale)
        return vars(seen) | {"face": side.face, "node": side.node, "image": side.report.picture, "preview": preview}

    for row, sides in zip(rows, faces, strict=True):
        laid, rules = laid_out(sides, row.two_faced), versions[row.rules]
        grade, status = stored_grade(row, sides, laid, rules), statuses(sides, row.two_faced)
        cuts, identity = None, sides[0]
        first = FirstGrade(name=row.first_grade or row.grade, rules=row.first_rules or row.rules) if grade else None
        if with_cuts:
            grade = grade_of(sides, row.two_faced, laid, other_rules) if other_rules else grade
            if set(status.values()) == {SEEN}:
                cuts = crosscuts(laid, other_rules or rules)
        deciding = grade.deciding.face if grade and grade.deciding else None
        worse, *other = sorted(sides, key=lambda side: (bool(side.look.unusable), side.face is not deciding))
        board = Board(
            **reported(worse),
            grade=grade,
            crosscuts=cuts,
            id=row.id,
            line=row.line,
            lot=row.lot_id,
            captured_at=to_time(row.captured_ms),
            time_uncertain=identity.time_uncertain,
            trigger=identity.number("trigger"),
            encoder=identity.number("encoder"),
            position=identity.report.board.position,
            faces=status,
            other_face=Reported(**reported(other[0])) if other else None,
            first_grade=first,
            lane=row.lane,
        )
        found.append(board)
    return found
