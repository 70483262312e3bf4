"""Paints a compact wheel loader from the side, parked in front of a pile."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_node.picture import Pixels
from simulator.layers import Layer, to_bytes, to_channels
from simulator.texture import Field, blur, fractal, grid, noise, ramp

Colour = tuple[int, int, int]
Points = Sequence[tuple[float, float]]

YELLOW, ORANGE, GREEN, RED, BLUE = (232, 178, 30), (226, 110, 32), (62, 128, 58), (186, 44, 38), (44, 96, 164)
LIVERIES = (YELLOW, ORANGE, GREEN, RED, BLUE, (214, 214, 208))
BLACK, FRAME, STEEL, CHROME = (20, 20, 22), (48, 49, 53), (88, 88, 92), (205, 210, 216)
# The drawing: x runs from the counterweight to the bucket's lip, y up from the ground, in pixels at a size of 1.
LENGTH, TALLEST, BELOW = 720, 380, 26
AXLES, WHEEL = (160, 440), 70
NEARER_PX = 44  # how far below the pile's foot its wheels touch the ground


@dataclass(frozen=True)
class Loader:
    x: float  # of its middle, in the scene
    colour: Colour = YELLOW
    facing_right: bool = True
    size: float = 1  # at 1, about 4.4 m long beside logs of 30 cm

    def layer(self, ground: int) -> Layer:
        own, through = _painted(self.colour, self.facing_right, self.size)
        top = ground + NEARER_PX - round(TALLEST * self.size)
        return Layer(round(self.x - own.shape[1] / 2), top, own, through)


class _Drawing:
    def __init__(self) -> None:
        self.canvas = np.zeros((TALLEST + BELOW, LENGTH, 4), np.uint8)

    def plate(self, colour: ArrayLike, corners: Points, opacity: float = 1) -> None:
        cv2.fillPoly(self.canvas, [_fixed(corners)], _ink(colour, opacity), cv2.LINE_AA, 3)
        if opacity == 1:
            cv2.polylines(self.canvas, [_fixed(corners)], True, _ink(0.55 * np.array(colour)), 1, cv2.LINE_AA, 3)

    def panel(self, colour: ArrayLike, left: float, bottom: float, right: float, top: float) -> None:
        self.plate(colour, [(left, bottom), (left, top), (right, top), (right, bottom)])

    def bar(self, colour: ArrayLike, points: Points, thickness: int) -> None:
        cv2.polylines(self.canvas, [_fixed(points)], False, _ink(colour), thickness, cv2.LINE_AA, 3)

    def disc(self, colour: ArrayLike, x: float, y: float, radius: float) -> None:
        cv2.circle(self.canvas, _fixed([(x, y)])[0].tolist(), round(8 * radius), _ink(colour), -1, cv2.LINE_AA, 3)


def _fixed(points: Points) -> NDArray[np.int32]:
    return np.array([(8 * x, 8 * (TALLEST - y)) for x, y in points]).astype(np.int32)


def _ink(colour: ArrayLike, opacity: float = 1) -> list[float]:
    return [*(opacity * np.array(colour)).tolist(), 255 * opacity]


@lru_cache(maxsize=6)
def _painted(colour: Colour, facing_right: bool, size: float) -> tuple[Pixels, ...]:
    drawing, paint = _Drawing(), np.array(colour, np.float32)
    for axle in AXLES:
        drawing.disc(BLACK, axle + 20, WHEEL + 12, WHEEL - 4)  # the far wheels
    _cab(drawing, paint)
    _body(drawing, paint)
    _boom(drawing, paint)
    for axle in AXLES:
        _wheel(drawing, paint, axle)

    rng = np.random.default_rng(0)
    machine = drawing.canvas.astype(np.float32)
    x, y = grid(machine.shape)
    opacity = machine[..., 3] / 255
    mud = 0.42 * opacity * ramp(fractal(rng, machine.shape, 40, 22) + (y - 290) / 45, -0.5, 3)
    light = 1.1 - 0.3 * y / TALLEST + 0.02 * noise(rng, machine.shape, 2, 2) + 0.02 * noise(rng, machine.shape, 5, 50)
    light *= 1 + 0.5 * (blur(opacity, 2) - np.roll(blur(opacity, 2), 3, 0))  # upper edges catch the sky
    own = machine[..., :3] * (light * (1 - mud))[..., None] + mud[..., None] * np.array([104, 88, 68], np.float32)
    shadow = 0.72 * ramp(abs(y - TALLEST + 16), 38, 14) * ramp(abs(x - LENGTH / 2), LENGTH / 2, LENGTH / 2 - 60)
    parts = to_bytes(blur(own, 0.5)), to_channels(blur((1 - opacity) * (1 - shadow), 0.5))
    resized = (cv2.resize(part, None, fx=size, fy=size) for part in parts)
    return tuple(np.asarray(part if facing_right else cv2.flip(part, 1), np.uint8) for part in resized)


def _cab(drawing: _Drawing, paint: Field) -> None:
    outline = [(208, 190), (218, 340), (346, 340), (378, 214), (366, 150), (262, 150)]
    drawing.plate((62, 88, 100), outline, 0.84)
    drawing.plate((132, 160, 176), [(300, 338), (330, 338), (262, 200), (232, 200)], 0.88)  # the sky, mirrored
    drawing.bar(BLACK, [(240, 282), (248, 212), (290, 212)], 17)  # the seat
    drawing.bar(BLACK, [(352, 190), (334, 244), (320, 236), (348, 254)], 5)  # the steering wheel
    drawing.bar(FRAME, [*outline, outline[0]], 9)
    drawing.bar(FRAME, [(272, 340), (270, 160)], 6)
    drawing.bar(BLACK, [(352, 326), (382, 322), (382, 306)], 3)
    drawing.panel(BLACK, 377, 282, 388, 308)  # the mirror
    drawing.plate(paint, [(202, 340), (210, 356), (346, 356), (364, 340)])
    drawing.panel((250, 150, 30), 224, 356, 236, 372)  # the beacon
    drawing.panel((240, 238, 220), 354, 328, 366, 339)


def _body(drawing: _Drawing, paint: Field) -> None:
    drawing.panel(BLACK, 60, 58, 470, 150)
    drawing.bar(FRAME, [(150, 220), (150, 286), (138, 298)], 10)  # the exhaust
    drawing.plate(paint, [(26, 122), (26, 196), (50, 222), (212, 236), (262, 176), (262, 122)])
    drawing.plate(1.12 * paint, [(32, 202), (50, 222), (212, 236), (226, 218)])
    drawing.panel(FRAME, 42, 160, 112, 196)
    for y in range(165, 196, 7):
        drawing.bar(BLACK, [(46, y), (108, y)], 2)
    drawing.plate(FRAME, [(122, 182), (122, 197), (226, 204), (240, 188)])
    drawing.plate(STEEL, [(12, 88), (12, 140), (84, 140), (84, 66), (36, 66)])  # the counterweight
    drawing.panel((200, 36, 30), 20, 146, 30, 166)
    drawing.plate(0.92 * paint, [(246, 112), (250, 172), (372, 172), (362, 112)])
    drawing.bar(BLACK, [(282, 160), (302, 160)], 3)
    drawing.bar(STEEL, [(274, 112), (274, 46), (322, 46), (322, 112), (322, 80), (274, 80)], 4)  # the steps
    drawing.plate(0.8 * paint, [(376, 96), (382, 226), (414, 226), (484, 120), (484, 96)])


def _boom(drawing: _Drawing, paint: Field) -> None:
    drawing.bar(CHROME, [(470, 232), (540, 216)], 6)
    drawing.bar(FRAME, [(404, 222), (420, 240), (478, 230)], 14)
    drawing.plate(paint, [(388, 200), (400, 226), (530, 182), (616, 58), (596, 40), (510, 142)])
    drawing.plate(0.75 * paint, [(532, 224), (548, 220), (556, 160), (552, 116), (538, 118), (528, 164)])
    drawing.bar(FRAME, [(545, 122), (604, 108)], 9)
    drawing.plate(STEEL, [(622, 150), (594, 110), (584, 52), (604, 8), (712, 2), (668, 50), (646, 146)])
    drawing.bar(FRAME, [(646, 146), (622, 148), (596, 110), (587, 52), (606, 10), (690, 6)], 6)
    drawing.bar((150, 150, 152), [(645, 143), (667, 50), (710, 4)], 3)
    for x, y in ((403, 208), (541, 164), (540, 216), (545, 122)):
        drawing.disc(FRAME, x, y, 6)


def _wheel(drawing: _Drawing, paint: Field, x: float) -> None:
    def around(radius: float, degrees: float) -> tuple[float, float]:
        return x + radius * np.cos(np.radians(degrees)), WHEEL + radius * np.sin(np.radians(degrees))

    drawing.bar(FRAME, [around(WHEEL + 15, degrees) for degrees in (15, 60, 120, 165)], 8)  # the mudguard
    drawing.disc((30, 30, 31), x, WHEEL, WHEEL - 3)
    for degrees in range(0, 360, 15):
        drawing.bar((54, 53, 52), [around(WHEEL - 15, degrees), around(WHEEL - 3, degrees + 6)], 7)
    for colour, radius in (((42, 42, 43), 51), (BLACK, 39), (paint, 36), (0.55 * paint, 31), (0.85 * paint, 23)):
        drawing.disc(colour, x, WHEEL, radius)
    drawing.disc(FRAME, x, WHEEL, 11)
    for degrees in range(0, 360, 45):
        drawing.disc(FRAME, *around(17, degrees), 2)
