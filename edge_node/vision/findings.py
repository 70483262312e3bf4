"""Reads findings off the network's maps."""

from math import ceil, floor, log

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.vision.network import Map
from edge_node.vision.window import Window
from protocol.vocabulary import Box, Finding, Kind

MAX_OVERLAP = 0.4  # intersection over union, whatever the kinds: one defect is one finding
LEAST_ALTERNATIVE = 0.1
MAX_OUTLINE_POINTS = 32
OUTLINE_TOLERANCE = 0.8  # network pixels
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


def read_findings(maps: dict[str, Map], kinds: tuple[Kind, ...], threshold: float, window: Window) -> list[Finding]:
    """Most confident first, in the pixels of the picture."""
    corners, confidences = read_boxes(maps, threshold)
    in_picture = window.to_picture(corners).round().astype(int).reshape(-1, 4).tolist()
    findings = []
    for found, (left, top, right, bottom), by_kind in zip(corners, in_picture, confidences.tolist(), strict=True):
        if right > left and bottom > top:
            (confidence, kind), *others = sorted(zip(by_kind, kinds, strict=True), reverse=True)
            least = min(threshold, LEAST_ALTERNATIVE)
            alternatives = {other: round(chance, 3) for chance, other in others[:2] if chance >= least}
            box = Box(left, top, right - left, bottom - top)
            outline = _outline(maps["mask"], found, window, box) if "mask" in maps else ()
            findings.append(Finding(kind, round(confidence, 3), box, outline, alternatives))
    return findings


def _outline(mask: Map, corners: NDArray[np.floating], window: Window, box: Box) -> tuple[tuple[int, int], ...]:
    """The largest contour, inside the box, of where a defect is more likely than clear wood."""
    (left, top), (right, bottom) = corners.tolist()
    left, top, right, bottom = floor(left), floor(top), ceil(right), ceil(bottom)
    stride = mask.stride
    column, row = max(0, left // stride - 1), max(0, top // stride - 1)
    odds = np.exp(mask.real(mask.cells[row : bottom // stride + 2, column : right // stride + 2]))
    clear = cv2.resize(odds[..., 0] / odds.sum(2), None, fx=stride, fy=stride)
    inside = clear[top - row * stride : bottom - row * stride, left - column * stride : right - column * stride]
    contours, _ = cv2.findContours((inside < 0.5).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return ()
    contour, tolerance = max(contours, key=cv2.contourArea), OUTLINE_TOLERANCE
    while len(corner_points := cv2.approxPolyDP(contour, tolerance, closed=True)) > MAX_OUTLINE_POINTS:
        tolerance *= 1.5
    if len(corner_points) < 3:
        return ()
    points = window.to_picture(corner_points[:, 0] + np.array([left + 0.5, top + 0.5])).astype(int)
    points = points.clip(box[:2], (box.right - 1, box.bottom - 1))
    return tuple((x, y) for x, y in points.tolist())
