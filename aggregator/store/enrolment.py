"""The nodes that may report, and the line or pile that each of them watches."""

from dataclasses import dataclass, fields
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, select

from aggregator.store import lines, piles
from aggregator.store.database import now_ms
from aggregator.store.names import Conflict, NotFound, checked_name
from aggregator.store.network import credentials_changed
from aggregator.store.orders import amending
from aggregator.store.spans import Recorder, State
from aggregator.store.tables import nodes, places, streams
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.errors import SetupError
from protocol.vocabulary import Face, Scale, Subject, Unusable

FRESH_LOOKS = 3  # a look stays fresh for this many intervals

ACTIVE = nodes.c.revoked_ms.is_(None)


class Blindness(NamedTuple):
    """A run of unusable looks at a line."""

    reason: Unusable  # of the latest
    since_ms: int
    looked_ms: int


@dataclass(slots=True)
class Enrolled:
    place: str
    subject: Subject
    scale: Scale | None
    heartbeat: wire.Heartbeat  # the latest; all zeros before the first
    face: Face
    blindness: Blindness | None
    # The rest are columns of `nodes`, as they are.
    id: int
    name: str
    key: bytes
    next_key: bytes | None
    place_id: int
    created_ms: int
    revoked_ms: int | None
    rejected_messages: int
    first_heard_ms: int | None
    heard_ms: int | None
    online_until_ms: int
    orders_id: int
    stream: int

    @property
    def freshness_ms(self) -> int:
        return self.heartbeat.fresh_ms or FRESH_LOOKS * self.heartbeat.look_interval_ms


_ENROLLED = (
    select(places.c.name.label("place"), places.c.subject, *nodes.c["x_mm", "y_mm", "heartbeat", "face", "blindness"])
    .add_columns(*(nodes.c[each.name] for each in fields(Enrolled)[6:]))
    .join_from(nodes, places)
    .order_by(nodes.c.id)
)


@dataclass(frozen=True)
class Enrolment:
    name: str
    subject: Subject
    place: str
    scale: Scale | None = None
    replace: bool = False  # a node of this name, which keeps its reports
    face: Face | None = None  # without this or a scale, one that is replaced keeps its own


def enrol(db: Connection, wanted: Enrolment, at_ms: int | None = None) -> bytes:
    """The node's new key."""
    if not signing.NODE_NAME.fullmatch(wanted.name):
        raise SetupError(f"the name of a node must be {signing.NODE_NAME_RULE}")
    at_ms, key = at_ms or now_ms(), signing.new_key()
    place_id = _place(db, wanted.subject, checked_name(wanted.place, "line or pile"), at_ms)
    old = next(iter(enrolled(db, nodes.c.name == wanted.name)), None)
    x_mm, y_mm = wanted.scale or (old and old.scale) or (None, None)
    face = wanted.face or (old.face if old else Face.TOP)
    values = {"key": key, "place_id": place_id, "x_mm": x_mm, "y_mm": y_mm, "face": face}
    values |= {"next_key": None, "revoked_ms": None, "rejected_messages": 0}
    credentials_changed(db)
    if old is None:
        db.execute(nodes.insert().values(name=wanted.name, created_ms=at_ms, **values))
        return key
    if not wanted.replace:
        raise Conflict(f"a node named {wanted.name} exists already; replace it to give it a new key and file")
    if place_id != old.place_id and db.scalar(
        select(exists().where(streams.c.node_id == old.id, streams.c.highest > 0))
    ):
        raise SetupError(f"{old.name} has reported from {old.place}, so it cannot be moved; enrol it under a new name")
    db.execute(nodes.update().where(nodes.c.id == old.id).values(values))
    if old.revoked_ms:
        (recorder := Recorder()).add(State.REVOKED, old.id, old.revoked_ms, at_ms)
        recorder.save(db, at_ms)
    with amending(db, old.id) as orders:
        orders.ClearField("key_salt")
        if wanted.subject is not old.subject:
            orders.ClearField("models")
            orders.ClearField("settings")
    if wanted.scale not in (None, old.scale):
        piles.mark_due(db, place_id, 0)
    if not (piles.is_described(db, old.place_id) or lines.is_in_use(db, old.place_id)):  # then it was a mistyped name
        db.execute(places.delete().where(places.c.id == old.place_id, places.c.id.not_in(select(nodes.c.place_id))))
    return key


def revoke(db: Connection, node: Enrolled, at_ms: int) -> None:
    """Its reports stay. Enrolling it again with `replace` brings it back."""
    if not node.revoked_ms:
        ended = {"key": signing.new_key(), "next_key": None, "online_until_ms": min(at_ms, node.online_until_ms)}
        db.execute(nodes.update().where(nodes.c.id == node.id).values(revoked_ms=at_ms, **ended))
        credentials_changed(db)


def set_scale(db: Connection, node: Enrolled, scale: Scale) -> None:
    """Boards keep the scale that they were measured by, until they are measured again."""
    db.execute(nodes.update().where(nodes.c.id == node.id).values(scale._asdict()))
    if scale != node.scale:
        piles.mark_due(db, node.place_id, 0)


def named(db: Connection, name: str) -> Enrolled:
    if found := enrolled(db, nodes.c.name == name):
        return found[0]
    raise NotFound(f"there is no node named {name}")


def _place(db: Connection, subject: Subject, name: str, at_ms: int) -> int:
    """A line or pile that is named for the first time is created."""
    if subject is Subject.PILE:
        return piles.ids_by_name(db).get(name.casefold()) or piles.create(db, name, at_ms)
    return lines.ids_by_name(db).get(name.casefold()) or lines.create(db, name, at_ms)


def sees(db: Connection, node: Enrolled, face: Face) -> None:
    """The node's own word counts, since its file can be edited."""
    if face is not node.face:
        node.face = face
        db.execute(nodes.update().where(nodes.c.id == node.id).values(face=face))


def scale_of(x_mm: float, y_mm: float) -> Scale | None:
    """From the two columns, which are null without one."""
    return Scale(x_mm, y_mm) if x_mm else None


def enrolled(db: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Enrolled]:
    rows = db.execute(_ENROLLED.where(*conditions).limit(limit)).all()
    return [
        Enrolled(
            place,
            Subject(subject),
            scale_of(x_mm, y_mm),
            wire.Heartbeat.FromString(heartbeat),
            Face(face),
            blindness and Blindness(Unusable(blindness[0]), *blindness[1:]),
            *rest,
        )
        for place, subject, x_mm, y_mm, heartbeat, face, blindness, *rest in rows
    ]
