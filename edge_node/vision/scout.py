"""Finds piles whose ends are too small to show in the overview, by trying the network on the likeliest patches."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from math import ceil

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels, sample
from edge_node.vision.ends import Ends
from edge_node.vision.sight import FINEST_SCALE, Sight
from edge_node.vision.window import Window
from protocol.vocabulary import Box

PATCH, SHEET = 96, 4  # a patch's side in network pixels, and the patches that the network sees at once
STEP = 3  # between scales: a patch shows ends of 15 to 45 network pixels
FEW_ENDS = 5  # with fewer the pile may not have been found at all, and the search is a thorough one
OVERVIEW_SUFFICES, LAST_SCALE = 0.7, 1.5  # at these scales ends of 12 px leave hints, and are found
THOROUGH_PATCHES, THOROUGH_SHARE, MOST_PATCHES = 24, 0.02, 600  # at each scale; the first two may show nothing
FINEST_TEXTURE = 0.35  # the scale at which ends of 12 px still give a texture
STRIP_ROWS = 256
SURE, LEAST_ENDS = 0.45, 2  # in a patch


def scout(sight: Sight, known: Ends) -> Ends:
    """Some ends of each such pile."""
    thorough = len(known) < FEW_ENDS
    if sight.scale >= (LAST_SCALE if thorough else OVERVIEW_SUFFICES):
        return Ends()
    if thorough:
        known = Ends()  # from afar, a whole pile can pass for one end
    scale, found = sight.scale, Ends()
    texture = _texture(sight.overview)
    while scale < LAST_SCALE:
        scale = min(STEP * scale, FINEST_SCALE if thorough else LAST_SCALE)
        side = min(round(PATCH / scale), sight.width, sight.height)
        patience = SHEET
        if thorough:
            patience = max(THOROUGH_PATCHES, int(THOROUGH_SHARE * sight.width * sight.height / side**2))
            if (finer := min(scale / STEP, FINEST_TEXTURE)) > 1.2 * sight.scale:
                texture = _finer_texture(sight, finer)
        patches = islice(_likeliest(texture, sight, side, Ends.of(known, found)), MOST_PATCHES)
        # While patches keep showing ends there may be yet another pile.
        while patience > 0 and (sheet := list(islice(patches, SHEET))):
            if len(ends := _try(sight, sheet)):
                found = Ends.of(found, ends)
            else:
                patience -= SHEET
    return found


def _texture(pixels: Pixels) -> NDArray[np.float32]:
    """For each 8 x 8 pixels, the contrast in the direction that has least: trunks, grass and edges have little.

    Red less some blue makes wood stand out from its shadows more than twigs do from the sky.
    """
    warmth = cv2.addWeighted(cv2.extractChannel(pixels, 0), 1.3, cv2.extractChannel(pixels, 2), -0.8, 40)
    across, down = cv2.spatialGradient(warmth)
    size = max(1, pixels.shape[1] // 8), max(1, pixels.shape[0] // 8)
    contrasts = (np.asarray(cv2.convertScaleAbs(each, alpha=0.5), np.uint8) for each in (across, down))
    return np.asarray(np.minimum(*(sample(each, *size) for each in contrasts)), np.float32)


def _finer_texture(sight: Sight, scale: float) -> NDArray[np.float32]:
    """In strips, to spare memory."""
    strips = np.array_split(sight.pixels, ceil(sight.height * scale / STRIP_ROWS))
    size = max(3, round(sight.width * scale)), max(3, round(len(strips[0]) * scale))
    return np.vstack([_texture(sample(strip, *size)) for strip in strips])


def _likeliest(texture: NDArray[np.float32], sight: Sight, side: int, known: Ends) -> Iterator[Box]:
    """Patches clear of the known ends, and spread out so that one bush does not take them all."""
    cell = np.array([sight.width, sight.height]) / texture.shape[::-1]
    span = max(2, round(side / cell[0]))
    likeness = np.asarray(cv2.blur(texture, (span, span)), np.float32)
    reach = known.sizes[:, None] * [[-0.25], [0.25]] + [[-side / 2], [side / 2]]
    for (left, top), (right, bottom) in ((known.corners + reach) / cell).clip(0).astype(int).tolist():
        likeness[top : bottom + 1, left : right + 1] = 0
    while likeness.max() > 1:
        row, column = divmod(int(likeness.argmax()), likeness.shape[1])
        likeness[max(0, row - span) : row + span + 1, max(0, column - span) : column + span + 1] = 0
        likeness[max(0, row - 4 * span) : row + 4 * span + 1, max(0, column - 4 * span) : column + 4 * span + 1] *= 0.85
        corner = ((column + 0.5, row + 0.5) * cell - side / 2).clip(0, (sight.width - side, sight.height - side))
        yield Box(int(corner[0]), int(corner[1]), side, side)


def _try(sight: Sight, patches: list[Box]) -> Ends:
    windows = [Window(patch, PATCH, PATCH, turned=False) for patch in patches]
    sheet = np.full((SHEET * PATCH, PATCH, 3), sight.median, np.uint8)
    sheet[: len(windows) * PATCH] = np.vstack([sight.cut(window) for window in windows])
    ends = sight.ends_in(sheet, Window(Box(0, 0, PATCH, len(sheet)), PATCH, len(sheet), turned=False)).at_least(SURE)
    found = []
    for index, window in enumerate(windows):
        if len(own := ends[ends.centres[:, 1] // PATCH == index]) >= LEAST_ENDS:
            corners = window.to_picture(own.corners - (0, index * PATCH))
            found.append(replace(own, corners=corners, scales=own.scales * window.scale))
    return Ends.of(*found)
