"""The node's clocks. Its wall time may be weeks wrong, so monotonic time and the boot go with it."""

import time
from functools import cache
from pathlib import Path
from uuid import UUID

from protocol import wire_pb2 as wire
from protocol.signing import new_id

KERNEL_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@cache
def _boot_id() -> int:
    """Linux's own, so that times survive a restart of the program. Elsewhere every run counts as a boot."""
    return UUID(KERNEL_BOOT_ID.read_text().strip()).int % 2**63 if KERNEL_BOOT_ID.exists() else new_id()


def monotonic_ms() -> int:
    boot_time = getattr(time, "CLOCK_BOOTTIME", None)  # unlike Linux's monotonic clock, it counts sleep
    return (time.clock_gettime_ns(boot_time) if boot_time else time.monotonic_ns()) // 1_000_000


def now() -> wire.Clock:
    return wire.Clock(boot_id=_boot_id(), monotonic_ms=monotonic_ms(), wall_ms=time.time_ns() // 1_000_000)
