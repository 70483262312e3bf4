"""Alerts, newest first."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, func, select

from aggregator.alerts.concern import AlertKind
from aggregator.stock.details import Text
from aggregator.store.tables import alerts
from aggregator.yard.paging import Page, page_of, to_time


class Alert(BaseModel):
    id: int
    kind: AlertKind
    open: bool
    message: str
    pile: str | None
    line: str | None
    node: str | None
    opened_at: datetime
    closed_at: datetime | None
    acknowledged_at: datetime | None
    acknowledged_by: str | None


class AlertSelection(BaseModel):
    open: bool | None = None
    kind: AlertKind | None = None
    pile: Text | None = Field(default=None, description="Its name. Those of its cameras are included.")
    line: Text | None = Field(default=None, description="Likewise.")
    node: Text | None = None


def list_alerts(
    db: Connection, limit: int, cursor: str | None = None, which: AlertSelection | None = None
) -> Page[Alert]:
    """Newest first."""
    which = which or AlertSelection()
    chosen = [alerts.c[name] == value for name in ("kind", "pile", "line", "node") if (value := getattr(which, name))]
    if which.open is not None:
        chosen.append(alerts.c.open_key.is_not(None) if which.open else alerts.c.open_key.is_(None))
    query = select(alerts).where(*chosen, alerts.c.id < int(cursor or 2**31)).order_by(alerts.c.id.desc())
    found = [_alert(row) for row in db.execute(query.limit(limit + 1))]
    return page_of(
        found, limit, db.scalar(select(func.count()).select_from(alerts).where(*chosen)) or 0, lambda it: it.id
    )


def get_alert(db: Connection, alert_id: int) -> Alert | None:
    row = db.execute(select(alerts).where(alerts.c.id == alert_id)).first()
    return _alert(row) if row else None


def acknowledge(db: Connection, alert_id: int, by: str, at_ms: int) -> Alert | None:
    """The first to do so stays on record."""
    unseen = alerts.c.id == alert_id, alerts.c.acknowledged_ms.is_(None)
    db.execute(alerts.update().where(*unseen).values(acknowledged_ms=at_ms, acknowledged_by=by))
    return get_alert(db, alert_id)


def _alert(row: Row[Any]) -> Alert:
    return Alert(
        **row._mapping,
        open=row.open_key is not None,
        opened_at=to_time(row.opened_ms),
        closed_at=row.closed_ms and to_time(row.closed_ms),
        acknowledged_at=row.acknowledged_ms and to_time(row.acknowledged_ms),
    )
