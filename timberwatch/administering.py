"""`tokens` and `nodes`. They work on the database directly, so it does not matter whether `serve` is running."""

import os
from pathlib import Path

import tomli_w
from sqlalchemy import select

from aggregator.broker.embedded import broker_url
from aggregator.roles import Role
from aggregator.store import tokens
from aggregator.store.database import FILE_NAME, Database
from aggregator.store.enrolment import enrol
from aggregator.store.tables import site
from edge_node.config import NodeConfig
from protocol.errors import SetupError
from protocol.vocabulary import Scale, Subject
from timberwatch.console import say
from timberwatch.options import MQTT_PORT

HEADING = "# A Timberwatch node: `timberwatch node THIS_FILE` runs it. The key is secret.\n"


def add_token(data: Path, name: str, role: Role) -> None:
    with Database.open(data) as database, database.writing() as db:
        token = tokens.add(db, name, role)
    print(token)


def list_tokens(data: Path) -> None:
    with _existing(data) as database, database.reading() as db:
        for holder in tokens.holders(db):
            print(f"{holder.role:8} {holder.name}")


def revoke_token(data: Path, name: str) -> None:
    with _existing(data) as database, database.writing() as db:
        if not tokens.revoke(db, name):
            raise SetupError(f"there is no token named {name}")


def add_node(
    data: Path,
    name: str,
    subject: Subject,
    place: str,
    source: str,
    out: Path,
    scale: Scale | None,
    mqtt_port: int | None,
) -> None:
    # The file is written within the transaction: if that fails, no node is left enrolled without one.
    with Database.open(data) as database, database.writing() as db:
        key = enrol(db, name, subject, place, scale)
        broker = broker_url(mqtt_port or db.scalar(select(site.c.mqtt_port)) or MQTT_PORT)
        settings: dict[str, object] = {
            "name": name,
            "watches": subject,
            "source": source,
            "broker": broker,
            "key": key.hex(),
        }
        settings["source"] = named = NodeConfig.checked(settings, "nodes add").source
        if isinstance(named, str):
            settings["source"] = path = Path(os.path.expanduser(named)).absolute().as_posix()  # noqa: PTH111
            if not Path(path).exists():
                say(f"note: {path} does not exist yet; the node will not start without it")
        _write_private(out, HEADING + tomli_w.dumps(settings))
    say(f"Enrolled {name}. Start it with: timberwatch node {out}")


def _existing(data: Path) -> Database:
    if not (data / FILE_NAME).exists():
        raise SetupError(f"{data}: not an aggregator's data folder")
    return Database.open(data)


def _write_private(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600, exist_ok=False)
        path.write_text(text, "utf-8")
    except OSError as error:
        raise SetupError(f"{error.filename or path}: {error.strerror}; choose another --out") from error
