"""Packs the spans of past days into a few rows, so that a year's availability is quick to read. None is lost."""

import time
from itertools import batched
from math import inf

import numpy as np
from sqlalchemy import Connection, false, select

from aggregator.fusion.state import DAY_MS
from aggregator.store.database import Database
from aggregator.store.spans import EDGE, EVER, unpacked
from aggregator.store.tables import span_packs, spans
from aggregator.yard.intervals import Span, merged

LOOSE_MS = 2 * DAY_MS  # so that the usual period, of a day, reads no pack
IN_A_PACK = 240  # spans, which then fit a page of SQLite's
AT_ONCE = 2000  # spans in a transaction, which holds up the sorter


def pack(database: Database, now_ms: int, seconds: float = inf) -> None:
    """Only one caller at a time. Ingest changes only an owner's latest span, and that stays loose."""
    deadline = time.monotonic() + seconds
    old = select(spans).where(~spans.c.latest, spans.c.until_ms < now_ms - LOOSE_MS)
    with database.reading() as db:
        due = db.execute(old.with_only_columns(spans.c.state, spans.c.owner_id).distinct()).all()
    for state, owner_id in due:
        own, more = old.where(spans.c.state == state, spans.c.owner_id == owner_id).order_by(spans.c.until_ms), True
        while more:
            if time.monotonic() > deadline:
                return
            with database.writing(only=false()) as db:
                rows = db.execute(own.limit(AT_ONCE)).all()
                add_to_packs(db, state, owner_id, [(row.since_ms, row.until_ms) for row in rows])
                db.execute(spans.delete().where(spans.c.id.in_([row.id for row in rows])))
            more = len(rows) == AT_ONCE


def add_to_packs(db: Connection, state: str, owner_id: int, new: list[Span]) -> None:
    """To the last pack, as far as that has room. Spans that came late make packs overlap, which does no harm."""
    own = select(span_packs).where(span_packs.c.state == state, span_packs.c.owner_id == owner_id)
    if last := db.execute(own.order_by(span_packs.c.until_ms.desc()).limit(1)).first():
        new = [*map(tuple, unpacked(last.edges).tolist()), *new]
        db.execute(span_packs.delete().where(span_packs.c.id == last.id))
    for some in batched(merged(new, EVER), IN_A_PACK, strict=False):
        packed = {"since_ms": some[0][0], "until_ms": some[-1][1], "edges": np.array(some, EDGE).tobytes()}
        db.execute(span_packs.insert(), {"state": state, "owner_id": owner_id} | packed)
