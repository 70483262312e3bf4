"""A running aggregator: the broker, its chores and the web server, started and stopped together."""

import gc
import os
import socket
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import TypeVar

import uvicorn

from aggregator import chores
from aggregator.broker.embedded import AGGREGATOR_LOGIN, LOOPBACK, EmbeddedBroker, PortTaken, broker_url
from aggregator.grading.rule_set import RuleSet
from aggregator.store import rule_sets
from aggregator.store.database import Database, now_ms
from aggregator.store.tables import site
from aggregator.web.app import create_app
from protocol import signing
from protocol.mqtt import Connection

SWITCH_S = 0.0002

Listener = TypeVar("Listener")


@dataclass(frozen=True)
class Aggregator:
    database: Database
    url: str
    broker: str


@contextmanager
def running(
    folder: Path, rules: RuleSet, stop: Event, port: int, mqtt_port: int, any_port: bool = False
) -> Iterator[Aggregator]:
    """If a part fails, `stop` is set and leaving the block raises its error. `any_port` gives way to ports in use."""

    def listen(start: Callable[[int], Listener], wanted: int) -> Listener:
        try:
            return start(wanted)
        except PortTaken:
            if not any_port:
                raise
            return start(0)

    # Ingest lets go of the interpreter at every statement, and by default waits 5 ms for it each time a page is made.
    sys.setswitchinterval(SWITCH_S)
    with ExitStack() as stack:
        database = stack.enter_context(Database.open(folder))
        stack.enter_context(database.served_alone())
        web_socket = stack.enter_context(listen(_web_socket, port))
        broker = stack.enter_context(listen(lambda wanted: EmbeddedBroker(folder, wanted), mqtt_port))
        with database.writing() as db:
            db.execute(site.update().values(mqtt_port=broker.port))
            rule_sets.make_usual(db, rules, now_ms())
        connection = Connection(LOOPBACK, broker.port, AGGREGATOR_LOGIN, broker.password, signing.up_topic("+"))
        stack.enter_context(connection)
        # No access log: a sign-in link holds a token.
        config = uvicorn.Config(
            create_app(database, rules), log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=2
        )
        web, threads, ending = uvicorn.Server(config), stack.enter_context(ThreadPoolExecutor(4)), Event()
        parts = [
            threads.submit(web.run, [web_socket]),
            threads.submit(chores.take_reports, database, rules, broker, connection, ending),
            threads.submit(chores.review_alerts, database, ending),
            threads.submit(chores.send_alerts, database, ending),
        ]
        for part in parts:
            part.add_done_callback(lambda _: stop.set())
        try:
            url = f"http://{LOOPBACK}:{web_socket.getsockname()[1]}"
            while not (web.started and connection.session) and not stop.wait(0.01):
                pass
            gc.freeze()  # or a fifth of ingest's time goes into searching the libraries for garbage
            yield Aggregator(database, url, broker_url(broker.port))
        finally:
            web.should_exit = True
            ending.set()
            for part in parts:
                part.result()


def _web_socket(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise PortTaken(f"cannot listen on port {port}: {cause}; choose another with --port") from error
    # asyncio sets this only on sockets of its own making; without it, every answer can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
