"""A running node: source -> pipeline -> outbox on this thread, outbox -> aggregator on another."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from math import sqrt
from threading import Event
from typing import NamedTuple

from edge_node import picture
from edge_node.config import NodeConfig
from edge_node.outbox import Outbox
from edge_node.sources.base import Failure, Frame, Run, Source
from edge_node.uplink import TICK_S, Health, Mismatch, Uplink
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from protocol import codec
from protocol import wire_pb2 as wire
from protocol.vocabulary import Face, Look, Subject, Unusable

PREVIEW_PIXELS = {Subject.BOARD: 100_000, Subject.PILE: 300_000}
PREVIEW_QUALITY = 60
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
        self._pipeline = Pipeline(Model.load(config.watches, config.model), config.min_confidence)
        self._health = Health()
        self._reported = 0
        self._next_preview = 0.0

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
        for item in self._source.frames(run):
            if isinstance(item, Failure):
                self._fail(item)
                continue
            # A file can wait for room. A camera's moment cannot, and pushes the oldest report out.
            while item.bookmark and not outbox.make_room():
                if run.stop.wait(TICK_S):
                    return
            outbox.put(self._report(item), self._preview(item), item.bookmark)
            self._reported += 1
            self._health.fault = ""
            del item  # or two pictures would be in memory while the next is decoded

    def _fail(self, failure: Failure) -> None:
        fault = _readable(f"{failure.name}: {failure.cause}", MAX_FAULT_LENGTH)
        if fault != self._health.fault:
            log.error("%s", fault)
        self._health.failed_pictures += 1
        self._health.fault = fault

    def _report(self, frame: Frame) -> bytes:
        look = self._pipeline(frame.pixels)
        if frame.frozen and not look.unusable:
            look = Look(look.subject, look.width, look.height, Unusable.FROZEN, model_version=look.model_version)
        report = codec.to_report(look)
        report.captured.CopyFrom(frame.captured)
        report.picture = _readable(frame.name, codec.MAX_PICTURE_NAME)
        if look.subject is Subject.BOARD:
            report.board.face = wire.BOTTOM if self._config.face is Face.BOTTOM else wire.TOP
        return report.SerializeToString()

    def _preview(self, frame: Frame) -> bytes | None:
        if time.monotonic() < self._next_preview:
            return None
        self._next_preview = time.monotonic() + self._config.preview_interval_s
        height, width = frame.pixels.shape[:2]
        scale = min(1, sqrt(PREVIEW_PIXELS[self._config.watches] / (width * height)), 2000 / max(width, height))
        small = picture.resize(frame.pixels, max(1, round(width * scale)), max(1, round(height * scale)))
        return picture.to_jpeg(small, PREVIEW_QUALITY)


def _readable(text: str, length: int) -> str:
    """A file's name need not be valid Unicode; a report's text must be."""
    return text.encode(errors="replace").decode()[-length:]
