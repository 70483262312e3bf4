"""Makes many examples of one labelled end: with damage painted on, in other light, through other cameras."""

from dataclasses import dataclass, replace
from math import sqrt
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_node import picture
from edge_node.picture import Pixels
from edge_node.vision.faces import cut
from model_training.end_labels import Label
from protocol.vocabulary import Box, Crack, Surface
from simulator.damage import FINE_FROM, OPEN_FROM, STAINED_FROM, WEATHERED_FROM, Wear, paint
from simulator.texture import Field, blur, expose, grid, ramp

SMALLEST_PX = 24  # a little below what is judged
LARGEST_PX = 96  # a larger end is shrunk first: the judge sees no more of it
MARGIN = 0.16
SUNLIGHT = np.array([1.0, 0.93, 0.82])
EVENING, DUSK = np.array([1.0, 0.86, 0.68]), np.array([0.34, 0.38, 0.5])


@dataclass(frozen=True)
class End:
    """A labelled end with a little of its surroundings. The label's box is in `patch`."""

    patch: Field
    label: Label

    @classmethod
    def within(cls, pixels: Pixels, label: Label) -> Self:
        box = label.box
        around = box.widened(round(MARGIN * box.width), round(MARGIN * box.height), pixels.shape[1], pixels.shape[0])
        inside = box._replace(left=box.left - around.left, top=box.top - around.top)
        patch, inside = _scaled(pixels[around.slices], inside, min(1, LARGEST_PX / sqrt(box.width * box.height)))
        return cls(patch.astype(np.float32), replace(label, box=inside))

    def painted(self, wear: Wear, seed: int) -> Self:
        """What is painted overrules a milder label.

        An unsure surface stays unsure. Such ends are mostly grey or dark, and could only ever be shown as stained.
        """
        label, truth = self.label, wear.condition
        crack, surface = label.crack, label.surface
        if truth.crack is Crack.OPEN or (truth.crack is Crack.FINE and crack is Crack.NONE):
            crack = truth.crack
        if truth.surface is not Surface.FRESH and (label.unstained or surface in (Surface.FRESH, Surface.WEATHERED)):
            surface = truth.surface
        label = replace(
            label, crack=None if wear.broken else crack, surface=surface, broken=wear.broken or label.broken
        )
        patch = paint(self.patch, label.box, wear, seed)
        if wear.broken and seed % 2:
            label = replace(label, box=_round_the_rest(patch[..., 0] > 0.35 * self.patch[..., 0], label.box))
        return type(self)(patch, label)


def _round_the_rest(left: NDArray[np.bool_], box: Box) -> Box:
    """The finder draws its box part of the way in, where the side of an end is gone."""
    x, y = grid(left.shape)
    face = np.hypot((x - box.left) / box.width - 0.5, (y - box.top) / box.height - 0.5) < 0.5
    rest = cv2.boundingRect((face & left).astype(np.uint8))
    return Box(*(round(0.6 * new + 0.4 * old) for new, old in zip(rest, box, strict=True))) if rest[2] else box


def _scaled(pixels: Pixels, box: Box, scale: float) -> tuple[Pixels, Box]:
    height, width = pixels.shape[:2]
    size = max(1, round(width * scale)), max(1, round(height * scale))
    across, down = size[0] / width, size[1] / height
    sides = max(1, round(box.width * across)), max(1, round(box.height * down))
    return picture.resize(pixels, *size), Box(round(box.left * across), round(box.top * down), *sides)


def some_wear(rng: Generator, label: Label) -> Wear:
    """Amounts keep a little way from the limits between states, where either answer would do."""
    faded, grey = rng.uniform(0, 0.6 * WEATHERED_FROM), rng.uniform(1.1 * WEATHERED_FROM, 1)
    fine, gaping = rng.uniform(1.1 * FINE_FROM, 0.9 * OPEN_FROM), rng.uniform(1.1 * OPEN_FROM, 1)
    weathering = float(rng.choice((0, faded, grey), p=(0.6, 0.15, 0.25)))
    # Stain painted on a grey face looks like blotchy weathering, which is far the commoner of the two.
    stained = rng.random() < (0.07 if weathering == grey or label.surface is Surface.WEATHERED else 0.3)
    return Wear(
        weathering=weathering,
        stain=stained * (STAINED_FROM + (1 - STAINED_FROM) * rng.random() ** 2),
        crack=float(rng.choice((0, fine, gaping), p=(0.6, 0.18, 0.22))),
        broken=rng.random() < 0.2,
        marked=rng.random() < 0.45,
    )


