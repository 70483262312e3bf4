"""Stacks logs, and renders the pile from the front."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import hypot, sqrt

import cv2
import numpy as np
from numpy.typing import NDArray

from protocol.vocabulary import Box, Finding, Kind, Look, Subject
from simulator.landscape import HEIGHT, WIDTH, landscape
from simulator.scene import Scene
from simulator.texture import Field, blend, blur, expose, grid, noise, ramp, tint

MAX_LOGS = 250
GROUND = 492  # the row on which the lowest ends rest
MARGIN_PX = 14
ENDS_AREA_PX = 44_000  # the sum of squared radii: the camera stands back far enough for the whole pile
LARGEST_MEAN_RADIUS = 24
SLOPE = 0.5  # of the pile's flanks
VANISHING_POINT = np.array([1.4 * WIDTH, 290])  # off to one side: a flank seen end-on passes for another end
FAR_END = 0.87  # the size of a log's far end, over that of its near one
BARK = np.array([100, 85, 69])
FRESH, SEASONED = np.array([232, 194, 142]), np.array([208, 154, 108])


@dataclass(frozen=True)
class Log:
    """Its near end, in pixels of the picture."""

    x: float
    y: float
    radius: float
    seed: int

    @property
    def box(self) -> Box:
        left, top = round(self.x - self.radius), round(self.y - self.radius)
        return Box(left, top, round(self.x + self.radius) - left, round(self.y + self.radius) - top)


def stack(rng: np.random.Generator, count: int) -> list[Log]:
    """Each log lies on the ground or in a hollow between earlier ones, so every prefix is a stable pile."""
    if not 0 <= count <= MAX_LOGS:
        raise ValueError(f"a pile has 0 to {MAX_LOGS} logs, not {count}")
    mean_radius = min(LARGEST_MEAN_RADIUS, sqrt(ENDS_AREA_PX / max(count, 1)))
    logs: list[Log] = []
    for radius in (mean_radius * rng.lognormal(-0.03, 0.19, count).clip(0.68, 1.45)).tolist():
        logs.append(Log(*_resting_place(logs, radius), radius, int(rng.integers(2**32))))
    return logs


def _resting_place(logs: list[Log], radius: float) -> tuple[float, float]:
    """Lowers the log at every x, and takes the hollow that keeps the pile most compact."""
    x = np.arange(MARGIN_PX + radius, WIDTH - MARGIN_PX - radius, 0.5)
    y = np.full_like(x, GROUND - radius)
    for log in logs:
        reach = radius + log.radius
        over = slice(*x.searchsorted((log.x - reach, log.x + reach)))
        y[over] = np.minimum(y[over], log.y - np.sqrt(abs(reach**2 - (x[over] - log.x) ** 2)))
    rests = y == GROUND - radius
    # A hollow has a log to either side. Where y jumps, the log has only dropped past an overhang.
    rests[1:-1] |= (y[1:-1] >= y[:-2]) & (y[1:-1] >= y[2:]) & (abs(y[2:] - y[:-2]) < 2)
    best = np.argmin(SLOPE * np.hypot(x - WIDTH / 2, 120) - y + HEIGHT * ~rests)
    return float(x[best]), float(y[best])


def render_pile(logs: Sequence[Log], rng: np.random.Generator, site: int = 0) -> Scene:
    """`site` fixes the surroundings; `rng` only varies the light and the sensor's noise."""
    canvas = landscape(site).copy()
    cover = np.zeros((HEIGHT, WIDTH), np.uint8)
    # A log nearer the line of sight hides the flank of one farther out.
    for log in sorted(logs, key=lambda log: -hypot(*(VANISHING_POINT - (log.x, log.y)))):
        for outline, colour in _flank(log):
            cv2.fillConvexPoly(canvas, outline, colour, cv2.LINE_AA, 3)
            cv2.fillConvexPoly(cover, outline, 1, cv2.LINE_8, 3)
    picture: Field = canvas.astype(np.float32)
    picture *= ((1 + _bark_texture() * cover) * _daylight(logs))[..., None]
    for log in logs:
        around, face, opacity = _end(log)
        blend(picture[around.slices], face, opacity)
    picture *= (rng.uniform(0.94, 1.04) * rng.uniform(0.99, 1.01, 3)).astype(np.float32)
    ends = tuple(Finding(Kind.LOG_END, 1.0, log.box) for log in logs)
    truth = Look(Subject.PILE, WIDTH, HEIGHT, findings=ends, looked_for=frozenset({Kind.LOG_END}))
    return Scene(expose(picture, rng, grain=2), truth)


