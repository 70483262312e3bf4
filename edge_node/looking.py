"""Puts a source's frames through the pipeline into the outbox, and keeps count of what goes wrong."""

import logging
import time
from collections.abc import Iterator

from edge_node.board_reports import readable
from edge_node.config import NodeConfig
from edge_node.outbox import Outbox
from edge_node.reporter import Reporter
from edge_node.sources.base import Failure, Frame, Run, Source
from edge_node.uplink.health import Health
from edge_node.vision.pipeline import Pipeline
from protocol.tuning import Join

MAX_FAULT_LENGTH = 300
WARNING_INTERVAL_S = 300
ROOM_POLL_S = 0.2

log = logging.getLogger(__name__)


class Looking:
    def __init__(self, health: Health) -> None:
        self._health, self.reported, self._next_warning = health, 0, 0.0

    def frames(
        self, config: NodeConfig, source: Source, pipeline: Pipeline, outbox: Outbox, run: Run
    ) -> Iterator[Frame]:
        """Each, once it has been dealt with."""
        reporter, streaming = Reporter(config, pipeline, outbox), config.is_camera and config.joining is not Join.OFF
        run.schedule.saw(True, config.most_slowing)
        for item in source.frames(run):
            if isinstance(item, Failure):
                self.reported += reporter.finish() if streaming else 0
                self._fail(item)
                continue
            # A file can wait for room. A camera's moment cannot, and pushes the oldest report out.
            while item.bookmark and not outbox.make_room():
                if run.stop.wait(ROOM_POLL_S):
                    return
            if not item.glimpse:
                self.reported += reporter.put(item)
                run.schedule.saw(reporter.changed, config.most_slowing)
                self._take_fault(config, reporter.fault)
            if streaming:
                self._count(config, item.missed)
            yield item
            del item  # or two pictures would be in memory while the next is decoded
        # The rest of a board that is in files will be there after a restart.
        if streaming or not run.stop.is_set():
            self.reported += reporter.finish()
            if reporter.fault:
                self._take_fault(config, reporter.fault)

    def _take_fault(self, config: NodeConfig, fault: str) -> None:
        if not fault:
            self._health.fault = ""
        elif not self._health.fault.endswith(fault):
            self._fail(Failure(config.source_label, fault))

    def _count(self, config: NodeConfig, missed: int) -> None:
        health = self._health
        health.seen_frames += 1
        health.missed_frames += missed
        if missed and time.monotonic() >= self._next_warning:
            self._next_warning = time.monotonic() + WARNING_INTERVAL_S
            log.warning(
                "%s: cannot keep up: %d of %d frames were not seen. Lower the camera's size or frame rate",
                config.name,
                health.missed_frames,
                health.missed_frames + health.seen_frames,
            )

    def _fail(self, failure: Failure) -> None:
        fault = readable(f"{failure.name}: {failure.cause}", MAX_FAULT_LENGTH)
        if fault != self._health.fault:
            log.error("%s", fault)
        self._health.failed_pictures += 1
        self._health.fault = fault
