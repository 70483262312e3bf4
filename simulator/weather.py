"""Light, shadow, fog and snow."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from edge_node.picture import Pixels
from simulator.landscape import HEIGHT, SNOW, WIDTH, Site, Sky
from simulator.layers import Layer, darken, to_bytes, to_channels
from simulator.logs import Log
from simulator.texture import blur, fractal, grid, noise, ramp, tint

FOG = (208, 212, 216)
SHADE = np.array([0.46, 0.5, 0.6])  # lit by the blue of the sky alone


@dataclass(frozen=True)
class Light:
    gain: tuple[float, float, float]  # of red, green and blue
    sky: Sky
    grain: float = 2  # the sensor's noise, in grey levels


NOON = Light((1, 1, 1), Sky.BLUE)
OVERCAST = Light((0.84, 0.87, 0.92), Sky.GREY, 2.5)
EVENING = Light((1.04, 0.88, 0.68), Sky.GOLDEN, 2.5)
DUSK = Light((0.34, 0.37, 0.5), Sky.GOLDEN, 4.5)
NIGHT = Light((0.045, 0.055, 0.08), Sky.GREY, 5)


@dataclass(frozen=True)
class Shadow:
    """Of a shed or a stand of trees. It covers everything on one side of a slanting edge."""

    x: float  # where the edge meets the pile's foot
    lean: float = 0.8  # pixels to the right for each pixel up
    to_the_left: bool = True

    def fall_on(self, site: Site, picture: Pixels, top: int) -> None:
        """`picture` has the scene's rows from `top` down."""
        height, width = picture.shape[:2]
        x, y = grid((height // 4, width // 4))
        up = site.ground - top - 4 * y
        beyond = 4 * x - self.x - self.lean * np.maximum(up, -2.5 * up) + 7 * np.sin(up / 17)
        shade = ramp(beyond if self.to_the_left else -beyond, 9, -9)
        share = to_bytes(255 - tint(255 * (1 - SHADE), shade))
        darken(picture, np.asarray(cv2.resize(share, (width, height)), np.uint8))


def fog_over(picture: Pixels, thickness: float, rng: np.random.Generator) -> None:
    """It drifts in banks. At a thickness of 1 about a fortieth of the contrast is left."""
    banks = np.exp(-3.7 * thickness * (1 + 0.16 * fractal(rng, (24, 32), 12, 7, 2)).clip(0.3))
    clear = np.asarray(cv2.resize(to_channels(banks), picture.shape[1::-1]), np.uint8)
    darken(picture, clear)
    glow = cv2.resize(to_bytes(tint(FOG, 1 - banks)), picture.shape[1::-1])
    cv2.add(picture, glow, picture)


@lru_cache(maxsize=8)
def snow_caps(site: Site, logs: tuple[Log, ...], depth: float) -> Layer:
    """Snow lies on whatever is open to the sky and sags over its edge, and drifts against the pile's foot."""
    rng = np.random.default_rng(site.seed)
    top = max(0, int(min((log.y - log.radius for log in logs), default=site.ground)) - 24)
    shape = (min(site.height, site.ground + 40) - top, site.width)
    x, y = grid(shape)
    y += top
    ends = np.zeros(shape, np.uint8)
    for log in logs:
        cv2.circle(ends, (round(log.x), round(log.y) - top), round(log.radius), 1, cv2.FILLED)
    skyline = np.where(ends.any(0), ends.argmax(0), shape[0])
    heap = np.zeros(shape, np.float32)
    for log in logs:
        reach = int(0.9 * log.radius)
        across = np.arange(max(0, round(log.x) - reach), min(site.width, round(log.x) + reach))
        rim = log.y - top - np.sqrt(log.radius**2 - (across - log.x) ** 2)
        for column, row in zip(across.tolist(), rim.tolist(), strict=True):
            if row < skyline[column] + 3:
                thickness = depth * (1.1 - ((column - log.x) / log.radius) ** 2)
                heap[round(row - 10 * thickness) : round(row + 2 + 13 * thickness), column] = 1
    mound = blur(heap, 2.5) * (1 + 0.12 * noise(rng, shape, 7, 7))
    cap = ramp(mound, 0.3, 0.48)
    underside = ramp(mound - np.roll(mound, -4, 0), 0, 0.6)
    drift = ramp(y - site.ground + depth * (13 + 4 * noise(rng, x.shape, 40, 1)), -1, 1)
    drift *= ramp(y, site.ground + 40, site.ground + 14)
    light = 1.02 + 0.012 * noise(rng, shape, 4, 3) - 0.16 * underside - 0.03 * drift
    return Layer.of(0, top, tint(SNOW, light), np.maximum(cap, drift))


def snow_falls(picture: Pixels, rate: float, rng: np.random.Generator) -> None:
    """At a rate of 1, three flurries at once."""
    flakes = _flakes()
    for _ in range(max(1, round(3 * rate))):
        left, top = rng.integers(0, 200, 2).tolist()
        Layer(-left, -top, flakes.own, flakes.through).lay_on(picture)


@lru_cache(maxsize=1)
def _flakes() -> Layer:
    """Many small ones far off, and a few large ones out of focus near the lens."""
    rng = np.random.default_rng(0)
    opacity = np.zeros((HEIGHT + 200, WIDTH + 200), np.float32)
    for count, size, sigma in ((1100, 1, 0.6), (260, 2, 0.9), (26, 6, 2.4)):
        flurry = np.zeros_like(opacity)
        for x, y in rng.integers(0, opacity.shape[::-1], (count, 2)).tolist():
            cv2.line(flurry, (x, y), (x + 1, y + int(rng.integers(1, 5))), rng.uniform(0.6, 1), size)
        opacity = np.maximum(opacity, blur(flurry, sigma))
    return Layer.of(0, 0, tint((244, 246, 250), np.ones_like(opacity)), opacity)
