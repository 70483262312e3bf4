"""Totals by lot, by day and by quarter of an hour, so that they cost the same with a million boards as with ten."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, func, literal_column, select

from aggregator.fusion.state import DAY_MS
from aggregator.store.settings import SHIFT_STEP_MINUTES
from aggregator.store.statements import add_up
from aggregator.store.tables import board_counts, board_sums, boards

QUARTER_MS = SHIFT_STEP_MINUTES * 60_000
SPANS_MS = DAY_MS, QUARTER_MS

_Totals = defaultdict[tuple[Any, ...], list[tuple[int, ...]]]  # sums are added when they are read, which is quicker


class Count(NamedTuple):
    lot_id: int
    rules: str
    grade: str  # empty for the boards that were not judged
    boards: int
    review: int
    face_missing: int
    unmeasured: int
    area_mm2: int


SUMS = Count._fields[3:]
COUNTS = select(*board_counts.c[Count._fields])
_KEY = "place_id", "since_ms", "lot_id", "rules", "grade", "deciding"
_OF_ROWS = {
    "boards": func.count(),
    "review": func.count().filter(boards.c.review),
    "face_missing": func.count().filter(boards.c.face_missing),
    "unmeasured": func.count().filter(boards.c.area_mm2.is_(None)),
    "area_mm2": func.coalesce(func.sum(boards.c.area_mm2), 0),
}


def summed(*keys: Any, sums: Sequence[str] = SUMS) -> Select[Any]:
    """Rows of `boards`, as those keys and then the sums."""
    return select(*keys, *(_OF_ROWS[name] for name in sums)).select_from(boards).group_by(*keys)


class Tally:
    """Changes to the totals. Whatever writes to `boards` saves one in the same transaction."""

    def __init__(self) -> None:
        self._quarters: _Totals = defaultdict(list)

    def add(self, board: Mapping[Any, Any], times: int = 1) -> None:
        since_ms, area = board["captured_ms"] // QUARTER_MS * QUARTER_MS, board["area_mm2"]
        key = board["place_id"], since_ms, board["lot_id"], board["rules"], board["grade"], board["deciding"]
        sums = (
            times,
            times * board["review"],
            times * board["face_missing"],
            times * (area is None),
            times * (area or 0),
        )
        self._quarters[key].append(sums)

    def change(self, old: Mapping[Any, Any], changes: Mapping[str, Any]) -> None:
        self.add(old, -1)
        self.add({**old, **changes})

    def add_stored(self, db: Connection, *chosen: ColumnElement[bool], times: int = 1) -> None:
        """Those rows of `boards`, as they are now."""
        since_ms = boards.c.captured_ms - boards.c.captured_ms % literal_column(str(QUARTER_MS))
        for row in db.execute(summed(boards.c.place_id, since_ms, *boards.c[_KEY[2:]]).where(*chosen)):
            self._quarters[row[: len(_KEY)]].append(tuple(times * each for each in row[len(_KEY) :]))

    @property
    def counts(self) -> list[Count]:
        return [Count(*row) for row in _rows(self._lots(self._quarters))]

    def save(self, db: Connection) -> None:
        days: _Totals = defaultdict(list)
        for key, sums in self._quarters.items():
            sums[:] = [_total(sums)]
            days[key[0], key[1] // DAY_MS * DAY_MS, *key[2:]] += sums
        add_up(db, board_counts, Count._fields, _rows(self._lots(days)))
        add_up(db, board_sums, (*_KEY, *SUMS, "span_ms"), _rows(days, DAY_MS) + _rows(self._quarters, QUARTER_MS))

    @staticmethod
    def _lots(by_time: _Totals) -> _Totals:
        lots: _Totals = defaultdict(list)
        for key, sums in by_time.items():
            lots[key[2:5]] += sums
        return lots


def sweep(db: Connection, line_id: int, since_ms: int) -> None:
    """Drops the sums that many boards have left for another lot or grade, from that time on."""
    sums = board_sums.c
    lately = sums.place_id == line_id, sums.span_ms.in_(SPANS_MS), sums.since_ms > since_ms - DAY_MS
    db.execute(board_sums.delete().where(*lately, sums.boards == 0))


def _total(sums: list[tuple[int, ...]]) -> tuple[int, ...]:
    return tuple(map(sum, zip(*sums, strict=True))) if len(sums) > 1 else sums[0]


def _rows(totals: _Totals, *more: int) -> list[tuple[Any, ...]]:
    return [key + total + more for key, sums in totals.items() if any(total := _total(sums))]
