"""Limits how often a password can be guessed."""

import time
from collections.abc import Callable
from math import ceil
from threading import Lock

from fastapi import HTTPException

WINDOW_S = 600
BY_NAME, BY_ADDRESS = 5, 20  # several people may share an address


class Attempts:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock, self._failed = clock, Lock(), dict[tuple[str, str], list[float]]()

    def attempt(self, address: str, name: str | None, succeeds: Callable[[], object]) -> bool:
        """It counts as failed while it runs, or many at once would all get through."""
        most = {("address", address): BY_ADDRESS} | ({} if name is None else {("name", name): BY_NAME})
        with self._lock:
            now = self._clock()
            recent = ((key, [at for at in times if at > now - WINDOW_S]) for key, times in self._failed.items())
            self._failed = failed = {key: times for key, times in recent if times}
            if spent := [failed[key][0] for key in most if len(failed.get(key, ())) >= most[key]]:
                wait_s = ceil(max(spent) + WINDOW_S - now)
                problem = f"Too many failed attempts. Try again in {ceil(wait_s / 60)} min."
                raise HTTPException(429, problem, {"Retry-After": str(wait_s)})
            for key in most:
                failed.setdefault(key, []).append(now)
        if not succeeds():
            return False
        with self._lock:
            for key in most:
                if now in self._failed.get(key, ()):
                    self._failed[key].remove(now)
        return True
