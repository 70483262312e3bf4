"""Cuts a defect's outline out of the network's mask."""

from math import ceil, floor

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.vision.model import Cut
from edge_node.vision.network import Map
from edge_node.vision.review import Sketch

FIXED_CUT = 0.4  # at a half, outlines cover a tenth less than their labels
MAX_OUTLINE_POINTS = 32
OUTLINE_TOLERANCE = 0.8  # pixels
# Otsu's method always finds two groups, so without clear wood in view it would cut the defect itself in two.
OTSU_MARGIN = 48  # network pixels: a knot with this round it fills the 128 x 128 patch of the published method


def outline(mask: Map, corners: NDArray[np.floating], cut: Cut, sketch: Sketch | None = None) -> NDArray[np.floating]:
    """The largest contour, inside the box, of where the mask shows a defect. Empty if there is none."""
    (left, top), (right, bottom) = corners.tolist()
    left, top, right, bottom = floor(left), floor(top), ceil(right), ceil(bottom)
    stride = mask.stride
    margin = 1 if cut == "fixed" else OTSU_MARGIN // stride
    column, row = max(0, left // stride - margin), max(0, top // stride - margin)
    cells = mask.cells[row : bottom // stride + margin + 1, column : right // stride + margin + 1]
    odds = np.exp(mask.real(cells))
    chance = cv2.resize(1 - odds[..., 0] / odds.sum(2), None, fx=stride, fy=stride)  # of not being clear wood
    if sketch:
        chance = sketch.mixed_into(np.asarray(chance), column * stride, row * stride)
    if cut == "fixed":
        defect = (chance > FIXED_CUT).view(np.uint8)
    else:
        defect = np.asarray(cv2.threshold(cv2.convertScaleAbs(chance, alpha=255), 0, 1, cv2.THRESH_OTSU)[1])
    inside = defect[top - row * stride : bottom - row * stride, left - column * stride : right - column * stride]
    contours, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return np.empty((0, 2))
    corner_points = simplified(max(contours, key=cv2.contourArea), MAX_OUTLINE_POINTS)
    if len(corner_points) < 3:
        return np.empty((0, 2))
    return np.asarray(corner_points[:, 0] + np.array([left + 0.5, top + 0.5]))


def simplified(contour: cv2.typing.MatLike, most_points: int) -> cv2.typing.MatLike:
    tolerance = OUTLINE_TOLERANCE
    while len(points := cv2.approxPolyDP(contour, tolerance, closed=True)) > most_points:
        tolerance *= 1.5
    return points
