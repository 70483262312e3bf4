"""A belt that carries rendered boards past a camera, in strips or in frames that overlap."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

import cv2
import numpy as np

from edge_node.line.band import Travel
from edge_node.picture import Pixels
from protocol.vocabulary import Board, Box, Finding, Look, Subject
from simulator.boards import BELT, BOARD_WIDTH_PX, FRAME_WIDTH_PX, bare_wood
from simulator.defects import PAINTERS, paint, scatter
from simulator.scene import Scene
from simulator.texture import expose, noise, tint

DOWN = Travel(upright=True)


def plank(rng: np.random.Generator, length_px: int, defects: Sequence[Finding] | None = None) -> Scene:
    """A board alone, with nothing round it. Without `defects`, it gets some by chance."""
    face, heart = Box(0, 0, BOARD_WIDTH_PX, length_px), round(BOARD_WIDTH_PX * rng.uniform(0.25, 0.75))
    defects = scatter(rng, face, heart) if defects is None else list(defects)
    picture = bare_wood(rng, face, heart, defects)
    for defect in defects:
        paint(rng, picture, defect)
    truth = Look(Subject.BOARD, *face[2:], None, tuple(defects), Board(face, upright=True), frozenset(PAINTERS))
    return Scene(expose(picture[:, :BOARD_WIDTH_PX], rng, grain=1), truth)


class Laid(NamedTuple):
    pixels: Pixels
    top: int  # on the belt, whose first row passes the camera first
    left: int = (FRAME_WIDTH_PX - BOARD_WIDTH_PX) // 2
    drift: int = 0  # how much further right its trailing end lies
    wander: int = 0  # how far it weaves to each side on the way


@dataclass(frozen=True)
class Conveyor:
    pixels: Pixels  # of all the belt

    @classmethod
    def carrying(
        cls,
        boards: Sequence[Laid],
        run_out: int = 60,
        width: int = FRAME_WIDTH_PX,
        colour: tuple[int, int, int] = BELT,
    ) -> Conveyor:
        """`run_out` rows of empty belt follow the last board."""
        rng = np.random.default_rng(0)
        shape = max((board.top + len(board.pixels) for board in boards), default=0) + run_out, width
        weave = (4 * noise(rng, shape, 6, 90) + 2 * noise(rng, shape, 3, 3)) / max(colour) ** 0.5 / 10
        belt = np.clip(tint(colour, 1 + weave), 0, 255).astype(np.uint8)
        for board in boards:
            along = np.linspace(0, 1, len(board.pixels))
            lefts = board.left + board.drift * along + board.wander * np.sin(2 * np.pi * along)
            for row, left in enumerate(lefts.round().astype(int).tolist()):
                belt[board.top + row, left : left + board.pixels.shape[1]] = board.pixels[row, : width - left]
        return cls(belt)

    @classmethod
    def in_file(cls, boards: Iterable[Pixels], gap: int = 60, lead_in: int = 60) -> Conveyor:
        """One behind the other."""
        laid, top = [], lead_in
        for pixels in boards:
            laid.append(Laid(pixels, top))
            top += len(pixels) + gap
        return cls.carrying(laid, lead_in)

    def strips(self, heights: Iterable[int], travel: Travel = DOWN) -> Iterator[Pixels]:
        """As a line-scan camera gives them, with these heights over and over."""
        top, height = 0, cycle(heights)
        while top < len(self.pixels):
            yield _turned(self.pixels[top : (top := top + next(height))], travel)

    def frames(self, length: int, steps: Iterable[int], travel: Travel = DOWN, fall_off: float = 0) -> Iterator[Pixels]:
        """As a video camera gives them, with its own noise, while the belt moves by these steps over and over.

        The lamp gives `fall_off` less light in the corners.
        """
        rng, width = np.random.default_rng(1), self.pixels.shape[1]
        down, across = np.ogrid[-1 : 1 : length * 1j, -1 : 1 : width * 1j]
        light = np.repeat(255 * (1 - fall_off * (down**2 + across**2) / 2)[..., None], 3, 2).astype(np.uint8)
        grain = rng.integers(0, 5, (2 * length, width, 1), np.uint8).repeat(3, 2)
        top, step = 0, cycle(steps)
        while top + length <= len(self.pixels):
            lit = cv2.multiply(self.pixels[top : top + length], light, scale=1 / 255)
            yield _turned(np.asarray(cv2.add(lit, grain[rng.integers(length) :][:length]), np.uint8), travel)
            top += next(step)


def _turned(rows: Pixels, travel: Travel) -> Pixels:
    rows = rows[::-1] if travel.backwards else rows
    return np.ascontiguousarray(rows if travel.upright else rows.swapaxes(0, 1))
