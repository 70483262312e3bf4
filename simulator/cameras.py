"""Cameras that look at rendered timber, and remember the truth of what they saw."""

from collections.abc import Iterable, Iterator
from itertools import count, islice

import numpy as np

from edge_node.sources.base import Frame, Run
from protocol.vocabulary import Look
from simulator.boards import render_board
from simulator.piles import render_pile, stack
from simulator.scene import Scene

BOARD_LENGTH_PX = 480


class SimulatedCamera:
    def __init__(self, scenes: Iterable[Scene], interval_s: float, looks: int | None = None) -> None:
        """Without `looks` it goes on for ever, and keeps no `truth`."""
        self.interval_s = interval_s
        self.truth: dict[str, Look] = {}  # by picture name
        self._scenes, self._looks = scenes, looks

    def frames(self, run: Run) -> Iterator[Frame]:
        for number, scene in enumerate(islice(self._scenes, self._looks), 1):
            name = f"simulated {number}"
            if self._looks:
                self.truth[name] = scene.truth
            yield Frame(scene.pixels, name)
            if run.stop.wait(0 if run.once else self.interval_s):
                return


def passing_boards(rng: np.random.Generator) -> Iterator[Scene]:
    return (render_board(rng, BOARD_LENGTH_PX) for _ in count())


def working_pile(rng: np.random.Generator, capacity: int, site: int) -> Iterator[Scene]:
    """Logs are taken a few at a time until under half are left; then a delivery fills the pile again."""
    logs, left = stack(rng, capacity), capacity
    while True:
        yield render_pile(logs[:left], rng, site)
        left = capacity if left < capacity // 2 else left - int(rng.integers(0, 4))
