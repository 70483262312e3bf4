"""A log, and how logs come to lie in a pile and leave it again."""

from collections.abc import Collection
from dataclasses import dataclass, field
from math import hypot

import numpy as np

from protocol.vocabulary import Box
from simulator.damage import Wear

SLOPE = 0.5  # of the pile's flanks
TOUCH_PX = 0.9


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

    def resting_place(self, logs: Collection[Log], radius: float) -> tuple[float, float] | None:
        """Lowers the log at every x, and takes the hollow that keeps the pile most compact, if there is any."""
        x = np.arange(self.left + radius, self.right - radius, 0.5)
        y = np.full_like(x, self.ground - radius)
        for log in logs:
            reach = radius + log.radius
            over = slice(*x.searchsorted((log.x - reach, log.x + reach)))
            rise = np.sqrt(abs(reach**2 - (x[over] - log.x) ** 2))
            y[over] = y[over].clip(max=log.y - rise)
        grounded = y == self.ground - radius
        hollow = np.pad((y[1:-1] >= y[:-2]) & (y[1:-1] >= y[2:]), 1)
        untidiness = SLOPE * np.hypot(x - (self.left + self.right) / 2, 120) - y
        for index in sorted(np.flatnonzero(grounded | hollow), key=untidiness.__getitem__):
            place = float(x[index]), float(y[index])
            if grounded[index] or _is_cradled(*place, radius, logs):
                return place
        return None


def _is_cradled(x: float, y: float, radius: float, logs: Collection[Log]) -> bool:
    """By a lower log on either side. One that has only dropped past an overhang is not."""
    touched = (log for log in logs if log.y > y and hypot(log.x - x, log.y - y) < log.radius + radius + TOUCH_PX)
    return len({log.x < x for log in touched}) == 2


def is_free(log: Log, logs: Collection[Log]) -> bool:
    """Nothing lies over it or leans on it, so it can be lifted and the rest stay as they are."""
    return not any(other.y < log.y and abs(other.x - log.x) < other.radius + log.radius + TOUCH_PX for other in logs)