@lru_cache(maxsize=8 * MAX_LOGS)
def _flank(log: Log) -> list[tuple[NDArray[np.int32], list[float]]]:
    """The strips of bark that face the camera, lit from above: corners in eighths of a pixel, and colours."""
    rng = np.random.default_rng(log.seed)
    angles = np.linspace(0, 2 * np.pi, 17)
    normals = np.stack([np.cos(angles), np.sin(angles)], 1)
    near = (log.x - 0.5, log.y - 0.5) + 0.96 * log.radius * normals
    far = VANISHING_POINT + (near - VANISHING_POINT) * (FAR_END + rng.uniform(-0.006, 0.006))
    colour = BARK * rng.uniform(0.8, 1.2) * rng.uniform(0.96, 1.04, 3)
    return [
        (
            (8 * np.array([near[i], near[i + 1], far[i + 1], far[i]])).astype(np.int32),
            (colour * (0.68 - 0.42 * normal[1]) * rng.uniform(0.9, 1.1)).tolist(),
        )
        for i, normal in enumerate((normals[:-1] + normals[1:]) / 2)
        if normal @ (far[i] - near[i]) > 0
    ]


@lru_cache(maxsize=1)
def _bark_texture() -> Field:
    rng = np.random.default_rng(0)
    return 0.11 * noise(rng, (HEIGHT, WIDTH), 2.5, 1.4) + 0.07 * noise(rng, (HEIGHT, WIDTH), 9, 3)


def _daylight(logs: Sequence[Log]) -> Field:
    """Little of it gets between the logs, or to the ground at their feet."""
    shrink = 4
    solid = np.zeros((HEIGHT // shrink, WIDTH // shrink), np.float32)
    for log in logs:
        centre = (round(log.x / shrink), round((log.y + 0.3 * log.radius) / shrink))
        cv2.circle(solid, centre, round(0.95 * log.radius / shrink), 1, cv2.FILLED)
    closed = np.asarray(cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)), np.float32)
    shade = 0.86 * ramp(blur(closed, 1.4), 0.4, 0.95)
    below = np.s_[GROUND // shrink - 2 :]
    shade[below] = np.maximum(shade[below], 0.9 * blur(closed, 4)[below])
    return 1 - np.asarray(cv2.resize(shade, (WIDTH, HEIGHT)), np.float32)


@lru_cache(maxsize=8 * MAX_LOGS)
def _end(log: Log) -> tuple[Box, Field, Field]:
    """The sawn end: where it goes, its colours and its opacity."""
    rng = np.random.default_rng(log.seed)
    around = log.box.widened(2, 2, WIDTH, HEIGHT)
    shape = (around.height, around.width)
    x, y = grid(shape)
    u, v = (x + around.left - log.x) / log.radius, (y + around.top - log.y) / log.radius
    pixel = 1 / log.radius
    radius = np.hypot(u, v) * (1.01 + 0.03 * noise(rng, shape, 0.8 * log.radius, 0.8 * log.radius))
    pith_u, pith_v = rng.normal(0, 0.09, 2).tolist()
    heart = np.hypot(u - pith_u, v - pith_v)
    age = heart + (radius - heart) * np.minimum(radius, 1)

    turn = rng.uniform(0, np.pi)
    cut = u * float(np.cos(turn)) + v * float(np.sin(turn))
    light = 1 + 0.035 * np.sin(age * log.radius * rng.uniform(1.3, 2) + 2 * np.sin(9 * age))  # growth rings
    light += 0.018 * np.sin(cut * log.radius * rng.uniform(0.9, 1.7)) + 0.05 * cut * rng.uniform(-1, 1)  # the saw
    light += 0.025 * noise(rng, shape, 1.3, 1.3) + 0.03 * noise(rng, shape, 7, 7) - 0.04 * v
    light *= 1 - 0.4 * ramp(heart, 2 * pixel, 0)
    for _ in range(rng.poisson(0.7)):  # drying checks run out from the pith
        bearing = np.angle(((u - pith_u) + 1j * (v - pith_v)) * np.exp(2j * np.pi * rng.random()))
        light *= 1 - 0.4 * ramp(abs(bearing) * heart, pixel, 0) * ramp(heart, rng.uniform(0.6, 1), 0.2)

    colour = (FRESH + rng.random() * (SEASONED - FRESH)) * rng.uniform(0.8, 1.03)
    face = tint(colour, light)
    heartwood = rng.uniform(0.4, 0.75)
    blend(face, face * (0.92, 0.8, 0.68), rng.uniform(0.1, 0.9) * ramp(age, heartwood + 0.15, heartwood - 0.15))
    bark = tint(0.75 * BARK, 1 - 0.35 * v + 0.2 * noise(rng, shape, 2, 2))
    blend(face, bark, ramp(radius, 0.95 - 1.5 * pixel, 0.95))
    return around, face, ramp(radius, 1 + 0.7 * pixel, 1 - 0.7 * pixel)
