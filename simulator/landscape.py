"""Renders the place where a pile lies: sky, the edge of a spruce forest, and a landing of earth and grass."""

from dataclasses import dataclass
from enum import Enum
from functools import lru_cache

import cv2
import numpy as np

from edge_node.picture import Pixels
from simulator.forest import HAZE, forest
from simulator.layers import Layer, to_bytes
from simulator.texture import blend, fractal, grid, noise, ramp, tint

WIDTH, HEIGHT = 768, 544  # of a camera's picture
GROUND = 492
SNOW = np.array([228, 233, 242])


@dataclass(frozen=True)
class Site:
    """The scene at which cameras look. Where it is larger than a picture, they have room to move."""

    seed: int = 0
    width: int = WIDTH
    height: int = HEIGHT
    ground: int = GROUND  # the row on which the lowest ends rest

    @property
    def forest_edge(self) -> int:
        """The row where the trees stand."""
        return self.ground - 147


class Sky(Enum):
    """Its colours overhead, at the treetops and on clouds."""

    BLUE = (122, 168, 222), (214, 226, 236), (243, 244, 246)
    GREY = (188, 195, 206), (222, 225, 229), (234, 236, 239)
    GOLDEN = (118, 150, 222), (244, 214, 196), (250, 208, 200)


@lru_cache(maxsize=24)
def landscape(site: Site, sky: Sky = Sky.BLUE, snowy: bool = False) -> Pixels:
    """Read-only, as every look at the site shares it."""
    pixels = np.zeros((site.height, site.width, 3), np.uint8)
    pixels[: site.forest_edge] = _sky(site, sky)
    forest(site.seed, site.width, site.forest_edge).lay_on(pixels)
    _ground(site).lay_on(pixels)
    if snowy:
        _snow_cover(site).lay_on(pixels)
    pixels.flags.writeable = False
    return pixels


def _sky(site: Site, sky: Sky) -> Pixels:
    """At a third of the size, since nothing in it is sharp."""
    rng = np.random.default_rng([site.seed, 0])
    shape = (site.forest_edge // 3, site.width // 3)
    y = 3 * grid(shape)[1] - site.forest_edge
    overhead, treetops, clouds = sky.value
    picture = tint(overhead, np.ones(shape, np.float32))
    blend(picture, treetops, ramp(y, -405, -115))
    blend(picture, clouds, 0.9 * ramp(fractal(rng, shape, 80, 24, 5), rng.uniform(-1.2, 0.2), 1.7))
    blend(picture, 0.42 * HAZE, ramp(y + 12 * fractal(rng, shape, 13, 70), -140, -100))  # the forest beyond
    picture *= 1 - 0.55 * ramp(y, -120, 0)[..., None]
    return np.asarray(cv2.resize(to_bytes(picture), (site.width, site.forest_edge)), np.uint8)


@lru_cache(maxsize=8)
def _ground(site: Site) -> Layer:
    rng = np.random.default_rng([site.seed, 2])
    top = site.forest_edge - 20
    shape = (site.height - top, site.width)
    y = grid(shape)[1] - 20
    near = ramp(y, -40, 200)
    grit = 0.07 * noise(rng, shape, 1.8, 1.2) + 0.07 * near * noise(rng, shape, 5, 2.4)
    ground = tint((134, 114, 92), 1 + 0.06 * fractal(rng, shape, 130, 16) + grit)
    blades = noise(rng, shape, 1.2, 3.5)
    grass = tint((96, 114, 62), 1 + 0.08 * fractal(rng, shape, 50, 10) + (0.08 + 0.1 * near) * blades)
    blend(grass, (150, 144, 84), 0.5 * ramp(fractal(rng, shape, 70, 12), 0, 2))
    cover = fractal(rng, shape, 170, 30, 5) + 0.5 * blades + 5.2 * abs(near - 0.85) - rng.uniform(0.6, 1.6)
    blend(ground, grass, ramp(cover, -0.7, 0.7))
    ground *= (0.45 + 0.55 * ramp(y, -15, 45))[..., None]
    return Layer.of(0, top, ground, ramp(y + 2.5 * fractal(rng, shape, 14, 30), -14, -6))


def _snow_cover(site: Site) -> Layer:
    """Drifts on the ground, with tufts showing, and patches on the boughs."""
    rng = np.random.default_rng([site.seed, 3])
    shape = (site.height, site.width)
    y = grid(shape)[1] - site.forest_edge
    cover = ramp(y + 3 * noise(rng, shape, 14, 30), -16, -6)
    drifts = fractal(rng, shape, 120, 18, 3)
    cover *= 1 - 0.6 * ramp(0.5 * drifts + noise(rng, shape, 2, 3), 2.2, 3.2)
    trees = 1 - forest(site.seed, site.width, site.forest_edge).through[..., 0] / np.float32(255)
    cover[: site.forest_edge] += 0.75 * trees * ramp(noise(rng, trees.shape, 6, 2.5), 0.3, 1.3)
    light = 0.97 + 0.018 * drifts - 0.3 * ramp(abs(y + 20), 90, 0)
    return Layer.of(0, 0, tint(SNOW, light), np.minimum(cover, 1))
