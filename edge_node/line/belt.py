"""Tells wood from belt, in the brightness and colour profile across each line of a coarse picture."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels

Mask = NDArray[np.bool_]
Values = NDArray[np.float32]

DARK_BELT = 60  # grey levels, as are the next three
LEAST_BRIGHT, LEAST_WARM_GREY = 40, 18
# Warmth is red less blue, over their sum: about 0.25 on fresh softwood, and 0 on steel or a white belt.
CLEARLY_WOOD, CLEARLY_NOT = 0.14, 0.03
WARMER = 0.045  # than the belt
LEAST_RED = 0.85  # of green: a green belt is no wood, however it compares with blue
PALER, STILL_PALER = 1.5, 1.25  # than a brown belt: to show that it is one, and to be wood from then on
ALIKE = 0.75  # the darkest of it over the brightest, beside a board
BROWN_LINES = 6
PALEST_BROWN = 80  # grey level: against a paler belt, the darker parts of a board would be lost
BLIND = 0.3  # of the belt's brightness: the light has failed
BESIDE = 3  # cells from the wood, which is past a blurred edge
SPECK = 3  # cells


class Reading(NamedTuple):
    wood: Mask  # of each cell
    # Of each line:
    blind: Mask
    colours: Values  # the belt's
    disowned: Mask  # the first wood shows that what passed for wood is a brown belt, or a pale one between dark margins


class Belt:
    """A belt's colour is whatever lies beside clear wood. Until some has passed, it is that of the margins."""

    def __init__(self, colour: tuple[float, float, float] | None = None) -> None:
        self.colour = colour

    def read(self, cells: Pixels, least_cells: int, learn: bool = True) -> Reading:
        """Brightness alone makes wood only of `least_cells` in a row, which leaves out a steel rail."""
        red, green, blue = (plane.astype(np.float32) for plane in cv2.split(cells))
        grey, warmth = _grey(red, green, blue), _warmth(red, blue)
        reddish = red >= LEAST_RED * np.maximum(green, blue)
        clear = _opened(reddish & (warmth > CLEARLY_WOOD) & (grey > DARK_BELT), SPECK)
        clear &= _opened(clear, least_cells).any(1, keepdims=True)
        on_brown = clear[:, 0] & clear[:, -1]
        if on_brown.any():
            paler = _paler_than_margins(grey, least_cells) & on_brown[:, None]
            on_brown = np.asarray(paler.any(1))
            clear[on_brown] = paler[on_brown]
        knew = self.colour is not None
        colours, learned = self._colours(cells, clear, on_brown, learn)
        belt_grey, belt_warmth = _grey(*colours.T)[:, None], _warmth(colours[:, 0], colours[:, 2])[:, None]

        dark = belt_grey < DARK_BELT
        lit = grey > np.where(dark, np.maximum(2 * belt_grey, LEAST_WARM_GREY), LEAST_BRIGHT)
        brown = ~dark & (belt_warmth > CLEARLY_WOOD)
        warm = lit & ~brown & (warmth > np.where(dark, 2 * WARMER, belt_warmth + WARMER))
        distinct = grey > np.where(dark, 1.5 * belt_grey + 10, np.where(brown, STILL_PALER * belt_grey, 255))
        wood = reddish & (warm | (distinct & (grey > LEAST_BRIGHT)))
        wood = _opened(wood & warm, SPECK) | _opened(wood, least_cells)
        blind = learned & (grey.max(1) < BLIND * belt_grey[:, 0])
        framed = np.minimum(grey[:, 0], grey[:, -1]) < DARK_BELT
        disowned = np.diff(learned, prepend=knew) & ~dark[:, 0] & (framed | on_brown)
        return Reading(wood, blind, colours, disowned)

    def _colours(self, cells: Pixels, clear: Mask, on_brown: Mask, learn: bool) -> tuple[Values, Mask]:
        """The belt's colour at each line, and whether it had been seen beside wood by then."""
        lines, last = np.arange(len(cells)), cells.shape[1] - 1
        margins, _ = _less_woody(cells[:, 0], cells[:, last])
        filled = (_warmth(margins[:, 0], margins[:, 2]) > CLEARLY_WOOD) & (_grey(*margins.T) >= DARK_BELT)
        margins[filled] = 0  # with wood, from side to side
        left, right = clear.argmax(1) - BESIDE, last - clear[:, ::-1].argmax(1) + BESIDE
        # A board's shaded edge is much like a brown belt, so that is read half way to the margins.
        left, right = np.where(on_brown, (left // 2, (right + last) // 2), (left, right))
        beside, is_belt = _less_woody(cells[lines, left.clip(0)], cells[lines, right.clip(max=last)])
        teaching = (is_belt | on_brown) & clear.any(1) & (left >= 0) & (right <= last)
        latest = np.maximum.accumulate(np.where(teaching, lines, -1))
        before = margins if self.colour is None else np.array(self.colour, np.float32)
        colours = np.where(latest[:, None] >= 0, beside[latest], before)
        learned = (latest >= 0) | (self.colour is not None)
        if learn and learned[-1]:
            self.colour = tuple(colours[-1].tolist())
        return colours, learned

    @property
    def like_wood(self) -> bool:
        """It is brown, and too pale to be sure of where a board ends."""
        red, green, blue = (np.array(each, np.float32) for each in self.colour or (0, 0, 0))
        return bool(_warmth(red, blue) > CLEARLY_WOOD and _grey(red, green, blue) >= PALEST_BROWN)

    @property
    def grey(self) -> float | None:
        return None if self.colour is None else float(_grey(*np.array(self.colour, np.float32)))


def _paler_than_margins(grey: Values, least_cells: int) -> Mask:
    """Only in lines that step up sharply, on both sides, from one level: no board is shaded so by itself."""
    cells = np.arange(grey.shape[1])
    paler = _opened(grey > PALER * np.maximum(grey[:, :1], grey[:, -1:]), least_cells)
    left, right = paler.argmax(1)[:, None] - BESIDE, cells[-1] - paler[:, ::-1].argmax(1)[:, None] + BESIDE
    outside = (cells <= left) | (cells >= right)
    level = grey.min(1, where=outside, initial=255) > ALIKE * grey.max(1, where=outside, initial=0)
    stepped = level & paler.any(1) & (left[:, 0] >= 0) & (right[:, 0] <= cells[-1])
    return np.asarray(paler & (stepped & (np.count_nonzero(stepped) >= BROWN_LINES))[:, None])


def _less_woody(one: Pixels, other: Pixels) -> tuple[Values, Mask]:
    """Of two colours for each line, the likelier to be belt; and whether both are dark, or both pale and no wood."""
    both = np.stack([one, other]).astype(np.float32)
    grey, warmth = _grey(both[..., 0], both[..., 1], both[..., 2]), _warmth(both[..., 0], both[..., 2])
    dark = grey < DARK_BELT
    woodiness = np.where(dark, grey / DARK_BELT - 2, warmth - grey / 10_000)
    agreed = dark.all(0) | (~dark & (warmth < CLEARLY_NOT)).all(0)
    return both[woodiness.argmin(0), np.arange(len(one))], np.asarray(agreed)


def _grey(red: Values, green: Values, blue: Values) -> Values:
    return np.asarray(0.3 * red + 0.59 * green + 0.11 * blue, np.float32)


def _warmth(red: Values, blue: Values) -> Values:
    return np.asarray((red - blue) / (red + blue + 20), np.float32)  # the 20 quietens noise in the dark


def _opened(mask: Mask, cells: int) -> Mask:
    """Only runs of at least this many cells."""
    kernel = np.ones((1, cells | 1), np.uint8)
    return np.asarray(cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, kernel)).view(np.bool_)
