"""Real nodes on threads of this process, each enrolled with a running aggregator and speaking through its broker."""

from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import Self

from aggregator.service import Aggregator
from aggregator.store.database import Database
from aggregator.store.enrolment import Enrolment, enrol
from edge_node.config import NodeConfig
from edge_node.node import Node, Outcome
from edge_node.sources.base import Source
from protocol.vocabulary import Face

MAX_NODES = 32
HEARTBEAT_S = 3


class Fleet:
    """If a node fails, `stop` is set and leaving the block raises its error."""

    def __init__(self, aggregator: Aggregator, stop: Event, once: bool = False) -> None:
        self._aggregator, self._stop, self._once = aggregator, stop, once
        self.database = aggregator.database
        self._threads = ThreadPoolExecutor(MAX_NODES)
        self._nodes: list[tuple[Event, Future[Outcome]]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for stop, _running in self._nodes:
            stop.set()
        self._threads.shutdown()
        for _stop, running in self._nodes:
            running.result()

    @property
    def finished(self) -> bool:
        return all(running.done() for _, running in self._nodes)

    def add(self, wanted: Enrolment, source: Source, interval_s: float | None) -> None:
        self.start(enrol_simulated(self.database, wanted, interval_s), source)

    def start(self, config: NodeConfig, source: Source) -> None:
        stop, config = Event(), config.model_copy(update={"broker": self._aggregator.broker})
        running = self._threads.submit(Node(config, lambda _: source).run, stop, self._once)
        running.add_done_callback(lambda ended: self._stop.set() if ended.exception() else None)
        self._nodes.append((stop, running))


def enrol_simulated(
    database: Database, wanted: Enrolment, interval_s: float | None, at_ms: int | None = None
) -> NodeConfig:
    with database.writing() as db:
        key = enrol(db, wanted, at_ms)
    settings = {
        "name": wanted.name,
        "watches": wanted.subject,
        "face": wanted.face or Face.TOP,
        "source": "simulated",
        "broker": "mqtt://127.0.0.1",  # a fleet puts in its aggregator's
        "key": key.hex(),
        "look_interval_s": interval_s,
        "preview_interval_s": 0,
        "heartbeat_s": HEARTBEAT_S,
        "state": database.folder / "nodes",
    }
    return NodeConfig.checked(settings, wanted.name)
