"""A running node: source -> pipeline -> outbox on this thread, outbox -> aggregator on another."""

import logging
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import NamedTuple

from edge_node.config import NodeConfig
from edge_node.outbox import Outbox
from edge_node.reporter import Reporter, readable
from edge_node.sources.base import Failure, Run, Source
from edge_node.uplink import TICK_S, Health, Mismatch, Uplink
from edge_node.vision.judge import Judge
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline

MAX_FAULT_LENGTH = 300

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    reported: int
    failed: int
    waiting: int  # reports that have no receipt yet
    exhausted: bool  # the source ended by itself


class Node:
    def __init__(self, config: NodeConfig, source: Source) -> None:
        self._config, self._source = config, source
        judge = Judge.load(config.judge) if config.judge else None
        self._pipeline = Pipeline(Model.load(config.watches, config.model), config.min_confidence, judge)
        self._health = Health()
        self._reported = 0

    def run(self, stop: Event, once: bool = False) -> Outcome:
        """Until `stop` is set or, with `once`, until the source is exhausted and every report has its receipt."""
        config, exhausted = self._config, Event()
        with Outbox(config.outbox_path, round(config.outbox_mb * 1e6)) as outbox, ThreadPoolExecutor(1) as thread:
            uplink = Uplink(config, outbox, self._health)

            def finished() -> bool:
                if once and uplink.connection.refused:
                    raise Mismatch(f"name, key or broker: {config.broker} refuses the node {config.name}")
                return stop.is_set() or (once and exhausted.is_set() and uplink.idle)

            sending = thread.submit(uplink.run, finished)
            sending.add_done_callback(lambda _: stop.set())
            try:
                self._look(outbox, Run(stop, once, outbox.bookmark))
                if not stop.is_set():
                    exhausted.set()
                stop.wait()
            finally:
                stop.set()
                sending.result()
            return Outcome(self._reported, self._health.failed_pictures, outbox.backlog, exhausted.is_set())

    def _look(self, outbox: Outbox, run: Run) -> None:
        reporter = Reporter(self._config, self._pipeline, outbox)
        for item in self._source.frames(run):
            if isinstance(item, Failure):
                self._fail(item)
                continue
            # A file can wait for room. A camera's moment cannot, and pushes the oldest report out.
            while item.bookmark and not outbox.make_room():
                if run.stop.wait(TICK_S):
                    return
            reporter.put(item)
            self._reported += 1
            self._health.fault = ""
            del item  # or two pictures would be in memory while the next is decoded

    def _fail(self, failure: Failure) -> None:
        fault = readable(f"{failure.name}: {failure.cause}", MAX_FAULT_LENGTH)
        if fault != self._health.fault:
            log.error("%s", fault)
        self._health.failed_pictures += 1
        self._health.fault = fault
