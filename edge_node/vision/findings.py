"""Reads boxes off the network's maps."""

from math import log

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.vision.network import Map

MAX_OVERLAP = 0.4  # intersection over union, whatever the kinds: one defect is one finding
NEIGHBOURS = np.ones((3, 3), np.uint8)


def read_boxes(maps: dict[str, Map], threshold: float) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Each box's two corners in network pixels, and its confidence for each kind; most confident first."""
    scores, boxes = maps["scores"], maps["boxes"]
    best = np.maximum.reduce(np.ascontiguousarray(scores.cells.transpose(2, 0, 1))).astype(np.int16)
    candidates = best >= log(threshold / (1 - threshold)) / scores.step + scores.zero
    rows, columns = np.nonzero(candidates & (best == cv2.dilate(best, NEIGHBOURS)))
    if not len(rows):
        return np.empty((0, 2, 2)), np.empty((0, scores.cells.shape[2]))

    confidences = 1 / (1 + np.exp(-scores.real(scores.cells[rows, columns])))
    values = boxes.real(boxes.cells[rows, columns])
    sizes = boxes.stride * np.exp(values[:, 2:])
    centres = (np.stack([columns, rows], 1) + 0.5) * boxes.stride + values[:, :2] * (sizes + boxes.stride) / 4
    corners = np.stack([centres - sizes / 2, centres + sizes / 2], 1)
    kept = distinct(corners, confidences.max(1), 0)
    return corners[kept].clip(0, (best.shape[1] * boxes.stride, best.shape[0] * boxes.stride)), confidences[kept]


def distinct(corners: NDArray[np.floating], confidences: NDArray[np.floating], threshold: float) -> list[int]:
    """The boxes above the threshold that overlap no more confident one; most confident first."""
    rectangles = np.hstack([corners[:, 0], corners[:, 1] - corners[:, 0]]).tolist()
    return list(cv2.dnn.NMSBoxes(rectangles, confidences.tolist(), threshold, MAX_OVERLAP))
