"""Ways to tell wood from what it lies on, cheapest first, and the four-sided regions that each of them gives."""

from collections.abc import Iterator
from math import hypot

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels
from edge_node.vision.locating.piece import Piece, Side
from edge_node.vision.survey import GRADIENT_CAP, NEIGHBOURS, Survey

LEAST_SHARE = 0.003  # of the picture
MOST_REGIONS = 40  # from one mask
LEAST_SOLID = 0.6  # of its convex hull, a region fills this much
LEAST_IN_VIEW = 0.15  # of a side that partly leaves the picture
UNLIKE_FLOOR = 16  # squared deviations
LINE = 11  # thumbnail pixels
SPURS = 0.4  # of the way from a region's middle to its rim: anything thinner is a stone or a mark that touches it


def masks(surveyed: Survey) -> Iterator[Pixels]:
    """The first is all that is not dark belt. No later one is made unless it is asked for."""
    yield np.asarray(cv2.morphologyEx(surveyed.lit, cv2.MORPH_OPEN, NEIGHBOURS), np.uint8)
    for mask in _other_masks(surveyed):
        smooth = cv2.medianBlur(np.asarray(mask, np.uint8), 5)
        if LEAST_SHARE < cv2.mean(smooth)[0] < 1 - LEAST_SHARE:
            framed = cv2.copyMakeBorder(smooth, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
            side = int(SPURS * cv2.distanceTransform(framed, cv2.DIST_C, 3).max()) | 1
            yield np.asarray(cv2.morphologyEx(smooth, cv2.MORPH_OPEN, np.ones((side, side), np.uint8)), np.uint8)


def _other_masks(surveyed: Survey) -> Iterator[NDArray[np.uint8 | np.bool_]]:
    yield surveyed.warm
    lit, colours = surveyed.lit.view(bool), np.asarray(cv2.blur(surveyed.colours, (3, 3)), np.uint8)
    if not lit.any():
        return
    red, _, blue = cv2.split(colours)
    warmth = cv2.divide(cv2.subtract(red, blue), red, scale=255)
    if warmth.any():
        yield lit & (warmth > _parting(warmth[lit]))
    pale = red > _parting(red[lit])
    yield pale
    yield lit & ~pale
    roughness = np.log(cv2.blur(surveyed.differences, (3, 3)) + np.float32(2))
    values = np.dstack([colours, 12 * roughness]).astype(np.float32)
    for rim in values[:, [0, 1, -2, -1]], values[[0, 1, -2, -1]]:
        yield lit & _unlike(values, rim.reshape(-1, 4))
    yield lit & _like_the_woodiest(surveyed, colours, roughness)
    yield lit & _within_lines(surveyed)
    yield lit & (cv2.blur(surveyed.textured * 255, (5, 5)) > 80)
    across, down = (cv2.blur(gradient, (5, 5)) for gradient in surveyed.gradients)
    evenly_rough = np.minimum(across, down)
    yield lit & (evenly_rough <= _parting(evenly_rough))


def _like_the_woodiest(surveyed: Survey, colours: Pixels, roughness: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Among logs, bark or sawdust: the hue of the patch that is warm, and smoothest along a grain."""
    side = max(3, min(surveyed.grey.shape) // 5)
    across, down = (cv2.blur(gradient.astype(np.float32), (side, side)) for gradient in surveyed.gradients)
    warm = cv2.blur(surveyed.warm.astype(np.float32), (side, side))
    x, y = cv2.minMaxLoc((abs(across - down) + 2) / (np.minimum(across, down) + 4) * (warm + 0.01) ** 2)[3]
    hues = cv2.transform(np.log(colours + np.float32(4)), np.array([(-90, 150, -60), (30, 0, -30), (4, 4, 4)]))
    values = np.dstack([hues, 5 * roughness]).astype(np.float32)
    return ~_unlike(values, values[max(0, y - side) : y + side, max(0, x - side) : x + side].reshape(-1, 4))


def _within_lines(surveyed: Survey) -> NDArray[np.bool_]:
    """Where there are lines, be they edges or grain, and what they enclose. Averaged along a line, specks cancel."""
    across, down = (gradient.clip(-GRADIENT_CAP, GRADIENT_CAP) for gradient in cv2.spatialGradient(surveyed.grey))
    lines = np.maximum(*(cv2.convertScaleAbs(cv2.blur(*way)) for way in ((across, (1, LINE)), (down, (LINE, 1)))))
    clear = (lines > 1.8 * np.median(lines[::3, ::3]) + 2).view(np.uint8)
    long = [cv2.morphologyEx(clear, cv2.MORPH_OPEN, np.ones(shape, np.uint8)) for shape in ((LINE, 1), (1, LINE))]
    joined = cv2.bitwise_or(long[0], long[1])
    for _ in range(2):  # hulls that meet are one
        joined = cv2.morphologyEx(joined, cv2.MORPH_CLOSE, np.ones((LINE, LINE), np.uint8))
        for contour in cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            cv2.fillConvexPoly(joined, cv2.convexHull(contour), 1)
    return np.asarray(joined > 0)


def _parting(values: NDArray[np.generic]) -> float:
    return cv2.threshold(np.asarray(values, np.uint8), 0, 1, cv2.THRESH_OTSU)[0]


def _unlike(values: NDArray[np.float32], floor: NDArray[np.float32]) -> NDArray[np.bool_]:
    """By Mahalanobis distance from the commoner part of `floor`, so that uneven light counts for little."""
    apart = np.abs(floor - np.median(floor, 0)).sum(1)
    usual = floor[apart <= 2.5 * np.median(apart)]
    whitening = np.linalg.inv(np.linalg.cholesky(np.cov(usual.T) + 4 * np.eye(4)))
    deviations = cv2.transform(values, np.column_stack([whitening, -whitening @ usual.mean(0)]))
    return np.asarray(cv2.transform(deviations * deviations, np.ones((1, 4))) > UNLIKE_FLOOR)


def regions(mask: Pixels, surveyed: Survey) -> Iterator[Piece]:
    """Largest first, in the picture's pixels, and as rough as the thumbnail."""
    contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = [-cv2.contourArea(contour, oriented=True) for contour in contours]  # a hole's is negative
    for index in sorted(range(len(areas)), key=areas.__getitem__, reverse=True)[:MOST_REGIONS]:
        if areas[index] < LEAST_SHARE * mask.size:
            return
        hull = cv2.convexHull(contours[index])
        if areas[index] >= LEAST_SOLID * cv2.contourArea(hull):
            yield _four_sided(cv2.approxPolyDP(hull, 0.9, closed=True)[:, 0].tolist(), surveyed)


def _four_sided(hull: list[list[int]], surveyed: Survey) -> Piece:
    """Each side is the hull's longest stretch that faces its way. The hull runs clockwise."""
    last, pitch, sides = [length - 1 for length in surveyed.grey.shape[::-1]], surveyed.pitch, []
    stretches = list(zip(hull, hull[1:] + hull[:1], strict=True))
    for axis, far, onwards in (0, 0, -1), (1, 0, 1), (0, 1, 1), (1, 1, -1):
        other, border = 1 - axis, far * last[axis]
        facing = [(a, b) for a, b in stretches if onwards * (b[other] - a[other]) > 1.2 * abs(b[axis] - a[axis])]
        inside = [(hypot(a[0] - b[0], a[1] - b[1]), a, b) for a, b in facing if not a[axis] == b[axis] == border]
        outermost = (max if far else min)(point[axis] for point in hull)
        length, a, b = max(inside, default=(0, hull[0], hull[0]))
        if length > LEAST_IN_VIEW * (outermost == border) * sum(abs(a[other] - b[other]) for a, b in facing):
            slope = (b[axis] - a[axis]) / (b[other] - a[other])
            offset = a[axis] + far - slope * (a[other] + 0.5)
            sides.append(Side(offset * pitch[axis], slope * pitch[axis] / pitch[other], in_view=True))
        else:
            sides.append(Side((outermost + far) * pitch[axis], in_view=outermost != border))
    return Piece(*sides)
