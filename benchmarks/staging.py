"""Sets frames of a board on other floors and in other geometries, and moves their labels with them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge_node.picture import Pixels
from simulator.texture import Field, expose, fractal, noise, tint

Random = np.random.Generator
Floor = Callable[[Random, tuple[int, int]], Field]
LINE_SCAN = 2.5  # times longer than wide: the frames' pixels


class Staged(NamedTuple):
    pixels: Pixels
    labels: Pixels  # a kind's number at each pixel
    boards: Pixels  # 0 on the floor, 1 on the first board, and so on

    def moved(self, move: Callable[[Pixels, int], Pixels]) -> Staged:
        """`move` takes an array, and the interpolation that suits it."""
        ways = cv2.INTER_CUBIC, cv2.INTER_NEAREST_EXACT, cv2.INTER_NEAREST_EXACT
        return Staged(*(np.ascontiguousarray(move(layer, way)) for layer, way in zip(self, ways, strict=True)))


def framed(pixels: Pixels, labels: Pixels | None = None) -> Staged:
    """A frame as captured: an upright board on a dark belt."""
    lit = cv2.morphologyEx((pixels[..., 0] > 75).view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 15), np.uint8))
    board = np.zeros_like(lit)
    if lit.any():
        cv2.fillConvexPoly(board, cv2.convexHull(cv2.findNonZero(lit)), 1)
    return Staged(pixels, np.zeros_like(board) if labels is None else labels, board)


def bare(frame: Staged) -> Staged:
    """Without the belt at its sides."""
    lengths = frame.boards.sum(0)
    columns = np.flatnonzero(lengths >= 0.7 * lengths.max())
    return frame.moved(lambda layer, _: layer[:, columns[0] : columns[-1] + 1])


def turned(frame: Staged) -> Staged:
    return frame.moved(lambda layer, _: np.rot90(layer))


def scaled(frame: Staged, across: float, down: float) -> Staged:
    size = round(frame.boards.shape[1] * across), round(frame.boards.shape[0] * down)
    smooth = cv2.INTER_AREA if max(across, down) <= 1 else cv2.INTER_CUBIC
    return frame.moved(
        lambda layer, way: cv2.resize(layer, size, interpolation=smooth if way == cv2.INTER_CUBIC else way)
    )


def square(frame: Staged) -> Staged:
    return scaled(frame, 1, LINE_SCAN)


def grey(frame: Staged) -> Staged:
    return frame._replace(pixels=cv2.cvtColor(cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB))


def end_to_end(frames: Sequence[Staged]) -> Staged:
    """One long board, of bare frames brought to one width and one colour."""
    parts = [scaled(frame, frames[0].boards.shape[1] / frame.boards.shape[1], 1) for frame in frames]
    colour = np.array(cv2.mean(parts[0].pixels)[:3])
    pixels = [cv2.transform(part.pixels, np.diag(colour / cv2.mean(part.pixels)[:3])) for part in parts]
    return Staged(np.vstack(pixels), *(np.vstack([part[layer] for part in parts]) for layer in (1, 2)))


def side_by_side(frames: Sequence[Staged], gap_px: int) -> Staged:
    """The gaps are black until the boards are laid on a floor."""
    numbered = [frame._replace(boards=frame.boards * number) for number, frame in enumerate(frames, 1)]
    gap = frames[0].moved(lambda layer, _: np.zeros_like(layer[:, :gap_px]))
    row = [part for frame in numbered for part in (gap, frame)][1:]
    return Staged(*(np.hstack(layers) for layers in zip(*row, strict=True)))


def laid(
    frame: Staged,
    floor: Floor,
    rng: Random,
    margins: tuple[int, int],
    degrees: float = 0,
    shadow_px: int = 0,
    with_belt: bool = False,
) -> Staged:
    """On a floor that shows for `margins` at each side and at each end, off centre, and turned anticlockwise."""
    height, width = frame.boards.shape
    size = width + 2 * margins[0], height + 2 * margins[1]
    place = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    place[:, 2] += (np.array(margins) * rng.uniform(0.7, 1.3, 2)).round()
    covering = np.ones_like(frame.boards) if with_belt else frame.boards > 0
    cover = cv2.warpAffine(covering.astype(np.float32), place, size)
    ground = floor(rng, size[::-1])
    if shadow_px:
        shadow = cv2.blur(np.roll(cover, (shadow_px // 2, shadow_px), (0, 1)), (shadow_px // 2 + 1,) * 2)
        ground *= 1 - float(rng.uniform(0.4, 0.85)) * shadow[..., None]
    wood = cv2.warpAffine(frame.pixels, place, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    pixels = cv2.blendLinear(wood, expose(ground, rng, 1.5), cover, 1 - cover)
    return Staged(pixels, *(cv2.warpAffine(layer, place, size, flags=cv2.INTER_NEAREST) for layer in frame[1:]))


def belt(rng: Random, shape: tuple[int, int]) -> Field:
    return tint(np.array((20, 23, 23)) * rng.uniform(0.5, 1.8), 1 + 0.15 * noise(rng, shape, 6, 6))


def white(rng: Random, shape: tuple[int, int]) -> Field:
    return tint(np.full(3, rng.uniform(230, 258)), 1 + 0.01 * noise(rng, shape, 500, 500))


def concrete(rng: Random, shape: tuple[int, int]) -> Field:
    """From cool to beige, mottled, with pores and a crack or two."""
    light = 1 + 0.07 * fractal(rng, shape, 120, 120, 3) + float(rng.uniform(0.02, 0.1)) * noise(rng, shape, 2.5, 2.5)
    for x, y in rng.integers(0, shape[::-1], (shape[0] * shape[1] // 9000, 2)).tolist():
        cv2.circle(light, (x, y), int(rng.integers(1, 9)), rng.uniform(0.3, 0.7), cv2.FILLED)
    for start in rng.integers(0, shape[::-1], (2, 2)):
        path = start + (rng.normal(0, 9, 2) + rng.normal(0, 5, (40, 2))).cumsum(0)
        cv2.polylines(light, [path.astype(np.int32)], False, 0.35, 2)
    return tint(rng.uniform(100, 185) * (1 + rng.uniform(-0.03, 0.07) * np.array((1, 0, -1))), light)


def gravel(rng: Random, shape: tuple[int, int]) -> Field:
    """Stones of many greys and browns, with dark between them."""
    stone_px = rng.uniform(7, 22)
    seeds = (rng.random(shape, np.float32) > stone_px**-2).astype(np.uint8)
    distance, stones = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    count = (stones.max() + 1, 1)
    colours = rng.uniform(80, 215, count) * (1 + rng.uniform(-0.03, 0.2, count) * np.array((1, 0, -1)))
    return np.asarray(colours.astype(np.float32)[stones] * (1 - (distance / stone_px) ** 2).clip(0.15)[..., None])


def brown(rng: Random, shape: tuple[int, int]) -> Field:
    """Earth or cardboard: the colour of wood, but darker."""
    light = 1 + 0.06 * fractal(rng, shape, 90, 90, 3) + float(rng.uniform(0.02, 0.08)) * noise(rng, shape, 3, 3)
    return tint(rng.uniform(100, 150) * np.array((1, rng.uniform(0.72, 0.85), rng.uniform(0.5, 0.65))), light)
