"""Keeps the stored state of each pile level with its looks. A late one takes the fold back to a checkpoint."""

import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import lru_cache, partial
from heapq import merge
from itertools import groupby
from math import inf
from operator import itemgetter

from sqlalchemy import Connection, and_, func, select

from aggregator.fusion import fold
from aggregator.fusion.corrections import Correction, apply
from aggregator.fusion.digest import digest
from aggregator.fusion.layout import layout_of, packed
from aggregator.fusion.ledger import Ledger
from aggregator.fusion.state import DAY_MS, PileState, from_bytes, to_bytes
from aggregator.stock.details import Details
from aggregator.stock.volume import total_of
from aggregator.store.database import UNAVAILABLE, Database
from aggregator.store.setups import setups_of
from aggregator.store.statements import store, upsert
from aggregator.store.tables import (
    checkpoints,
    corrections,
    log_events,
    movements,
    pile_days,
    pile_looks,
    pile_scenes,
    piles,
    places,
    reports,
    sorters,
)
from protocol.codec import parse_report
from protocol.log_states import SOUND

STEP_S, SORTING_STEP_S = 0.1, 0.01  # for which one pile holds the database; less where a sorter may be waiting
LATEST_CHECKPOINTS = 4  # cameras on one pile overtake each other all the time
DAILY_CHECKPOINTS, LATER_CHECKPOINT_DAYS = 8, 32

Step = tuple[int, Callable[[], None]]  # a look or an edit, and its time

log = logging.getLogger(__name__)

_BASE, _BASE_LOOK = reports.alias(), pile_looks.alias()
_BASE_BODY = (
    select(_BASE.c.body)
    .outerjoin(_BASE_LOOK, _BASE_LOOK.c.id == _BASE.c.id)
    .where(_BASE.c.node_id == reports.c.node_id, _BASE.c.stream == reports.c.stream)
    .where(_BASE.c.sequence == pile_looks.c.base_sequence, _BASE.c.captured_ms <= reports.c.captured_ms)
    .where(_BASE.c.idle | (_BASE_LOOK.c.usable & _BASE_LOOK.c.base_sequence.is_(None)))
    .scalar_subquery()
)
_LOOKS = (
    select(reports.c.captured_ms, reports.c.node_id, reports.c.stored_ms, reports.c.time_uncertain, reports.c.body)
    .add_columns(pile_looks.c.base_sequence, _BASE_BODY)
    .join_from(pile_looks, reports)
    .order_by(pile_looks.c.captured_ms, reports.c.node_id, reports.c.stream, reports.c.sequence)
)


class Fuser:
    def __init__(self, database: Database) -> None:
        self._database, self._failed = database, set[int]()

    def catch_up(self, seconds: float = inf, only: int | None = None, sorting_s: float = inf) -> bool:
        """The piles that are least behind go first. False if the time ran out: `sorting_s`, if there is a sorter."""
        started = time.monotonic()
        waiting = select(piles.c.id).where(piles.c.due_ms.is_not(None)).order_by(piles.c.due_ms.desc())
        waiting = waiting if only is None else waiting.where(piles.c.id == only)
        while True:
            with self._database.reading() as db:
                due = [pile_id for pile_id in db.scalars(waiting) if pile_id not in self._failed]
                sorting = bool(due and db.scalar(select(sorters.c.name).limit(1)))
            for pile_id in due:
                if time.monotonic() - started > (min(seconds, sorting_s) if sorting else seconds):
                    return False
                try:
                    with self._database.writing(places.c.id == pile_id) as db:
                        step(db, pile_id, SORTING_STEP_S if sorting else STEP_S)
                except UNAVAILABLE:
                    raise
                except Exception:  # one pile must not stop the yard; it shows as catching up
                    log.exception("pile %d cannot be brought up to date", pile_id)
                    self._failed.add(pile_id)
            if not due:
                return True


def state_of_pile(db: Connection, pile_id: int) -> tuple[int, PileState]:
    """The latest checkpoint, and the time through which it is folded."""
    own = select(checkpoints).where(checkpoints.c.pile_id == pile_id)
    found = db.execute(own.order_by(checkpoints.c.at_ms.desc()).limit(1)).first()
    return (found.at_ms, from_bytes(found.state)) if found else (-1, PileState())


