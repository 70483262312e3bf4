"""A season in a yard: the pictures that its cameras take, and the truth behind them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from edge_node.picture import Pixels
from protocol.vocabulary import Box, Condition
from simulator.logs import Log
from simulator.photograph import Circumstances, photograph
from simulator.season.climate import Climate
from simulator.season.history import History
from simulator.season.plan import DAY_S, HOUR_S, CameraPlan, PilePlan, plan_yard
from simulator.season.story import Event, EventKind
from simulator.weather import EVENING, NOON, Shadow

__all__ = ["CameraPlan", "Event", "EventKind", "PilePlan", "Season", "Shot", "TrueLog"]

FEWEST_DAYS = 20
SWAY = (3, 2, 0.2)  # at most: pixels across, pixels down, degrees
BURST_S = (240, 480, 720)
SHADOWED = 0.2  # of the looks in sunshine


@dataclass(frozen=True)
class TrueLog:
    diameter_mm: float  # over the bark
    condition: Condition


@dataclass(frozen=True)
class Shot:
    at_s: float  # since midnight of day 0
    pile: str
    camera: str
    pixels: Pixels
    boxes: dict[int, Box]  # by log id: every end whose centre is in the frame, whether or not it can be seen
    hidden: frozenset[int]  # those of them whose centre is behind the loader
    circumstances: Circumstances


class Season:
    """A seed fixes everything. Neither `hours` nor the order in which pictures are asked for changes any of them."""

    def __init__(self, seed: int, days: int = 90, hours: tuple[float, ...] = (2, 9, 12.5, 16)) -> None:
        if days < FEWEST_DAYS:
            raise ValueError(f"a season has at least {FEWEST_DAYS} days, not {days}")
        if not all(0 <= hour < 24 for hour in hours):
            raise ValueError(f"hours run from 0 to under 24, unlike {hours}")
        self.seed, self.days, self.hours = seed, days, tuple(sorted(set(hours)))
        rng, ids = np.random.default_rng(seed), count(1)
        self.piles = plan_yard(rng)
        self._climate = Climate(days, rng)
        self._histories = {pile.name: History(pile, days, ids, rng) for pile in self.piles}
        self._cameras = {camera.name: (pile, camera) for pile in self.piles for camera in pile.cameras}
        events = [event for history in self._histories.values() for event in history.events]
        for spell in self._climate.spells:
            events += [Event(spell.kind, pile.name, None, spell.since_s, spell.until_s) for pile in self.piles]
        self.events = sorted(events, key=lambda event: event.since_s)
        # A removal takes three looks, so a spell that one look covers would put nothing to the test.
        brief = [
            it for it in self.events if it.kind in (EventKind.FOG, EventKind.LOADER) and it.until_s - it.since_s < DAY_S
        ]
        usual = [day * DAY_S + hour * HOUR_S for day in range(days) for hour in self.hours]
        extra = {at_s + later_s for at_s in usual for later_s in BURST_S if any(it.lasts(at_s) for it in brief)}
        self.times_s = sorted({*usual, *extra})

    def logs(self, pile: str, at_s: float) -> dict[int, Log]:
        """As they lie in the scene."""
        return self._histories[pile].logs(at_s)

    def stock(self, pile: str, at_s: float) -> dict[int, TrueLog]:
        history = self._histories[pile]
        return {
            id_: TrueLog(2 * log.radius * history.pile.mm_per_px, log.wear.condition)
            for id_, log in history.logs(at_s).items()
        }

    def onset_day(self, pile: str) -> float | None:
        """When the first logs of a fast pile begin to degrade."""
        return self._histories[pile].onset_day

    def shots(self, pile: str | None = None) -> Iterator[Shot]:
        """In order of time. A camera without power takes none."""
        histories = self._histories.values() if pile is None else [self._histories[pile]]
        for at_s in self.times_s:
            for history in histories:
                for camera in history.pile.cameras:
                    if not history.suffers(EventKind.OUTAGE, camera, at_s):
                        yield self.shot(camera.name, at_s)

    def shot(self, camera: str, at_s: float) -> Shot:
        """After the last day the yard stands still, in daylight."""
        pile, plan = self._cameras[camera]
        history = self._histories[pile.name]
        moment = (self.seed, self.piles.index(pile), round(1000 * at_s))
        rng = np.random.default_rng((*moment, 1 + pile.cameras.index(plan)))
        pose = history.pose(plan, at_s)
        if at_s >= DAY_S:  # the installer measures on a still day
            pose = pose.moved(*(rng.triangular(-1, 0, 1, 3) * SWAY).tolist())
        weather, loader = self._climate.at(at_s), history.loader(at_s)
        sunny = weather.light in (NOON, EVENING) and DAY_S <= at_s < self.days * DAY_S
        shadow = _shadow(pile, np.random.default_rng(moment)) if sunny else None
        covered = history.suffers(EventKind.COVERED, plan, at_s)
        circumstances = replace(weather, shadow=shadow, loader=loader, covered=covered, pose=pose)

        logs = history.logs(at_s)
        boxes = {id_: box for id_, log in logs.items() if (box := pose.box_of(log))}
        machine = loader.layer(pile.site.ground) if loader else None
        hidden = frozenset(id_ for id_ in boxes if machine and machine.hides(logs[id_].x, logs[id_].y))
        pixels = photograph(pile.site, list(logs.values()), circumstances, rng)
        return Shot(at_s, pile.name, camera, pixels, boxes, hidden, circumstances)


def _shadow(pile: PilePlan, rng: np.random.Generator) -> Shadow | None:
    if rng.random() > SHADOWED:
        return None
    to_the_left = bool(rng.integers(2))
    x = pile.bay.left + (pile.bay.right - pile.bay.left) * rng.uniform(0.25, 0.75)
    return Shadow(x, rng.uniform(0.4, 1) * (-1 if to_the_left else 1), to_the_left)
