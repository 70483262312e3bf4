"""How long a server takes over each answer, by the clock and in its own CPU time."""

import ctypes
import time
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import httpx2
import numpy as np

from benchmarks.big_yard.asking import Asked

FEWEST_TIMES, PATIENCE_S = 5, 8  # a slow one is asked less often


class Timing(NamedTuple):
    p50_ms: float
    p95_ms: float
    cpu_ms: float  # the median


def cpu_clock(pid: int) -> Callable[[], float]:
    """psutil's goes in steps of 10 ms."""
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock := ctypes.c_int()))
    return lambda: time.clock_gettime(clock.value)


def timed(client: httpx2.Client, cpu_s: Callable[[], float], asked: Asked, times: int) -> dict[str, Timing]:
    """Each in turn, over and over, so that all meet the server's chores alike, and none follows itself."""
    walls, cpus = defaultdict[str, list[float]](list), defaultdict[str, list[float]](list)
    for turn in range(times):
        for name, address in asked.items():
            if turn < FEWEST_TIMES or sum(walls[name]) < PATIENCE_S:
                before_s, started = cpu_s(), time.perf_counter()
                client.get(address)
                walls[name].append(time.perf_counter() - started)
                cpus[name].append(cpu_s() - before_s)
    return {
        name: Timing(*1000 * np.percentile(walls[name], [50, 95]), 1000 * float(np.median(cpus[name])))
        for name in asked
    }