def step(db: Connection, pile_id: int, seconds: float) -> None:
    """Folds a little further: never past the end of a day, which gets a checkpoint and a row of history."""
    row = db.execute(
        select(piles.c.due_ms, piles.c.details, places.c.cut_ms).join(places).where(piles.c.id == pile_id)
    ).first()
    if row is None or row.due_ms is None:
        return
    # What lies before retention's cut stands as it is.
    outdated = checkpoints.c.at_ms >= max(row.due_ms, row.cut_ms and row.cut_ms + 1)
    rewound = db.execute(checkpoints.delete().where(checkpoints.c.pile_id == pile_id, outdated))
    folded_ms, pile = state_of_pile(db, pile_id)
    if rewound.rowcount:
        _undo(db, pile_id, folded_ms)
    ledger, details = Ledger(pile, folded_ms), Details(**row.details)
    if (first_ms := _next_ms(db, pile_id, folded_ms)) is not None:
        if 0 <= (last_day := folded_ms // DAY_MS) < first_ms // DAY_MS:
            content = packed(layout_of(pile, folded_ms))
            store(db, pile_scenes, [{"pile_id": pile_id, "day": last_day, "at_ms": folded_ms, "content": content}])
        _fold(db, pile_id, ledger, (first_ms, (first_ms // DAY_MS + 1) * DAY_MS - 1), seconds)
        _record(db, pile_id, ledger, row.cut_ms)
    summary, due_ms = digest(pile, details), _next_ms(db, pile_id, ledger.at_ms)
    if first_ms is not None and summary.counted_ms is not None:
        day = {
            "at_ms": ledger.at_ms,
            "counted_ms": summary.counted_ms,
            "logs": summary.logs,
            "darkening": summary.darkening,
            "available_volume": summary.volumes and dict(total_of([summary.volumes[state] for state in SOUND])),
        }
        today = upsert(db, pile_days).values(pile_id=pile_id, day=ledger.at_ms // DAY_MS, **day)
        db.execute(today.on_conflict_do_update(pile_days.primary_key, set_=day))
    # While a replay runs, lists go on showing the state from before it.
    shown = {"digest": summary.model_dump_json()} if due_ms is None else {}
    db.execute(piles.update().where(piles.c.id == pile_id).values(due_ms=due_ms, **shown))


def _fold(db: Connection, pile_id: int, ledger: Ledger, period: tuple[int, int], seconds: float) -> None:
    deadline, setups, parsed = time.monotonic() + seconds, setups_of(db, pile_id), lru_cache(8)(parse_report)

    def observe(
        node: int, stored_ms: int, time_uncertain: bool, body: bytes, base_sequence: int | None, base: bytes | None
    ) -> None:
        ledger.known_ms = stored_ms
        if full := base if base_sequence else body:  # without its base, an unchanged report says nothing
            fold.observe(ledger, node, parsed(full)[1], time_uncertain, setups)

    asked = select(corrections).where(corrections.c.pile_id == pile_id, corrections.c.at_ms.between(*period))
    edits: list[Step] = [
        (row.at_ms, partial(apply, ledger, Correction(**row.change), row.created_by))
        for row in db.execute(asked.order_by(corrections.c.at_ms, corrections.c.id))
    ]
    with db.execute(_LOOKS.where(pile_looks.c.place_id == pile_id, pile_looks.c.captured_ms.between(*period))) as rows:
        looks: Iterable[Step] = ((at_ms, partial(observe, *rest)) for at_ms, *rest in rows)
        for ledger.at_ms, together in groupby(merge(looks, edits, key=itemgetter(0)), itemgetter(0)):
            for _, take in together:
                take()
            if time.monotonic() > deadline:
                break


def _next_ms(db: Connection, pile_id: int, after_ms: int) -> int | None:
    sources = (pile_looks.c.place_id, pile_looks.c.captured_ms), (corrections.c.pile_id, corrections.c.at_ms)
    times = (db.scalar(select(func.min(at_ms)).where(pile == pile_id, at_ms > after_ms)) for pile, at_ms in sources)
    return min((at_ms for at_ms in times if at_ms is not None), default=None)


def _undo(db: Connection, pile_id: int, after_ms: int) -> None:
    for table in (movements, log_events, pile_days, pile_scenes):
        db.execute(table.delete().where(table.c.pile_id == pile_id, table.c.at_ms > after_ms))
    later = and_(movements.c.pile_id == pile_id, movements.c.withdrawn_ms > after_ms)
    db.execute(movements.update().where(later).values(withdrawn_ms=None))


def _record(db: Connection, pile_id: int, ledger: Ledger, cut_ms: int) -> None:
    if ledger.movements:
        db.execute(movements.insert().values(pile_id=pile_id), [each._asdict() for each in ledger.movements])
    for number, at_ms in ledger.withdrawn.items():
        its = movements.c.pile_id == pile_id, movements.c.number == number
        db.execute(movements.update().where(*its).values(withdrawn_ms=at_ms))
    if ledger.events:
        rows = [each._asdict() | {"condition": each.condition and asdict(each.condition)} for each in ledger.events]
        db.execute(log_events.insert().values(pile_id=pile_id), rows)

    own = checkpoints.c.pile_id == pile_id
    db.execute(checkpoints.insert().values(pile_id=pile_id, at_ms=ledger.at_ms, state=to_bytes(ledger.pile)))
    times = sorted(db.scalars(select(checkpoints.c.at_ms).where(own)))
    daily = list({at_ms // DAY_MS: at_ms for at_ms in times}.values())
    monthly = {at_ms // DAY_MS // LATER_CHECKPOINT_DAYS: at_ms for at_ms in daily}.values()
    kept = {*times[-LATEST_CHECKPOINTS:], *daily[-DAILY_CHECKPOINTS:], *monthly, cut_ms}
    db.execute(checkpoints.delete().where(own, checkpoints.c.at_ms.in_(set(times) - kept)))
