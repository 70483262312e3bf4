"""What the reviewer learns from: the detector's own boxes on varied pictures, each with the label nearest to it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from edge_node.picture import Pixels
from edge_node.vision.findings import Floats
from edge_node.vision.review import centres_and_sizes, extent, hints_for
from model_training.learning.detector_loss import overlaps
from model_training.learning.examples import SUSPECT, UNJUDGED, Example
from model_training.learning.variation import Variation

FRAMES_AT_ONCE = 8
MOST_A_FRAME = 24
ROOM = 1.35  # times the close-up is kept, so that it can be shifted and scaled
NEAR = 0.3  # the overlap from which a box is taught its label's kind and place
LOOSE = 0.1  # the same, if it holds the whole label: the detector draws a wide box round a tiny hole
SURE = 0.2  # a box on no label and with less confidence than this is drawn less often, and weighs more


Find = Callable[[Sequence[Pixels]], Iterable[tuple[Floats, Floats]]]  # a detector's corners and scores on each


class Candidate(NamedTuple):
    """Places are in the pixels of its surroundings."""

    centre: Floats
    size: Floats
    hints: Floats
    label: Floats  # its left, top, right and bottom
    kind: int  # -1 if no label is near
    weight: float


class ReviewExamples:
    """Their surroundings, with the mask as a fourth channel, are written to `path` once and read back one by one."""

    def __init__(self, path: Path, frames: Iterable[list[tuple[Pixels, Candidate]]]) -> None:
        self._index: list[tuple[int, tuple[int, ...], Candidate]] = []
        with path.open("wb") as file:
            for surroundings, candidate in (pair for frame in frames for pair in frame):
                self._index.append((file.tell(), surroundings.shape, candidate))
                file.write(surroundings.tobytes())
        self._pixels = np.asarray(np.memmap(path, np.uint8, "r")) if self._index else np.empty(0, np.uint8)
        self._ends = np.cumsum([1 / candidate.weight for *_, candidate in self._index])

    def __len__(self) -> int:
        return len(self._index)

    def draw(self, rng: np.random.Generator, count: int) -> Iterator[tuple[Pixels, Candidate]]:
        for number in np.searchsorted(self._ends, rng.uniform(0, self._ends[-1], count)):
            start, shape, candidate = self._index[number]
            yield self._pixels[start : start + prod(shape)].reshape(shape), candidate


def gather(
    find: Find, variation: Variation, frames: int, rng: np.random.Generator, size: tuple[int, int]
) -> Iterator[list[tuple[Pixels, Candidate]]]:
    """A list for each frame. The variation matters: on pictures as it learned them, the detector is too good."""
    pictures = len(variation.examples)
    order: NDArray[np.int64] = np.resize(rng.permutation(pictures), frames)
    varied = (variation.crop(rng, number, *size) for number in order.tolist())
    while crops := list(islice(varied, FRAMES_AT_ONCE)):
        for crop, boxes in zip(crops, find([crop.pixels for crop in crops]), strict=True):
            yield list(_labelled(crop, *(part[:MOST_A_FRAME] for part in boxes)))


def _is_unjudged(crop: Example, corners: Floats) -> bool:
    (left, top), (right, bottom) = corners.astype(int).tolist()
    inside = crop.mask[top : bottom + 1, left : right + 1]
    return bool(2 * np.isin(inside, (SUSPECT, UNJUDGED)).sum() > inside.size)


def _labelled(crop: Example, corners: Floats, scores: Floats) -> Iterator[tuple[Pixels, Candidate]]:
    found = zip(corners, *centres_and_sizes(corners), hints_for(corners, scores), scores.max(1), strict=True)
    for box, centre, size, hints, confidence in found:
        reach = ROOM * extent(size) / 2
        (left, top), (right, bottom) = np.array([centre - reach, centre + reach + 1]).clip(0).astype(int)
        overlap = overlaps(torch.from_numpy(box.reshape(1, 4)), torch.from_numpy(crop.boxes))[0].numpy()
        held = ((crop.boxes[:, :2] >= box[0] - 1) & (crop.boxes[:, 2:] <= box[1] + 1)).all(1)
        overlap *= overlap >= np.where(held, LOOSE, NEAR)
        if overlap.any():
            label, kind, weight = crop.boxes[overlap.argmax()], int(crop.kinds[overlap.argmax()]), 1.0
        elif _is_unjudged(crop, box):
            continue
        else:
            label, kind, weight = box.ravel(), -1, max(1.0, SURE / float(confidence))
        candidate = Candidate(centre - (left, top), size, hints, label - (left, top, left, top), kind, weight)
        mask = crop.mask[top:bottom, left:right]
        defect = np.where(mask >= SUSPECT, 128, 255 * (mask > 0)).astype(np.uint8)
        yield np.dstack([crop.pixels[top:bottom, left:right], defect]), candidate
