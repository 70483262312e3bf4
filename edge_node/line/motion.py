"""Measures how far the wood has moved from one frame to another."""

from functools import lru_cache
from math import sqrt
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.line.belt import Belt, Values
from edge_node.picture import Pixels, resize, sample, to_grey
from edge_node.vision.view import LEAST_BOARD_WIDTH_PX

THUMBNAIL_PIXELS = 70_000
MOST_SHIFT = 0.92  # of the frame: the rest must overlap
MOST_ASIDE = 0.2  # of the shift, for a camera that is not quite square to the belt
LEAST_SHIFT = 4  # thumbnail pixels: less is left to add up, since it cannot be measured well
STRONGEST = 0.15  # so that one hard edge does not outvote the grain
CANDIDATES = 3
LEAST_FIT, LEAST_LEAD = 0.25, 0.15  # a correlation; and what it must have over the opposite shift's
SURPRISE = 0.3  # what a shift loses of its fit if it is a whole frame from the one expected
LEAST_EVIDENCE = 16  # a correlation times the root of the number of pixels of wood behind it
LEAST_WOOD = 0.002  # of the frame
UNCHANGED = 0.025  # of its brightness, in all but a hundredth of the wood


class Shift(NamedTuple):
    """In pixels of the frame. Along the belt, it is positive where the wood moved up or to the left."""

    along: float
    aside: float
    fit: float  # the correlation of the texture along the belt
    cross_fit: float  # and of that across it
    creeping: bool


class Texture:
    """The fine detail of the wood in a frame, without the lamp's fall-off or anything beside the wood."""

    def __init__(self, frame: Pixels, belt: Belt, upright: bool | None) -> None:
        height, width = frame.shape[:2]
        shrink = max(1.0, sqrt(height * width / THUMBNAIL_PIXELS))
        small = sample(frame, max(8, round(width / shrink)), max(8, round(height / shrink)))
        self.pitch = height / small.shape[0], width / small.shape[1]
        cells = resize(small, small.shape[1] // 2, small.shape[0] // 2)
        least = max(1, round(LEAST_BOARD_WIDTH_PX / shrink / 2))
        wood = np.zeros(cells.shape[:2], np.bool_)
        if upright is not False:
            wood |= belt.read(cells, least, learn=False).wood
        if upright is not True:
            wood |= belt.read(np.ascontiguousarray(cells.swapaxes(0, 1)), least, learn=False).wood.T
        self.wood_share = float(wood.mean())
        self.empty = self.wood_share < LEAST_WOOD
        if not self.empty:
            self.wood = cv2.resize(cv2.dilate(wood.view(np.uint8), np.ones((3, 3), np.uint8)), small.shape[1::-1])
            self.light = cv2.log(to_grey(small).astype(np.float32) + 20)
            self._down, self._across = (self._detail(*order) for order in ((0, 1), (1, 0)))
        self._spectra: dict[bool, cv2.typing.MatLike] = {}

    def _detail(self, x_order: int, y_order: int) -> Values:
        slope = np.clip(cv2.Sobel(self.light, cv2.CV_32F, x_order, y_order), -STRONGEST, STRONGEST)
        return np.asarray((slope - cv2.blur(slope, (15, 15))) * self.wood, np.float32)

    def details(self, upright: bool) -> tuple[Values, Values]:
        """Along the belt and across it, turned so that the belt runs down."""
        return (self._down, self._across) if upright else (self._across.T, self._down.T)

    def spectrum(self, upright: bool) -> cv2.typing.MatLike:
        if upright not in self._spectra:
            along = self.details(upright)[0]
            padded = np.zeros(_search(*along.shape).padded, np.float32)
            padded[: along.shape[0], : along.shape[1]] = along
            self._spectra[upright] = cv2.dft(padded, nonzeroRows=len(along))
        return self._spectra[upright]


def shift_between(old: Texture, new: Texture, upright: bool, expected: float = 0) -> Shift | None:
    """None if the wood has not moved along this axis, or the frames have nothing in common.

    What stands still (dust, a caption, a guide over the board) correlates as well at any shift as at its opposite,
    so taking the one from the other leaves only what moved.
    """
    product = cv2.mulSpectrums(old.spectrum(upright), new.spectrum(upright), 0, conjB=True)
    correlation = np.asarray(cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT), np.float32)
    _, rows, columns, weights = _search(*old.details(upright)[0].shape)
    searched = correlation[rows][:, columns]
    lead = searched - searched[::-1, ::-1]
    scores, fitting = lead * weights, []
    along_pitch, aside_pitch = new.pitch if upright else new.pitch[::-1]
    for _ in range(CANDIDATES):
        column, row = cv2.minMaxLoc(scores)[3]
        if scores[row, column] <= 0:
            break
        scores[max(0, row - 2) : row + 3] = 0
        along, aside = int(rows[row]), int(columns[column])
        (old_along, old_across), (new_along, new_across) = old.details(upright), new.details(upright)
        fit, pixels = _fit(old_along, new_along, along, aside)
        if fit < LEAST_FIT or fit * sqrt(pixels) < LEAST_EVIDENCE:
            continue
        if fit - _fit(old_along, new_along, -along, -aside)[0] >= LEAST_LEAD:
            shift = Shift(
                (along + _vertex(lead[row - 1 : row + 2, column])) * along_pitch,
                (aside + _vertex(lead[row, column - 1 : column + 2])) * aside_pitch,
                fit,
                _fit(old_across, new_across, along, aside)[0],
                abs(along) < LEAST_SHIFT,
            )
            fitting.append(shift)
    # Boards can be much alike, so of two shifts that fit about as well, the less surprising is taken.
    length = along_pitch * len(old.details(upright)[0])
    return max(fitting, key=lambda shift: shift.fit - SURPRISE * abs(shift.along - expected) / length, default=None)


