"""Which boards are asked for, and how many those are."""

from typing import Any

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, Select, Table, func, select, true, tuple_

from aggregator.store.statements import unindexed
from aggregator.store.tables import board_counts, boards, lots, places
from aggregator.yard.periods import Period, Stretch, sums_over


class Selection(Period):
    grade: str | None = None
    usable: bool | None = Field(default=None, description="It has a grade, from the cameras or from a grader.")
    review: bool | None = Field(default=None, description="It is waiting for a grader.")
    reviewed: bool | None = Field(default=None, description="A grader has given or confirmed its grade.")


class Selected:
    def __init__(self, db: Connection, selection: Selection) -> None:
        self._db, self._asked, self._stretch = db, selection, Stretch.of(db, selection)
        self._grades: list[str] | None = None  # as the rules spell it
        if wanted := (selection.grade or "").casefold():
            names = db.scalars(select(board_counts.c.grade).distinct())
            self._grades = [name for name in names if name.casefold() == wanted and selection.usable is not False]
        elif selection.usable is False:
            self._grades = [""]

    def newest_first[*Columns](
        self, query: Select[*Columns], before: tuple[int, ...] | None = None
    ) -> Select[*Columns]:
        """With `before`, only those whose time and id come before that."""
        until_ms = min(self._stretch.until_ms, before[0] + 1) if before else self._stretch.until_ms
        query = query.where(*self._conditions(self._asked.reviewed, until_ms))
        if before:
            query = query.where(tuple_(unindexed(self._db, boards.c.captured_ms), boards.c.id) < before)
        return query.order_by(boards.c.captured_ms.desc(), boards.c.id.desc())

    def total(self) -> int:
        reviewed = 0 if self._asked.reviewed is None else self._counted(True, self._stretch.until_ms)
        if self._asked.reviewed:
            return reviewed
        return (self._in_time() if self._asked.since or self._asked.until else self._in_lots()) - reviewed

    def _in_lots(self) -> int:
        counts, (_, _, line_id, lot_id) = board_counts.c, self._stretch
        sums = func.sum(counts.boards - counts.pruned), func.sum(counts.review - counts.pruned_review)
        query = select(*sums).where(*self._of_grade(board_counts))
        if line_id is not None:
            query = query.where(counts.lot_id.in_(select(lots.c.id).where(lots.c.place_id == line_id)))
        if lot_id is not None:
            query = query.where(counts.lot_id == lot_id)
        return self._by_review(*self._db.execute(query).one())

    def _in_time(self) -> int:
        """The sums also hold the boards that retention has taken, so the few that it has left are counted."""
        stretch, cuts = self._stretch, select(func.max(places.c.cut_ms)).where(places.c.id.in_(select(lots.c.place_id)))
        cut_ms = self._db.scalar(cuts if stretch.line_id is None else cuts.where(places.c.id == stretch.line_id))
        left = 0
        if cut_ms and cut_ms >= stretch.since_ms:
            left = self._counted(None, min(stretch.until_ms, cut_ms + 1))
            stretch = stretch._replace(since_ms=cut_ms + 1)
        parts = sums_over(self._db, stretch, (), ("boards", "review"), self._of_grade)
        return left + sum(self._by_review(*part) for part in parts)

    def _by_review(self, every: int | None, waiting: int | None) -> int:
        return {None: every or 0, True: waiting or 0, False: (every or 0) - (waiting or 0)}[self._asked.review]

    def _counted(self, reviewed: bool | None, until_ms: int) -> int:
        return (
            self._db.scalar(select(func.count()).select_from(boards).where(*self._conditions(reviewed, until_ms))) or 0
        )

    def _of_grade(self, table: Table, grade: ColumnElement[Any] | None = None) -> list[ColumnElement[bool]]:
        grade = table.c.grade if grade is None else grade
        if self._grades is not None:
            return [grade.in_(self._grades)]
        return [grade != ""] if self._asked.usable else []

    def _conditions(self, reviewed: bool | None, until_ms: int) -> list[ColumnElement[bool]]:
        """The search is kept to the index of whatever is likely to be rarest."""
        db, board, review, line_id = self._db, boards.c, self._asked.review, self._stretch.line_id
        conditions: list[ColumnElement[bool]] = [board.captured_ms.between(self._stretch.since_ms, until_ms - 1)]
        if reviewed is not None:
            conditions.append(board.reviewed.is_not(None) if reviewed else board.reviewed.is_(None))
        if review is not None:
            conditions.append(
                board.review == true() if review and not reviewed else unindexed(db, board.review) == review
            )
        conditions += self._of_grade(boards, unindexed(db, board.grade) if reviewed or review else None)
        if line_id is not None:
            narrowed = reviewed or review or self._grades is not None
            conditions.append((unindexed(db, board.place_id) if narrowed else board.place_id) == line_id)
        return conditions
