"""Finds events by holding the database against how it was a moment ago, so it does not matter who wrote to it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, Row, Select, Table, bindparam, func, or_, select

from aggregator.fusion.digest import Digest
from aggregator.store.enrolment import enrolled
from aggregator.store.tables import alerts, boards, changes, nodes, piles, places, reports
from aggregator.yard.alerts import get_alert
from aggregator.yard.events import BoardEvent, ChangeEvent, EventKind, MissedEvent, NodeEvent, PileEvent
from aggregator.yard.nodes import status_of
from aggregator.yard.paging import to_time
from protocol.log_states import LogState
from protocol.vocabulary import Subject

LATEST = 200  # rows of a table that grows. PostgreSQL commits ids out of order, so a highest id would skip some.

Rows = dict[int, Row[Any]]  # by id


def _by_id(db: Connection, query: Select[*tuple[Any, ...]], **values: object) -> Rows:
    return {row[0]: row for row in db.execute(query, values).all()}


class Watch(ABC):
    """It starts from the database as it is."""

    def __init__(self, db: Connection, now_ms: int) -> None:
        self._rows: Rows = {}
        self._rows = self._read(db, now_ms)

    def news(self, db: Connection, now_ms: int) -> list[BaseModel]:
        before, self._rows = self._rows, self._read(db, now_ms)
        changed = [row for key, row in sorted(self._rows.items()) if before.get(key) != row]
        return [*self._told(db, now_ms, changed, before)] if changed else []

    @abstractmethod
    def _read(self, db: Connection, now_ms: int) -> Rows:
        """Cheaply: the rows that may have changed."""

    @abstractmethod
    def _told(self, db: Connection, now_ms: int, changed: list[Row[Any]], before: Rows) -> Sequence[BaseModel]: ...


class _Piles(Watch):
    _QUERY = select(piles.c.id, places.c.name, piles.c.digest).join(places)

    def _read(self, db: Connection, now_ms: int) -> Rows:
        return _by_id(db, self._QUERY)

    def _told(self, db: Connection, now_ms: int, changed: list[Row[Any]], before: Rows) -> list[PileEvent]:
        events = map(self._event, changed)
        return [event for event in events if event.id not in before or event != self._event(before[event.id])]

    @staticmethod
    def _event(row: Row[Any]) -> PileEvent:
        digest = Digest.model_validate_json(row.digest)
        if digest.counted_ms is None:
            return PileEvent(id=row.id, name=row.name, log_count=None, by_state={}, counted_at=None)
        logs, counted_at = {state: digest.logs.get(state, 0) for state in LogState}, to_time(digest.counted_ms)
        return PileEvent(id=row.id, name=row.name, log_count=sum(logs.values()), by_state=logs, counted_at=counted_at)


class _Nodes(Watch):
    _QUERY = select(nodes.c.id, nodes.c.revoked_ms, nodes.c.heard_ms, nodes.c.online_until_ms > bindparam("now"))

    def __init__(self, db: Connection, now_ms: int) -> None:
        super().__init__(db, now_ms)
        self._statuses = {node.name: status_of(node, now_ms) for node in enrolled(db)}

    def _read(self, db: Connection, now_ms: int) -> Rows:
        return _by_id(db, self._QUERY, now=now_ms)

    def _told(self, db: Connection, now_ms: int, changed: list[Row[Any]], before: Rows) -> list[NodeEvent]:
        now = {node.name: status_of(node, now_ms) for node in enrolled(db, nodes.c.id.in_([row.id for row in changed]))}
        events = [NodeEvent(name=name, status=it) for name, it in now.items() if it != self._statuses.get(name)]
        self._statuses |= now
        return events


class _Growing(Watch):
    """Of a table that is too long to read: its latest rows, and any others that `_also` picks."""

    KIND: EventKind
    TABLE: Table
    QUERY: Select[*tuple[Any, ...]]

    def __init__(self, db: Connection, now_ms: int) -> None:
        self._latest = select(self.TABLE.c.id).order_by(self.TABLE.c.id.desc()).limit(LATEST)
        self._lowest, self._overrun = 0, False
        super().__init__(db, now_ms)

    def news(self, db: Connection, now_ms: int) -> list[BaseModel]:
        events = super().news(db, now_ms)
        return [MissedEvent(kind=self.KIND), *events] if self._overrun else events

    def _read(self, db: Connection, now_ms: int) -> Rows:
        key, highest = self.TABLE.c.id, max(self._rows, default=0)
        # It never goes down, or a deletion would make news of old rows.
        self._lowest = max(self._lowest, db.scalar(self._latest.offset(LATEST - 1).limit(1)) or 0)
        skipped = select(key).where(key > highest, key < self._lowest).limit(1)
        self._overrun = highest < self._lowest and db.scalar(skipped) is not None
        rows = _by_id(db, self.QUERY.where(key >= self._lowest))
        return rows | _by_id(db, self.QUERY.where(or_(*others))) if (others := self._also(db)) else rows

    def _also(self, db: Connection) -> list[ColumnElement[bool]]:
        return []


class _Boards(_Growing):
    KIND, TABLE = EventKind.BOARD, boards
    QUERY = (
        select(*boards.c["id", "lot_id", "captured_ms", "grade", "review", "face_missing", "top_id", "bottom_id"])
        .add_columns(places.c.name)
        .join(places)
    )
    _FACES = (
        select(reports.c.id)
        .select_from(reports.join(nodes).join(places))
        .where(reports.c.id > bindparam("after"), ~reports.c.idle, places.c.subject == Subject.BOARD)
        .limit(2 * LATEST + 1)
    )

    def __init__(self, db: Connection, now_ms: int) -> None:
        self._reported: int | None = None
        super().__init__(db, now_ms)

    def _read(self, db: Connection, now_ms: int) -> Rows:
        rows = super()._read(db, now_ms)
        after, self._reported = self._reported, db.scalar(select(func.max(reports.c.id))) or 0
        if after is not None and after != self._reported:
            # No index leads from a second face to its board, if that is no longer among the latest.
            known = {face for row in rows.values() for face in (row.top_id, row.bottom_id)}
            self._overrun |= not known.issuperset(db.scalars(self._FACES, {"after": after}))
        return rows

    def _told(self, db: Connection, now_ms: int, changed: list[Row[Any]], before: Rows) -> list[BoardEvent]:
        return [
            BoardEvent(
                id=row.id,
                line=row.name,
                lot=row.lot_id,
                captured_at=to_time(row.captured_ms),
                grade=row.grade or None,
                review=row.review,
                face_missing=row.face_missing,
            )
            for row in changed
        ]


class _Alerts(_Growing):
    KIND, TABLE = EventKind.ALERT, alerts
    QUERY = select(alerts.c.id, alerts.c.open_key, alerts.c.acknowledged_ms)

    def _also(self, db: Connection) -> list[ColumnElement[bool]]:
        were_open = [row.id for row in self._rows.values() if row.open_key]
        return [alerts.c.open_key >= "", alerts.c.id.in_(were_open)]  # unlike IS NOT NULL, that takes the index

    def _told(self, db: Connection, now_ms: int, changed: list[Row[Any]], before: Rows) -> list[BaseModel]:
        return [alert for row in changed if (alert := get_alert(db, row.id))]


class _Changes(_Growing):
    KIND, TABLE = EventKind.CHANGE, changes
    QUERY = select(*changes.c["id", "at_ms", "action", "subject", "made_by"])

    def _told(self, db: Connection, now_ms: int, changed: list[Row[Any]], before: Rows) -> list[ChangeEvent]:
        return [ChangeEvent(**row._mapping, at=to_time(row.at_ms)) for row in changed]


WATCHES: dict[EventKind, type[Watch]] = {
    EventKind.BOARD: _Boards,
    EventKind.PILE: _Piles,
    EventKind.NODE: _Nodes,
    EventKind.ALERT: _Alerts,
    EventKind.CHANGE: _Changes,
}
