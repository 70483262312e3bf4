"""Opens an alert once for each concern, and closes it when the concern has passed."""

from sqlalchemy import Connection, literal, select

from aggregator.alerts.concerns import concerns
from aggregator.store.database import Database
from aggregator.store.tables import alerts, notices, recipients


def review(database: Database, now_ms: int, listening_ms: int) -> None:
    """Only one caller at a time. Ingest is held up only if something has changed."""
    with database.reading() as db:
        known = {row.open_key: row for row in db.execute(select(alerts).where(alerts.c.open_key.is_not(None)))}
        present = {concern.key: concern for concern in concerns(db, now_ms, listening_ms, known.keys())}
    passed = [row.id for key, row in known.items() if key not in present]
    news = [
        each
        for key, each in present.items()
        if each.message and (key not in known or known[key].message != each.message)
    ]
    if not (passed or news):
        return
    with database.writing() as db:
        for alert_id in passed:
            db.execute(alerts.update().where(alerts.c.id == alert_id).values(open_key=None, closed_ms=now_ms))
            _queue(db, alert_id, closing=True)
        for key, kind, message, pile, line, node in news:
            values = {"kind": kind, "message": message, "pile": pile, "line": line, "node": node}
            if key in known:
                db.execute(alerts.update().where(alerts.c.open_key == key).values(values))
            else:
                opening = alerts.insert().values(open_key=key, opened_ms=now_ms, **values).returning(alerts.c.id)
                _queue(db, db.execute(opening).scalar_one(), closing=False)


def _queue(db: Connection, alert_id: int, closing: bool) -> None:
    everyone = select(recipients.c.id, literal(alert_id), literal(closing))
    db.execute(notices.insert().from_select(["recipient_id", "alert_id", "closing"], everyone))
