"""Boards as flat rows, for exports of any length. No report is read for them."""

from datetime import datetime
from functools import cache, partial
from typing import NamedTuple

from sqlalchemy import Connection, select

from aggregator.line.review import camera_grade
from aggregator.store import rule_sets
from aggregator.store.lots import row_of
from aggregator.store.tables import boards, lines, places
from aggregator.yard.board_selection import Selected, Selection
from aggregator.yard.outturn import volume_and_value
from aggregator.yard.paging import to_ms, to_time

AT_ONCE = 2000

_COLUMNS = "id", "captured_ms", "place_id", "lot_id", "grade", "at_best", "deciding", "review", "reviewed", "area_mm2"
_ROWS = select(*boards.c[(*_COLUMNS, "lane", "first_grade", "rules")])


class BoardRow(NamedTuple):
    id: int
    captured_at: datetime
    line: str
    lot: int
    lot_name: str | None
    grade: str | None
    at_best: bool
    deciding_limit: str | None  # None in the best grade, and where a grader changed the grade
    for_review: bool
    reviewed_by: str | None
    area_m2: float | None
    volume_m3: float | None
    value: float | None
    lane: int | None
    first_grade: str | None
    rules: str


def board_rows(db: Connection, selection: Selection, after: BoardRow | None = None) -> list[BoardRow]:
    """Newest first, and no more than `AT_ONCE`. To go on, give the last one as `after`."""
    query = Selected(db, selection).newest_first(_ROWS, after and (to_ms(after.captured_at), after.id))
    rows, found = db.execute(query.limit(AT_ONCE)).all(), []
    line_names = dict(db.execute(select(places.c.id, places.c.name).join(lines)).all())
    details_of, rules_of = cache(lambda lot_id: row_of(db, lot_id).details), cache(partial(rule_sets.stored, db))
    for row in rows:
        board_id, at_ms, line_id, lot_id, grade, at_best, deciding, review, word, area, lane, first, rules = row
        lot = details_of(lot_id)
        one = BoardRow(
            board_id,
            to_time(at_ms),
            line_names[line_id],
            lot_id,
            lot.get("name"),
            grade or None,
            at_best,
            deciding or None,
            review,
            word and word["by"],
            area / 1e6 if area else None,
            *volume_and_value(area or None, lot.get("thickness_mm"), rules_of(rules).prices.get(grade)),
            lane,
            first or camera_grade(row) or None,
            rules,
        )
        found.append(one)
    return found
