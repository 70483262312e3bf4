"""Where nodes and people reach this site, as `serve` or `broker` last had it."""

from pydantic import BaseModel
from sqlalchemy import Connection, select

from aggregator.store.tables import site
from protocol.signing import MQTT_PORT, new_id

LOOPBACK = "127.0.0.1"


class Network(BaseModel):
    broker: str = f"mqtt://{LOOPBACK}:{MQTT_PORT}"  # never with a login
    authority: str | None = None  # that nodes are to trust
    sites_own: bool = False  # the broker is not ours, and nor are its logins
    page: str | None = None


def network_of(db: Connection) -> Network:
    return Network(**db.execute(select(site.c.network)).scalar_one())


def note_network(db: Connection, **changes: object) -> None:
    db.execute(site.update().values(network=network_of(db).model_dump() | changes))


def credentials_changed(db: Connection) -> None:
    """Brokers and aggregators watch for this."""
    db.execute(site.update().values(credentials=new_id()))


def credentials_of(db: Connection) -> int:
    version: int = db.execute(select(site.c.credentials)).scalar_one()
    return version
