"""Each lot's totals by grade, so that they cost the same with a million boards as with ten."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from aggregator.store.statements import add_up
from aggregator.store.tables import board_counts, boards

SUMS = ("boards", "review", "face_missing", "unmeasured", "area_mm2")


class Count(NamedTuple):
    lot_id: int
    rules: str
    grade: str  # empty for the boards that were not judged
    boards: int
    review: int
    face_missing: int
    unmeasured: int
    area_mm2: int


COUNTS = select(*board_counts.c[Count._fields])


class Tally:
    """Changes to the totals. Whatever writes to `boards` saves one in the same transaction."""

    def __init__(self) -> None:
        self._sums = defaultdict[tuple[int, str, str], list[int]](lambda: [0] * len(SUMS))

    def add(self, board: Mapping[Any, Any], sign: int = 1) -> None:
        sums, area = self._sums[board["lot_id"], board["rules"], board["grade"]], board["area_mm2"]
        sums[0] += sign
        sums[1] += sign * board["review"]
        sums[2] += sign * board["face_missing"]
        sums[3] += sign * (area is None)
        sums[4] += sign * (area or 0)

    def change(self, old: Mapping[Any, Any], changes: Mapping[str, Any]) -> None:
        self.add(old, -1)
        self.add({**old, **changes})

    def move(self, db: Connection, chosen: Sequence[ColumnElement[bool]], to_lot: int) -> None:
        """Before those boards are moved."""
        key, board = (boards.c.lot_id, boards.c.rules, boards.c.grade), boards.c
        flags = (func.count().filter(flag) for flag in (board.review, board.face_missing, board.area_mm2.is_(None)))
        query = select(*key, func.count(), *flags, func.coalesce(func.sum(board.area_mm2), 0)).where(*chosen)
        for from_lot, rules, grade, *sums in db.execute(query.group_by(*key)):
            for lot_id, sign in ((from_lot, -1), (to_lot, 1)):
                before = self._sums[lot_id, rules, grade]
                before[:] = (old + sign * moved for old, moved in zip(before, sums, strict=True))

    @property
    def counts(self) -> list[Count]:
        return [Count(*key, *sums) for key, sums in self._sums.items() if any(sums)]

    def save(self, db: Connection) -> None:
        add_up(db, board_counts, [count._asdict() for count in self.counts])
