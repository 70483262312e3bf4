"""How an aggregator is asked to run, and the broker that follows from that."""

import logging
import ssl
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from aggregator.addresses import Addresses, PortTaken
from aggregator.broker.embedded import EmbeddedBroker
from aggregator.broker.mosquitto import Mosquitto
from aggregator.certificates import ensure_authority
from aggregator.store.database import Database
from aggregator.store.network import LOOPBACK, network_of, note_network
from protocol.errors import SetupError
from protocol.mqtt import Broker, trusting
from protocol.signing import MQTT_PORT, MQTT_TLS_PORT

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Serving:
    port: int = 0
    mqtt_port: int | None = 0  # None for the usual one
    any_port: bool = False  # gives way to ports that are in use
    addresses: Addresses | None = None  # None for loopback, without TLS
    database: str | None = field(default=None, repr=False)
    broker: Broker | None = None  # one that runs already
    certificate: Path | None = None  # the site's own, for the page

    def listen[Listener](self, start: Callable[[int], Listener], wanted: int) -> Listener:
        try:
            return start(wanted)
        except PortTaken:
            if not self.any_port:
                raise
            return start(0)


class Brokering(NamedTuple):
    local: Broker  # for this aggregator
    keep_running: Callable[[], None] = lambda: None
    shares: bool = True  # it can deal a subscription out to several aggregators


def given_broker(url: str | None, authority_file: Path | None) -> Broker | None:
    if url is None:
        if authority_file:
            raise SetupError("--broker-ca goes with --broker")
        return None
    try:
        authority = authority_file.read_text("ascii", "ignore") if authority_file else None
        trusting(authority)
    except (OSError, ValueError) as error:
        cause = "not a PEM certificate" if isinstance(error, ssl.SSLError | ValueError) else error.strerror
        raise SetupError(f"--broker-ca {authority_file}: {cause}") from error
    try:
        return Broker.at(url, authority or None)
    except ValueError as error:
        raise SetupError(f"--broker: {error}") from None


def start_broker(stack: ExitStack, database: Database, serving: Serving) -> Brokering:
    given, port = serving.broker, serving.mqtt_port
    if given and given.tls and not (given.login or given.authority):  # `timberwatch broker`, which notes itself
        with database.reading() as db:
            if not network_of(db).broker.startswith("mqtts") and not database.shared:
                raise SetupError(
                    "--broker: without a login, that is `timberwatch broker`, which has never run on this database. "
                    "Give both the same --database; or, for a broker of your own, its login or --broker-ca"
                )
        return Brokering(replace(given, authority=ensure_authority(database).certificate))
    if given:
        if not given.tls and given.host not in (LOOPBACK, "localhost"):
            log.warning("%s has no TLS: messages are signed, but others on the network can read them", given.url)
        _publish(database, given, sites_own=True)
        return Brokering(given)
    if serving.addresses:
        mosquitto = stack.enter_context(start_mosquitto(database, serving.addresses, port))
        return Brokering(mosquitto.local, mosquitto.keep_running)
    wanted = MQTT_PORT if port is None else port
    embedded = stack.enter_context(serving.listen(lambda at: EmbeddedBroker(database.folder, at), wanted))
    _publish(database, embedded.local)
    return Brokering(embedded.local, embedded.keep_running, shares=False)


def start_mosquitto(database: Database, addresses: Addresses, port: int | None) -> Mosquitto:
    with ExitStack() as undo:
        mosquitto = undo.enter_context(Mosquitto(database, addresses, MQTT_TLS_PORT if port is None else port))
        _publish(database, mosquitto.public)
        undo.pop_all()
    return mosquitto


def _publish(database: Database, broker: Broker, sites_own: bool = False) -> None:
    with database.writing() as db:
        before = network_of(db)
        note_network(db, broker=broker.url, authority=broker.authority, sites_own=sites_own)
    if before.page and before.broker != broker.url and (broker.tls or before.authority):
        fix = "`nodes add --replace`, or its `broker` edited" if broker.tls else "`serve --listen`, as before"
        log.warning("the broker was at %s until now; a node that was enrolled for that needs %s", before.broker, fix)
