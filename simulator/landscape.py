"""Renders the place where a pile lies: sky, the edge of a spruce forest, and a landing of earth and grass."""

from functools import lru_cache

import cv2
import numpy as np

from edge_node.picture import Pixels
from simulator.texture import Field, blend, blur, fractal, grid, noise, ramp, tint

WIDTH, HEIGHT = 768, 544
FOREST_EDGE = 345  # the row where the trees stand
HAZE = np.array([176, 196, 208])
SUBPIXEL_BITS = 3
# From far to near: how many trees, their height in pixels, and how much haze lies before them.
TREE_ROWS = ((46, 170, 0.5), (28, 215, 0.24), (15, 260, 0.05))


@lru_cache(maxsize=8)
def landscape(site: int) -> Pixels:
    """Read-only, as every look at the site shares it."""
    rng = np.random.default_rng(site)
    canvas = _sky(rng).clip(0, 255).astype(np.uint8)
    green = np.array([rng.uniform(42, 60), rng.uniform(74, 88), rng.uniform(42, 54)])
    for count, height, haze in TREE_ROWS:
        for x in rng.permutation((np.arange(count) + rng.random(count)) * WIDTH / count):
            _spruce(rng, canvas, x, height * rng.uniform(0.7, 1.25), green * rng.uniform(0.8, 1.2, 1), haze)
    picture: Field = blur(canvas.astype(np.float32), 0.55)
    _, y = grid(picture.shape)
    needles = 0.08 * noise(rng, picture.shape, 2, 2) * ramp(picture[..., 2], 170, 110)
    picture *= (1 + needles - 0.55 * ramp(y, FOREST_EDGE - 120, FOREST_EDGE))[..., None]
    blend(picture, _ground(rng), ramp(y + 2.5 * fractal(rng, picture.shape, 14, 30), FOREST_EDGE - 8, FOREST_EDGE))
    pixels = picture.clip(0, 255).astype(np.uint8)
    pixels.flags.writeable = False
    return pixels


def _sky(rng: np.random.Generator) -> Field:
    shape = (HEIGHT, WIDTH)
    _, y = grid(shape)
    sky = tint((122, 168, 222), np.ones(shape, np.float32))
    blend(sky, (214, 226, 236), ramp(y, -60, 230))
    blend(sky, (243, 244, 246), 0.9 * ramp(fractal(rng, shape, 240, 70, 6), rng.uniform(-1.2, 0.2), 1.7))
    blend(sky, 0.55 * HAZE, ramp(y + 12 * fractal(rng, shape, 40, 200), 215, 250))  # the forest beyond
    return sky


def _spruce(rng: np.random.Generator, canvas: Pixels, x: float, height: float, green: Field, haze: float) -> None:
    """Drooping boughs, hung with twigs: dark ones first, then the sunlit ones towards the tips."""
    top = FOREST_EDGE - height
    _strokes(canvas, np.array([[[x, top], [x, FOREST_EDGE]]]), 0.6 * green * (1 - haze) + HAZE * haze)
    boughs = int(height / 2.2)
    down = rng.random((boughs, 1)) ** 0.8 * height
    reach = (2 + down * rng.uniform(0.2, 0.28)) * np.sin(rng.uniform(-1.6, 1.6, (boughs, 1)))
    for shade, inmost in ((0.5, 0), (0.85, 0.25), (1.3, 0.55)):
        out = rng.uniform(inmost, 1, (boughs, 7))
        roots = np.stack([x + reach * out, top + down + abs(reach) * (0.7 * out - 0.35 * out**2)], -1)
        twigs = np.stack([np.sign(reach) * rng.uniform(-1, 5, out.shape), rng.uniform(0, 6, out.shape)], -1)
        twigs *= (0.5 + down / height)[..., None] / shade**0.5
        lines = np.stack([roots, roots + twigs], 2).reshape(-1, 2, 2)
        _strokes(canvas, lines, shade * green * (1 - haze) + HAZE * haze)


def _strokes(canvas: Pixels, lines: Field, colour: Field) -> None:
    points = (lines * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(canvas, list(points), False, colour.tolist(), 1, cv2.LINE_AA, SUBPIXEL_BITS)


def _ground(rng: np.random.Generator) -> Field:
    shape = (HEIGHT, WIDTH)
    _, y = grid(shape)
    near = ramp(y, FOREST_EDGE - 40, HEIGHT)
    grit = 0.07 * noise(rng, shape, 1.8, 1.2) + 0.07 * near * noise(rng, shape, 5, 2.4)
    ground = tint((134, 114, 92), 1 + 0.06 * fractal(rng, shape, 130, 16) + grit)
    blades = noise(rng, shape, 1.2, 3.5)
    grass = tint((96, 114, 62), 1 + 0.08 * fractal(rng, shape, 50, 10) + (0.08 + 0.1 * near) * blades)
    blend(grass, (150, 144, 84), 0.5 * ramp(fractal(rng, shape, 70, 12), 0, 2))
    cover = fractal(rng, shape, 170, 30, 5) + 0.5 * blades + 2.6 * abs(near - 0.72) / 0.5 - rng.uniform(0.6, 1.6)
    blend(ground, grass, ramp(cover, -0.7, 0.7))
    return ground * (0.45 + 0.55 * ramp(y, FOREST_EDGE - 15, FOREST_EDGE + 45))[..., None]
