"""Paints the edge of a spruce forest."""

from functools import cache, lru_cache

import cv2
import numpy as np

from edge_node.picture import Pixels
from simulator.layers import Layer, to_bytes, to_channels
from simulator.texture import Field, grid, noise, ramp

GREEN, HAZE = np.array([51, 81, 48]), np.array([176, 196, 208])
SUBPIXEL_BITS = 3
# From far to near: pixels from tree to tree, their height in pixels, and how much haze lies before them.
TREE_ROWS = ((15, 165, 0.5), (22, 190, 0.24), (40, 205, 0.05))
SHAPES = 6  # in each row: a tree is slow to paint, so every forest is planted from the same few


@lru_cache(maxsize=8)
def forest(seed: int, width: int, height: int) -> Layer:
    """The trees stand on its bottom row."""
    rng = np.random.default_rng(seed)
    trees = []
    for apart, tall, haze in TREE_ROWS:
        count = width // apart + 2
        for x in rng.permutation((np.arange(count) + rng.random(count) - 0.5) * apart).tolist():
            tree = _spruce(int(rng.integers(SHAPES)), tall, haze)
            sunk = int(rng.integers(tall // 5))
            trees.append(Layer(round(x) + tree.left, height + tree.top + sunk, tree.own, tree.through))
    shape = (height, width, 3)
    planted = Layer(0, 0, np.zeros(shape, np.uint8), np.full(shape, 255, np.uint8)).under(trees)
    light = 1 + 0.08 * noise(rng, shape, 2, 2) + 0.07 * noise(rng, shape, 60, 300)
    light -= 0.55 * ramp(grid(shape)[1], height - 120, height)
    own = planted.own * light[..., None] * rng.uniform(0.93, 1.07, 3).astype(np.float32)
    return Layer(0, 0, to_bytes(own), planted.through)


@cache
def _spruce(shape: int, usual_height: int, haze: float) -> Layer:
    """Drooping boughs, hung with twigs: dark ones first, then the sunlit ones towards the tips. Its foot is at 0, 0."""
    rng = np.random.default_rng((shape, usual_height))
    height, green = round(usual_height * (0.8 + 0.55 * shape / (SHAPES - 1))), GREEN * rng.uniform(0.8, 1.2)
    x = round(0.3 * height) + 8
    canvas = np.zeros((height, 2 * x, 4), np.uint8)
    _strokes(canvas, np.array([[[x, 1], [x, height]]], float), 0.6 * green * (1 - haze) + HAZE * haze)
    boughs = int(height / 2.2)
    down = rng.random((boughs, 1)) ** 0.8 * height
    reach = (2 + down * rng.uniform(0.2, 0.28)) * np.sin(rng.uniform(-1.6, 1.6, (boughs, 1)))
    for shade, inmost in ((0.5, 0), (0.85, 0.25), (1.3, 0.55)):
        out = rng.uniform(inmost, 1, (boughs, 7))
        roots = np.stack([x + reach * out, down + abs(reach) * (0.7 * out - 0.35 * out**2)], -1)
        twigs = np.stack([np.sign(reach) * rng.uniform(-1, 5, out.shape), rng.uniform(0, 6, out.shape)], -1)
        twigs *= (0.5 + down / height)[..., None] / shade**0.5
        lines = np.stack([roots, roots + twigs], 2).reshape(-1, 2, 2)
        _strokes(canvas, lines, shade * green * (1 - haze) + HAZE * haze)
    tree = cv2.GaussianBlur(canvas, (0, 0), 0.55).astype(np.float32)
    return Layer(-x, -height, to_bytes(tree[..., :3]), to_channels(1 - tree[..., 3] / 255))


def _strokes(canvas: Pixels, lines: Field, colour: Field) -> None:
    points = (lines * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(canvas, list(points), False, [*colour.tolist(), 255], 1, cv2.LINE_AA, SUBPIXEL_BITS)
