"""Paints a pile as a layer: the flanks of the logs, the shade between them, and their sawn ends."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from math import hypot

import cv2
import numpy as np
from numpy.typing import NDArray

from protocol.vocabulary import Box
from simulator.damage import Wear, paint
from simulator.landscape import SNOW, Site
from simulator.layers import Layer, darken, to_channels
from simulator.logs import Log
from simulator.texture import Field, blend, blur, grid, noise, ramp, tint

# A short, warm-coloured flank passes for another end.
FAR_END = 0.8  # the size of a log's far end, over that of its near one
BARK = np.array([88, 81, 71])
UNDER_BARK = 0.92  # of the diameter
PALE, RUDDY = np.array([232, 196, 146]), np.array([216, 166, 116])
END_MARGIN_PX = 3


@lru_cache(maxsize=8)
def pile_layer(site: Site, logs: tuple[Log, ...], snowy: bool = False) -> Layer:
    """Of all that it takes, only a change in the stack, or in one end's wear, is costly."""
    return _body(site, unworn(logs), snowy).under([_end(log) for log in logs])


def unworn(logs: Sequence[Log]) -> tuple[Log, ...]:
    return tuple(Log(log.x, log.y, log.radius, log.seed) for log in logs)


@lru_cache(maxsize=8)
def _body(site: Site, logs: tuple[Log, ...], snowy: bool) -> Layer:
    vanishing_point = np.array([site.width + 307, site.ground - 202], float)  # to one side: no flank is seen end-on
    canvas = np.zeros((site.height, site.width, 4), np.uint8)
    # A log nearer the line of sight hides the flank of one farther out.
    for log in sorted(logs, key=lambda log: -hypot(*(vanishing_point - (log.x, log.y)))):
        for outline, colour in _flank(log, vanishing_point, snowy):
            cv2.fillConvexPoly(canvas, outline, [*colour, 255], cv2.LINE_AA, 3)
    own = np.asarray(cv2.cvtColor(canvas, cv2.COLOR_RGBA2RGB), np.uint8)
    through = np.asarray(cv2.cvtColor(255 - canvas[..., 3], cv2.COLOR_GRAY2RGB), np.uint8)
    cv2.multiply(own, _bark_texture(site.height, site.width, 0.45 if snowy else 1), own, 1 / 128)
    daylight = _daylight(site, logs)
    darken(own, daylight)
    darken(through, daylight)
    top = max(0, int(min((log.y - log.radius for log in logs), default=site.ground)) - 60)
    return Layer(0, top, own[top:], through[top:])


def _flank(log: Log, vanishing_point: Field, snowy: bool) -> list[tuple[NDArray[np.int32], list[float]]]:
    """The strips of bark that face the camera, lit from above: corners in eighths of a pixel, and colours."""
    rng = np.random.default_rng(log.seed)
    angles = np.linspace(0, 2 * np.pi, 17)
    rim = np.stack([np.cos(angles), np.sin(angles)], 1)
    near = (log.x - 0.5, log.y - 0.5) + 0.96 * log.radius * rim
    far = vanishing_point + (near - vanishing_point) * (FAR_END + rng.uniform(-0.006, 0.006))
    normals = (rim[:-1] + rim[1:]) / 2
    down = normals[:, 1:]
    bark = BARK * rng.uniform(0.8, 1.2) * rng.uniform(0.96, 1.04, 3) * rng.uniform(0.9, 1.1, down.shape)
    colours = np.where(snowy & (down < -0.4), SNOW * (0.75 - 0.25 * down), bark * (0.68 - 0.42 * down))
    strips = (8 * np.stack([near[:-1], near[1:], far[1:], far[:-1]], 1)).astype(np.int32)
    facing = (normals * (far - near)[:-1]).sum(1) > 0
    return list(zip(strips[facing], colours[facing].tolist(), strict=True))


@lru_cache(maxsize=6)
def _bark_texture(height: int, width: int, roughness: float) -> NDArray[np.uint8]:
    """128 leaves a colour as it is."""
    rng = np.random.default_rng(0)
    texture = 0.11 * noise(rng, (height, width), 2.5, 1.4) + 0.07 * noise(rng, (height, width), 9, 3)
    return to_channels(0.5 + 0.5 * roughness * texture)


def _daylight(site: Site, logs: Sequence[Log]) -> NDArray[np.uint8]:
    """Little of it gets between the logs, or to the ground at their feet."""
    shrink = 4
    solid = np.zeros((site.height // shrink, site.width // shrink), np.float32)
    for log in logs:
        centre = (round(log.x / shrink), round((log.y + 0.3 * log.radius) / shrink))
        cv2.circle(solid, centre, round(0.95 * log.radius / shrink), 1, cv2.FILLED)
    closed = np.asarray(cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)), np.float32)
    shade = 0.86 * ramp(blur(closed, 1.4), 0.4, 0.95)
    below = np.s_[site.ground // shrink - 2 :]
    shade[below] = np.maximum(shade[below], 0.9 * blur(closed, 4)[below])
    return np.asarray(cv2.resize(to_channels(1 - shade), (site.width, site.height)), np.uint8)


@lru_cache(maxsize=2000)
def _end(log: Log) -> Layer:
    face, opacity = _sawn(replace(log, wear=Wear()))
    box = log.box
    if log.wear != Wear():
        inside = Box(END_MARGIN_PX, END_MARGIN_PX, box.width, box.height)
        face = paint(face, inside, log.wear, log.seed)
    return Layer.of(box.left - END_MARGIN_PX, box.top - END_MARGIN_PX, face, opacity)


@lru_cache(maxsize=600)
def _sawn(log: Log) -> tuple[Field, Field]:
    """The colours and the opacity of a fresh end, with a margin round its box."""
    rng = np.random.default_rng(log.seed)
    box = log.box
    shape = (box.height + 2 * END_MARGIN_PX, box.width + 2 * END_MARGIN_PX)
    x, y = grid(shape)
    u, v = (x + box.left - END_MARGIN_PX - log.x) / log.radius, (y + box.top - END_MARGIN_PX - log.y) / log.radius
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

    face = tint((PALE + rng.random() * (RUDDY - PALE)) * rng.uniform(0.86, 1.03), light)
    heartwood = rng.uniform(0.4, 0.75)
    blend(face, face * (0.93, 0.82, 0.7), rng.uniform(0.1, 0.75) * ramp(age, heartwood + 0.15, heartwood - 0.15))
    bark = tint((75, 64, 52), 1 - 0.35 * v + 0.2 * noise(rng, shape, 2, 2))
    blend(face, bark, ramp(radius, UNDER_BARK - 0.75 * pixel, UNDER_BARK + 0.75 * pixel))
    return face, ramp(radius, 1 + 0.7 * pixel, 1 - 0.7 * pixel)
