"""Boards, newest first."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, Row, Table, func, select, tuple_

from aggregator.grading.grade import Grade
from aggregator.looks import BoardSeen, board_seen
from aggregator.store.enrolment import scale_in
from aggregator.store.tables import board_counts, boards, nodes, places, previews, reports
from aggregator.yard.paging import Page, page_of, to_ms, to_time
from aggregator.yard.previews import PREVIEW, preview_url
from protocol import wire_pb2 as wire
from protocol.codec import parse_report
from protocol.vocabulary import Face, Subject


class Board(BoardSeen):
    id: int
    line: str
    node: str
    image: str = Field(description="The file or video frame; empty from a camera.")
    captured_at: datetime
    time_uncertain: bool = Field(description="The node's clock could not be checked for this board.")
    face: Face
    trigger: int | None
    encoder: int | None
    preview: str | None = Field(description=PREVIEW)


@dataclass(frozen=True)
class Selection:
    line: str | None = None
    grade: str | None = None
    usable: bool | None = None
    since: datetime | None = None
    until: datetime | None = None

    def conditions(self, table: Table) -> list[ColumnElement[bool]]:
        conditions = []
        if self.line is not None:
            line = select(places.c.id).where(places.c.subject == Subject.BOARD, places.c.name == self.line)
            conditions.append(table.c.place_id == line.correlate(None).scalar_subquery())
        if self.grade:
            conditions.append(table.c.grade == self.grade)
        if self.usable is not None:
            conditions.append(table.c.grade != "" if self.usable else table.c.grade == "")
        if self.since:
            conditions.append(table.c.captured_ms >= to_ms(self.since))
        if self.until:
            conditions.append(table.c.captured_ms < to_ms(self.until))
        return conditions


_BOARDS = (
    select(
        boards,
        reports.c.body,
        reports.c.time_uncertain,
        places.c.name.label("line"),
        nodes.c.name.label("node"),
        nodes.c.x_mm,
        nodes.c.y_mm,
        previews.c.id.label("preview_id"),
    )
    .join_from(boards, reports)
    .join(places, places.c.id == boards.c.place_id)
    .join(nodes, nodes.c.id == reports.c.node_id)
    .outerjoin(previews, previews.c.id == boards.c.id)
)


def list_boards(db: Connection, selection: Selection, limit: int, cursor: str | None = None) -> Page[Board]:
    query = _BOARDS.where(*selection.conditions(boards)).order_by(boards.c.captured_ms.desc(), boards.c.id.desc())
    if cursor:
        query = query.where(tuple_(boards.c.captured_ms, boards.c.id) < tuple(map(int, cursor.split("-"))))
    if selection.since or selection.until:
        total = db.scalar(select(func.count()).select_from(boards).where(*selection.conditions(boards)))
    else:
        total = db.scalar(select(func.sum(board_counts.c.boards)).where(*selection.conditions(board_counts)))
    found = [_board(row) for row in db.execute(query.limit(limit + 1))]
    return page_of(found, limit, total or 0, lambda board: f"{to_ms(board.captured_at)}-{board.id}")


def get_board(db: Connection, board_id: int) -> Board | None:
    row = db.execute(_BOARDS.where(boards.c.id == board_id)).first()
    return _board(row) if row else None


def _board(row: Row[Any]) -> Board:
    report, look = parse_report(row.body)
    grade = Grade(row.grade, **row.verdict) if row.grade else None
    return Board(
        **dict(board_seen(look, grade, scale_in(row))),
        id=row.id,
        line=row.line,
        node=row.node,
        image=report.picture,
        captured_at=to_time(row.captured_ms),
        time_uncertain=row.time_uncertain,
        face=Face.BOTTOM if report.board.face == wire.BOTTOM else Face.TOP,
        trigger=report.board.trigger if report.board.HasField("trigger") else None,
        encoder=report.board.encoder if report.board.HasField("encoder") else None,
        preview=preview_url(row.preview_id, row.captured_ms),
    )
