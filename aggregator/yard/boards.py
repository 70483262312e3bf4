"""Boards, newest first."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, select

from aggregator.board_looks import BoardSeen, FaceSeen, face_seen
from aggregator.grading.crosscut import crosscuts
from aggregator.grading.rule_set import RuleSet
from aggregator.line.review import camera_grade
from aggregator.line.sides import SEEN, Side, Word, grade_under, laid_out, sides_of, statuses
from aggregator.store import rule_sets
from aggregator.store.tables import boards, places, previews
from aggregator.yard.board_selection import Selected
from aggregator.yard.board_selection import Selection as Selection
from aggregator.yard.paging import Page, page_of, to_time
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


class Reviewed(BaseModel):
    by: str
    at: datetime
    note: str | None
    grade: str = Field(description="The grader's. It is the board's too, unless its rules now have other grades.")
    camera_grade: str | None = Field(description="Null where no face could be judged.")


class Board(Reported, BoardSeen):
    """Its picture, findings and node are those of the face that decided the cameras' grade.

    `grade.name` is the grader's where there is one, and the rest of `grade` tells what the cameras found. So a board
    whose view was not usable has a grade once a grader has given one.
    """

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
    first_grade: FirstGrade | None = Field(description="As the cameras gave it on arrival, before any regrading.")
    lane: int | None = Field(description="That the sorter was told; null if it was told nothing.")
    for_review: bool = Field(description="It is waiting for a grader.")
    reviewed: Reviewed | None
    ranking: list[str] = Field(description="The grades of its rules, best first and reject last.")


_BOARDS = select(boards, places.c.name.label("line")).join(places)


def list_boards(db: Connection, selection: Selection, limit: int, cursor: str | None = None) -> Page[Board]:
    selected, before = Selected(db, selection), tuple(map(int, cursor.split("-"))) if cursor else None
    total = selected.total()
    # Once all that there are have been found, the search need not go on to the oldest board.
    ids = db.scalars(selected.newest_first(select(boards.c.id), before).limit(min(total, limit + 1))).all()
    rows = {row.id: row for row in db.execute(_BOARDS.where(boards.c.id.in_(ids)))}
    page = page_of([rows[board_id] for board_id in ids], limit, total, lambda row: f"{row.captured_ms}-{row.id}")
    return Page(items=_boards(db, page.items), total=total, next=page.next)


def get_board(db: Connection, board_id: int, other_rules: RuleSet | None = None) -> Board | None:
    rows = db.execute(_BOARDS.where(boards.c.id == board_id)).all()
    return next(iter(_boards(db, rows, True, other_rules)), None)


def _boards(
    db: Connection, rows: Sequence[Row[Any]], with_cuts: bool = False, other_rules: RuleSet | None = None
) -> list[Board]:
    faces, found = sides_of(db, rows), []
    ids = [side.report_id for sides in faces for side in sides]
    pictured = set(db.scalars(select(previews.c.id).where(previews.c.id.in_(ids))))
    versions = rule_sets.several(db, {row.rules for row in rows})

    def reported(side: Side) -> dict[str, Any]:
        preview = preview_url(side.report_id if side.report_id in pictured else None, side.captured_ms)
        seen = face_seen(side.look, side.scale)
        return vars(seen) | {"face": side.face, "node": side.node, "image": side.report.picture, "preview": preview}

    for row, sides in zip(rows, faces, strict=True):
        laid, rules = laid_out(sides, row.two_faced), other_rules or versions[row.rules]
        grade, status, identity = grade_under(row, sides, laid, rules), statuses(sides, row.two_faced), sides[0]
        cuts = crosscuts(laid, rules) if with_cuts and set(status.values()) == {SEEN} else None
        first = row.first_grade or camera_grade(row)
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
            first_grade=FirstGrade(name=first, rules=row.first_rules or row.rules) if first else None,
            lane=row.lane,
            for_review=row.review,
            reviewed=row.reviewed and _reviewed(row.reviewed),
            ranking=list(rules.ranking),
        )
        found.append(board)
    return found


def _reviewed(word: Word) -> Reviewed:
    at, camera = to_time(word["at_ms"]), word["camera_now"] or None
    return Reviewed(by=word["by"], at=at, note=word["note"], grade=word["grade"], camera_grade=camera)
