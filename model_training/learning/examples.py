"""Labelled pictures in the geometry that the network reads, kept on disk so that a folder may be of any size."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import sqrt
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels
from edge_node.vision.model import Description
from edge_node.vision.presenting import presented
from edge_node.vision.window import Window
from model_training.calibration import load
from model_training.excerpts import Excerpt
from model_training.labelled import Label, Labelled
from protocol.vocabulary import Box, Subject

UNSURE = 255  # in a mask: inside a label that is only a box, where the defect may or may not be
UNJUDGED, SUSPECT = 254, 253  # in a crop from the pool: no grader has looked; and the node found something there
JUDGED_MARGIN_PX = 4
CORE = 0.8  # of such a box: the ellipse that is taken to be the defect
LEAST_SIDE_PX = 2
PILE_DETAIL = 2  # a pile is kept at this many times the size that the network reads best, to be enlarged


@dataclass(frozen=True)
class Example:
    pixels: Pixels
    mask: NDArray[np.uint8]  # 0 for clear wood, or 1 + the index of the kind, or from SUSPECT up if it is not known
    boxes: NDArray[np.float32]  # left, top, right, bottom
    kinds: NDArray[np.int64]


class Examples:
    """Written to `path` once, and read back one at a time."""

    def __init__(self, path: Path, examples: Iterable[Example]) -> None:
        self._path = path
        self._index: list[tuple[int, tuple[int, ...], NDArray[np.float32], NDArray[np.int64]]] = []
        with path.open("wb") as file:
            for example in examples:
                self._index.append((file.tell(), example.mask.shape, example.boxes, example.kinds))
                file.write(example.pixels.tobytes() + example.mask.tobytes())

    def __len__(self) -> int:
        return len(self._index)

    def __getitem__(self, number: int) -> Example:
        start, (height, width), boxes, kinds = self._index[number]
        pixels, mask = np.split(np.memmap(self._path, np.uint8, "r", start, 4 * height * width), [3 * height * width])
        return Example(pixels.reshape(height, width, 3), mask.reshape(height, width), boxes, kinds)

    @property
    def kinds(self) -> list[NDArray[np.int64]]:
        """Of each example's labels."""
        return [kinds for *_, kinds in self._index]


def examples_of(labelled: Labelled, description: Description) -> Iterator[Example]:
    """One for a pile, or for each board in the picture."""
    pixels = load(labelled.picture)
    if isinstance(labelled, Excerpt):
        yield _partly_labelled(labelled, pixels, description)
        return
    to_picture = np.divide(pixels.shape[1::-1], (labelled.width, labelled.height))
    if description.subject is Subject.BOARD:
        views = [(shown.pixels, shown.window) for shown in presented(pixels, description)]
    else:
        scale = _pile_scale(labelled, description) / sqrt(to_picture.prod())
        window = Window.around(Box(0, 0, *pixels.shape[1::-1]), pixels, min(1, scale))
        views = [(window.cut(pixels), window)]
    for seen, window in views:
        origin, *axes = window.to_network(np.array([(0, 0), (1, 0), (0, 1)]) * to_picture)
        yield _labelled(seen, np.column_stack([*(axes - origin), origin]), labelled.labels, description)


def _partly_labelled(excerpt: Excerpt, pixels: Pixels, description: Description) -> Example:
    seen = excerpt.seen(pixels)
    scale = np.divide(seen.shape[1::-1], (excerpt.width, excerpt.height))
    example = _labelled(seen, np.column_stack([np.diag(scale), (0, 0)]), excerpt.labels, description)

    def round_about(box: Box) -> tuple[slice, slice]:
        placed = Box(*(np.array(box) * np.tile(scale, 2)).round().astype(int).tolist())
        return placed.widened(JUDGED_MARGIN_PX, JUDGED_MARGIN_PX, *seen.shape[1::-1]).slices

    rest = np.full_like(example.mask, UNJUDGED)
    rest[round_about(excerpt.judged)] = 0
    for box in excerpt.others:
        rest[round_about(box)] = SUSPECT
    np.copyto(example.mask, rest, where=example.mask == 0)
    return example


def _pile_scale(labelled: Labelled, description: Description) -> float:
    if not labelled.labels:
        return sqrt(description.width * description.height / (labelled.width * labelled.height))
    diameter = np.median([sqrt(label.box.width * label.box.height) for label in labelled.labels])
    return float(PILE_DETAIL * description.timber_px / diameter)


def _labelled(seen: Pixels, warp: NDArray[np.float64], labels: Sequence[Label], description: Description) -> Example:
    """`warp` is the affine map from the labels' frame to `seen`."""
    mask, boxes, kinds = np.zeros(seen.shape[:2], np.uint8), [], []
    for label in sorted(labels, key=lambda label: -label.box.width * label.box.height):
        # The middles of the sides: the corners of a box that is turned a little would widen it.
        sides = np.array([(0, 0.5), (1, 0.5), (0.5, 0), (0.5, 1)]) * label.box[2:] + label.box[:2]
        points = (sides @ warp[:, :2].T + warp[:, 2]).clip(0, seen.shape[1::-1])
        low, high = points.min(0), points.max(0)
        if (high - low).min() <= 0:
            continue
        middle, half = (low + high) / 2, np.maximum(high - low, LEAST_SIDE_PX) / 2
        boxes.append([*(middle - half), *(middle + half)])
        kinds.append(description.kinds.index(label.kind))
        start = np.floor(low).astype(int)
        _draw(mask, Box(*start, *(np.ceil(high).astype(int) - start)), label, warp, kinds[-1] + 1)
    return Example(seen, mask, np.array(boxes, np.float32).reshape(-1, 4), np.array(kinds, np.int64))


def _draw(mask: NDArray[np.uint8], box: Box, label: Label, warp: NDArray[np.float64], value: int) -> None:
    inside = mask[box.slices]
    if label.shape is None:
        y, x = np.ogrid[-1 : 1 : (2 * box.height + 1) * 1j, -1 : 1 : (2 * box.width + 1) * 1j]
        inside[inside == 0] = UNSURE
        inside[np.hypot(x, y)[1::2, 1::2] <= CORE] = value
        return
    shift = warp[:, :2] @ np.add(label.box[:2], 0.5) + warp[:, 2] - box[:2] - 0.5  # OpenCV counts from pixel centres
    covered = cv2.warpAffine(label.shape.view(np.uint8) * 255, np.column_stack([warp[:, :2], shift]), box[2:])
    inside[covered > 127] = value
