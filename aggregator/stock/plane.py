"""Log ends on the plane of a pile's face: mapping them from one view of it to another, and measuring them."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from aggregator.stock.volume import Diameter
from protocol.discs import Discs
from protocol.vocabulary import Box, Look, Point

Mapping = NDArray[np.float64]  # 3 x 3, projective
Ends = NDArray[np.float64]  # a row each: x and y of the centre, width and height

AT_THE_FRAME = 0.1  # of an end's size


def ends_of(look: Look) -> Ends:
    ends = np.array([end.box for end in look.findings], float).reshape(-1, 4)
    ends[:, :2] += ends[:, 2:] / 2
    return ends


def as_discs(ends: Ends) -> Discs:
    return np.column_stack([ends[:, :2], ends[:, 2:].mean(1)])


def in_polygon(discs: Discs, polygon: Sequence[Point] | None) -> NDArray[np.bool_]:
    """Whether each centre is. Without a polygon, all are."""
    if not polygon:
        return np.ones(len(discs), bool)
    outline = np.array(polygon, np.float32)
    return np.array([cv2.pointPolygonTest(outline, (x, y), False) >= 0 for x, y in discs[:, :2].tolist()], bool)


def shift(across: float, down: float) -> Mapping:
    return np.array([[1, 0, across], [0, 1, down], [0, 0, 1]], float)


def inverse(mapping: ArrayLike) -> Mapping:
    return np.asarray(np.linalg.inv(np.asarray(mapping, float)), float)


def mapped(mapping: Mapping, rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rows that start with x and y; any further columns are lengths at that place. Past the horizon they are 0."""
    centres, stretch = _local(mapping, rows)
    return np.column_stack([centres, rows[:, 2:] * np.sqrt(abs(np.linalg.det(stretch)))[:, None]])


def diameters(mapping: Mapping, ends: Ends, picture: Box) -> list[Diameter | None]:
    """A round end's box is its diameter times the pixels a millimetre, each way."""
    _, stretch = _local(mapping, ends)
    reach = np.linalg.norm(stretch, axis=1)[:, ::-1]
    both = ends[:, 2:] * abs(np.linalg.det(stretch))[:, None] / np.maximum(reach, 1e-12)
    # An end that the frame cuts one way is as thick as it is the other way.
    reach = (0.5 + AT_THE_FRAME) * ends[:, 2:]
    cut = (ends[:, :2] - reach < picture[:2]) | (ends[:, :2] + reach > (picture.right, picture.bottom))
    both = np.where(cut, both.max(1, keepdims=True, initial=0), both)
    return [Diameter(round((a + b) / 2, 1), round(min(a, b), 1)) if a and b else None for a, b in both.tolist()]


def _local(mapping: Mapping, rows: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Where each point goes, and the mapping's derivative there."""
    lifted = rows[:, :2] @ mapping[:, :2].T + mapping[:, 2]
    ahead, depth = lifted[:, 2:] > 1e-6, np.maximum(lifted[:, 2:], 1e-6)
    centres = lifted[:, :2] / depth
    return centres, (mapping[:2, :2] - centres[:, :, None] * mapping[2, :2]) * (ahead / depth)[:, :, None]
