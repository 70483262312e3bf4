"""The node's clocks. Its wall time may be weeks wrong, so monotonic time and the boot go with it."""

import time
from functools import cache
from math import ceil
from pathlib import Path
from uuid import UUID

from protocol import wire_pb2 as wire
from protocol.signing import new_id

KERNEL_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
MOST_DRIFT = 0.0002  # between two crystals


@cache
def _boot_id() -> int:
    """Linux's own, so that times survive a restart of the program. Elsewhere every run counts as a boot."""
    return UUID(KERNEL_BOOT_ID.read_text().strip()).int % 2**63 if KERNEL_BOOT_ID.exists() else new_id()


def monotonic_ms() -> int:
    boot_time = getattr(time, "CLOCK_BOOTTIME", None)  # unlike Linux's monotonic clock, it counts sleep
    return (time.clock_gettime_ns(boot_time) if boot_time else time.monotonic_ns()) // 1_000_000


def now() -> wire.Clock:
    return wire.Clock(boot_id=_boot_id(), monotonic_ms=monotonic_ms(), wall_ms=time.time_ns() // 1_000_000)


class Timekeeper:
    """The aggregator's clock, from the round trips of heartbeats."""

    def __init__(self) -> None:
        self.phase_ms = 0
        self._bounds: tuple[int, int, int] | None = None  # on what it is ahead of the monotonic clock, and as of when

    def learn(self, sent_ms: int, answer: wire.Answer, answered_ms: int) -> None:
        least, most = answer.received_ms - answered_ms, answer.received_ms - sent_ms
        if self._bounds:
            slack = ceil(MOST_DRIFT * (answered_ms - self._bounds[2]))
            both = max(least, self._bounds[0] - slack), min(most, self._bounds[1] + slack)
            least, most = both if both[0] <= both[1] else (least, most)  # or else its clock was set
        self._bounds, self.phase_ms = (least, most, answered_ms), answer.phase_ms

    @property
    def ahead_ms(self) -> int | None:
        """As the quickest heartbeat had it: an answer also waits for the database."""
        return self._bounds[1] if self._bounds else None
