"""The light and the weather of an autumn, which all piles share."""

from dataclasses import dataclass, replace

import numpy as np

from simulator.photograph import Circumstances
from simulator.season.plan import DAY_S, HOUR_S
from simulator.season.story import FIRST_DAY, QUIET_DAYS, EventKind
from simulator.weather import DUSK, EVENING, NIGHT, NOON, OVERCAST

NOON_H = 12.2
FIRST_DAYLIGHT_H, LAST_DAYLIGHT_H = 13.5, 7.6
TWILIGHT_H, LOW_SUN_H = 0.6, 1.4  # to either side of sunset, and before that
CLOUDY = 0.4  # of the days
MOON_DAYS = 29.5


@dataclass(frozen=True)
class Spell:
    kind: EventKind
    since_s: float
    until_s: float
    thickness: float = 0  # of fog


class Climate:
    def __init__(self, days: int, rng: np.random.Generator) -> None:
        self._days = days
        self._cloudy = [False, *(rng.random(days - 1) < CLOUDY).tolist()]
        self._exposures = rng.uniform(0.9, 1.05, days).tolist()
        self._full_moon = rng.uniform(0, MOON_DAYS)
        snow_day = min(round(days * rng.uniform(0.7, 0.85)), days - QUIET_DAYS - 5)
        snow = Spell(EventKind.SNOW, snow_day * DAY_S + 4 * HOUR_S, (snow_day + int(rng.integers(3, 5))) * DAY_S)
        self.spells = [snow]
        mornings = [day for day in range(FIRST_DAY, days - QUIET_DAYS, 2) if not -2 < day - snow_day < 6]
        for number, day in enumerate(rng.permutation(mornings)[: 3 + days // 25].tolist()):
            thickness = rng.uniform(0.12, 0.35) if number % 2 else rng.uniform(0.55, 1)
            lifts_h = 12.25 if number < 2 else rng.uniform(9.5, 11.5)  # a camera that looks only at noon sees two
            self.spells.append(
                Spell(EventKind.FOG, day * DAY_S + 5 * HOUR_S, day * DAY_S + lifts_h * HOUR_S, thickness)
            )

    def at(self, at_s: float) -> Circumstances:
        """After the season it is always a clear noon."""
        day, hour = int(at_s // DAY_S), at_s % DAY_S / HOUR_S
        if day >= self._days:
            return Circumstances()
        spell = next((spell for spell in self.spells if spell.since_s <= at_s < spell.until_s), None)
        daylight_h = FIRST_DAYLIGHT_H + (LAST_DAYLIGHT_H - FIRST_DAYLIGHT_H) * day / self._days
        sun_h = daylight_h / 2 - abs(hour - NOON_H)  # from the nearer of sunrise and sunset
        exposure = self._exposures[day]
        if sun_h < -TWILIGHT_H:
            # Under a full moon a camera sees just enough to be misled.
            light, exposure = NIGHT, 1 + 1.8 * np.cos(np.pi * (day - self._full_moon) / MOON_DAYS) ** 8
        elif sun_h < TWILIGHT_H:
            light, exposure = DUSK, 1 + 0.6 * sun_h / TWILIGHT_H
        elif spell or self._cloudy[day]:
            light, exposure = OVERCAST, 1.1 if spell else exposure
        else:
            light = EVENING if sun_h < TWILIGHT_H + LOW_SUN_H else NOON
        lit = Circumstances(light, float(exposure))
        if spell is None:
            return lit
        if spell.kind is EventKind.FOG:
            return replace(lit, fog=spell.thickness)
        done = (at_s - spell.since_s) / (spell.until_s - spell.since_s)
        return replace(lit, snow=1 if 0.15 < done < 0.8 else 0.5, snowfall=1 - done if done < 0.55 else 0)
