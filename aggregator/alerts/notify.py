"""Sends alerts through Apprise, at least once each and in order."""

import logging

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, literal, select

from aggregator.store.database import Database
from aggregator.store.names import Conflict
from aggregator.store.tables import alerts, notices, recipients
from protocol.errors import InputError

MAX_RECIPIENTS = 50
FIRST_RETRY_MS, LAST_RETRY_MS = 5000, 900_000
AT_ONCE = 5  # with more waiting, they go as one message
MOST_TOGETHER = 50

log = logging.getLogger(__name__)
logging.getLogger("apprise").setLevel(logging.CRITICAL)  # its messages quote addresses


class Recipient(BaseModel):
    id: int
    url: str = Field(description="The service and its host; the rest may hold a password.")
    waiting: int = Field(description="Notices that it has not taken yet.")
    failures: int = Field(description="Attempts that have failed in a row.")


def add_recipient(db: Connection, url: str) -> int:
    """It is told of the alerts that are open and unacknowledged now."""
    from apprise import Apprise  # slow to import

    url = url.strip()
    if not url.isprintable() or (service := Apprise.instantiate(url)) is None:
        raise InputError(
            "not an address that Apprise knows, such as mailtos://USER:PASSWORD@gmail.com or ntfys://TOPIC"
        )
    known = db.scalars(select(recipients.c.url)).all()
    if url in known or len(known) >= MAX_RECIPIENTS:
        raise Conflict(
            "alerts go there already" if url in known else f"there may be {MAX_RECIPIENTS} recipients at most"
        )
    # Apprise's own masking leaves in topics and paths, which are the secret of many services.
    host = service.host if "." in (service.host or "") else ""
    adding = recipients.insert().values(url=url, shown=f"{url.partition(':')[0]}://{host}...")
    recipient_id: int = db.execute(adding.returning(recipients.c.id)).scalar_one()
    pending = alerts.c.open_key.is_not(None), alerts.c.acknowledged_ms.is_(None)
    theirs = select(literal(recipient_id), alerts.c.id, literal(False)).where(*pending)
    db.execute(notices.insert().from_select(["recipient_id", "alert_id", "closing"], theirs))
    return recipient_id


def remove_recipient(db: Connection, recipient_id: int) -> bool:
    return db.execute(recipients.delete().where(recipients.c.id == recipient_id)).rowcount > 0


def list_recipients(db: Connection) -> list[Recipient]:
    waiting = select(func.count()).where(notices.c.recipient_id == recipients.c.id).scalar_subquery()
    rows = db.execute(select(recipients, waiting.label("waiting")).order_by(recipients.c.id))
    return [Recipient(id=row.id, url=row.shown, waiting=row.waiting, failures=row.failures) for row in rows]


def address_of(db: Connection, recipient_id: int) -> str | None:
    url: str | None = db.scalar(select(recipients.c.url).where(recipients.c.id == recipient_id))
    return url


def send_test(url: str) -> bool:
    return _send(url, "Timberwatch: a test", "Alerts will arrive here.", warning=False)


def deliver(database: Database, now_ms: int) -> None:
    """One message for each recipient that has any waiting. No lock is held while it is sent."""
    with database.reading() as db:
        ready = select(recipients).where(
            recipients.c.retry_ms <= now_ms, recipients.c.id.in_(select(notices.c.recipient_id))
        )
        queue = (
            select(notices, alerts.c.kind, alerts.c.message).join(alerts).order_by(notices.c.id).limit(MOST_TOGETHER)
        )
        waiting = [
            (row, db.execute(queue.where(notices.c.recipient_id == row.id)).all()) for row in db.execute(ready).all()
        ]
    for recipient, due in waiting:
        due = due if len(due) > AT_ONCE else due[:1]
        lines = [f"{'Closed: ' * each.closing}{each.message} (alert {each.alert_id})" for each in due]
        about = f"{len(due)} alerts" if due[1:] else due[0].kind.replace("_", " ") + ", closed" * due[0].closing
        sent = _send(recipient.url, f"Timberwatch: {about}", "\n".join(lines), not all(each.closing for each in due))
        if not (sent or recipient.failures):
            log.warning("an alert could not be sent to %s; it is kept, and tried again", recipient.shown)
        retry_ms = now_ms + min(FIRST_RETRY_MS << min(recipient.failures, 10), LAST_RETRY_MS)
        with database.writing() as db:
            outcome = (
                {"failures": 0, "retry_ms": 0} if sent else {"failures": recipient.failures + 1, "retry_ms": retry_ms}
            )
            db.execute(recipients.update().where(recipients.c.id == recipient.id).values(outcome))
            if sent:
                db.execute(notices.delete().where(notices.c.id.in_([each.id for each in due])))


def _send(url: str, title: str, body: str, warning: bool) -> bool:
    from apprise import Apprise, NotifyFormat, NotifyType, OverflowMode

    service = Apprise.instantiate(url)  # as one address: Apprise would split a text at its commas and spaces
    if service is None:
        return False
    # Left alone, Apprise has a long message cut, or hands it on whole, to be refused each time and hold up the rest.
    if service.overflow_mode is not OverflowMode.ATTACH and "overflow=" not in url:
        service.overflow_mode = OverflowMode.SPLIT
    if service.body_max_line_count:  # it drops the further lines
        body = body.replace("\n", " | ")
    # As plain text, which Apprise escapes for services that take HTML.
    kind = NotifyType.WARNING if warning else NotifyType.SUCCESS
    return bool(Apprise(service).notify(body, title, kind, body_format=NotifyFormat.TEXT))
