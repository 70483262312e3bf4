"""The equipment that may listen to a line's grades, each with a login and a topic of its own."""

from typing import NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, select

from aggregator.store.names import Conflict
from aggregator.store.network import credentials_changed, network_of
from aggregator.store.tables import places, sorters
from protocol import signing
from protocol.errors import SetupError
from protocol.mqtt import Broker

LOGIN_PREFIX = "sorter@"  # no node's name has an @


class Sorter(NamedTuple):
    name: str
    key: bytes


class Login(BaseModel):
    host: str
    port: int
    tls: bool
    authority: str | None = Field(description="The certificate that the broker's is signed by.")
    username: str
    password: str
    topic: str
    key: str = Field(description="For checking signatures.")


class Listener(BaseModel):
    name: str
    line: str
    username: str
    topic: str


def listeners(db: Connection, line_id: int | None) -> list[Listener]:
    query = select(sorters.c.name, places.c.name).join(places).order_by(sorters.c.name)
    rows = db.execute(query if line_id is None else query.where(places.c.id == line_id))
    return [
        Listener(name=name, line=line, username=LOGIN_PREFIX + name, topic=sorter_topic(name)) for name, line in rows
    ]


def sorter_topic(name: str) -> str:
    return f"tw/1/sorters/{name}/grades"


def add(db: Connection, name: str, line_id: int) -> Login:
    if not signing.NODE_NAME.fullmatch(name):
        raise SetupError(f"the name of a sorter must be {signing.NODE_NAME_RULE}")
    if sorters_where(db, sorters.c.name == name):
        raise Conflict(f"a sorter named {name} exists already; remove it, or choose another name")
    db.execute(sorters.insert().values(name=name, key=(key := signing.new_key()), place_id=line_id))
    credentials_changed(db)
    broker = Broker.at((network := network_of(db)).broker)
    return Login(
        host=broker.host,
        port=broker.port,
        tls=broker.tls,
        authority=network.authority,
        username=LOGIN_PREFIX + name,
        password=signing.broker_password(key),
        topic=sorter_topic(name),
        key=key.hex(),
    )


def remove(db: Connection, name: str) -> bool:
    credentials_changed(db)
    return db.execute(sorters.delete().where(sorters.c.name == name)).rowcount > 0


def sorters_where(db: Connection, *conditions: ColumnElement[bool]) -> list[Sorter]:
    query = select(sorters.c.name, sorters.c.key).order_by(sorters.c.name)
    return [Sorter(*row) for row in db.execute(query.where(*conditions))]
