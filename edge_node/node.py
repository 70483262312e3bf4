"""A running node: source -> pipeline -> outbox on this thread, outbox -> aggregator on another."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import NamedTuple

from edge_node.board_reports import readable
from edge_node.config import Join, NodeConfig
from edge_node.outbox import Outbox
from edge_node.reporter import Reporter
from edge_node.sources.base import Failure, Run, Source
from edge_node.uplink import TICK_S, Health, Mismatch, Uplink
from edge_node.vision.judge import Judge
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline

MAX_FAULT_LENGTH = 300
WARNING_INTERVAL_S = 300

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
        self._reported, self._next_warning = 0, 0.0

    def run(self, stop: Event, once: bool = False) -> Outcome:
        """Until `stop` is set or, with `once`, until the source is exhausted and every report has its receipt."""
        config, exhausted, looked = self._config, Event(), Event()
        with Outbox(config.outbox_path, round(config.outbox_mb * 1e6)) as outbox, ThreadPoolExecutor(1) as thread:
            uplink = Uplink(config, outbox, self._health)

            def finished() -> bool:
                if once and uplink.connection.refused:
                    raise Mismatch(f"name, key or broker: {config.broker} refuses the node {config.name}")
                return looked.is_set() or (once and exhausted.is_set() and uplink.idle)

            sending = thread.submit(uplink.run, finished)
            sending.add_done_callback(lambda _: stop.set())
            try:
                self._look(outbox, Run(stop, once, outbox.bookmark))
                if not stop.is_set():
                    exhausted.set()
                stop.wait()
            finally:
                stop.set()
                looked.set()  # only now, so that a board which the stop has cut short can still be sent
                sending.result()
            return Outcome(self._reported, self._health.failed_pictures, outbox.backlog, exhausted.is_set())

    def _look(self, outbox: Outbox, run: Run) -> None:
        config, reporter = self._config, Reporter(self._config, self._pipeline, outbox)
        streaming = config.is_camera and config.joining is not Join.OFF
        for item in self._source.frames(run):
            if isinstance(item, Failure):
                self._reported += reporter.finish() if streaming else 0
                self._fail(item)
                continue
            # A file can wait for room. A camera's moment cannot, and pushes the oldest report out.
            while item.bookmark and not outbox.make_room():
                if run.stop.wait(TICK_S):
                    return
            self._reported += reporter.put(item)
            self._take_fault(reporter.fault)
            if streaming:
                self._count(item.missed)
            del item  # or two pictures would be in memory while the next is decoded
        # The rest of a board that is in files will be there after a restart.
        if streaming or not run.stop.is_set():
            self._reported += reporter.finish()
            if reporter.fault:
                self._take_fault(reporter.fault)

    def _take_fault(self, fault: str) -> None:
        if not fault:
            self._health.fault = ""
        elif not self._health.fault.endswith(fault):
            self._fail(Failure(self._config.source_label, fault))

    def _count(self, missed: int) -> None:
        health = self._health
        health.seen_frames += 1
        health.missed_frames += missed
        if missed and time.monotonic() >= self._next_warning:
            self._next_warning = time.monotonic() + WARNING_INTERVAL_S
            log.warning(
                "%s: cannot keep up: %d of %d frames were not seen. Lower the camera's size or frame rate",
                self._config.name,
                health.missed_frames,
                health.missed_frames + health.seen_frames,
            )

    def _fail(self, failure: Failure) -> None:
        fault = readable(f"{failure.name}: {failure.cause}", MAX_FAULT_LENGTH)
        if fault != self._health.fault:
            log.error("%s", fault)
        self._health.failed_pictures += 1
        self._health.fault = fault
