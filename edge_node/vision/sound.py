"""Finds what is not sound wood, from an autoencoder's residual, and reports what the detector does not explain."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels, resize
from edge_node.vision.defects import Spot, too_large
from edge_node.vision.findings import Floats, chance
from edge_node.vision.locating.piece import filled
from edge_node.vision.model import SIDE_STEP, SoundModel
from edge_node.vision.network import Map, Network
from edge_node.vision.outlines import MAX_OUTLINE_POINTS, simplified
from edge_node.vision.presenting import Presented
from protocol.vocabulary import Box, Kind

SHRINK = 2  # the autoencoder sees the detector's picture so many times smaller
STEP = SIDE_STEP // SHRINK  # its deepest stride
CELL = 2 * SHRINK  # the detector's pixels to a side of one of its answers

# It reads the logarithm of each colour over the board's usual one, so neither species nor light sets its level.
NEUTRAL, CODES_A_UNIT, BLACK = 128, 80, 16
# Lightness, red over blue, and green over both. Wood varies little in the last two, so they count for more.
CHANNELS = np.array([(0.33, 0.34, 0.33), (1.5, 0, -1.5), (-1.5, 3, -1.5)], np.float32)
_MIXING = np.column_stack([CHANNELS, NEUTRAL * (1 - CHANNELS.sum(1))])
_LOGARITHMS = CODES_A_UNIT * np.log(np.arange(256, dtype=np.float32) + BLACK)
RIM = np.ones((7, 7), np.uint8)  # an edge is torn or rounded, and a sliver of belt at the picture's side is not found
# No long board is quite straight. Belt that shows within so much of a side is no mark, nor is what lies so close to it.
SIDE, BESIDE_BELT = np.ones((1, 13), np.uint8), np.ones((15, 9), np.uint8)
BELT = 80  # in codes of lightness: about half of the wood's

HALO, HALO_PX = 0.2, (10, 6)  # a defect explains its box, so many times that more on each side, and so much more
# The detector has a name for paint too. In codes, the colours of defects but stain and rot lie within these.
LEAST_COLOUR, MOST_COLOUR = (85, 100), (200, 156)
BLACKISH = 80  # the strongest of red, green and blue: on red wood, black would count as blue
NEAR = np.ones((3, 3), np.uint8)  # specks that lie so close are one mark
SUREST_CELLS = 32  # their mean gives a mark's confidence, so a speck has less than a line
# A cell counts for less where all round it is odd too: figured grain fades out, and a scratch does not.
AROUND, AROUND_SHARE, LEAST_AROUND = (7, 7), 0.6, -3
MOST_MARKS = 32  # on a board, the surest; one is enough to send it to review


class Wood(NamedTuple):
    """A board as the autoencoder reads it."""

    codes: Pixels  # NEUTRAL wherever it is not the face
    face: Pixels  # 1 on the face

    @classmethod
    def of(cls, shown: Presented) -> Self:
        rows, columns = (length // SHRINK for length in shown.pixels.shape[:2])
        small = resize(shown.pixels, columns, rows)
        face = np.asarray(
            cv2.erode(filled(np.divide(shown.corners, SHRINK), small.shape), RIM, borderValue=0), np.uint8
        )
        some = shown.pixels[shown.face.slices][::11, ::13].reshape(-1, 3)
        usual = np.sort(some, axis=0, kind="stable")[len(some) // 2]
        table = _LOGARITHMS[:, None] - _LOGARITHMS[usual] + NEUTRAL + 0.5
        relative = cv2.LUT(small, table.clip(0, 255).astype(np.uint8)[None])
        codes = np.full_like(small, NEUTRAL)
        cv2.copyTo(cv2.transform(relative, _MIXING), face, codes)
        return cls(codes, face)


class UnknownFinder:
    """Not for sharing between threads."""

    def __init__(self, model: SoundModel) -> None:
        self._network, self._threshold = Network(model, STEP, NEUTRAL), model.description.threshold

    def residual(self, wood: Wood) -> Map:
        """Its size in each cell, as log odds: above 0, the wood there is unlike what the autoencoder rebuilds."""
        return self._network(wood.codes)["size"]

    def __call__(self, shown: Presented, spots: Sequence[Spot], sure: float) -> list[Spot]:
        """`spots`, and then the marks that none of the `sure` ones explains. A mark replaces one that it refutes."""
        wood = Wood.of(shown)
        believed = [_could_be(spot, shown.pixels, wood) for spot in spots]
        marks = self._marks(wood, [spot for spot in compress(spots, believed) if spot.confidence >= sure])
        kept = (
            spot
            for spot, could_be in zip(spots, believed, strict=True)
            if could_be or not any(_holds(mark, spot) for mark in marks)
        )
        return [*kept, *marks]

    def _marks(self, wood: Wood, explained: Sequence[Spot]) -> list[Spot]:
        """Most confident first."""
        sizes = self.residual(wood)
        odds = sizes.real(sizes.cells[..., 0])
        odd = (odds > 0).view(np.uint8) & wood.face[::2, ::2]
        clear_boxes(odd, (spot.corners for spot in explained), CELL, HALO, HALO_PX)
        if not odd.any():
            return []
        odd[_beside_belt(wood)] = 0
        where = np.flatnonzero(odd)
        around = cv2.blur(odds.clip(LEAST_AROUND), AROUND)
        shares = (odds.take(where) - AROUND_SHARE * around.take(where)).clip(0) / SUREST_CELLS
        if chance(shares.sum()) <= self._threshold:
            return []
        _, parts, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(odd, NEAR))
        part_of, marks = parts.take(where).astype(np.intp), []
        for number in np.flatnonzero(chance(np.bincount(part_of, shares).astype(float)) > self._threshold):
            surest = np.sort(shares[part_of == number])[-SUREST_CELLS:]
            if (confidence := round(float(chance(surest.sum())), 3)) > self._threshold:
                box = Box(*boxes[number, :4].tolist())
                marks.append((confidence, box, (parts[box.slices] == number) & (odd[box.slices] > 0)))
        marks.sort(key=lambda mark: -mark[0])
        return [_spot(*mark) for mark in marks[:MOST_MARKS]]


def clear_boxes(mask: Pixels, boxes: Iterable[Floats], stride: int, halo: float, halo_px: tuple[int, int]) -> None:
    """In place. Each box is two corners in the detector's pixels, of which `stride` make one of the mask's."""
    for corners in boxes:
        more = halo * (corners[1] - corners[0]) + halo_px
        left, top = ((corners[0] - more) // stride).clip(0).astype(int)
        right, bottom = ((corners[1] + more) // stride + 1).clip(0).astype(int)
        mask[top:bottom, left:right] = 0


def _beside_belt(wood: Wood) -> NDArray[np.bool_]:
    """For each cell."""
    sides = cv2.subtract(wood.face, cv2.erode(wood.face, SIDE, borderValue=0))
    dark = cv2.threshold(cv2.extractChannel(wood.codes, 0), BELT, 1, cv2.THRESH_BINARY_INV)[1]
    return np.asarray(cv2.dilate(cv2.bitwise_and(sides, dark), BESIDE_BELT)[::2, ::2] > 0)


def _could_be(spot: Spot, seen: Pixels, wood: Wood) -> bool:
    """Of its kind, by its size and by the colour of its middle."""
    if too_large(spot.kind, spot.corners):
        return False
    (left, top), (right, bottom) = spot.corners.tolist()
    rows, columns = (
        slice(int((start + length / 5) // SHRINK), int((start + 4 * length / 5) // SHRINK) + 1)
        for start, length in ((top, bottom - top), (left, right - left))
    )
    if spot.kind in (Kind.STAIN, Kind.ROT) or not (middle := wood.codes[rows, columns]).size:
        return True
    within = zip(LEAST_COLOUR, cv2.mean(middle)[1:3], MOST_COLOUR, strict=True)
    if all(least <= own <= most for least, own, most in within):
        return True
    return max(cv2.mean(seen[::SHRINK, ::SHRINK][rows, columns])) < BLACKISH


def _holds(mark: Spot, spot: Spot) -> bool:
    centre = spot.corners.mean(0)
    return bool((mark.corners[0] <= centre).all() and (centre <= mark.corners[1]).all())


def _spot(confidence: float, box: Box, own: NDArray[np.bool_]) -> Spot:
    cells = np.pad(own.view(np.uint8), 1)
    # Its specks always hang together once they are grown, but closing the gaps between them gives a tighter outline.
    for way in (cv2.MORPH_CLOSE, cv2.MORPH_DILATE):
        shape = cv2.morphologyEx(cells, way, NEAR, borderValue=0)
        fine = cv2.resize(shape, None, fx=CELL, fy=CELL, interpolation=cv2.INTER_NEAREST)
        (contour, *others), _ = cv2.findContours(fine, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if not others:
            break
    origin = CELL * np.array([box.left - 1, box.top - 1], float)
    corners = origin + np.array([contour[:, 0].min(0), contour[:, 0].max(0) + 1])
    return Spot(Kind.UNKNOWN, confidence, {}, corners, origin + 0.5 + simplified(contour, MAX_OUTLINE_POINTS)[:, 0])
