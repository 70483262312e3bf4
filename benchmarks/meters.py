"""The time and peak memory of a command, of a function, or of a process that is running. Linux only."""

import json
import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

# A process's peak starts from the size of its parent, so that has to be a small one.
STOPWATCH = """
import json, os, sys, time
started = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(json.dumps([used.ru_utime + used.ru_stime, time.perf_counter() - started, used.ru_maxrss * 1024 / 1e6]))
sys.exit(status != 0)
"""


class Spent(NamedTuple):
    cpu_s: float
    wall_s: float
    megabytes: float  # of its largest process


def python(*arguments: object, despite: str | None = None) -> Spent:
    """`despite` is the message of a failure that comes only when all the work is done."""
    command = [sys.executable, "-I", "-S", "-c", STOPWATCH, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode and not (despite and despite in done.stderr):
        raise RuntimeError(f"python {' '.join(map(str, arguments))}: {done.stderr[-2000:]}")
    return Spent(*json.loads(done.stdout))


def timberwatch(*arguments: object, despite: str | None = None) -> Spent:
    return python("-m", "timberwatch", *arguments, despite=despite)


def peak_mb(pid: int | str = "self") -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def forget_peak(pid: int) -> None:
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def own_process() -> ProcessPoolExecutor:
    """It has imported only what it is given to do."""
    return ProcessPoolExecutor(1, get_context("spawn"))


def apart[T](work: Callable[..., T], *arguments: object) -> tuple[T, float]:
    """What it returns, and its peak memory."""
    with own_process() as process:
        return process.submit(work, *arguments).result(), process.submit(peak_mb).result()
