"""Reads a live camera on a thread of its own, so that it can neither hang the node nor pile up old frames."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from threading import Condition, Event, Thread
from typing import NamedTuple

from edge_node import clock
from edge_node.picture import Pixels
from protocol import wire_pb2 as wire
from protocol.errors import InputError

STALE_MS = 1000
MOST_WAITING = 8  # frames: enough to bridge the inspection of a slab
POLL_S = 0.1


class Shot(NamedTuple):
    content: bytes | Pixels  # an encoded picture is decoded only if it is used
    captured: wire.Clock
    skipped: int = 0  # frames before it that were too old when they came


@dataclass(frozen=True)
class Demand:
    """What the node wants of a feed."""

    silence_s: float  # no call may block for much longer
    single: bool  # only one picture will be taken
    wanted: Event = field(default_factory=Event)  # while it is clear, pictures are thrown away
    closed: Event = field(default_factory=Event)


# One connection to a camera. It raises InputError, in words that hold no password, and ends once it is closed.
Feed = Callable[[Demand], Iterator[Shot]]


class Ended(InputError):
    """The camera has closed its stream."""


class Reader(Thread):
    def __init__(self, feed: Feed, demand: Demand) -> None:
        super().__init__(daemon=True)
        self._feed, self._demand = feed, demand
        self._changed, self._shots = Condition(), deque[Shot]()
        self._missed = 0
        self._error: Exception | None = None

    def run(self) -> None:
        error: Exception = Ended("has ended its stream")
        try:
            for shot in self._feed(self._demand):
                with self._changed:
                    if self._demand.wanted.is_set():
                        self._shots.append(shot)
                    if len(self._shots) > MOST_WAITING:
                        self._missed += 1 + self._shots.popleft().skipped
                    self._changed.notify()
        except Exception as raised:  # noqa: BLE001 (raised again on the node's thread)
            error = raised
        with self._changed:
            self._error = error
            self._changed.notify()

    def take(self, stop: Event, patience_s: float) -> tuple[Shot, int] | None:
        """The oldest shot that is still fresh, and how many were lost before it. None once the node stops."""
        deadline = time.monotonic() + patience_s
        self._demand.wanted.set()
        with self._changed:
            while not stop.is_set():
                while self._shots:
                    shot = self._shots.popleft()
                    missed, self._missed = self._missed + shot.skipped, 0
                    if clock.monotonic_ms() - shot.captured.monotonic_ms <= STALE_MS:
                        return shot, missed
                    self._missed = missed + 1
                if self._error:
                    raise self._error
                if time.monotonic() > deadline:
                    raise InputError(f"has given no picture for {patience_s:g} s")
                self._changed.wait(POLL_S)
        return None

    def pause(self) -> None:
        with self._changed:
            self._demand.wanted.clear()
            self._shots.clear()

    def close(self) -> None:
        if not self._demand.closed.is_set():
            self._demand.closed.set()
            self.join(5 * POLL_S)
