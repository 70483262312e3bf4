"""The record of who changed what. An entry is committed with its change, or not at all."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from aggregator.store.database import Database, now_ms
from aggregator.store.tables import alerts, changes, lots, places, recipients

COMMAND_LINE = "command line"
SECRET = {"password", "old_password", "source", "url"}  # an address may hold a password
LONGEST_VALUE = 300

# What an id stood for is looked up at the time, since it may be renamed or deleted.
_NAMES = {
    "pile_id": (places.c.id, places.c.name),
    "line_id": (places.c.id, places.c.name),
    "lot_id": (lots.c.id, lots.c.details["name"].as_string()),
    "alert_id": (alerts.c.id, alerts.c.message),
    "recipient_id": (recipients.c.id, recipients.c.shown),
}


class Deed(NamedTuple):
    by: str
    action: str  # as the API's operation is named
    about: Mapping[str, object] = {}  # the parameters of its path
    given: Mapping[str, object] = {}


class Recording(Database):
    """The same database. The first transaction that it commits has the deed in it."""

    def __init__(self, database: Database, deed: Deed) -> None:
        vars(self).update(vars(database))
        self.deed: Deed | None = deed

    @contextmanager
    def writing(self, only: ColumnElement[bool] | None = None) -> Iterator[Connection]:
        with super().writing(only) as db:
            if self.deed:
                record(db, self.deed)
            yield db
        self.deed = None


def mention(database: Database, name: str) -> None:
    """What a change is about, where only its file tells."""
    if isinstance(database, Recording) and database.deed:
        database.deed = database.deed._replace(given={**database.deed.given, "name": name})


def record(db: Connection, deed: Deed) -> None:
    given = dict(deed.given)
    names = [_named(db, key, str(value)) for key, value in deed.about.items()]
    subject = ", ".join(names) or given.pop("name", None)
    details = {_text(key): "…" if key in SECRET and value else _text(value) for key, value in given.items()}
    row = {"made_by": deed.by, "action": deed.action, "subject": subject and _text(subject), "details": details}
    db.execute(changes.insert().values(at_ms=now_ms(), **row))


def _named(db: Connection, key: str, value: str) -> str:
    if not (key.endswith("_id") and value.isdecimal()):
        return value
    if key in _NAMES:
        number, name = _NAMES[key]
        return db.scalar(select(name).where(number == int(value))) or f"#{value}"
    return f"#{value}"


def _text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    shown = "".join(each if each.isprintable() else " " for each in text[:LONGEST_VALUE])
    return shown + "…" * (len(text) > LONGEST_VALUE)
