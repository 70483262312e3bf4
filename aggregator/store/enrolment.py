"""The nodes that may report, and the line or pile that each of them watches."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, select

from aggregator.store.database import now_ms
from aggregator.store.names import NameTaken, checked_name
from aggregator.store.tables import nodes, places
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.errors import SetupError
from protocol.vocabulary import Scale, Subject

FRESH_LOOKS = 3  # a look stays fresh for this many intervals

_ENROLLED = select(nodes, places.c.name.label("place"), places.c.subject).join(places).order_by(nodes.c.id)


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

    @property
    def freshness_ms(self) -> int:
        return FRESH_LOOKS * self.heartbeat.look_interval_ms


def enrol(db: Connection, name: str, subject: Subject, place: str, scale: Scale | None = None) -> bytes:
    """The new node's key. A line or pile that is named for the first time is created."""
    if not signing.NODE_NAME.fullmatch(name):
        raise SetupError(f"the name of a node must be {signing.NODE_NAME_RULE}")
    place = checked_name(place, "line or pile")
    if enrolled(db, nodes.c.name == name):
        raise NameTaken(f"a node named {name} exists already")
    place_id = db.scalar(select(places.c.id).where(places.c.subject == subject, places.c.name == place))
    if place_id is None:
        place_id = db.scalar(
            places.insert().values(subject=subject, name=place, created_ms=now_ms()).returning(places.c.id)
        )
    key = signing.new_key()
    calibration = scale._asdict() if scale else {}
    db.execute(nodes.insert().values(name=name, key=key, place_id=place_id, created_ms=now_ms(), **calibration))
    return key


def enrolled(db: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Enrolled]:
    return [
        Enrolled(
            row.id,
            row.name,
            row.key,
            row.place_id,
            row.place,
            Subject(row.subject),
            Scale(row.x_mm, row.y_mm) if row.x_mm else None,
            row.created_ms,
            row.rejected_messages,
            wire.Heartbeat.FromString(row.heartbeat),
            row.first_heard_ms,
            row.heard_ms,
            row.online_until_ms,
        )
        for row in db.execute(_ENROLLED.where(*conditions).limit(limit))
    ]
