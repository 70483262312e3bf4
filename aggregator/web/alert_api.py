"""The routes for alerts, and for where they are sent."""

from typing import Annotated

from fastapi import HTTPException, Query
from pydantic import BaseModel, Field

from aggregator.alerts import notify
from aggregator.alerts.concern import AlertKind
from aggregator.store.database import now_ms
from aggregator.web.access import Caller, Reading, Store
from aggregator.web.routing import DEFAULT_LIMIT, Cursor, Id, Limit, found, routers_by_role
from aggregator.yard import alerts
from aggregator.yard.paging import Page, whole

viewer, manager, admin = routers = routers_by_role()


class AlertQuery(BaseModel, extra="forbid"):
    open: bool | None = None
    kind: AlertKind | None = None
    limit: Limit = DEFAULT_LIMIT
    cursor: Cursor = None


class NewRecipient(BaseModel, extra="forbid"):
    url: str = Field(description="An Apprise address.")


@viewer.get("/alerts")
def list_alerts(db: Reading, query: Annotated[AlertQuery, Query()]) -> Page[alerts.Alert]:
    """Newest first."""
    return alerts.list_alerts(db, query.limit, query.cursor, query.open, query.kind)


@viewer.get("/alerts/{alert_id}")
def get_alert(db: Reading, alert_id: Id) -> alerts.Alert:
    return found(alerts.get_alert(db, alert_id), "alert")


@manager.post("/alerts/{alert_id}/acknowledge")
def acknowledge(database: Store, alert_id: Id, caller: Caller) -> alerts.Alert:
    """It stays open until its cause has passed."""
    with database.writing() as db:
        return found(alerts.acknowledge(db, alert_id, caller, now_ms()), "alert")


@admin.get("/recipients")
def list_recipients(db: Reading) -> Page[notify.Recipient]:
    return whole(notify.list_recipients(db))


@admin.post("/recipients", status_code=201)
def add_recipient(database: Store, new: NewRecipient) -> notify.Recipient:
    with database.writing() as db:
        notify.add_recipient(db, new.url)
        return notify.list_recipients(db)[-1]


@admin.post("/recipients/{recipient_id}/test", status_code=204)
def send_test(db: Reading, recipient_id: Id) -> None:
    if not notify.send_test(found(notify.address_of(db, recipient_id), "recipient")):
        raise HTTPException(502, "The service could not be reached, or refused the message.")


@admin.delete("/recipients/{recipient_id}", status_code=204)
def remove_recipient(database: Store, recipient_id: Id) -> None:
    with database.writing() as db:
        found(notify.remove_recipient(db, recipient_id), "recipient")
