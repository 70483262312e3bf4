"""Who may connect, and which topics each may use. Both brokers take it from here."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from aggregator.store.enrolment import ACTIVE
from aggregator.store.sorters import LOGIN_PREFIX, sorter_topic, sorters_where
from aggregator.store.tables import nodes, site
from protocol.signing import broker_password, down_topic, up_topic

AGGREGATOR_LOGIN = "@aggregator"  # no node can have this name
EVERY_TOPIC = "tw/1/#"


class Access(NamedTuple):
    password: str
    reads: str
    writes: str | None


def aggregator_password(db: Connection) -> str:
    return broker_password(db.execute(select(site.c.secret)).scalar_one())


def every_login(db: Connection) -> dict[str, Access]:
    logins = {AGGREGATOR_LOGIN: Access(aggregator_password(db), EVERY_TOPIC, EVERY_TOPIC)}
    for name, key in db.execute(select(nodes.c.name, nodes.c.key).where(ACTIVE)):
        logins[name] = Access(broker_password(key), down_topic(name), up_topic(name))
    for name, key in sorters_where(db):
        logins[LOGIN_PREFIX + name] = Access(broker_password(key), sorter_topic(name), None)
    return logins
