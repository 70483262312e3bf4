"""Rolls models out: keeps each in parts, and hands those to the nodes that are to have it."""

import hashlib
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, select

from aggregator.store import policies
from aggregator.store.enrolment import Enrolled, enrolled, named
from aggregator.store.names import checked_name
from aggregator.store.orders import amending, orders_of
from aggregator.store.setups import Signature
from aggregator.store.statements import append
from aggregator.store.tables import model_parts, models, nodes, orders, places
from protocol import wire_pb2 as wire
from protocol.errors import SetupError
from protocol.signing import MODEL_PART_BYTES, MOST_PARTS_WANTED, new_id
from protocol.vocabulary import Subject


class Task(StrEnum):
    BOARD = "board"
    PILE = "pile"
    JUDGE = "judge"  # of log ends

    @property
    def subject(self) -> Subject:
        return Subject.BOARD if self is Task.BOARD else Subject.PILE


class Examined(NamedTuple):
    """A model that has run here."""

    task: Task
    version: int
    content: bytes
    known_answer: Sequence[float]


Examine = Callable[[bytes, str], Examined]  # from a file's content and name; only a node's vision can do it


def roll_out(db: Connection, model: Examined, name: str, to: Sequence[str], signature: Signature) -> list[str]:
    """To those nodes or, without any, to all that it suits. Gives their names."""
    chosen, sha256 = _chosen(db, model.task, to), hashlib.sha256(model.content).digest()
    starts = range(0, len(model.content), MODEL_PART_BYTES)
    described = {"name": checked_name(name, "model"), "created_ms": signature.at_ms, "created_by": signature.by}
    if not db.execute(models.update().where(models.c.sha256 == sha256).values(described)).rowcount:
        db.execute(models.insert().values(sha256=sha256, version=model.version, **described))
        if model.task is Task.BOARD:
            policies.switch_off_for(db, model.version)
        parts = (model.content[start : start + MODEL_PART_BYTES] for start in starts)
        append(db, model_parts, [{"sha256": sha256, "number": at, "content": part} for at, part in enumerate(parts)])
    rollout = wire.Rollout(
        id=new_id(), judge=model.task is Task.JUDGE, sha256=sha256, parts=len(starts), known_answer=model.known_answer
    )
    rollout.to_all = not to
    return _assign(db, chosen, model.task, [rollout])


def withdraw(db: Connection, task: Task, to: Sequence[str], sha256: str | None = None) -> list[str]:
    """Those nodes go back to the model of their own file, or the shipped one. With `sha256`, only if they have that."""
    chosen = _chosen(db, task, to)
    if sha256:
        chosen = [node for node in chosen if any(it.sha256.hex() == sha256 for it in orders_of(db, node.id).models)]
        if not chosen:
            raise SetupError("none of these nodes has that model")
    return _assign(db, chosen, task, [])


def catch_up(db: Connection, newcomer: Enrolled) -> None:
    """Gives it what was rolled out to all, as long as another node still has that."""
    alike = select(orders.c.content).join_from(orders, nodes).join(places).where(places.c.subject == newcomer.subject)
    every = map(wire.Orders.FromString, db.scalars(alike))
    usual = {rollout.judge: rollout for each in every for rollout in each.models if rollout.to_all}
    with amending(db, newcomer.id) as its:
        its.models.extend(usual.values())


def parts_for(db: Connection, node: Enrolled, want: wire.Want) -> list[wire.ModelPart]:
    if all(rollout.sha256 != want.sha256 for rollout in orders_of(db, node.id).models):
        return []
    wanted = model_parts.c.sha256 == want.sha256, model_parts.c.number.in_(want.parts[:MOST_PARTS_WANTED])
    return [wire.ModelPart(**row._mapping) for row in db.execute(select(model_parts).where(*wanted))]


def content_of(db: Connection, sha256: bytes) -> bytes:
    parts = select(model_parts.c.content).where(model_parts.c.sha256 == sha256).order_by(model_parts.c.number)
    return b"".join(db.scalars(parts))


def _chosen(db: Connection, task: Task, names: Sequence[str]) -> list[Enrolled]:
    """All includes the revoked, or one that came back would bring an old model with it, for newcomers too."""
    chosen = [named(db, name) for name in dict.fromkeys(names)] or enrolled(db, places.c.subject == task.subject)
    if wrong := [node for node in chosen if node.subject is not task.subject]:
        raise SetupError(f"{wrong[0].name} cannot use a {task} model: it watches {wrong[0].place}")
    if not chosen:
        raise SetupError(f"no node is enrolled that could use a {task} model")
    return chosen


def _assign(db: Connection, chosen: list[Enrolled], task: Task, new: list[wire.Rollout]) -> list[str]:
    for node in chosen:
        with amending(db, node.id) as its:
            others = [each for each in its.models if each.judge != (task is Task.JUDGE)]
            del its.models[:]
            its.models.extend([*others, *new])
    every = map(wire.Orders.FromString, db.scalars(select(orders.c.content)))
    db.execute(models.delete().where(models.c.sha256.not_in({model.sha256 for each in every for model in each.models})))
    return [node.name for node in chosen if not node.revoked_ms]
