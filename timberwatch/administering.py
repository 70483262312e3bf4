"""`tokens` and `nodes`. They work on the database directly, so it does not matter whether `serve` is running."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import tomli_w
from sqlalchemy import Connection, select
from sqlalchemy.exc import OperationalError

from aggregator.broker.embedded import broker_url
from aggregator.roles import Role
from aggregator.store import tokens
from aggregator.store.database import FILE_NAME, Database
from aggregator.store.enrolment import Enrolment, enrol, enrolled
from aggregator.store.tables import nodes, site
from edge_node.config import NodeConfig
from protocol.errors import SetupError, UserError
from protocol.signing import MQTT_PORT
from protocol.vocabulary import Face, Subject
from timberwatch.console import say

BY = "command line"
HEADING = "# A Timberwatch node: `timberwatch node THIS_FILE` runs it. The key is secret.\n"


def add_token(data: Path, name: str, role: Role) -> None:
    with changing(data, create=True) as db:
        token = tokens.add(db, name, role)
    print(token)


def list_tokens(data: Path) -> None:
    with looking(data) as db:
        holders = tokens.holders(db)
    for holder in holders:
        print(f"{holder.role:8} {holder.name}")


def revoke_token(data: Path, name: str) -> None:
    with changing(data) as db:
        if not tokens.revoke(db, name):
            raise SetupError(f"there is no token named {name}")


def add_node(data: Path, node: Enrolment, source: str, join: str | None, out: Path, mqtt_port: int | None) -> None:
    # The file is written within the transaction: if that fails, no node is left enrolled without one.
    with changing(data, create=True) as db:
        key = enrol(db, node).hex()
        broker = broker_url(mqtt_port or db.scalar(select(site.c.mqtt_port)) or MQTT_PORT)
        settings: dict[str, object] = {
            "name": node.name,
            "watches": node.subject,
            "source": source,
            "broker": broker,
            "key": key,
        }
        if node.subject is Subject.BOARD:
            settings |= {"face": _face(db, node.name)} | ({"join": join} if join else {})
        config = NodeConfig.checked(settings, "nodes add")
        settings["source"] = named = config.source
        if isinstance(named, str) and not config.is_camera:
            settings["source"] = path = Path(os.path.expanduser(named)).absolute().as_posix()  # noqa: PTH111
            if not Path(path).exists():
                say(f"note: {path} does not exist yet; the node will not start without it")
        _write_private(out, HEADING + tomli_w.dumps(settings))
    if node.replace:
        say("note: it keeps its face and scale. Any other key of its old file, such as join, has to be given again.")
    say(f"Enrolled {node.name}. Start it with: timberwatch node {out}")


def _face(db: Connection, name: str) -> Face:
    (node,) = enrolled(db, nodes.c.name == name)
    for other in enrolled(
        db, nodes.c.place_id == node.place_id, nodes.c.face == node.face, nodes.c.id != node.id, limit=1
    ):
        say(f"note: {other.name} sees the {node.face} face too, so each of them reports boards of its own.")
        say("For the two faces of the same boards, enrol one of them with --face bottom.")
    return node.face


def opened(data: Path) -> Database:
    if not (data / FILE_NAME).exists():
        raise SetupError(f"{data}: not an aggregator's data folder")
    return Database.open(data)


@contextmanager
def looking(data: Path) -> Iterator[Connection]:
    with opened(data) as database, database.reading() as db:
        yield db


@contextmanager
def changing(data: Path, create: bool = False) -> Iterator[Connection]:
    new = not (data / FILE_NAME).exists()
    try:
        with (Database.open if create else opened)(data) as database, database.writing() as db:
            if new:
                say(f"note: {data} is a new data folder")
            yield db
    except OperationalError as error:
        raise UserError(f"{data}: the database cannot be changed: {error.orig}") from error


def _write_private(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600, exist_ok=False)
        with ExitStack() as undo:
            undo.callback(path.unlink)
            path.write_text(text, "utf-8")
            undo.pop_all()
    except OSError as error:
        raise SetupError(f"{error.filename or path}: {error.strerror}; choose another --out") from error
