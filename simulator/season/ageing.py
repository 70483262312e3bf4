"""How the end of each log wears as the days pass."""

from dataclasses import dataclass

import numpy as np

from simulator.damage import Wear
from simulator.season.plan import PilePlan

SPARED, MARKED, BREAKING = 0.1, 0.06, 0.25  # shares of the logs
ONSETS = {"pine": (0.45, 0.58), "beech": (0.2, 0.35)}  # as shares of the season
USUAL_DAYS = 60  # in a shorter season, damage comes sooner in proportion


@dataclass(frozen=True)
class Fate:
    worst: Wear
    since_day: float
    days: float  # until the worst
    steps: int  # each has to be painted, so they are few

    def wear(self, day: int) -> Wear:
        done = min(max(round(self.steps * (day - self.since_day) / self.days), 0), self.steps) / self.steps
        worst = self.worst
        broken = worst.broken and done == 1
        return Wear(done * worst.weathering, done * worst.stain, done * worst.crack, broken, worst.marked)


class Ageing:
    """Pine stains. Beech cracks, greys and splits. Sound piles only dull a little."""

    def __init__(self, pile: PilePlan, days: int, rng: np.random.Generator) -> None:
        self._pile, self._rng = pile, rng
        self._pace = min(1, days / USUAL_DAYS)
        self.onset_day = days * rng.uniform(*ONSETS[pile.species]) if pile.fast else None

    def fate(self, arrival_day: float) -> Fate:
        rng = self._rng
        marked = rng.random() < MARKED
        if self.onset_day is None or rng.random() < SPARED:
            return Fate(Wear(weathering=rng.uniform(0.04, 0.2), marked=marked), arrival_day, rng.uniform(40, 200), 1)
        if self._pile.species == "pine":
            worst = Wear(weathering=rng.uniform(0.05, 0.25), stain=rng.uniform(0.55, 0.95), marked=marked)
        else:
            worst = Wear(rng.uniform(0.45, 0.85), 0, rng.uniform(0.65, 1), rng.random() < BREAKING, marked)
        since_day = max(self.onset_day, arrival_day) + self._pace * rng.uniform(0, 7)
        return Fate(worst, since_day, self._pace * rng.uniform(14, 30), 4)
