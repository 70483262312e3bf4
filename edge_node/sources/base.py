"""What every source gives a node."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from threading import Event
from typing import Protocol

from edge_node import clock
from edge_node.outbox import Bookmark
from edge_node.picture import Pixels
from edge_node.schedule import Schedule
from protocol import wire_pb2 as wire


@dataclass(frozen=True)
class Frame:
    pixels: Pixels
    name: str = ""
    bookmark: Bookmark | None = None  # stored with the report; without one, the frame cannot be had again
    frozen: bool = False
    captured: wire.Clock = field(default_factory=clock.now)
    missed: int = 0  # frames of a stream that were lost just before it
    number: int | None = None  # in its file's name
    at_ms: float | None = None  # in its video
    lasts_ms: float = 0  # until the next frame that is taken from it
    glimpse: bool = False  # only for a snapshot


@dataclass(frozen=True)
class Failure:
    name: str
    cause: str


@dataclass(frozen=True)
class Run:
    stop: Event
    once: bool  # end when nothing is left, instead of waiting for more
    bookmark: Callable[[bytes], str | None]
    schedule: Schedule = field(default_factory=Schedule)


class Source(Protocol):
    def frames(self, run: Run) -> Iterator[Frame | Failure]: ...
