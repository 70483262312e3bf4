"""Paints wear on the end of a log, rendered or real. Positions are in radii from the middle of the face."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from edge_node.picture import Pixels
from protocol.vocabulary import Box, Condition, Crack, Surface
from simulator.texture import Field, blend, grid, ramp, tint

FINE_FROM, OPEN_FROM, STAINED_FROM, WEATHERED_FROM = 0.15, 0.5, 0.25, 0.5  # amounts of wear
LARGEST_STAIN = 0.6  # of the face
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
SPRAYS = ((205, 35, 45), (250, 110, 40), (40, 95, 200), (50, 170, 90), (245, 80, 150), (240, 240, 245))


@dataclass(frozen=True)
class Wear:
    """Amounts run from 0 to 1. `marked` is paint, chalk, a tag or a nail plate, none of which is damage."""

    weathering: float = 0
    stain: float = 0
    crack: float = 0
    broken: bool = False
    marked: bool = False

    @property
    def condition(self) -> Condition:
        """The true crack, surface and breakage. A break counts as an open crack."""
        crack = Crack.NONE if self.crack < FINE_FROM else Crack.FINE if self.crack < OPEN_FROM else Crack.OPEN
        aged = Surface.WEATHERED if self.weathering >= WEATHERED_FROM else Surface.FRESH
        surface = Surface.STAINED if self.stain >= STAINED_FROM else aged
        return Condition(Crack.OPEN if self.broken else crack, surface, self.broken)

    @property
    def stained_share(self) -> float:
        """Of the face."""
        return float(LARGEST_STAIN * self.stain**1.5)

    @property
    def crack_length(self) -> float:
        """Over the diameter."""
        return 0.15 + 0.6 * self.crack

    @property
    def crack_width(self) -> float:
        """At its widest, over the diameter."""
        return float((0.0065 + 0.0435 * self.crack**3.2) * min(1, self.crack / FINE_FROM) ** 3)


class _Face:
    def __init__(self, picture: Field, inside: Box) -> None:
        self.picture: Field = picture.astype(np.float32)
        x, y = grid(picture.shape)
        u, v = np.broadcast_arrays(2 * (x - inside.left) / inside.width - 1, 2 * (y - inside.top) / inside.height - 1)
        self.u, self.v = u.copy(), v.copy()
        self.radius = np.hypot(u, v)
        self.pixel = 4 / (inside.width + inside.height)
        self.wood = ramp(self.radius, 1, 0.92)
        self.colour = self.picture[self.radius <= max(0.8, float(self.radius.min()))].mean(0)

    def noise(self, rng: Generator, size: float) -> Field:
        """Tied to the face and not to its pixels, so that a seed gives the same wear at any size."""
        cells = rng.standard_normal((32, 32), np.float32)
        return np.asarray(cv2.remap(cells, self.u / size, self.v / size, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP))

    def turned(self, rng: Generator, off_centre: float) -> tuple[Field, Field]:
        """Along and across a line that passes near the middle."""
        turn, (u, v) = rng.uniform(0, 2 * np.pi), rng.uniform(-off_centre, off_centre, 2).tolist()
        cos, sin = float(np.cos(turn)), float(np.sin(turn))
        return (self.u - u) * cos + (self.v - v) * sin, (self.v - v) * cos - (self.u - u) * sin

    def band(self, across: Field, width: Field | float) -> Field:
        """The share of each pixel that a line covers, even one thinner than a pixel."""
        low, high = np.maximum(across - self.pixel / 2, -width / 2), np.minimum(across + self.pixel / 2, width / 2)
        return np.asarray(np.maximum(high - low, 0) / self.pixel, np.float32)


def paint(face: Field, inside: Box, wear: Wear, seed: int) -> Field:
    """A copy of `face`, whose end fills the ellipse in `inside`. With one seed, a growing amount grows one damage."""
    end = _Face(face, inside)
    steps = (
        (wear.weathering, _weather),
        (wear.stain, _stain),
        (wear.marked, _mark),
        (wear.crack, _crack),
        (wear.broken, _break),
    )
    for stream, (amount, step) in enumerate(steps):
        if amount:
            step(end, wear, np.random.default_rng((seed, stream)))
    return np.clip(end.picture, 0, 255)


def _weather(end: _Face, wear: Wear, rng: Generator) -> None:
    """Sun and rain grey the sapwood first. On some faces they leave warm blotches, or a warm heart, for long."""
    along, across = end.turned(rng, 0.15)
    blotches = 0.3 * end.noise(rng, 0.4) + 0.17 * end.noise(rng, 0.13)
    heart = ramp(np.hypot(along, across) + 0.25 * blotches, 0.3, 0.75) - 0.68
    lead = rng.uniform(0.4, 1.8) * blotches + 1.3 * rng.random() ** 1.5 * heart
    lead *= min(1, wear.weathering / 0.4) ** 2  # at first a face dulls evenly
    mottle = 1 + rng.uniform(0.6, 2) * (0.07 * end.noise(rng, 0.07) + 0.05 * end.noise(rng, 0.25))
    cast = 1 + rng.uniform(0, 0.16) * np.array([1, -0.15, -1])
    grey = tint(cast, (end.picture @ LUMA) * mottle * rng.uniform(0.42, 0.82))
    blend(end.picture, grey, end.wood * np.clip(1.1 * wear.weathering * (1 + lead), 0, 0.95))


def _stain(end: _Face, wear: Wear, rng: Generator) -> None:
    along, across = end.turned(rng, 0.25)
    ragged = 0.1 * end.noise(rng, 0.35) + 0.04 * end.noise(rng, 0.1)
    kind = rng.integers(4)
    if kind == 0:  # rot spreads from the heart
        order = np.hypot(along, rng.uniform(0.7, 1) * across) + ragged
    elif kind == 1:  # blue stain comes in through the sapwood, from one side
        order = 1.5 * ragged - end.radius - rng.uniform(0.6, 1.2) * along
    else:  # mould grows in specks that run together
        order = ragged + rng.uniform(0.08, 0.2) * end.noise(rng, 0.06) - 0.6 * along - 0.2 * end.radius
    front = float(np.quantile(order[end.radius <= max(0.92, float(end.radius.min()))], wear.stained_share))
    greyed = rng.uniform(-0.1, 0.3) if kind == 0 else rng.uniform(0.35, 0.9)
    stained = end.picture + greyed * ((end.picture @ LUMA)[..., None] - end.picture)
    # A faint stain shows only while it is small: a face that is half pale grey has weathered.
    palest = 0.65 if kind == 0 else max(0.45, 0.97 - 0.6 * wear.stained_share - 0.4 * wear.weathering)
    stained *= (rng.uniform(0.6 * palest - 0.05, palest) * (1 + 0.13 * end.noise(rng, 0.06)))[..., None]
    blend(end.picture, stained, end.wood * ramp(order, front + 0.08, front - 0.08) * min(1, wear.stain / STAINED_FROM))


def _wander(rng: Generator, along: Field, by: float) -> Field:
    knots = np.linspace(-1.5, 1.5, 16)
    return np.asarray(np.interp(along, knots, rng.normal(0, by, len(knots))), np.float32)


def _crack(end: _Face, wear: Wear, rng: Generator) -> None:
    """A drying check opens from the bark inwards or from the pith outwards, and then on the far side of the pith."""
    along, across = end.turned(rng, 0.05)
    aside = 0.3 * rng.uniform(-1, 1) ** 3  # the pith is seldom in the very middle
    across -= aside
    tip = min(0.9 - aside**2, 2 * wear.crack_length + float(rng.random() < 0.6))
    tail = tip - 2 * wear.crack_length
    taper = np.clip(np.minimum(along - tail, tip - along) / 0.12 + 0.4, 0, 1)
    gap = end.band(across + _wander(rng, along, 0.014), 2 * wear.crack_width * taper)
    end.picture *= (1 - rng.uniform(0.8, 0.92) * gap * end.wood)[..., None]


def _break(end: _Face, _: Wear, rng: Generator) -> None:
    """A split from bark to bark, or a wedge, a bite or a slab torn off: an eighth to a third of the face."""
    along, across = end.turned(rng, 0.15)
    kind = rng.integers(5)
    if kind < 2:
        width = rng.uniform(0.1, 0.28) * (1 + rng.uniform(-0.3, 0.3) * along)
        gap = end.band(across + _wander(rng, along, 0.03), width)
    else:
        wedge = np.abs(across) * rng.uniform(0.6, 1.6) - along
        order = (wedge, np.hypot(along - 0.9, across), -along)[kind - 2] + rng.uniform(0, 0.06) * end.noise(rng, 0.12)
        edge = float(np.quantile(order[end.radius <= max(1, float(end.radius.min()))], rng.uniform(0.125, 0.33)))
        gap = ramp(order, edge + 0.7 * end.pixel, edge - 0.7 * end.pixel)
    depths = tint(
        0.5 * (end.colour + end.colour.mean()),
        rng.uniform(0.05, 0.16 if kind == 4 else 0.28) * (1 + 0.25 * end.noise(rng, 0.1)),
    )
    blend(end.picture, depths, gap * ramp(end.radius, 1.08, 1.02))


def _mark(end: _Face, _: Wear, rng: Generator) -> None:
    along, across = end.turned(rng, 0.25)
    light = min(1.05, float(end.colour.max()) / 200)
    spray = light * np.array(SPRAYS[rng.integers(len(SPRAYS))])
    kind = rng.integers(6)
    if kind == 0:  # a dot
        blend(end.picture, spray, 0.9 * ramp(np.hypot(along, across), rng.uniform(0.25, 0.5), 0.12))
    elif kind == 1:  # a stripe
        blend(end.picture, spray, 0.85 * end.wood * end.band(across, rng.uniform(0.08, 0.25)))
    elif kind == 2:  # a number
        figures = np.zeros((64, 64), np.uint8)
        cv2.putText(figures, str(rng.integers(10, 99)), (10, 43), cv2.FONT_HERSHEY_SIMPLEX, 1.1, 255, 2, cv2.LINE_AA)
        written = cv2.remap(figures, 32 + 32 * along, 32 + 32 * across, cv2.INTER_LINEAR).astype(np.float32)
        blend(end.picture, spray, end.wood * written / 290)
    elif kind == 3:  # a cross in chalk
        cross = np.maximum(end.band(across, 0.07), end.band(along, 0.07))
        blend(end.picture, light * np.array(SPRAYS[-1]), 0.75 * cross * ramp(end.radius, 0.85, 0.6))
    else:  # a tag with its bar code, or a nail plate with its holes
        plate = end.band(along, rng.uniform(0.6, 0.95)) * end.band(across, rng.uniform(0.4, 0.7))
        bars = ramp(np.sin(45 * along), 0, 1) * (end.band(across, 0.25) if kind == 4 else np.sin(30 * across) > 0)
        colour = (238, 236, rng.choice((70, 235))) if kind == 4 else rng.uniform(140, 205) * np.array((0.96, 1, 1.04))
        blend(end.picture, tint(colour, light * (1 - 0.55 * bars)), plate)


def painted_ends(pixels: Pixels, boxes: Sequence[Box], wear: Wear) -> Pixels:
    pixels = pixels.copy()
    for box in boxes:
        around = box.widened(3, 3, pixels.shape[1], pixels.shape[0])
        inside = box._replace(left=box.left - around.left, top=box.top - around.top)
        pixels[around.slices] = paint(pixels[around.slices].astype(np.float32), inside, wear, box.left * 9973 + box.top)
    return pixels
