"""Which of each outbox's reports have arrived, which may still come, and which never will."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from enum import StrEnum

from sqlalchemy import Connection, bindparam, select

from aggregator.store.enrolment import Enrolled
from aggregator.store.statements import append, store
from aggregator.store.tables import gaps, streams
from protocol.signing import MAX_LISTED

MAX_SEQUENCE = 2**46
MAX_GAPS = 10_000  # in a stream

# Adding 0 keeps the database from seeking every node with every stream.
_STREAMS = select(streams).where(
    streams.c.node_id.in_(bindparam("nodes", expanding=True)),
    (streams.c.stream + 0).in_(bindparam("ids", expanding=True)),
)
_ITS_GAPS = gaps.c.node_id == bindparam("node"), gaps.c.stream == bindparam("its")


class Loss(StrEnum):
    OUTBOX_FULL = "outbox_full"
    OUTBOX_DESTROYED = "outbox_destroyed"
    RESTORED = "database_restored"  # from a backup older than what the outbox held


@dataclass
class Gap:
    first: int
    last: int
    since_ms: int
    until_ms: int
    cause: str | None = None
    open_ended: bool = False


class Stream:
    def __init__(
        self, db: Connection, node_id: int, stream: int, highest: int, captured_ms: int, awaited_from: int | None
    ) -> None:
        self.highest, self.changed = highest, False
        self._db, self._captured_ms, self._awaited_from = db, captured_ms, awaited_from
        self._key = {"node_id": node_id, "stream": stream}
        self._loaded: list[Gap] | None = None

    def has(self, sequence: int) -> bool:
        return sequence <= self.highest and self._gap_at(sequence) is None

    def awaits(self, sequence: int) -> bool:
        return sequence > self.highest or ((at := self._gap_at(sequence)) is not None and not self._gaps[at].cause)

    def has_room_for(self, sequence: int) -> bool:
        """Past the limit, only a report that makes no more gaps is taken."""
        if sequence == self.highest + 1 or len(self._gaps) < MAX_GAPS:
            return True
        return (at := self._gap_at(sequence)) is not None and sequence in (self._gaps[at].first, self._gaps[at].last)

    def take(self, sequence: int, captured_ms: int | None) -> None:
        """One that it does not have. A report that cannot be read has no time."""
        self.changed = True
        if sequence > self.highest:
            captured_ms = self._captured_ms if captured_ms is None else captured_ms
            if sequence > self.highest + 1:
                self._reach(sequence - 1, captured_ms)
            self.highest, self._captured_ms = sequence, captured_ms
        elif (at := self._gap_at(sequence)) is not None:
            gap = self._gaps[at]
            before = replace(gap, last=sequence - 1, until_ms=captured_ms or gap.until_ms, open_ended=False)
            after = replace(gap, first=sequence + 1, since_ms=captured_ms or gap.since_ms)
            self._gaps[at : at + 1] = [each for each in (before, after) if each.first <= each.last or each.open_ended]

    def lose(self, first: int, last: int, cause: Loss, at_ms: int) -> None:
        """Those of them that have not arrived."""
        if last > self.highest:
            self._reach(last, at_ms)
        elif self._loaded is None and (self._awaited_from is None or self._awaited_from > last):
            return
        parts = []
        for gap in self._gaps:
            if gap.cause or gap.last < first or gap.first > last:
                parts.append(gap)
                continue
            lost = replace(gap, first=max(first, gap.first), last=min(last, gap.last), cause=cause)
            three = replace(gap, last=lost.first - 1), lost, replace(gap, first=lost.last + 1)
            parts += [each for each in three if each.first <= each.last]
        self._gaps[:], self.changed = _joined(parts), True

    def end(self, last_sequence: int, at_ms: int) -> None:
        """Its outbox has gone, and with it whatever was captured since its last heartbeat."""
        self.lose(1, max(self.highest, last_sequence), Loss.OUTBOX_DESTROYED, at_ms)
        unknown = Gap(self.highest + 1, self.highest, self._captured_ms, at_ms, Loss.OUTBOX_DESTROYED, open_ended=True)
        self._gaps[:], self.changed = _joined([*self._gaps, unknown]), True

    def lacking(self, through: int) -> list[tuple[int, int]]:
        some = self._loaded is not None or (self._awaited_from is not None and self._awaited_from <= through)
        awaited = [(gap.first, gap.last) for gap in self._gaps if not gap.cause] if some else []
        ranges = [(first, min(last, through)) for first, last in (*awaited, (self.highest + 1, through))]
        return [(first, last) for first, last in ranges if first <= last][:MAX_LISTED]

    def saved(self) -> dict[str, int | None]:
        """Writes its gaps, and gives its own row."""
        if self._loaded is not None:
            self._db.execute(gaps.delete().where(*_ITS_GAPS), self._asked)
            append(self._db, gaps, [self._key | asdict(gap) for gap in self._loaded])
            self._awaited_from = next((gap.first for gap in self._loaded if not gap.cause), None)
        own = {"highest": self.highest, "captured_ms": self._captured_ms, "awaited_from": self._awaited_from}
        return {**self._key, **own}

    def _reach(self, last: int, until_ms: int) -> None:
        self._gaps.append(Gap(self.highest + 1, last, min(self._captured_ms, until_ms), until_ms))
        self.highest = last

    def _gap_at(self, sequence: int) -> int | None:
        at = bisect_left(self._gaps, sequence, key=lambda gap: gap.last)
        return at if at < len(self._gaps) and self._gaps[at].first <= sequence else None

    @property
    def _asked(self) -> dict[str, int]:
        return {"node": self._key["node_id"], "its": self._key["stream"]}

    @property
    def _gaps(self) -> list[Gap]:
        if self._loaded is None:
            query = select(*gaps.c[tuple(Gap.__dataclass_fields__)]).where(*_ITS_GAPS)
            self._loaded = [
                Gap(*row) for row in self._db.execute(query.order_by(gaps.c.last, gaps.c.first), self._asked)
            ]
        return self._loaded


def _joined(parts: list[Gap]) -> list[Gap]:
    joined: list[Gap] = []
    for gap in parts:
        if joined and (last := joined[-1]).cause == gap.cause and last.last + 1 == gap.first:
            joined[-1] = replace(gap, first=last.first, since_ms=last.since_ms)
        else:
            joined.append(gap)
    return joined


class Streams:
    """Those of one batch."""

    def __init__(self, db: Connection, wanted: Iterable[tuple[Enrolled, int]]) -> None:
        self._db, self._known = db, dict[tuple[int, int], Stream]()
        self._sought = {(node.id, stream) for node, stream in wanted}
        self._load(self._sought)

    def of(self, node: Enrolled, stream: int) -> Stream:
        if (key := (node.id, stream)) not in self._known and key not in self._sought:
            self._load({key})
        if key not in self._known:
            self._known[key] = Stream(self._db, *key, 0, node.heard_ms or node.created_ms, None)
        return self._known[key]

    def save(self) -> None:
        store(self._db, streams, [stream.saved() for stream in self._known.values() if stream.changed])

    def _load(self, keys: set[tuple[int, int]]) -> None:
        sought = {"nodes": list({node for node, _ in keys}), "ids": list({stream for _, stream in keys})}
        for row in self._db.execute(_STREAMS, sought).all():
            self._known.setdefault(row[:2], Stream(self._db, *row))
