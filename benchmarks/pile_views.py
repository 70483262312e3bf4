"""Labelled photographs of piles, remade in other sizes and shapes with their boxes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edge_node import picture
from edge_node.picture import Pixels
from simulator.piles import render_pile


class View(NamedTuple):
    pixels: Pixels
    boxes: np.ndarray  # rows of left, top, width and height

    @property
    def diameter(self) -> float:
        return float(np.median(np.sqrt(self.boxes[:, 2] * self.boxes[:, 3])))


def labelled(path: Path) -> View:
    """A label is a YOLO box or a polygon."""
    pixels, boxes = picture.load(path), []
    for line in filter(str.strip, (path.parents[1] / "labels" / f"{path.stem}.txt").read_text().splitlines()):
        points = np.array(line.split()[1:], float).reshape(-1, 2)
        is_box = len(points) == 2
        boxes.append([points[0] - points[1] / 2, points[1]] if is_box else [points.min(0), np.ptp(points, axis=0)])
    return View(pixels, (np.array(boxes) * pixels.shape[1::-1]).reshape(-1, 4))


def scaled(view: View, across: float, down: float | None = None) -> View:
    interpolation = cv2.INTER_AREA if across < 1 else cv2.INTER_CUBIC
    pixels = cv2.resize(view.pixels, None, fx=across, fy=down or across, interpolation=interpolation)
    return View(pixels, view.boxes * np.tile(np.divide(pixels.shape[1::-1], view.pixels.shape[1::-1]), 2))


def with_ends_of(view: View, diameter_px: float) -> View:
    return scaled(view, diameter_px / view.diameter)


def landing(width: int, height: int) -> View:
    """Rendered, without logs."""
    return View(cv2.resize(render_pile([], np.random.default_rng(0)).pixels, (width, height)), np.empty((0, 4)))


def pasted(view: View, on: View, left: int, top: int) -> View:
    """A negative place is measured from the far side."""
    (height, width), pixels = view.pixels.shape[:2], on.pixels.copy()
    left, top = left + (left < 0) * (pixels.shape[1] - width), top + (top < 0) * (pixels.shape[0] - height)
    pixels[top : top + height, left : left + width] = view.pixels
    return View(pixels, np.vstack([on.boxes, view.boxes + np.array([left, top, 0, 0])]))


def mosaic(views: Sequence[View], columns: int) -> View:
    height, width = np.max([view.pixels.shape[:2] for view in views], axis=0)
    whole = View(np.full((height * -(-len(views) // columns), width * columns, 3), 90, np.uint8), np.empty((0, 4)))
    for index, view in enumerate(views):
        whole = pasted(view, whole, index % columns * width, index // columns * height)
    return whole


def close_up(view: View) -> View:
    """Its largest whole end, filling a picture of 1,000 pixels."""
    ends = view.boxes.round().astype(int)
    ends = ends[
        (ends[:, :2] > 2).all(1) & (ends[:, :2] + ends[:, 2:] < np.subtract(view.pixels.shape[1::-1], 2)).all(1)
    ]
    left, top, width, height = max(ends.tolist(), key=lambda box: box[2] * box[3])
    end = View(view.pixels[top : top + height, left : left + width], np.array([[0, 0, width, height]]))
    return scaled(end, 1000 / max(width, height))


def oblique(view: View) -> View:
    """Three times over, receding in 12 megapixels until the ends are a sixth as high."""
    pixels, boxes = mosaic([view] * 3, 3)
    height, width = pixels.shape[:2]
    frame = np.float32([[0, 0], [width, 0], [width, height], [0, height]])
    turn = cv2.getPerspectiveTransform(frame, np.float32([[0, 0], [4000, 1250], [4000, 1750], [0, 3000]]))
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    rims = boxes[:, :2] + boxes[:, 2:] * (1 + np.stack([np.cos(angles), np.sin(angles)], 1))[:, None] / 2
    rims = cv2.perspectiveTransform(rims, turn)
    warped = cv2.warpPerspective(pixels, turn, (4000, 3000), borderValue=(120, 130, 120))
    return View(warped, np.hstack([rims.min(0), np.ptp(rims, axis=0)]))
