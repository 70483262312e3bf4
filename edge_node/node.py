"""A running node: source -> pipeline -> outbox on this thread, outbox -> aggregator on another."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import NamedTuple

from edge_node.clock import monotonic_ms
from edge_node.config import NodeConfig
from edge_node.looking import Looking
from edge_node.outbox import Outbox
from edge_node.outbox_file import Damaged
from edge_node.pile_reports import PILE_MEMORY
from edge_node.remote.steering import Steering
from edge_node.salvage import salvage
from edge_node.sources.base import Run, Source
from edge_node.uplink.exchange import Exchange
from edge_node.uplink.health import Health
from edge_node.uplink.radio import Radio
from edge_node.vision.judge import Judge
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline

NOT_FOR_LOOKING = {"heartbeat_s", "outbox_mb", "fresh_s"}  # a change of these does not interrupt the camera
MOST_SALVAGES = 3  # in a run; then the card is beyond hope

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    reported: int
    failed: int
    waiting: int  # reports that have no receipt yet
    exhausted: bool  # the source ended by itself


def pipeline_for(config: NodeConfig) -> Pipeline:
    judge = Judge.load(config.judge) if config.judge else None
    return Pipeline(Model.load(config.watches, config.model), config.min_confidence, judge, config.unknowns)


class Node:
    def __init__(
        self,
        config: NodeConfig,
        source_of: Callable[[NodeConfig], Source],
        pipeline_of: Callable[[NodeConfig], Pipeline] = pipeline_for,
    ) -> None:
        """Both are made anew whenever the aggregator changes a setting or a model."""
        self._config, self._source_of, self._pipeline_of = config, source_of, pipeline_of
        self._health, self._exhausted, self._interrupt = Health(monotonic_ms()), Event(), Event()
        self._looking = Looking(self._health)
        self._plan: tuple[dict[str, object], dict[str, Path]] | None = None  # that it is looking by

    def run(self, stop: Event, once: bool = False) -> Outcome:
        """Until `stop` is set or, with `once`, until the source is exhausted and every report has its receipt."""
        path, salvages = self._config.outbox_path, 0
        while True:
            try:
                with Outbox(path, self._config.outbox_bytes) as outbox:
                    self._work(outbox, Steering(self._config), stop, once)
                    failed = self._health.failed_pictures
                    return Outcome(self._looking.reported, failed, outbox.backlog, self._exhausted.is_set())
            except Damaged:
                if (salvages := salvages + 1) > MOST_SALVAGES:
                    raise
                self._exhausted.clear()  # files are read again
                saved = salvage(path, PILE_MEMORY)
                log.error("%s was damaged; a new one has the %d reports of it that were whole", path, saved)

    def _work(self, outbox: Outbox, steering: Steering, stop: Event, once: bool) -> None:
        exchange, looked, sent = Exchange(outbox, self._health, steering), Event(), Event()
        outbox.capacity_bytes = steering.config.outbox_bytes

        def finished() -> bool:
            if stop.is_set() or self._plan not in (None, _plan(steering)):
                self._interrupt.set()
            return looked.is_set() or (once and self._exhausted.is_set() and exchange.idle)

        def ended(_: object) -> None:
            sent.set()
            self._interrupt.set()

        with ThreadPoolExecutor(1) as thread:
            (sending := thread.submit(Radio(exchange, steering, finished, once).run)).add_done_callback(ended)
            try:
                while True:
                    self._plan = None
                    self._interrupt.clear()
                    if stop.is_set() or sent.is_set():
                        break
                    if not (once and self._exhausted.is_set()):
                        self._look(outbox, steering, once)
                    self._interrupt.wait()
            finally:
                looked.set()  # only now, so that a board which the stop has cut short can still be sent
                sending.result()

    def _look(self, outbox: Outbox, steering: Steering, once: bool) -> None:
        """Until it is interrupted, or the source ends."""
        self._plan = _, files = _plan(steering)
        config, models = steering.config.model_copy(update=files), steering.models
        source, run = self._source_of(config), Run(self._interrupt, once, outbox.bookmark, steering.schedule)
        models.count_start(1)
        try:
            for frame in self._looking.frames(config, source, self._pipeline_of(config), outbox, run):
                steering.snapshots.offer(frame)
                if not frame.glimpse:
                    models.looked(files)
                del frame  # or two pictures would be in memory while the next is decoded
        except Exception as error:
            if outbox.has_failed or not models.roll_back(files, f"{type(error).__name__}: {error}"):
                raise
            self._interrupt.set()
        finally:
            models.count_start(-1)
        if not self._interrupt.is_set():
            self._exhausted.set()


def _plan(steering: Steering) -> tuple[dict[str, object], dict[str, Path]]:
    return steering.config.model_dump(exclude=NOT_FOR_LOOKING), steering.models.files
