"""What happens to each pile, and when."""

from dataclasses import dataclass, replace
from enum import StrEnum
from math import ceil, floor

import numpy as np

from simulator.season.plan import DAY_S, HOUR_S

FIRST_DAY = 3  # until then nothing happens, so that there is a stock to compare with
QUIET_DAYS = 5  # between the events of a pile, and at the season's end


class EventKind(StrEnum):
    DELIVERY = "delivery"
    REMOVAL = "removal"
    THEFT = "theft"
    LOADER = "loader"
    FOG = "fog"
    SNOW = "snow"
    KNOCK = "knock"
    OUTAGE = "outage"
    COVERED = "covered"


@dataclass(frozen=True)
class Event:
    """A change of stock and a knock take no time: they end when they begin."""

    kind: EventKind
    pile: str
    camera: str | None
    since_s: float
    until_s: float
    logs: tuple[int, ...] = ()

    def lasts(self, at_s: float) -> bool:
        return self.since_s <= at_s < self.until_s


@dataclass(frozen=True)
class Episode:
    """An event as the script has it."""

    kind: EventKind
    share: float = 0  # that a removal takes of the stock, or a delivery of the free room
    flank: bool = False  # where logs are taken or the loader stands; else the top, or the middle
    long: bool = False  # the loader stays for days
    essential: bool = True  # a short season does without the others
    since_s: float = 0
    until_s: float = 0


def _extra(episode: Episode) -> Episode:
    return replace(episode, essential=False)


_DELIVERY, _REMOVAL, _LOADER = EventKind.DELIVERY, EventKind.REMOVAL, EventKind.LOADER
SCRIPTS = {
    "spruce": (
        Episode(_REMOVAL, 0.25),
        Episode(_LOADER, flank=True),
        Episode(_DELIVERY, 0.9),
        Episode(EventKind.OUTAGE),
        _extra(Episode(_REMOVAL, 0.3, flank=True)),
        _extra(Episode(_LOADER, long=True)),
        _extra(Episode(_DELIVERY, 0.8)),
        _extra(Episode(_REMOVAL, 0.12)),
    ),
    "pine": (
        Episode(_LOADER),
        Episode(_DELIVERY, 0.9),
        Episode(_LOADER, flank=True, long=True),
        _extra(Episode(_LOADER, flank=True)),
    ),
    "beech": (
        _extra(Episode(_DELIVERY, 0.8)),
        Episode(_LOADER, long=True),
        Episode(EventKind.COVERED),
        Episode(EventKind.THEFT),
        _extra(Episode(_LOADER, flank=True)),
    ),
    "birch": (
        Episode(_REMOVAL, 0.4, flank=True),
        _extra(Episode(_LOADER)),
        Episode(_REMOVAL, 0.95),
        Episode(_DELIVERY, 0.75),
        _extra(Episode(_DELIVERY, 0.9)),
        Episode(EventKind.KNOCK),
        _extra(Episode(_REMOVAL, 0.16)),
    ),
}


def schedule(script: tuple[Episode, ...], days: int, rng: np.random.Generator) -> list[Episode]:
    """Packs the episodes as closely as they may lie, dropping what does not fit, and deals out the days to spare."""
    episodes = [_on_day_zero(episode, rng) for episode in script]
    while (spare := floor(days - QUIET_DAYS - (packed := _packed(episodes))[-1].until_s / DAY_S)) < 0:
        del episodes[max(range(len(episodes)), key=lambda index: (not episodes[index].essential, index))]
    delays = rng.multinomial(spare, rng.dirichlet([4] * len(packed) + [2]))[:-1].cumsum()
    return [_later(episode, delay) for episode, delay in zip(packed, delays.tolist(), strict=True)]


def _on_day_zero(episode: Episode, rng: np.random.Generator) -> Episode:
    hour, hours = rng.uniform(7.5, 15.5), 0.0
    if episode.kind is EventKind.THEFT:
        hour = rng.uniform(0.3, 3.5)
    elif episode.kind in (EventKind.OUTAGE, EventKind.COVERED):
        hours = 48
    elif episode.long:
        hours = rng.uniform(40, 72)
    elif episode.kind is EventKind.LOADER:  # over the midday break
        hour, hours = rng.uniform(8, 11.8), rng.uniform(4.8, 6)
    return replace(episode, since_s=round(hour * HOUR_S), until_s=round(hour * HOUR_S) + round(hours * HOUR_S))


def _packed(episodes: list[Episode]) -> list[Episode]:
    packed, free_s = [], float(FIRST_DAY * DAY_S)
    for episode in episodes:
        packed.append(_later(episode, ceil((free_s - episode.since_s) / DAY_S)))
        free_s = packed[-1].until_s + QUIET_DAYS * DAY_S
    return packed


def _later(episode: Episode, days: int) -> Episode:
    return replace(episode, since_s=episode.since_s + days * DAY_S, until_s=episode.until_s + days * DAY_S)
