"""A log, and how logs come to lie in a pile and leave it again."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from protocol.vocabulary import Box
from simulator.damage import Wear

SLOPE = 0.5  # of the pile's flanks
TOUCH_PX, STEP_PX = 0.9, 0.5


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
        x = np.arange(self.left + radius, self.right - radius, STEP_PX)
        y = np.full_like(x, self.ground - radius)
        xs, ys, radii = np.array([(log.x, log.y, log.radius) for log in logs]).reshape(-1, 3).T
        reach = radius + radii
        first, beyond = x.searchsorted((xs - reach, xs + reach))
        spans = beyond - first
        over = np.arange(spans.sum()) + (beyond - spans.cumsum()).repeat(spans)  # every log's span of x, end to end
        aside = x[over] - xs.repeat(spans)
        rise = np.sqrt(abs((reach**2).repeat(spans) - aside**2))
        np.minimum.at(y, over, ys.repeat(spans) - rise)
        grounded = y == self.ground - radius
        resting = grounded.copy()
        resting[1:-1] |= (y[1:-1] >= y[:-2]) & (y[1:-1] >= y[2:])  # in a hollow
        places = np.flatnonzero(resting)
        untidiness = SLOPE * np.hypot(x[places] - (self.left + self.right) / 2, 120) - y[places]
        for index in places[untidiness.argsort(kind="stable")]:
            # It is cradled by a lower log on either side. One that has only dropped past an overhang is not.
            touched = (ys > y[index]) & (np.hypot(xs - x[index], ys - y[index]) < reach + TOUCH_PX)
            if grounded[index] or len(set(xs[touched] < x[index])) == 2:
                return float(x[index]), float(y[index])
        return None


def is_free(log: Log, logs: Collection[Log]) -> bool:
    """Nothing lies over it or leans on it, so it can be lifted and the rest stay as they are."""
    return not any(other.y < log.y and abs(other.x - log.x) < other.radius + log.radius + TOUCH_PX for other in logs)
