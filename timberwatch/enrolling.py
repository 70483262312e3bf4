"""`nodes add`: enrols a node, and writes the one file that it needs."""

import os
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import tomli_w
from sqlalchemy import Connection

from aggregator.store.enrolment import ACTIVE, Enrolment, enrol, enrolled, named
from aggregator.store.network import LOOPBACK, network_of
from aggregator.store.tables import nodes
from edge_node.config import NodeConfig
from protocol.errors import SetupError
from protocol.mqtt import Broker
from protocol.private_file import replace_privately
from protocol.signing import broker_password, down_topic, up_topic
from protocol.vocabulary import Face, Subject
from timberwatch.administering import changing
from timberwatch.console import say

HEADING = "# A Timberwatch node: `timberwatch node THIS_FILE` runs it. The key is secret.\n"
ENROLLED = {"name", "watches", "face", "broker", "key", "authority", "login", "password"}


def add_node(
    data: Path, node: Enrolment, source: str | None, join: str | None, out: Path, mqtt_port: int | None
) -> None:
    old = _own_keys(out, node) if node.replace else None
    if source is None and old is None:
        raise SetupError("give --source" + ", or this node's old file as --out" * node.replace)
    # The file is written within the transaction: if that fails, no node is left enrolled without one.
    with changing(data, create=True) as db:
        key, network = enrol(db, node), network_of(db)
        broker = replace(usual := Broker.at(network.broker), port=mqtt_port or usual.port)
        settings: dict[str, object] = {"name": node.name, "watches": node.subject}
        settings |= (old or {}) | ({} if source is None else {"source": source})
        if node.subject is Subject.BOARD:
            settings |= {"face": _face(db, node.name)} | ({"join": join} if join else {})
        settings |= {"broker": broker.url, "key": key.hex()}
        if network.sites_own:  # it cannot follow a change of the key
            settings |= {"login": node.name, "password": broker_password(key)}
        if network.authority:
            settings["authority"] = network.authority
        config = NodeConfig.checked(settings, "nodes add")
        if source is not None:
            settings["source"] = config.source if config.is_camera else _path(source, broker.host == LOOPBACK)
        _write_private(out, HEADING + tomli_w.dumps(settings, multiline_strings=True), over=old is not None)
    if node.replace and old is None:
        say(
            "note: it keeps its face, its scale and what `nodes set` gave it. Its old file as --out keeps the rest too."
        )
    if network.sites_own:
        rights = f"write {up_topic(node.name)} and read {down_topic(node.name)}"
        say(f"At your broker, add the login {node.name} with the password in {out}. It needs to {rights}.")
    elif not network.page:
        say("note: `serve` has not run, so this is for this machine. For a network, begin with `serve --listen`.")
    where = "Start it with" if broker.host == LOOPBACK else f"Copy {out} to it, and start it there with"
    say(f"Enrolled {node.name}. {where}: timberwatch node {out if broker.host == LOOPBACK else out.name}")


def _own_keys(file: Path, node: Enrolment) -> dict[str, object] | None:
    """If that is this node's file: what it says beyond the enrolment."""
    with suppress(SetupError):
        if (config := NodeConfig.parsed(file.read_bytes() if file.is_file() else b"", str(file))).name == node.name:
            for_a_line = {"join", "mirrored"} if node.subject is not config.watches else set()
            return config.model_dump(mode="json", exclude_unset=True, exclude=ENROLLED | for_a_line)
    return None


def _path(source: str, here: bool) -> str:
    """One that is not on this machine is left for the node to find, from its file's folder or its own home."""
    path = Path(os.path.expanduser(source)).absolute()  # noqa: PTH111 (Path's own raises on ~unknown)
    if path.exists():
        return path.as_posix()
    say(f"note: {path if here else source} does not exist {'yet' if here else 'here'}; the node needs it to start")
    return path.as_posix() if here else source


def _face(db: Connection, name: str) -> Face:
    node = named(db, name)
    alike = nodes.c.place_id == node.place_id, nodes.c.face == node.face, nodes.c.id != node.id
    for other in enrolled(db, ACTIVE, *alike, limit=1):
        say(f"note: {other.name} sees the {node.face} face too, so each of them reports boards of its own.")
        say("For the two faces of the same boards, enrol one of them with --face bottom.")
    return node.face


def _write_private(path: Path, text: str, over: bool) -> None:
    try:
        if over:
            return replace_privately(path, text.encode())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600, exist_ok=False)
        with ExitStack() as undo:
            undo.callback(path.unlink)
            path.write_text(text, "utf-8")
            undo.pop_all()
    except OSError as error:
        raise SetupError(f"{error.filename or path}: {error.strerror}; choose another --out") from error
