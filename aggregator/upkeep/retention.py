"""Deletes old reports and pictures. Lots' totals, movements, logs' histories, availability and labelled crops stay."""

import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from math import inf

from pydantic import BaseModel, Field
from sqlalchemy import Connection, exists, func, select, true

from aggregator.fusion.state import DAY_MS
from aggregator.line.settings import strict
from aggregator.store.database import Database
from aggregator.store.tables import (
    board_counts,
    boards,
    checkpoints,
    crops,
    lots,
    nodes,
    pile_looks,
    piles,
    places,
    previews,
    quarantine,
    reports,
    site,
    snapshots,
    sorter_waits,
)
from protocol.vocabulary import Subject

AT_ONCE = 500  # rows in a transaction, which holds up the sorter
BASE_LOOKS = 100  # a node names no older report than this in an "unchanged" one


class Retention(BaseModel):
    """Null keeps them for good."""

    model_config = strict({"reports_days": 730, "evidence_days": 90})

    reports_days: int | None = Field(default=None, ge=1, le=36_500, description="Single boards, and looks at piles.")
    evidence_days: int | None = Field(
        default=None, ge=1, le=36_500, description="Previews, snapshots, and crops that nobody has labelled."
    )


def retention_of(db: Connection) -> Retention:
    return Retention(**db.execute(select(site.c.retention)).scalar_one())


def retain(db: Connection, changes: Retention) -> Retention:
    """Only the fields that were given change."""
    db.execute(site.update().values(retention=dict(retention_of(db)) | changes.model_dump(exclude_unset=True)))
    return retention_of(db)


def prune(database: Database, now_ms: int, seconds: float = inf) -> None:
    deadline, steps = time.monotonic() + seconds, list[partial[bool]]()
    with database.reading() as db:
        kept = retention_of(db)
        if kept.evidence_days:
            steps.append(partial(_evidence, now_ms - kept.evidence_days * DAY_MS))
        if days := [each for each in (kept.evidence_days, kept.reports_days) if each]:
            steps.append(partial(_crops, now_ms - min(days) * DAY_MS))
        if kept.reports_days:
            before_ms = now_ms - kept.reports_days * DAY_MS
            steps.append(partial(_strays, before_ms))
            has_old = exists().where(boards.c.place_id == places.c.id, boards.c.captured_ms < before_ms)
            uncut = checkpoints.c.at_ms > places.c.cut_ms, checkpoints.c.at_ms < before_ms
            due = select(places.c.id, places.c.subject).where(
                has_old | exists().where(checkpoints.c.pile_id == places.c.id, *uncut)
            )
            for place_id, subject in db.execute(due.order_by(func.random())):  # none is always left for last
                steps.append(partial(_line if subject == Subject.BOARD else _pile, place_id, before_ms))
    for step in takewhile(lambda _: time.monotonic() < deadline, steps):
        more = True
        while more and (time.monotonic() < deadline or step.func is _pile):  # a pile that is cut is not due again
            with database.writing() as db:
                more = step(db)


def _evidence(before_ms: int, db: Connection) -> bool:
    """By when they came, since a node's clock may have been wrong."""
    db.execute(snapshots.delete().where(snapshots.c.captured_ms < before_ms))
    oldest = select(previews.c.id, reports.c.stored_ms).join(reports).order_by(previews.c.id).limit(AT_ONCE)
    old = [report_id for report_id, stored_ms in db.execute(oldest) if stored_ms < before_ms]
    db.execute(previews.delete().where(previews.c.id.in_(old)))
    return len(old) == AT_ONCE


def _crops(before_ms: int, db: Connection) -> bool:
    old = select(crops.c.id).where(crops.c.label.is_(None), crops.c.stored_ms < before_ms).limit(AT_ONCE)
    return db.execute(crops.delete().where(crops.c.id.in_(old))).rowcount == AT_ONCE


