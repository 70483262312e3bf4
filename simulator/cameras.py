"""Cameras that look at rendered timber, and remember the truth of what they saw."""

from collections.abc import Iterable, Iterator
from itertools import count, islice

import numpy as np

from edge_node.sources.base import Frame, Run
from protocol.vocabulary import Look
from simulator.boards import render_board
from simulator.piles import render_pile, stack
from simulator.scene import Scene
from simulator.season.plan import DAY_S
from simulator.season.world import Season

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


def standing_pile(rng: np.random.Generator, logs: int, site: int) -> Iterator[Scene]:
    stacked = stack(rng, logs)
    return (render_pile(stacked, rng, site) for _ in count())


class SeasonCamera:
    """Goes on looking at a season's yard after its last day."""

    def __init__(self, season: Season, name: str, interval_s: float) -> None:
        self._season, self._name, self._interval_s = season, name, interval_s

    def frames(self, run: Run) -> Iterator[Frame]:
        for at_s in count(self._season.days * DAY_S):
            yield Frame(self._season.shot(self._name, at_s).pixels, "simulated")
            if run.stop.wait(self._interval_s):
                return