def shaded(patch: Field, rng: Generator) -> Field:
    """With the shadow of a neighbour over part of it. What light remains comes from the sky, or off other wood."""
    height, width = patch.shape[:2]
    x, y = grid(patch.shape)
    turn, radius = rng.uniform(0, 2 * np.pi), rng.uniform(0.4, 2)
    distance = radius + rng.uniform(-0.2, 0.25)
    apart = np.hypot(x / width - 0.5 - distance * np.cos(turn), y / height - 0.5 - distance * np.sin(turn))
    blurred = rng.uniform(0.01, 0.06)
    left = rng.uniform(0.28, 0.75) ** (1 + rng.uniform(-0.12, 0.3) * np.array([-1, 0, 1]))
    return np.asarray(patch * (1 - ramp(apart, radius + blurred, radius - blurred)[..., None] * (1 - left)), np.float32)


def photographed(end: End, rng: Generator) -> Pixels:
    """The judge's cut of it on another day."""
    patch, box = end.patch, end.label.box
    if rng.random() < 0.25:
        patch = shaded(patch, rng)
    light = rng.lognormal(-0.05, 0.2) * np.exp(rng.normal(0, 0.04) * np.array([1, 0, -1]) + rng.normal(0, 0.012, 3))
    if (chance := rng.random()) < 0.11:
        light *= EVENING * rng.uniform(0.45, 1)
    elif chance < 0.22:
        light *= DUSK ** rng.uniform(0.5, 1.2) * rng.uniform(0.85, 1.3)
    light /= max(1, light.max() * float(patch[..., 0].max()) / 290)  # a camera exposes for its brightest subject
    level, contrast = float(patch[..., 0].mean()) + 1, float(rng.lognormal(0, 0.12))
    if 0.22 <= chance < 0.55:  # nearly all damaged ends were seen in shade or under cloud, and would be known by it
        light *= SUNLIGHT ** rng.random() * max(1, rng.uniform(150, 235) / float(np.quantile(patch[..., 0], 0.85)))
    if end.label.surface is Surface.WEATHERED and rng.random() < 0.5:  # raised grain throws its own shadows
        contrast *= rng.uniform(1, 1.8)
    tones = patch[..., :1] / level + 0.02
    patch = patch * tones ** (contrast - 1) * light.astype(np.float32) + max(0, rng.normal(0, 5))
    if (chance := rng.random()) < 0.35:
        patch = blur(patch, rng.uniform(0.3, 0.65))
    elif chance < 0.55:  # telephones sharpen
        patch = patch + rng.uniform(0.3, 1) * (patch - blur(patch, 1.2))
    pixels = expose(patch, rng, grain=rng.uniform(0, 5 if light.max() < 0.65 else 3))
    if (chance := rng.random()) < 0.2:
        pixels, box = _scaled(pixels, box, rng.uniform(min(1, SMALLEST_PX / min(box.width, box.height)), 1))
    elif chance < 0.35:
        pixels = np.asarray(cv2.resize(pixels, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC), np.uint8)
        box = Box(*(2 * side for side in box))
    left, top, right, bottom = np.rint(rng.normal(0, 0.02, 4) * (box.width, box.height, box.width, box.height)).tolist()
    jittered = Box(
        int(box.left + left), int(box.top + top), int(box.width + right - left), int(box.height + bottom - top)
    )
    (face,) = cut(pixels, [jittered])
    return np.asarray(np.rot90(face[:: rng.choice((1, -1))], int(rng.integers(4))))
