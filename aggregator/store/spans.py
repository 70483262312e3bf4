"""Stretches of time, merged as they are recorded, so that availability never has to read the reports."""

from collections import defaultdict
from collections.abc import Mapping
from enum import StrEnum

import numpy as np
from sqlalchemy import ColumnElement, Connection, Table, Text, bindparam, cast, false, func, select, true

from aggregator.store.database import Database
from aggregator.store.statements import among, append, change
from aggregator.store.tables import site, span_packs, spans
from aggregator.yard.intervals import Span, merged
from aggregator.yard.lanes import Lanes, Numbers, Stretches

AHEAD_MS = 60_000
EVER = 0, 2**62
AGGREGATORS = 0  # as an owner
STILL_LISTENING_MS = 5000  # after the last note that one was
EDGE = np.dtype("<i8")


class State(StrEnum):
    ALIVE = "alive"  # the node's program was running, or asleep as it had said
    HEARD = "heard"  # its heartbeats were arriving
    USABLE = "usable"  # a fresh, usable look of its was in the database
    UNUSABLE = "unusable"  # a fresh look was, but could not be judged
    LOOKED = "looked"  # it had taken a fresh, usable look that has arrived, then or since
    REVOKED = "revoked"  # until it was enrolled again
    LISTENING = "listening"  # an aggregator had both the broker and the database


_LATEST = select(spans.c.state, spans.c.owner_id, spans.c.id, spans.c.since_ms, spans.c.until_ms).where(
    spans.c.latest == true(), spans.c.owner_id.in_(bindparam("owners", expanding=True))
)
# All in one row, which is several times quicker.
_AS_TEXT = select(*(func.aggregate_strings(cast(it, Text), ",") for it in spans.c["owner_id", "since_ms", "until_ms"]))


class Recorder:
    """For a whole batch, in three statements."""

    def __init__(self) -> None:
        self._new = defaultdict[tuple[str, int], list[Span]](list)

    def add(self, state: State, owner_id: int, since_ms: int, until_ms: int) -> None:
        if since_ms < until_ms:
            own = self._new[state, owner_id]
            if own and own[-1][0] <= since_ms <= own[-1][1] <= until_ms:
                since_ms = own.pop()[0]
            own.append((since_ms, until_ms))

    def save(self, db: Connection, now_ms: int) -> None:
        if not self._new:
            return
        known = db.execute(_LATEST, {"owners": list({owner for _, owner in self._new})})
        latest, changed, added = {(state, owner): rest for state, owner, *rest in known}, [], []
        for (state, owner_id), new in self._new.items():
            old_id, *old = latest.get((state, owner_id), (None, 0, 0))
            if old[0] > now_ms + AHEAD_MS:  # the clock has been set back
                changed.append({"since_ms": old[0], "until_ms": old[1], "latest": False, "id": old_id})
                old_id, old = None, [0, 0]
            joined = merged([*new, (old[0], old[1])], EVER)
            for span in joined:
                row = {"since_ms": span[0], "until_ms": span[1], "latest": span is joined[-1]}
                if old_id is None or not span[0] <= old[0] < span[1]:
                    added.append(row | {"state": str(state), "owner_id": owner_id})
                elif [*span] != old or not row["latest"]:
                    changed.append(row | {"id": old_id})
        change(db, spans, changed)
        append(db, spans, added)


def note_listening(database: Database, since_ms: int, until_ms: int) -> None:
    with database.writing(only=false()) as db:
        db.execute(select(site.c.epoch).with_for_update())  # the aggregators take turns
        (recorder := Recorder()).add(State.LISTENING, AGGREGATORS, since_ms, until_ms)
        recorder.save(db, until_ms)


def overlapping(db: Connection, state: State, owner_id: int, period: Span) -> list[Span]:
    """In order, and cut to the period."""
    own = (lanes := Lanes(period)).one(in_lanes(db, state, {owner_id: 0}, lanes), 0)
    return list(zip(own.since.tolist(), own.until.tolist(), strict=True))


def in_lanes(db: Connection, state: State, lane_of: Mapping[int, int], lanes: Lanes) -> Stretches:
    """Those of some owners, each in its lane. Several may share one."""

    def of(table: Table) -> list[ColumnElement[bool]]:
        theirs = table.c.state == state, among(db, table.c.owner_id, lane_of)
        return [*theirs, table.c.until_ms > lanes.period[0], table.c.since_ms < lanes.period[1]]

    texts = db.execute(_AS_TEXT.where(*of(spans))).one()
    owners, since, until = (np.fromstring(text or "", np.int64, sep=",") for text in texts)
    packs = db.execute(select(span_packs.c.owner_id, span_packs.c.edges).where(*of(span_packs))).all()
    sizes = [len(edges) // (2 * EDGE.itemsize) for _, edges in packs] + [1] * len(owners)
    where = np.array([lane_of[owner] for owner in (*(owner for owner, _ in packs), *owners.tolist())], np.int64)
    content = b"".join([*(edges for _, edges in packs), np.column_stack([since, until]).astype(EDGE).tobytes()])
    return lanes.placed(where, sizes, unpacked(content))


def unpacked(edges: bytes) -> Numbers:
    """A row for each span."""
    return np.frombuffer(edges, EDGE).reshape(-1, 2)


def latest_span(db: Connection, state: State, owner_id: int) -> Span | None:
    own = db.execute(_LATEST, {"owners": [owner_id]})
    return next(((row.since_ms, row.until_ms) for row in own if row.state == state), None)


def is_listening(db: Connection, now_ms: int) -> bool:
    return now_ms - (latest_span(db, State.LISTENING, AGGREGATORS) or (0, 0))[1] <= STILL_LISTENING_MS
