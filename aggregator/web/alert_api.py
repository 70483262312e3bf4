"""The routes for alerts, and for where they are sent."""

from typing import Annotated

from fastapi import HTTPException, Query
from pydantic import BaseModel, Field

from aggregator.alerts import notify
from aggregator.line.settings import strict
from aggregator.store.database import now_ms
from aggregator.web.access import Caller, Reading, Store
from aggregator.web.routing import Id, Paged, found, routers_by_role
from aggregator.yard import alerts
from aggregator.yard.paging import Page, sliced

viewer, manager, admin = routers = routers_by_role()


class AlertQuery(Paged, alerts.AlertSelection):
    pass


class NewRecipient(BaseModel):
    model_config = strict({"url": "mailtos://USER:PASSWORD@example.org"})

    url: str = Field(description="An Apprise address.")


@viewer.get("/alerts")
def list_alerts(db: Reading, query: Annotated[AlertQuery, Query()]) -> Page[alerts.Alert]:
    """Newest first."""
    return alerts.list_alerts(db, query.limit, query.cursor, query)


@viewer.get("/alerts/{alert_id}")
def get_alert(db: Reading, alert_id: Id) -> alerts.Alert:
    return found(alerts.get_alert(db, alert_id), "alert")


@manager.post("/alerts/{alert_id}/acknowledge")
def acknowledge(database: Store, alert_id: Id, caller: Caller) -> alerts.Alert:
    """It stays open until its cause has passed."""
    with database.writing() as db:
        return found(alerts.acknowledge(db, alert_id, caller, now_ms()), "alert")


@admin.get("/recipients")
def list_recipients(db: Reading, query: Annotated[Paged, Query()]) -> Page[notify.Recipient]:
    return sliced(notify.list_recipients(db), query.limit, query.cursor)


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
