"""Sums over the boards of any period: its whole days, then its whole quarters of an hour, then single boards."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

from pydantic import AwareDatetime, BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Row, Table, func, select

from aggregator.line.tally import SPANS_MS, SUMS, summed
from aggregator.store import lines as line_records
from aggregator.store.lots import row_of
from aggregator.store.piles import AFTER_EVERYTHING_MS
from aggregator.store.tables import board_sums, boards, lines
from aggregator.yard.paging import to_ms

Conditions = Callable[[Table], Sequence[ColumnElement[bool]]]  # on columns that `boards` and `board_sums` share


class Period(BaseModel, extra="forbid"):  # a mistyped filter must not pass for no filter
    line: str | None = Field(default=None, description="Its name.")
    lot: int | None = Field(default=None, ge=0, lt=2**31)
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None


class Stretch(NamedTuple):
    """Of production. `until_ms` is not in it."""

    since_ms: int = 0
    until_ms: int = AFTER_EVERYTHING_MS
    line_id: int | None = None
    lot_id: int | None = None

    @classmethod
    def of(cls, db: Connection, period: Period) -> Self:
        line_id = None if period.line is None else line_records.id_of(db, period.line)
        since_ms = max(0, to_ms(period.since)) if period.since else 0
        until_ms = min(AFTER_EVERYTHING_MS, to_ms(period.until)) if period.until else AFTER_EVERYTHING_MS
        if period.lot is None:
            return cls(since_ms, until_ms, line_id)
        lot = row_of(db, period.lot)
        if line_id not in (None, lot.place_id):
            return cls(0, 0, line_id, lot.id)
        return cls(max(since_ms, lot.since_ms), min(until_ms, lot.until_ms or until_ms), lot.place_id, lot.id)

    def on_its_lines(self, table: Table) -> list[ColumnElement[bool]]:
        """The line is always named, so that the index on line and time serves."""
        line = table.c.place_id.in_(select(lines.c.id)) if self.line_id is None else table.c.place_id == self.line_id
        return [line, *([] if self.lot_id is None else [table.c.lot_id == self.lot_id])]


def sums_over(
    db: Connection,
    stretch: Stretch,
    keys: Sequence[str],
    sums: Sequence[str] = SUMS,
    conditions: Conditions = lambda _: (),
) -> Iterator[Row[*tuple[Any, ...]]]:
    """As the keys and then the sums. A key comes once for each part of the stretch that has it."""
    for span_ms, since_ms, until_ms in _parts(*_widened(db, stretch), SPANS_MS):
        if span_ms:
            table, by = board_sums, [board_sums.c[key] for key in keys]
            query = select(*by, *(func.coalesce(func.sum(board_sums.c[name]), 0) for name in sums)).group_by(*by)
            query = query.where(table.c.span_ms == span_ms, table.c.since_ms.between(since_ms, until_ms - 1))
        else:
            table, query = boards, summed(*(boards.c[key] for key in keys), sums=sums)
            query = query.where(table.c.captured_ms.between(since_ms, until_ms - 1))
        yield from db.execute(query.where(*stretch.on_its_lines(table), *conditions(table))).all()


def _widened(db: Connection, stretch: Stretch) -> tuple[int, int]:
    """Sums are kept lot by lot, so a lot's own ends need not be cut at."""
    if stretch.lot_id is None or stretch.since_ms >= stretch.until_ms:
        return stretch[:2]
    lot = row_of(db, stretch.lot_id)
    since_ms = stretch.since_ms - (stretch.since_ms == lot.since_ms) * (lot.since_ms % SPANS_MS[0])
    return since_ms, stretch.until_ms + (stretch.until_ms == lot.until_ms) * (-stretch.until_ms % SPANS_MS[0])


def _parts(since_ms: int, until_ms: int, spans_ms: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """Each as its span, which is 0 for single boards, and its ends."""
    if since_ms >= until_ms:
        return
    if not spans_ms:
        yield 0, since_ms, until_ms
        return
    span_ms, *shorter = spans_ms
    first_ms = since_ms + -since_ms % span_ms
    last_ms = until_ms if until_ms == AFTER_EVERYTHING_MS else until_ms - until_ms % span_ms
    if first_ms < last_ms:
        yield span_ms, first_ms, last_ms
        yield from _parts(since_ms, first_ms, shorter)
        yield from _parts(last_ms, until_ms, shorter)
    else:
        yield from _parts(since_ms, until_ms, shorter)
