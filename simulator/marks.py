"""Paints foreign marks on a line-scan picture of a board. They are for testing: no network may learn from them."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from edge_node.picture import Pixels
from edge_node.vision.known import LINE_SCAN
from protocol.vocabulary import Box
from simulator.texture import Field, blend, blur, fractal, grid, noise, ramp

SIDE = 160  # of the square on which a mark is drawn, in pixels of about 0.27 mm
SHAPE = SIDE, SIDE
PAINTS = (200, 30, 30), (30, 70, 190), (30, 140, 60), (240, 240, 235), (25, 25, 25), (250, 110, 20)
MOULDS = (45, 55, 45), (70, 100, 75), (30, 30, 30), (100, 110, 120)
CLEARANCE_PX, ATTEMPTS = 4, 30

Mark = tuple[Field, Field]  # its opacity, and its colour on wood of the given colour


def _radius(rng: Generator, size: float, ragged: float) -> Field:
    """1 on the rim of a blot that is `size` across."""
    x, y = grid(SHAPE)
    distance = np.hypot(x - SIDE / 2, y - SIDE / 2) / (size / 2)
    return np.asarray(distance * (1 + ragged * fractal(rng, SHAPE, size / 2, size / 2, 3)))


def _stroke(rng: Generator, length: float, width: int) -> Field:
    along, turn = np.linspace(-0.5, 0.5, 16), rng.uniform(0, np.pi)
    points = length * (along + 1j * rng.uniform(-0.4, 0.4) * along**2) * np.exp(1j * turn) + (1 + 1j) * SIDE / 2
    drawn = np.zeros(SHAPE, np.uint8)
    cv2.polylines(drawn, [np.column_stack([points.real, points.imag]).astype(np.int32)], False, 255, width, cv2.LINE_AA)
    return drawn.astype(np.float32) / 255


def hole(rng: Generator, wood: Field) -> Mark:
    """Drilled, of 6 to 16 mm."""
    return ramp(_radius(rng, rng.uniform(22, 60), 0.02), 1.05, 0.9), wood * rng.uniform(0.05, 0.25)


def scratch(rng: Generator, wood: Field) -> Mark:
    """Of 25 to 40 mm by about 1: a groove in shadow, with a torn, pale lip."""
    groove = _stroke(rng, rng.uniform(90, 150), int(rng.integers(3, 6)))
    lip = np.roll(groove, (3, 3), (0, 1))
    shade = 1 + 0.2 * lip * (1 - groove) - rng.uniform(0.35, 0.6) * groove
    return np.maximum(groove, lip), wood * shade[..., None]


def paint(rng: Generator, wood: Field) -> Mark:
    """A dab or a puff of spray, of 8 to 30 mm."""
    cover = ramp(_radius(rng, rng.uniform(30, 110), 0.15), 1.1, rng.uniform(0.4, 1))
    return cover * rng.uniform(0.75, 1), rng.choice(PAINTS)


def oil(rng: Generator, wood: Field) -> Mark:
    """A soaked patch of 12 to 32 mm, through which the grain shows."""
    soaked = np.array([0.95, 0.9, 0.8]) * rng.uniform(0.45, 0.72)
    return ramp(_radius(rng, rng.uniform(45, 120), 0.15), 1.1, 0.7), wood * soaked


def mould(rng: Generator, wood: Field) -> Mark:
    """Specks in a colony of 15 to 35 mm."""
    specks = ramp(noise(rng, SHAPE, 5, 5), -0.3, 0.9)
    colony = ramp(_radius(rng, rng.uniform(55, 130), 0.2), 1.1, 0.5)
    return colony * (0.15 + specks * rng.uniform(0.5, 0.8)), rng.choice(MOULDS)


def crayon(rng: Generator, wood: Field) -> Mark:
    """A stroke of 2 to 3 mm in width."""
    wax = 0.55 + 0.35 * ramp(noise(rng, SHAPE, 3, 3), -1, 0.5)
    return _stroke(rng, rng.uniform(70, 145), int(rng.integers(7, 12))) * wax, rng.choice(PAINTS[:3] + PAINTS[4:5])


def stamp(rng: Generator, wood: Field) -> Mark:
    """Three figures in ink, about 9 mm high."""
    drawn = np.zeros(SHAPE, np.uint8)
    cv2.putText(drawn, str(rng.integers(100, 1000)), (20, 95), cv2.FONT_HERSHEY_SIMPLEX, 1.7, 255, 3)
    return blur(drawn.astype(np.float32) / 255, 0.8) * rng.uniform(0.6, 0.9), np.array((30, 30, 60))


type Painter = Callable[[Generator, Field], Mark]
MARKS: tuple[Painter, ...] = hole, scratch, paint, oil, mould, crayon, stamp


def paint_mark(rng: Generator, pixels: Pixels, painter: Painter, face: Box, taken: Sequence[Box]) -> Box | None:
    """In place, on `face` and clear of the boxes that are `taken`. None if there is no room."""
    size = SIDE, round(SIDE / LINE_SCAN)
    for _ in range(ATTEMPTS * (face.width >= size[0] and face.height >= size[1])):
        left, top = rng.integers((face.left, face.top), (face.right - size[0] + 1, face.bottom - size[1] + 1)).tolist()
        patch = Box(left, top, *size)
        if any(map(patch.widened(CLEARANCE_PX, CLEARANCE_PX, *pixels.shape[1::-1]).meets, taken)):
            continue
        wood = np.asarray(cv2.resize(pixels[patch.slices], SHAPE), np.float32)
        opacity, colour = painter(rng, wood)
        change = -wood
        blend(wood, colour, opacity)
        marked = pixels[patch.slices] + cv2.resize(change + wood, size, interpolation=cv2.INTER_AREA)
        pixels[patch.slices] = marked.round().clip(0, 255)
        own = Box(*cv2.boundingRect((cv2.resize(opacity, size, interpolation=cv2.INTER_AREA) > 0.1).view(np.uint8)))
        return own._replace(left=left + own.left, top=top + own.top)
    return None
