"""`nodes` and `models`, but for enrolment. A running aggregator passes the orders on."""

import time
from collections.abc import Iterator
from pathlib import Path

from aggregator.fleet import models, steering
from aggregator.store import enrolment
from aggregator.store.database import now_ms
from aggregator.store.network import network_of
from aggregator.store.setups import Signature
from aggregator.store.spans import is_listening
from aggregator.yard.nodes import Node, list_nodes
from protocol.errors import SetupError, UserError
from protocol.signing import MAX_MODEL_BYTES
from timberwatch.administering import BY, changing, looking, opened, put_on_record
from timberwatch.console import printable, progress, say, table
from timberwatch.examining import examine

POLL_S = 0.2
FOLLOW_IT = "`timberwatch nodes list` shows how far each has got."


def show_nodes(data: Path, as_json: bool) -> None:
    with looking(data) as db:
        fleet, listening = list_nodes(db, now_ms()).items, is_listening(db, now_ms())
    if as_json:
        print(*(node.model_dump_json() for node in fleet), sep="\n", end="\n" * bool(fleet))
        return

    def shown(value: float | None, form: str) -> str:
        return "-" if value is None else format(value, form)

    rows = [
        [
            *(node.name, node.line or node.pile or "", node.status),
            *(shown(node.backlog, ","), shown(node.lost_reports, ","), shown(node.temperature_c, ".0f")),
            *(shown(node.disk_free_mb, ",.0f"), shown(node.clock_offset_s, "+z,.1f")),
        ]
        for node in fleet
    ]
    table(("Node", "Watches", "Status", "Backlog", "Lost", "°C", "Free MB", "Clock, s"), rows, words=3)
    if not listening:
        say("note: no aggregator is running, or it cannot store anything, so no node is heard.")
    for node in fleet:
        for remark in _remarks(node) if node.status != "revoked" else ():
            print(printable(f"{node.name}: {remark}"))


def _remarks(node: Node) -> Iterator[str]:
    if node.status == "offline" and node.last_seen_at:
        yield f"these figures are of {node.last_seen_at:%Y-%m-%d %X} UTC, when it was last heard"
    if settings := node.settings.model_dump(exclude_none=True):
        yield "set to " + " ".join(f"{key}={str(value).lower()}" for key, value in settings.items())
    for model in node.models:
        progress = f", {model.fetched_share:.0%}" * (model.stage == "fetching")
        yield f"{model.name} (version {model.version}) is {model.stage}{progress}"
    if node.orders_waiting:
        yield "has not taken its latest orders yet"
    yield from node.troubles


def tune(data: Path, name: str, pairs: list[str]) -> None:
    if wrong := [pair for pair in pairs if "=" not in pair.lstrip("=")]:
        raise SetupError(f"{wrong[0]}: give a key and its value without spaces, as look_interval_s=300")
    given = (pair.split("=", 1) for pair in pairs)
    changes = {key.strip().lower().replace("-", "_"): value.strip() or None for key, value in given}
    with changing(data) as db:
        steering.tune(db, enrolment.named(db, name), changes)
        put_on_record(db, "change_node_settings", changes, name=name)
    say(f"{name} takes that as soon as it is heard; `timberwatch nodes list` shows whether it has.")


def snapshot(data: Path, name: str, out: Path, wait_s: float) -> None:
    if out.exists() or not out.parent.is_dir():
        raise SetupError(
            f"{out}: {'exists already' if out.exists() else 'its folder does not exist'}; choose another --out"
        )
    with changing(data) as db:
        steering.ask_for_snapshot(db, node := enrolment.named(db, name))
        put_on_record(db, "ask_for_snapshot", name=name)
    deadline = time.monotonic() + wait_s
    with opened(data) as database, progress("Waiting for the node"):
        while True:
            with database.reading() as db:
                taken = None if steering.awaits_snapshot(db, node) else steering.snapshot_of(db, node)
            if taken:
                break
            if time.monotonic() >= deadline:
                raise UserError(
                    f"{name} has sent no picture yet: it is asleep, offline or without one, or `serve` is not running. "
                    f"It will when it can, and /api/v1/nodes/{name}/snapshot then has it"
                )
            time.sleep(POLL_S)
    try:
        out.write_bytes(taken.jpeg)
    except OSError as error:
        raise SetupError(f"{out}: {error.strerror}") from error
    say(f"Wrote {out}. The camera's picture has {taken.width} x {taken.height} pixels.")


def revoke(data: Path, name: str) -> None:
    with changing(data) as db:
        enrolment.revoke(db, enrolment.named(db, name), now_ms())
        put_on_record(db, "revoke_node", name=name)
        theirs = " Remove its login from your broker too." * network_of(db).sites_own
    say(f"Revoked {name}. Its reports stay, and `nodes add --replace` enrols it again.{theirs}")


def roll_out(data: Path, file: Path, only: list[str]) -> None:
    try:
        with file.open("rb") as opened_file:
            model = examine(opened_file.read(MAX_MODEL_BYTES + 1), str(file))
    except OSError as error:
        raise SetupError(f"{file}: {error.strerror}") from error
    with changing(data) as db:
        names = models.roll_out(db, model, printable(file.name)[-100:], only, Signature(BY, now_ms()))
        put_on_record(db, "roll_out_model", _only(only), name=file.name)
    say(f"Version {model.version} of the {model.task} model goes to {_some(names)}. {FOLLOW_IT}")


def withdraw(data: Path, task: str, only: list[str]) -> None:
    with changing(data) as db:
        names = models.withdraw(db, models.Task(task), only)
        put_on_record(db, "withdraw_model", _only(only), task=task)
    say(f"The {task} model is withdrawn from {_some(names)}. {FOLLOW_IT}")


def _only(names: list[str]) -> dict[str, str]:
    return {"node": ", ".join(names)} if names else {}


def _some(names: list[str]) -> str:
    return ", ".join(names) if 0 < len(names) <= 5 else f"{len(names)} nodes"
