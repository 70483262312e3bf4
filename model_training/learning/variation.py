"""Varied crops of the examples: other sizes, mirror images, other light, other cameras."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node import picture
from edge_node.picture import Pixels
from edge_node.vision.model import Description
from edge_node.vision.presenting import BELT_GREY
from model_training.learning.examples import Example, Examples
from protocol.vocabulary import Box, Kind, Subject
from simulator.wormholes import paint_wormholes

AS_CAPTURED_SHARE = 0.45  # of a board's crops keep its size
ON_A_LABEL_SHARE = 0.6  # of crops are placed to hold a label
MOST_WORMHOLES = 4
RARE_KIND_POWER = 0.2  # a picture is drawn more often by this power of how rare its rarest kind is
END_DIAMETERS_PX = (14, 110)
LEAST_VISIBLE_PX, LEAST_VISIBLE_SHARE = 5, 0.5  # a label that a crop cuts needs one of the two


@dataclass(frozen=True)
class Variation:
    examples: Examples
    description: Description
    wormy_share: float  # of crops get painted wormholes
    adding: Callable[[np.random.Generator, Example], Example] | None = None  # other defects

    def chances(self) -> NDArray[np.float64]:
        """Of each example being drawn."""
        kinds = self.examples.kinds
        counts = np.bincount(np.concatenate(kinds))
        weights = np.array([(counts.max() / counts[own]).max(initial=1) for own in kinds]) ** RARE_KIND_POWER
        return np.asarray(weights / weights.sum())

    def crop(self, rng: np.random.Generator, number: int, width: int, height: int) -> Example:
        example = self.examples[number]
        zoom = self._zoom(rng, example)
        crop = _cut(rng, example, np.array([width, height]), zoom)
        if self.adding:
            crop = self.adding(rng, crop)
        if rng.random() < self.wormy_share:
            crop = with_wormholes(rng, crop, self.description.kinds.index(Kind.WORMHOLE), float(zoom[0]))
        return Example(_photographed(rng, crop.pixels), crop.mask, crop.boxes, crop.kinds)

    def _zoom(self, rng: np.random.Generator, example: Example) -> NDArray[np.float64]:
        if self.description.subject is Subject.PILE:
            sides = example.boxes[:, 2:] - example.boxes[:, :2]
            diameter = np.median(sides) if len(sides) else self.description.timber_px
            return np.asarray(min(3, _between(rng, *END_DIAMETERS_PX) / diameter) * np.exp(rng.normal(0, 0.08, 2)))
        if rng.random() < AS_CAPTURED_SHARE:
            return np.ones(2)
        along = _between(rng, 1.2, 2.6) if rng.random() < 0.15 else _between(rng, 0.8, 1.35)
        return np.asarray(np.array([1, along]) * _between(rng, 0.78, 1.3))


def _between(rng: np.random.Generator, least: float, most: float) -> float:
    return float(np.exp(rng.uniform(log(least), log(most))))


def _cut(rng: np.random.Generator, example: Example, size: NDArray[np.int64], zoom: NDArray[np.float64]) -> Example:
    spare = np.array(example.mask.shape[::-1]) * zoom - size
    start = rng.uniform(-0.1, 1.1, 2) * spare
    if len(example.boxes) and rng.random() < ON_A_LABEL_SHARE:
        start = rng.choice(example.boxes).reshape(2, 2).mean(0) * zoom - rng.uniform(0.1, 0.9, 2) * size
    start = start.clip(np.minimum(spare, 0), np.maximum(spare, 0)).round()
    mirrored = rng.random(2) < 0.5
    gain, shift = np.where(mirrored, -zoom, zoom), np.where(mirrored, size + start, -start)
    warp = np.column_stack([np.diag(gain), shift + gain / 2 - 0.5])
    pixels = cv2.warpAffine(example.pixels, warp, size.tolist(), borderValue=(BELT_GREY,) * 3)
    mask = cv2.warpAffine(example.mask, warp, size.tolist(), flags=cv2.INTER_NEAREST)

    whole = np.sort(example.boxes.reshape(-1, 2, 2) * gain + shift, 1)
    boxes = whole.clip(0, size)
    needed = np.minimum(LEAST_VISIBLE_PX, LEAST_VISIBLE_SHARE * (whole[:, 1] - whole[:, 0]))
    kept = (boxes[:, 1] - boxes[:, 0] >= needed).all(1)
    boxes = boxes[kept].reshape(-1, 4).astype(np.float32)
    return Example(np.asarray(pixels, np.uint8), np.asarray(mask, np.uint8), boxes, example.kinds[kept])


def with_wormholes(rng: np.random.Generator, crop: Example, kind: int, scale: float) -> Example:
    taken = [Box(left, top, right - left, low - top) for left, top, right, low in crop.boxes.astype(int).tolist()]
    holes = paint_wormholes(rng, crop.pixels, taken, int(rng.integers(MOST_WORMHOLES)) + 1, scale)
    for box, shape in holes:
        crop.mask[box.slices][shape] = kind + 1
    boxes = np.array([(box.left, box.top, box.right, box.bottom) for box, _ in holes], np.float32).reshape(-1, 4)
    return Example(crop.pixels, crop.mask, np.vstack([crop.boxes, boxes]), np.r_[crop.kinds, np.full(len(holes), kind)])


def _photographed(rng: np.random.Generator, pixels: Pixels) -> Pixels:
    """Painted holes pass through this too, so that a cleaner edge than the wood's does not give them away."""
    if rng.random() < 0.7:
        gains = np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.035, 3))
        curves = 255 * gains * np.linspace(0, 1, 256)[:, None] ** _between(rng, 0.8, 1.25)
        pixels = np.asarray(cv2.LUT(pixels, curves.clip(0, 255).round().astype(np.uint8)[None]), np.uint8)
    if (chance := rng.random()) < 0.25:
        saturation = 0 if chance < 0.08 else rng.uniform(0.5, 1.3)
        mixing = saturation * np.eye(3) + (1 - saturation) * np.array([0.299, 0.587, 0.114])
        pixels = np.asarray(cv2.transform(pixels, mixing), np.uint8)
    if rng.random() < 0.15:
        pixels = np.asarray(cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.1)), np.uint8)
    if rng.random() < 0.1:
        grain = rng.standard_normal((*pixels.shape[:2], 1), np.float32) * rng.uniform(1, 6)
        pixels = (pixels + grain).clip(0, 255).astype(np.uint8)
    return picture.decode(picture.to_jpeg(pixels, int(rng.integers(60, 96)))) if rng.random() < 0.25 else pixels
