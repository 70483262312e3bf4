"""An object in a process of its own, so that the memory there is the object's and its libraries' alone."""

import gc
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

from benchmarks.meters import peak_mb

_held: list[object] = []


class Used(NamedTuple):
    cpu_s: float  # since the process began
    megabytes: float
    blocks: int  # that Python has allocated: they show a leak long before the megabytes do


class Remote:
    def __init__(self, process: ProcessPoolExecutor, kind: type, *arguments: object) -> None:
        self._process = process
        process.submit(_make, kind, *arguments).result()

    def call[T](self, method: Callable[..., T], *arguments: object) -> T:
        return self._process.submit(_call, method, *arguments).result()

    def used(self) -> Used:
        return self._process.submit(_used).result()


def _make(kind: type, *arguments: object) -> None:
    _held.append(kind(*arguments))


def _call(method: Callable[..., Any], *arguments: object) -> Any:
    return method(_held[0], *arguments)


def _used() -> Used:
    gc.collect()
    return Used(time.process_time(), peak_mb(), sys.getallocatedblocks())