def stands_still(old: Texture, new: Texture, upright: bool) -> bool:
    """The same detail lies in the same place, whatever the light did; or there is none, and nothing has changed."""
    if _fit(old.details(upright)[0], new.details(upright)[0], 0, 0)[0] > 2 * LEAST_FIT:
        return True
    change = cv2.blur(new.light - old.light, (3, 3))[np.maximum(old.wood, new.wood) > 0]
    return bool(np.mean(np.abs(change - change.mean()) > UNCHANGED) < 0.01)


def _fit(old: Values, new: Values, along: int, aside: int) -> tuple[float, int]:
    """The correlation where they overlap, and how many pixels of wood do."""
    height, width = old.shape
    old = old[max(0, along) : height + min(0, along), max(0, aside) : width + min(0, aside)]
    new = new[max(0, -along) : height + min(0, -along), max(0, -aside) : width + min(0, -aside)]
    product = old * new
    energy = sqrt(float(np.einsum("ij,ij", old, old)) * float(np.einsum("ij,ij", new, new)))
    return (float(product.sum()) / energy if energy else 0.0), int(np.count_nonzero(product != 0))


def _vertex(three: Values) -> float:
    """Of the parabola through them, from the middle one."""
    before, middle, after = three.tolist()
    bend = before - 2 * middle + after
    return float(np.clip((before - after) / (2 * bend), -0.5, 0.5)) if bend < 0 else 0.0


class _Search(NamedTuple):
    padded: tuple[int, int]  # the size at which no shift wraps round
    along: NDArray[np.intp]
    aside: NDArray[np.intp]
    weights: Values  # of each pair of those shifts: more where less overlaps, and 0 on the rim


@lru_cache(4)
def _search(height: int, width: int) -> _Search:
    most = int(MOST_SHIFT * height)
    most_aside = min(int(MOST_ASIDE * most), width // 8) + 2
    along, aside = np.arange(-most, most + 1), np.arange(-most_aside, most_aside + 1)
    allowed = np.abs(aside) <= MOST_ASIDE * np.abs(along)[:, None] + 1
    weights = (allowed / np.sqrt(1 - np.abs(along) / height)[:, None]).astype(np.float32)
    weights[[0, -1]] = weights[:, [0, -1]] = 0
    padded = cv2.getOptimalDFTSize(height + most + 1), cv2.getOptimalDFTSize(width + most_aside)
    return _Search(padded, along, aside, weights)
