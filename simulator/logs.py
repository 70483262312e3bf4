"""A log, and how logs come to lie in a pile and leave it again."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from protocol.vocabulary import Box
from simulator.damage import Wear

SLOPE = 0.5  # of the pile's flanks


@dataclass(frozen=True)
class Log:
    """Its near end, in pixels of the scene."""

    x: float
    y: float
    radius: float
    seed: int
    wear: Wear = field(default_factory=Wear)

    @property
    def box(self) -> Box:
        left, top = round(self.x - self.radius), round(self.y - self.radius)
        return Box(left, top, round(self.x + self.radius) - left, round(self.y + self.radius) - top)


@dataclass(frozen=True)
class Bay:
    """The strip of ground on which a pile is built."""

    left: float
    right: float
    ground: float

    def resting_place(self, logs: Collection[Log], radius: float) -> tuple[float, float]:
        """Lowers the log at every x, and takes the hollow that keeps the pile most compact."""
        x = np.arange(self.left + radius, self.right - radius, 0.5)
        y = np.full_like(x, self.ground - radius)
        for log in logs:
            reach = radius + log.radius
            over = slice(*x.searchsorted((log.x - reach, log.x + reach)))
            y[over] = np.minimum(y[over], log.y - np.sqrt(abs(reach**2 - (x[over] - log.x) ** 2)))
        rests = y == self.ground - radius
        # A hollow has a log to either side. Where y jumps, the log has only dropped past an overhang.
        rests[1:-1] |= (y[1:-1] >= y[:-2]) & (y[1:-1] >= y[2:]) & (abs(y[2:] - y[:-2]) < 2)
        untidiness = SLOPE * np.hypot(x - (self.left + self.right) / 2, 120) - y
        best = np.argmin(np.where(rests, untidiness, np.inf))
        return float(x[best]), float(y[best])


def is_free(log: Log, logs: Collection[Log]) -> bool:
    """Nothing lies over any part of it, so it can be lifted and the rest stay as they are."""
    return not any(other.y < log.y and abs(other.x - log.x) < other.radius + log.radius - 0.01 for other in logs)
