"""A running aggregator: the broker, its chores and the web server, started and stopped together."""

import gc
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from sqlalchemy import select

from aggregator import chores
from aggregator.broker.logins import AGGREGATOR_LOGIN, aggregator_password
from aggregator.fleet.models import Examine
from aggregator.grading.rule_set import RuleSet
from aggregator.metrics import Counters
from aggregator.reach import REACH_FILE, Reach
from aggregator.serving import Serving, start_broker
from aggregator.store import rule_sets
from aggregator.store.database import Database, now_ms, served_alone
from aggregator.store.network import Network, network_of, note_network
from aggregator.store.tables import site
from aggregator.upkeep.downloads import sweep
from aggregator.web.app import create_app
from aggregator.web.server import WebServer
from protocol import signing
from protocol.mqtt import Connection
from protocol.private_file import replace_privately

SWITCH_S = 0.0002
COLLECT_AFTER = 100_000  # new objects
LARGE_BLOCK_BYTES = 16_000_000
CONNECTING_S = 5  # after which the page is served without the broker


@dataclass(frozen=True)
class Aggregator:
    database: Database
    url: str
    broker: str  # for nodes


@contextmanager
def running(folder: Path, rules: RuleSet, examine: Examine, stop: Event, serving: Serving) -> Iterator[Aggregator]:
    """If a part fails, `stop` is set and leaving the block raises its error."""
    # Ingest lets go of the interpreter at every statement, and by default waits 5 ms for it each time a page is made.
    sys.setswitchinterval(SWITCH_S)
    # Once glibc has freed so large a block it keeps smaller ones, and a year's availability takes a fifth less time.
    bytes(LARGE_BLOCK_BYTES)
    with ExitStack() as stack:
        database, counters = stack.enter_context(Database.open(folder, serving.database)), Counters()
        stack.enter_context(served_alone(folder))
        sweep(folder)
        web = stack.enter_context(WebServer(create_app(database, rules, examine, counters), database, serving))
        broker = start_broker(stack, database, serving)
        with database.writing() as db:
            rule_sets.make_usual(db, rules, now_ms())
            note_network(db, page=web.url)
            for_nodes, password = network_of(db).broker, aggregator_password(db)
            # A node that knew the group's name could join it, and swallow a share of the others' messages.
            group = f"$share/tw{db.scalar(select(site.c.share_group)):x}/" if database.shared and broker.shares else ""
        for_nodes = for_nodes if for_nodes != Network().broker else broker.local.url  # `timberwatch broker` is late
        reach = Reach(broker=broker.local, page=web.local_url)
        replace_privately(folder / REACH_FILE, reach.model_dump_json().encode())
        connection = Connection(broker.local, AGGREGATOR_LOGIN, [password], group + signing.up_topic("+"))
        stack.enter_context(connection)
        ending = Event()
        work = [
            web.run,
            lambda: chores.take_reports(database, rules, connection, counters, ending),
            lambda: chores.stay_reachable(database, connection, [broker.keep_running, web.keep_certified], ending),
            lambda: chores.review_alerts(database, ending),
            lambda: chores.send_alerts(database, ending),
            lambda: chores.prune(database, ending),
        ]
        threads = stack.enter_context(ThreadPoolExecutor(len(work)))
        parts = [threads.submit(each) for each in work]
        for part in parts:
            part.add_done_callback(lambda _: stop.set())
        try:
            patience_ms = now_ms() + 1000 * CONNECTING_S
            while not (web.started and (connection.session or now_ms() > patience_ms)) and not stop.wait(0.01):
                pass
            # Or a third of ingest's time goes into searching the libraries, and the batch in hand, for garbage.
            gc.freeze()
            gc.set_threshold(COLLECT_AFTER)
            yield Aggregator(database, web.url, for_nodes)
        finally:
            web.stop()
            ending.set()
            for part in parts:
                part.result()
