"""Paints wormholes on a picture of a board whose grain runs down the picture."""

from collections.abc import Iterator, Sequence
from math import ceil, cos, log, pi, sin

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels
from protocol.vocabulary import Box
from simulator.texture import Field, blend, blur, grid, noise, ramp

Shape = NDArray[np.bool_]  # which pixels of its box a hole covers

WIDTHS_PX = (7, 32)  # about 2 to 9 mm on a board that is 538 pixels wide
LEAST_HEIGHT_PX = 3.6
ROUND_SHARE, TRACK_SHARE, CLUSTER_SHARE = 0.25, 0.15, 0.35
CLEARANCE_PX = 4
WOOD_SHARE_OF_BRIGHTEST = 0.45  # anything darker is belt, bark or a defect
ATTEMPTS = 12


def paint_wormholes(
    rng: np.random.Generator, pixels: Pixels, taken: Sequence[Box], count: int, scale: float = 1
) -> list[tuple[Box, Shape]]:
    """Up to `count` holes, in place, on clear wood outside the boxes that are `taken`."""
    height, width = pixels.shape[:2]
    darkest_wood = max(35, WOOD_SHARE_OF_BRIGHTEST * np.percentile(pixels[::8, ::8, 1], 95))
    holes: list[tuple[Box, Shape]] = []
    usual = scale * np.exp(rng.uniform(log(WIDTHS_PX[0]), log(WIDTHS_PX[1])))
    for _ in range(count):
        # One kind of insect leaves holes of one size.
        size = usual * rng.uniform(0.85, 1.15) if rng.random() < 0.4 else scale * rng.uniform(*WIDTHS_PX)
        radius = _radius(rng, size)
        box = Box(*cv2.boundingRect((radius < 1).view(np.uint8)))
        for left, top in _places(rng, holes, width - radius.shape[1], height - radius.shape[0]):
            placed = box._replace(left=left + box.left, top=top + box.top)
            around = placed.widened(CLEARANCE_PX, CLEARANCE_PX, width, height)
            free = not any(around.meets(other) for other in (*taken, *(hole for hole, _ in holes)))
            if free and box.width and np.percentile(pixels[around.slices][..., 1], 5) > darkest_wood:
                _bore(rng, pixels[top : top + radius.shape[0], left : left + radius.shape[1]], radius, box)
                holes.append((placed, radius[box.slices] < 1))
                break
    return holes


def _places(rng: np.random.Generator, holes: list[tuple[Box, Shape]], right: int, low: int) -> Iterator[list[int]]:
    for _ in range(ATTEMPTS if min(right, low) > 0 else 0):
        near = holes and rng.random() < CLUSTER_SHARE
        place = rng.normal(holes[-1][0][:2], (40, 22)) if near else rng.uniform(0, (right, low))
        yield place.clip(0, (right, low)).astype(int).tolist()


def _radius(rng: np.random.Generator, width: float) -> Field:
    """A patch of the distance from the hole's middle, which is 1 on its edge."""
    squeeze = rng.uniform(0.9, 1.5) if rng.random() < ROUND_SHARE else rng.uniform(1.7, 3.1)
    half = width / 2 * (0.7 if squeeze < 1.5 else 1)
    squeeze = min(squeeze, 2 * half / LEAST_HEIGHT_PX)
    # Where the saw cuts a tunnel at a slant, the opening is drawn out.
    length = half * rng.uniform(0.3, 1.6) if rng.random() < TRACK_SHARE else 0
    angle = rng.uniform(0, pi) if rng.random() < 0.6 else rng.normal(pi / 2, 0.3)
    reach = 1.9 * half + length
    shape = (2 * ceil(reach / squeeze) + 3, 2 * ceil(reach) + 3)
    x, y = grid(shape)
    x, y = x - shape[1] / 2 - rng.uniform(-0.5, 0.5), (y - shape[0] / 2 - rng.uniform(-0.5, 0.5)) * squeeze
    along, aside = x * cos(angle) + y * sin(angle), y * cos(angle) - x * sin(angle)
    radius: Field = np.hypot(np.maximum(abs(along) - length, 0), aside / rng.uniform(0.85, 1)) / half
    if rng.random() < 0.6:
        radius *= 1 + rng.uniform(0, 0.11) * noise(rng, shape, max(2, half * 0.7), max(2, half * 0.7 / squeeze))
    return radius


def _bore(rng: np.random.Generator, patch: Pixels, radius: Field, box: Box) -> None:
    wood = patch.astype(np.float32)
    tone = wood.mean((0, 1))
    x, y = grid(radius.shape)
    angle = rng.uniform(0, 2 * pi)
    x, y = (x - radius.shape[1] / 2) / box.width, (y - radius.shape[0] / 2) / box.height
    lit = ramp(x * cos(angle) + y * sin(angle), -0.1, 0.5)
    rim = ramp(radius, rng.uniform(1.25, 1.85), 0.9)
    match rng.choice(4, p=(0.4, 0.3, 0.15, 0.15)):
        case 1:  # stained by the fungus that beetles bring
            blend(wood, tone * rng.uniform(0.35, 0.6) * (1, 0.92, rng.uniform(0.7, 1.2)), rim * rng.uniform(0.15, 0.6))
        case 2:  # a torn lip that catches the light
            wood *= 1 + (rng.uniform(0.05, 0.25) * rim * (1 if rng.random() < 0.5 else lit))[..., None]
        case 3:  # bore dust
            blend(wood, tone * rng.uniform(0.8, 1.2), rim * ramp(noise(rng, radius.shape, 2, 1.5), -0.3, 1))

    hue = tone / tone[0] if rng.random() < 0.4 else np.array([1, 0.72, 0.5]) ** rng.uniform(0, 1.3)
    if np.ptp(tone) < 2:
        hue = np.ones(3)
    dark = tone[0] * (0.03 + 0.36 * rng.random() ** 1.5) * hue
    inside = (
        np.broadcast_to(dark, wood.shape).astype(np.float32) if rng.random() < 0.7 else wood * (dark / tone.clip(1))
    )
    if rng.random() < 0.35:  # the far wall shows
        blend(inside, tone * (0.7, 0.6, 0.5) if np.ptp(tone) >= 2 else tone * 0.6, lit * rng.uniform(0.1, 0.5))
    if rng.random() < 0.3:  # darkest where it is deepest
        blend(inside, tone, ramp(radius, 0.2, 1.1) * rng.uniform(0.05, 0.3))
    if rng.random() < 0.15:  # partly plugged with bore dust
        blend(inside, tone * 0.75, ramp(noise(rng, radius.shape, 3, 2), 0, 1.5) * rng.uniform(0.2, 0.6))
    inside += rng.uniform(0, 6) * rng.standard_normal((*radius.shape, 1), np.float32)
    edge = rng.uniform(0.02, 0.2)
    blend(wood, inside, blur(ramp(radius, 1 + edge, 1 - edge), rng.uniform(0.2, 0.95)))
    patch[:] = wood.clip(0, 255).round()
