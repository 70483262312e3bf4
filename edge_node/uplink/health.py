"""What a node says of itself."""

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import psutil
from google.protobuf.message import DecodeError

from protocol import wire_pb2 as wire
from protocol.codec import MAX_CLOCK_MS
from protocol.private_file import replace_privately
from protocol.signing import MAX_LISTED

SENSING_S = 5


@dataclass
class Health:
    started_ms: int | None = None  # on the monotonic clock; by default when it first sets out to send
    failed_pictures: int = 0
    fault: str = ""
    seen_frames: int = 0
    missed_frames: int = 0


class Runs:
    """When the program has run, for as long as the aggregator may not know it. It outlives a damaged outbox."""

    def __init__(self, path: Path) -> None:
        self._path, self.earlier = path, list[wire.Run]()
        with suppress(OSError, DecodeError):
            kept = wire.Heartbeat.FromString(path.read_bytes()).earlier_runs[-MAX_LISTED:]
            self.earlier = [run for run in kept if 0 <= run.running_ms <= run.ended.monotonic_ms < MAX_CLOCK_MS]

    def note(self, now: wire.Clock, running_ms: int) -> None:
        every = [*self.earlier, wire.Run(ended=now, running_ms=running_ms)]
        with suppress(OSError):  # the outbox tells of a full disk
            replace_privately(self._path, wire.Heartbeat(earlier_runs=every).SerializeToString())


def temperature_c() -> float | None:
    """Of the hottest sensor, where the system has any."""
    return _sensed(time.monotonic() // SENSING_S)


@lru_cache(1)
def _sensed(_when: float) -> float | None:
    sensors = psutil.sensors_temperatures() if hasattr(psutil, "sensors_temperatures") else {}
    return max((sensor.current for chip in sensors.values() for sensor in chip), default=None)
