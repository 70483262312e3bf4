"""Reads boxes off the network's maps."""

from math import ceil, log

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.vision.network import Map

Floats = NDArray[np.floating]

MAX_OVERLAP = 0.4  # intersection over union, whatever the kinds: one defect is one finding
NEIGHBOURS = np.ones((3, 3), np.uint8)
LEAST_VOTE, AGREEING = 0.05, 0.5  # the confidence and the overlap with which a cell has a say in a box
AT_ONCE = 32  # boxes that are held against all others, which bounds the memory


def read_boxes(maps: dict[str, Map], threshold: float, voting: bool = False) -> tuple[Floats, Floats]:
    """Each box's two corners in network pixels, and its confidence for each kind; most confident first.

    With `voting`, a box's top and bottom are the mean of all boxes that agree with it, which steadies the ends of long
    defects. Its sides are left alone: a vote makes wide knots too narrow.
    """
    scores = maps["scores"]
    best = np.maximum.reduce(np.ascontiguousarray(scores.cells.transpose(2, 0, 1))).astype(np.int16)
    rows, columns = np.nonzero(best >= _code(scores, min(threshold, LEAST_VOTE) if voting else threshold))
    peaks = best[rows, columns] >= cv2.dilate(best, NEIGHBOURS)[rows, columns].clip(_code(scores, threshold))
    if not peaks.any():
        return np.empty((0, 2, 2)), np.empty((0, scores.cells.shape[2]))

    every, confidences = _corners(maps["boxes"], rows, columns), chance(scores.real(scores.cells[rows, columns]))
    surest = confidences.max(1)
    kept = np.flatnonzero(peaks)[distinct(every[peaks], surest[peaks], 0)]
    every = every.clip(0, (best.shape[1] * scores.stride, best.shape[0] * scores.stride))
    if not voting:
        return every[kept], confidences[kept]
    weights, sides, corners = (surest >= LEAST_VOTE) * surest**2, every[:, 1] - every[:, 0], every[kept]
    areas = sides[:, 0] * sides[:, 1]
    for first in range(0, len(kept), AT_ONCE):
        some = corners[first : first + AT_ONCE]
        shared = shared_areas(some, every)
        votes = weights * (shared > AGREEING * (areas + areas[kept[first : first + AT_ONCE], None] - shared))
        totals = votes.sum(1, keepdims=True)
        np.divide(votes @ every[:, :, 1], totals, out=some[:, :, 1], where=totals > 0)
    return corners, confidences[kept]


def distinct(corners: Floats, confidences: Floats, threshold: float) -> list[int]:
    """The boxes above the threshold that overlap no more confident one; most confident first."""
    rectangles = np.hstack([corners[:, 0], corners[:, 1] - corners[:, 0]]).tolist()
    return list(cv2.dnn.NMSBoxes(rectangles, confidences.tolist(), threshold, MAX_OVERLAP))


def shared_areas(boxes: Floats, others: Floats) -> Floats:
    """A row for each of `boxes`."""
    starts, ends = np.maximum(boxes[:, None, 0], others[:, 0]), np.minimum(boxes[:, None, 1], others[:, 1])
    sides = np.maximum(ends - starts, 0)
    return np.asarray(sides[..., 0] * sides[..., 1])


def chance(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-logits)))


def _code(scores: Map, confidence: float) -> int:
    """The least that stands for so much."""
    return ceil(log(confidence / (1 - confidence)) / scores.step + scores.zero)


def _corners(boxes: Map, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Floats:
    values = boxes.real(boxes.cells[rows, columns])
    sizes = boxes.stride * np.exp(values[:, 2:])
    centres = (np.stack([columns, rows], 1) + 0.5) * boxes.stride + values[:, :2] * (sizes + boxes.stride) / 4
    return np.stack([centres - sizes / 2, centres + sizes / 2], 1)
