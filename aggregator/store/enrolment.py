"""The nodes that may report, and the line or pile that each of them watches."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, exists, select

from aggregator.store import lines, piles
from aggregator.store.database import now_ms
from aggregator.store.names import Conflict, checked_name
from aggregator.store.tables import nodes, places, reports
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.errors import SetupError
from protocol.vocabulary import Face, Scale, Subject, Unusable

FRESH_LOOKS = 3  # a look stays fresh for this many intervals

_ENROLLED = select(nodes, places.c.name.label("place"), places.c.subject).join(places).order_by(nodes.c.id)


class Blindness(NamedTuple):
    """A run of unusable looks at a line."""

    reason: Unusable  # of the latest
    since_ms: int
    looked_ms: int


@dataclass
class Enrolled:
    id: int
    name: str
    key: bytes
    place_id: int
    place: str
    subject: Subject
    scale: Scale | None
    created_ms: int
    rejected_messages: int
    heartbeat: wire.Heartbeat  # the latest; all zeros before the first
    first_heard_ms: int | None
    heard_ms: int | None
    online_until_ms: int
    face: Face
    blindness: Blindness | None

    @property
    def freshness_ms(self) -> int:
        return FRESH_LOOKS * self.heartbeat.look_interval_ms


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
    if old is None:
        db.execute(nodes.insert().values(name=wanted.name, created_ms=at_ms, **values))
        return key
    if not wanted.replace:
        raise Conflict(f"a node named {wanted.name} exists already; --replace gives it a new key and file")
    if place_id != old.place_id and db.scalar(select(exists().where(reports.c.node_id == old.id))):
        raise SetupError(f"{old.name} has reported from {old.place}, so it cannot be moved; enrol it under a new name")
    db.execute(nodes.update().where(nodes.c.id == old.id).values(values))
    if wanted.scale not in (None, old.scale):
        piles.mark_due(db, place_id, 0)
    if not (piles.is_described(db, old.place_id) or lines.is_in_use(db, old.place_id)):  # then it was a mistyped name
        db.execute(places.delete().where(places.c.id == old.place_id, places.c.id.not_in(select(nodes.c.place_id))))
    return key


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


def scale_in(row: Row[Any]) -> Scale | None:
    """Of a row that has a node's `x_mm` and `y_mm`."""
    return Scale(row.x_mm, row.y_mm) if row.x_mm else None


def enrolled(db: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Enrolled]:
    return [
        Enrolled(
            row.id,
            row.name,
            row.key,
            row.place_id,
            row.place,
            Subject(row.subject),
            scale_in(row),
            row.created_ms,
            row.rejected_messages,
            wire.Heartbeat.FromString(row.heartbeat),
            row.first_heard_ms,
            row.heard_ms,
            row.online_until_ms,
            Face(row.face),
            row.blindness and Blindness(Unusable(row.blindness[0]), *row.blindness[1:]),
        )
        for row in db.execute(_ENROLLED.where(*conditions).limit(limit))
    ]
