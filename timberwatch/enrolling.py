"""`nodes add`: enrols a node, and writes the one file that it needs."""

import os
from contextlib import ExitStack, suppress
from pathlib import Path

from aggregator.fleet.enrolling import enrol_with_file
from aggregator.store.enrolment import Enrolment
from aggregator.store.network import LOOPBACK
from protocol.errors import SetupError
from protocol.mqtt import Broker
from protocol.node_file import NodeFile
from protocol.private_file import replace_privately
from protocol.vocabulary import Subject
from timberwatch.administering import changing, put_on_record
from timberwatch.console import say

ENROLLED = {"name", "watches", "face", "broker", "key", "authority", "login", "password"}


def add_node(
    data: Path, node: Enrolment, source: str | None, join: str | None, out: Path, mqtt_port: int | None
) -> None:
    old = _own_keys(out, node) if node.replace else None
    if source is None and old is None:
        raise SetupError("give --source" + ", or this node's old file as --out" * node.replace)
    # The file is written within the transaction: if that fails, no node is left enrolled without one.
    with changing(data, create=True) as db:
        own = (old or {}) | ({} if source is None else {"source": source}) | ({"join": join} if join else {})
        issued = enrol_with_file(db, node, own, mqtt_port)
        place = {"line" if node.subject is Subject.BOARD else "pile": node.place}
        options = {
            "source": source,
            "join": join,
            "face": node.face,
            "mm_per_pixel": node.scale,
            "replace": node.replace,
        }
        put_on_record(db, "enrol_node", place | {key: it for key, it in options.items() if it}, name=node.name)
        here = Broker.at(issued.file.broker).host == LOOPBACK
        if source is not None and not issued.file.is_camera:
            issued.keys["source"] = _path(source, here)
        _write_private(out, issued.text, over=old is not None)
    if node.replace and old is None:
        say(
            "note: it keeps its face, its scale and what `nodes set` gave it. Its old file as --out keeps the rest too."
        )
    for note in issued.notes:
        say(f"note: {note}")
    where = "Start it with" if here else f"Copy {out} to it, and start it there with"
    say(f"Enrolled {node.name}. {where}: timberwatch node {out if here else out.name}")


def _own_keys(file: Path, node: Enrolment) -> dict[str, object] | None:
    """If that is this node's file: what it says beyond the enrolment."""
    with suppress(SetupError):
        if (config := NodeFile.parsed(file.read_bytes() if file.is_file() else b"", str(file))).name == node.name:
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
