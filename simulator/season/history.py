"""Acts out the script of one pile: which logs lie in it, what stands before it, and where its cameras point."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from simulator.landscape import WIDTH
from simulator.loader import LENGTH, LIVERIES, Loader
from simulator.logs import Log, is_free
from simulator.pose import Pose
from simulator.season.ageing import Ageing, Fate
from simulator.season.plan import DAY_S, CameraPlan, PilePlan
from simulator.season.story import SCRIPTS, Episode, Event, EventKind, schedule

FIRST_FILL = 0.84  # of the capacity
MEAN_RADIUS_PX, LEAST_RADIUS_PX, LARGEST_RADIUS_PX = 23.5, 19, 31
TALLEST_PX = 420  # above this the pile would leave the picture
STACKINGS = 6
CAMERA_FAULTS = (EventKind.KNOCK, EventKind.OUTAGE, EventKind.COVERED)


class History:
    def __init__(self, pile: PilePlan, days: int, ids: Iterator[int], rng: np.random.Generator) -> None:
        self.pile = pile
        self.events: list[Event] = []
        self._days, self._ids, self._rng = days, ids, rng
        self._ageing = Ageing(pile, days, rng)
        self._fates: dict[int, Fate] = {}
        self._loaders: dict[Event, Loader] = {}
        self._knocks: dict[Event, tuple[float, float, float]] = {}
        self._changes_s: list[float] = []
        self._stocks = [self._with_more({}, round(FIRST_FILL * pile.capacity), 0)]
        for episode in schedule(SCRIPTS[pile.species], days, rng):
            event = self._act(episode)
            if event.logs or event.kind is not EventKind.DELIVERY:
                self.events.append(event)

    @property
    def onset_day(self) -> float | None:
        return self._ageing.onset_day

    def logs(self, at_s: float) -> dict[int, Log]:
        """Wear advances at midnight, and stops with the season."""
        day = min(int(at_s // DAY_S), self._days - 1)
        stock = self._stocks[bisect_right(self._changes_s, at_s)]
        return {id_: Log(log.x, log.y, log.radius, log.seed, self._fates[id_].wear(day)) for id_, log in stock.items()}

    def loader(self, at_s: float) -> Loader | None:
        return next((loader for event, loader in self._loaders.items() if event.lasts(at_s)), None)

    def pose(self, camera: CameraPlan, at_s: float) -> Pose:
        """At rest, without sway."""
        pose = camera.pose
        for event, knock in self._knocks.items():
            if event.camera == camera.name and event.since_s <= at_s:
                pose = pose.moved(*knock)
        return pose

    def suffers(self, kind: EventKind, camera: CameraPlan, at_s: float) -> bool:
        return any(event.kind is kind and event.camera == camera.name and event.lasts(at_s) for event in self.events)

    def _act(self, episode: Episode) -> Event:
        rng, cameras = self._rng, self.pile.cameras
        camera = cameras[rng.integers(len(cameras))].name if episode.kind in CAMERA_FAULTS else None
        event = Event(episode.kind, self.pile.name, camera, episode.since_s, episode.until_s)
        if episode.kind is EventKind.LOADER:
            self._loaders[event] = self._park(episode.flank)
        elif episode.kind is EventKind.KNOCK:
            way, turn = rng.choice((-1, 1), 2).tolist()
            self._knocks[event] = way * WIDTH * rng.uniform(0.06, 0.097), rng.uniform(-15, 15), turn * rng.uniform(1, 2)
        elif episode.kind not in CAMERA_FAULTS:
            before, after = self._stocks[-1], self._changed(episode)
            self._changes_s.append(episode.since_s)
            self._stocks.append(after)
            return replace(event, logs=tuple(sorted(before.keys() ^ after.keys())))
        return event

    def _changed(self, episode: Episode) -> dict[int, Log]:
        stock = self._stocks[-1]
        share = min(1, episode.share * self._rng.uniform(0.88, 1.12))
        if episode.kind is EventKind.DELIVERY:
            return self._with_more(stock, round(share * (self.pile.capacity - len(stock))), episode.since_s / DAY_S)
        count = int(self._rng.integers(6, 11)) if episode.kind is EventKind.THEFT else round(share * len(stock))
        return _with_fewer(stock, count, float(self._rng.choice((-1.2, 1.2))) if episode.flank else 0)

    def _with_more(self, stock: dict[int, Log], count: int, day: float) -> dict[int, Log]:
        """A pile that comes to a peak too soon takes fewer, if stacking it again does not help."""
        added: list[Log] = []
        for _ in range(STACKINGS):
            if len(added) < count:
                added = max(added, self._stacked(list(stock.values()), count), key=len)
        new = {next(self._ids): log for log in added}
        self._fates |= {id_: self._ageing.fate(day) for id_ in new}
        return stock | new

    def _stacked(self, below: list[Log], count: int) -> list[Log]:
        bay, added = self.pile.bay, list[Log]()
        radii = (MEAN_RADIUS_PX * self._rng.lognormal(0, 0.13, count)).clip(LEAST_RADIUS_PX, LARGEST_RADIUS_PX)
        for radius in radii.tolist():
            place = bay.resting_place(below + added, radius)
            if place and place[1] - radius >= bay.ground - TALLEST_PX:
                added.append(Log(*place, radius, int(self._rng.integers(2**32))))
        return added

    def _park(self, flank: bool) -> Loader:
        rng = self._rng
        places = [log.x for log in self._stocks[-1].values()]
        colour, facing_right = LIVERIES[rng.integers(len(LIVERIES))], bool(rng.integers(2))
        x = float(np.mean(places)) + rng.uniform(-50, 50)
        if flank:
            on_left = bool(rng.integers(2))
            # The bucket and boom hide less than the engine does, so they reach farther in.
            beyond = LENGTH / 2 - (rng.uniform(270, 340) if facing_right == on_left else rng.uniform(170, 240))
            x = min(places) - beyond if on_left else max(places) + beyond
        return Loader(x, colour, facing_right)


def _with_fewer(stock: dict[int, Log], count: int, lean: float) -> dict[int, Log]:
    """Takes the highest free log each time; with a `lean`, those to one side count as higher."""
    stock = dict(stock)
    for _ in range(count):
        wanted = sorted(stock, key=lambda id_: stock[id_].y + lean * stock[id_].x)
        del stock[next(id_ for id_ in wanted if is_free(stock[id_], stock.values()))]
    return stock
