"""Finds the printed marker that gives a picture its scale."""

from math import sqrt

import cv2
import numpy as np

from edge_node.picture import Pixels, resize
from protocol.marker import CELLS, DICTIONARY, MARKER_ID
from protocol.vocabulary import Point

SEARCHED_PIXELS = 3_000_000


def find_marker(pixels: Pixels) -> tuple[Point, ...]:
    """The corners of its black square, clockwise from its top left; none unless exactly one is in view."""
    height, width = pixels.shape[:2]
    scale = min(1, sqrt(SEARCHED_PIXELS / (width * height)))
    corners = _corners(resize(pixels, max(1, round(width * scale)), max(1, round(height * scale))))
    if corners and scale < 1:  # again at full size, since every diameter hangs on these four points
        low, high = np.min(corners, 0) / scale, np.max(corners, 0) / scale
        (left, top), (right, bottom) = (np.maximum(0, end).astype(int) for end in (2 * low - high, 2 * high - low))
        closer = _corners(pixels[top:bottom, left:right])
        return tuple((x + left, y + top) for x, y in closer) or tuple((x / scale, y / scale) for x, y in corners)
    return corners


def _corners(pixels: Pixels) -> tuple[Point, ...]:
    settings = cv2.aruco.DetectorParameters()
    settings.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    settings.minMarkerPerimeterRate = 8 * CELLS / max(pixels.shape)
    settings.adaptiveThreshWinSizeMin = settings.adaptiveThreshWinSizeMax = 15  # one pass instead of three
    found, ids, _ = cv2.aruco.ArucoDetector(DICTIONARY, settings).detectMarkers(
        cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    )
    ours = [corners for corners, number in zip(found, np.ravel(ids), strict=False) if number == MARKER_ID]
    return tuple((x + 0.5, y + 0.5) for x, y in ours[0].reshape(4, 2).tolist()) if len(ours) == 1 else ()
