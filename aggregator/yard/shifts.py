"""What each line turned out, shift by shift."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, and_, exists, func, select, true

from aggregator.fusion.state import DAY_MS
from aggregator.line.tally import QUARTER_MS, SUMS, Count
from aggregator.store import rule_sets
from aggregator.store.settings import Shift, settings_of
from aggregator.store.statements import intervals
from aggregator.store.tables import board_sums, lines, places
from aggregator.yard.lots import logs_of_ended, thicknesses
from aggregator.yard.outturn import Outturn, outturn, total
from aggregator.yard.paging import EPOCH, Page, to_ms, to_time
from aggregator.yard.periods import Period, Stretch


class ShiftOutturn(Outturn):
    line: str
    shift: str
    since: datetime
    until: datetime
    yield_share: float | None = Field(description="Null unless each of its lots was sawn within it, from known logs.")


class _Worked(NamedTuple):
    since_ms: int
    until_ms: int
    name: str


def list_shifts(db: Connection, period: Period, limit: int, cursor: str | None = None) -> Page[ShiftOutturn]:
    """Those with boards, newest first. One that reaches into the period is given whole."""
    stretch = Stretch.of(db, period)
    shifts = _candidates(db, stretch)
    every = _with_boards(db, stretch, list(shifts.values()))
    before = tuple(map(int, cursor.split("-"))) if cursor else None
    rest = [each for each in every if before is None or each < before]
    items = _turned_out(db, stretch, [(shifts[since_ms], line_id) for since_ms, line_id in rest[:limit]])
    return Page(items=items, total=len(every), next="{}-{}".format(*rest[limit - 1]) if len(rest) > limit else None)


def _candidates(db: Connection, stretch: Stretch) -> dict[int, _Worked]:
    """By their start: the shifts that reach into a day with boards."""
    settings, sums = settings_of(db), board_sums.c
    near = sums.since_ms.between(stretch.since_ms - 3 * DAY_MS, stretch.until_ms + 2 * DAY_MS)
    days = select(sums.since_ms).distinct().where(*stretch.on_its_lines(board_sums), sums.span_ms == DAY_MS, near)
    zone, plan = settings.zone, tuple(settings.shifts)
    return {
        shift.since_ms: shift
        for day_ms in (db.scalars(days) if stretch.since_ms < stretch.until_ms else ())
        for shift in _reaching_into(day_ms, zone, plan)
        if shift.until_ms > stretch.since_ms and shift.since_ms < stretch.until_ms
    }


@lru_cache(8192)
def _reaching_into(day_ms: int, zone: ZoneInfo, plan: tuple[Shift, ...]) -> list[_Worked]:
    days = (EPOCH.date() + timedelta(day_ms // DAY_MS + later) for later in range(-2, 3))
    starts = [(_first_at(day, shift.start, zone), shift.name) for day in days for shift in plan]
    return [
        _Worked(max(0, since_ms), until_ms, name)
        for (since_ms, name), (until_ms, _) in pairwise(starts)
        if since_ms < until_ms and until_ms > day_ms and since_ms < day_ms + DAY_MS
    ]


def _first_at(day: date, start: time, zone: ZoneInfo) -> int:
    """When the yard's clock first shows that time or, where it jumps over it, a later one."""
    shown = datetime.combine(day, start)
    at_ms = min(to_ms(shown.replace(tzinfo=zone, fold=fold)) for fold in (0, 1))
    at_ms -= at_ms % QUARTER_MS
    while to_time(at_ms).astimezone(zone).replace(tzinfo=None) < shown:
        at_ms += QUARTER_MS
    return at_ms


def _in_shift(stretch: Stretch, since: ColumnElement[int], until: ColumnElement[int]) -> list[ColumnElement[bool]]:
    sums = board_sums.c
    of_the_lot = [] if stretch.lot_id is None else [sums.lot_id == stretch.lot_id]
    return [sums.span_ms == QUARTER_MS, sums.since_ms >= since, sums.since_ms < until, *of_the_lot, sums.boards > 0]


def _with_boards(db: Connection, stretch: Stretch, shifts: Sequence[_Worked]) -> list[tuple[int, int]]:
    """As start and line, newest first."""
    times, sums = intervals(db, [shift[:2] for shift in shifts]), board_sums.c
    query = select(times.since, lines.c.id).join_from(times.table, lines, true())
    query = query.where(exists().where(sums.place_id == lines.c.id, *_in_shift(stretch, times.since, times.until)))
    if stretch.line_id is not None:
        query = query.where(lines.c.id == stretch.line_id)
    return sorted(((since_ms, line_id) for since_ms, line_id in db.execute(query)), reverse=True)


def _turned_out(db: Connection, stretch: Stretch, chosen: Sequence[tuple[_Worked, int]]) -> list[ShiftOutturn]:
    times, sums = intervals(db, [shift[:2] for shift, _ in chosen]), board_sums.c
    names = dict(db.execute(select(places.c.id, places.c.name).where(places.c.id.in_({at for _, at in chosen}))).all())
    keys = times.since, sums.place_id, sums.lot_id, sums.rules, sums.grade
    its_own = and_(sums.place_id.in_(names), *_in_shift(stretch, times.since, times.until))
    # Each shift has some. An outer join only keeps SQLite from starting with all of the sums.
    query = select(*keys, *(func.sum(sums[name]) for name in SUMS)).outerjoin_from(times.table, board_sums, its_own)
    query, counts = query.group_by(*keys), defaultdict[tuple[int, int], list[Count]](list)
    for since_ms, line_id, *columns in db.execute(query):
        counts[since_ms, line_id].append(Count(*columns))
    every = [count for own in counts.values() for count in own]
    rules, lot_ids = rule_sets.several(db, {count.rules for count in every}), {count.lot_id for count in every}
    thickness, ended, found = thicknesses(db, lot_ids), logs_of_ended(db, lot_ids), []
    for shift, line_id in chosen:
        own, in_lots = counts[shift.since_ms, line_id], Counter[int]()
        for count in own:
            in_lots[count.lot_id] += count.boards
        logs_m3 = total(ended.get(lot_and_boards) for lot_and_boards in in_lots.items())
        made, since, until = outturn(own, rules, thickness, logs_m3), to_time(shift.since_ms), to_time(shift.until_ms)
        found.append(ShiftOutturn(**vars(made), line=names[line_id], shift=shift.name, since=since, until=until))
    return found
