"""Opens an alert once for each concern, and closes it when the concern has passed."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Connection, literal, select

from aggregator.alerts.concern import AlertKind, Review, key_of
from aggregator.alerts.of_nodes import LOSS_MS, of_a_node
from aggregator.alerts.of_piles import closing_words, of_a_pile, recent_changes
from aggregator.store.assumptions import assumed
from aggregator.store.database import Database
from aggregator.store.enrolment import ACTIVE, enrolled
from aggregator.store.spans import AGGREGATORS, STILL_LISTENING_MS, State, latest_span
from aggregator.store.tables import alerts, notices, recipients
from aggregator.yard.gaps import lost_by_node
from aggregator.yard.piles import list_piles
from protocol.vocabulary import Subject

_OPEN = select(alerts).where(alerts.c.open_key.is_not(None))


class _Concern(NamedTuple):
    kind: AlertKind
    message: str | None
    pile: str | None
    line: str | None = None
    node: str | None = None


def review(database: Database, now_ms: int) -> None:
    """Only one caller at a time. Ingest is held up only if something has changed."""
    with database.reading() as db:
        known = {row.open_key: row for row in db.execute(_OPEN)}
        open_since_ms = {key: row.opened_ms for key, row in known.items()}
        since_ms, until_ms = latest_span(db, State.LISTENING, AGGREGATORS) or (now_ms, now_ms)
        listening_ms = since_ms if now_ms - until_ms <= STILL_LISTENING_MS else now_ms
        lost = lost_by_node(db, now_ms - LOSS_MS)
        present = dict(_concerns(db, Review(now_ms, listening_ms, assumed(db), open_since_ms, lost)))
        passed = {row.id: row.message + closing_words(db, row) for key, row in known.items() if key not in present}
    news = {
        key: each
        for key, each in present.items()
        if each.message and (key not in known or known[key].message != each.message)
    }
    if not (passed or news):
        return
    with database.writing() as db:
        if {row.id for row in db.execute(_OPEN)} != {row.id for row in known.values()}:
            return  # the database has been restored meanwhile
        for alert_id, message in passed.items():
            db.execute(
                alerts.update().where(alerts.c.id == alert_id).values(open_key=None, closed_ms=now_ms, message=message)
            )
            _queue(db, alert_id, closing=True)
        for key, concern in news.items():
            if key in known:
                db.execute(alerts.update().where(alerts.c.open_key == key).values(concern._asdict()))
            else:
                opening = alerts.insert().values(open_key=key, opened_ms=now_ms, **concern._asdict())
                _queue(db, db.execute(opening.returning(alerts.c.id)).scalar_one(), closing=False)


def _concerns(db: Connection, now: Review) -> Iterator[tuple[str, _Concern]]:
    piles, changes = list_piles(db, now.now_ms).items, recent_changes(db, now.now_ms)
    for pile in piles:
        for kind, message in of_a_pile(pile, changes[pile.id], now):
            yield key_of(kind, pile), _Concern(kind, message, pile.name)
    cameras = {node: camera for pile in piles for node, camera in pile.digest.cameras.items()}
    for node in enrolled(db, ACTIVE):
        pile_name, line = (node.place, None) if node.subject is Subject.PILE else (None, node.place)
        for kind, message in of_a_node(db, node, cameras.get(node.id), now):
            yield key_of(kind, node), _Concern(kind, message, pile_name, line, node.name)


def _queue(db: Connection, alert_id: int, closing: bool) -> None:
    everyone = select(recipients.c.id, literal(alert_id), literal(closing))
    db.execute(notices.insert().from_select(["recipient_id", "alert_id", "closing"], everyone))