def _line(line_id: int, before_ms: int, db: Connection) -> bool:
    at_rest = boards.c.lot_id.not_in(select(lots.c.id).where(lots.c.place_id == line_id, lots.c.regrading.is_not(None)))
    old = boards.c.place_id == line_id, boards.c.captured_ms < before_ms, reports.c.stored_ms < before_ms
    columns = boards.c["id", "top_id", "bottom_id", "lot_id", "rules", "grade", "review", "captured_ms"]
    newest = _newest(db)
    older = func.coalesce(boards.c.top_id, 0) < newest, func.coalesce(boards.c.bottom_id, 0) < newest
    query = select(*columns).join(reports).where(*old, *older, at_rest)
    if not (rows := db.execute(query.order_by(boards.c.captured_ms).limit(AT_ONCE)).all()):
        return False
    for (lot_id, rules, grade, review), gone in Counter(row[3:7] for row in rows).items():
        its = board_counts.c.lot_id == lot_id, board_counts.c.rules == rules, board_counts.c.grade == grade
        more = {"pruned": board_counts.c.pruned + gone, "pruned_review": board_counts.c.pruned_review + gone * review}
        db.execute(board_counts.update().where(*its).values(more))
    db.execute(sorter_waits.delete().where(sorter_waits.c.board_id.in_(ids := [row.id for row in rows])))
    db.execute(boards.delete().where(boards.c.id.in_(ids)))
    _forget(db, [report_id for row in rows for report_id in (row.top_id, row.bottom_id) if report_id])
    _cut(db, line_id, rows[-1].captured_ms)
    return len(rows) == AT_ONCE


def _pile(pile_id: int, before_ms: int, db: Connection) -> bool:
    """It is cut at a checkpoint, from which any later replay starts."""
    due_ms = db.scalar(select(piles.c.due_ms).where(piles.c.id == pile_id))
    own, settled_ms = checkpoints.c.pile_id == pile_id, before_ms if due_ms is None else min(before_ms, due_ms)
    if (
        cut_ms := db.scalar(select(func.max(checkpoints.c.at_ms)).where(own, checkpoints.c.at_ms < settled_ms))
    ) is None:
        return False
    db.execute(checkpoints.delete().where(own, checkpoints.c.at_ms < cut_ms))
    _cut(db, pile_id, cut_ms)
    old: list[int] = []
    for node_id in db.scalars(select(nodes.c.id).where(nodes.c.place_id == pile_id)).all():
        before = select(pile_looks.c.id).where(pile_looks.c.node_id == node_id, pile_looks.c.captured_ms <= cut_ms)
        before = before.order_by(pile_looks.c.captured_ms.desc(), pile_looks.c.id.desc())
        if spare := db.scalars(before.offset(BASE_LOOKS).limit(AT_ONCE)).all():
            full = before.where(pile_looks.c.usable, pile_looks.c.base_sequence.is_(None))
            needed = {db.scalar(each.limit(1)) for each in (full, full.where(pile_looks.c.has_marker))}  # to calibrate
            old += set(spare) - needed - {_newest(db)}
    db.execute(pile_looks.delete().where(pile_looks.c.id.in_(old)))
    _forget(db, old)
    return len(old) > AT_ONCE / 2


def _strays(before_ms: int, db: Connection) -> bool:
    """Reports that never were a board or a look at a pile."""
    db.execute(quarantine.delete().where(quarantine.c.stored_ms < before_ms))
    idle = reports.c.idle == true(), reports.c.stored_ms < before_ms, reports.c.id < _newest(db)
    _forget(db, old := db.scalars(select(reports.c.id).where(*idle).limit(AT_ONCE)).all())
    return len(old) == AT_ONCE


def _newest(db: Connection) -> int:
    """It stays, or SQLite would use its id again."""
    return db.scalar(select(func.max(reports.c.id))) or 0


def _forget(db: Connection, report_ids: Sequence[int]) -> None:
    for table in (previews, reports):
        db.execute(table.delete().where(table.c.id.in_(report_ids)))


def _cut(db: Connection, place_id: int, at_ms: int) -> None:
    db.execute(places.update().where(places.c.id == place_id, places.c.cut_ms < at_ms).values(cut_ms=at_ms))
