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
    rectangles = np.hstack([centres - sizes / 2, sizes]).tolist()
    kept = list(cv2.dnn.NMSBoxes(rectangles, confidences.max(1).tolist(), 0, MAX_OVERLAP))

    extent = (best.shape[1] * boxes.stride, best.shape[0] * boxes.stride)
    return np.stack([centres - sizes / 2, centres + sizes / 2], 1)[kept].clip(0, extent), confidences[kept]
