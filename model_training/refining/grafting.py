"""More defects for a pool that has few: laid on its own wood, and often fainter than those that the model found.

A pool holds only what the old model noticed, and may lack whole kinds. Taught on that alone, a model stays blind to
the defects that it missed, and forgets the kinds that it is not shown.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from model_training.learning.examples import UNJUDGED, UNSURE, Example, Examples
from protocol.vocabulary import Box, Finding, Kind
from simulator.boards import PALE_WOOD
from simulator.defects import paint, size_of

PAINTED = Kind.LIVE_KNOT, Kind.DEAD_KNOT, Kind.CRACK, Kind.RESIN, Kind.PITH
STRONGEST = 1.1
FEATHER_PX = 6
LEAST_WOOD_GREY = 50
ATTEMPTS = 6


class Shares(NamedTuple):
    real: float  # of crops get a defect that a grader has labelled
    painted: float
    faintest: float  # the power to which a defect's contrast may be raised


@dataclass(frozen=True)
class Graft:
    kind: int
    factors: NDArray[np.float32]  # by which it darkens the wood, in each colour
    mask: NDArray[np.uint8]
    box: Box


class Grafting:
    def __init__(self, examples: Examples, kinds: Sequence[Kind], shares: Shares) -> None:
        self._examples, self._kinds, self._shares = examples, kinds, shares
        self._donors = [number for number, own in enumerate(examples.kinds) if len(own)]
        self._painted = [kind for kind in PAINTED if kind in kinds]

    def __call__(self, rng: np.random.Generator, crop: Example) -> Example:
        strength = rng.uniform(self._shares.faintest, STRONGEST)
        if rng.random() < self._shares.real and self._donors:
            crop = laid_on(rng, crop, _cut_out(self._examples[int(rng.choice(self._donors))]), strength)
        if rng.random() < self._shares.painted and self._painted:
            kind = self._painted[rng.integers(len(self._painted))]
            crop = laid_on(rng, crop, painted(rng, kind, self._kinds.index(kind)), strength)
        return crop


def _cut_out(donor: Example) -> Graft:
    left, top, right, bottom = donor.boxes[0].round().astype(int).tolist()
    box = Box(left, top, right - left, bottom - top)
    near = box.widened(2 * FEATHER_PX, FEATHER_PX, *donor.mask.shape[::-1])
    wood = np.percentile(donor.pixels[near.slices].reshape(-1, 3), 75, axis=0).astype(np.float32) + 1
    mask = donor.mask[near.slices]
    defect = (mask == donor.kinds[0] + 1).view(np.uint8)
    share = cv2.blur(
        cv2.dilate(defect, np.ones((FEATHER_PX + 1, 2 * FEATHER_PX + 1))).astype(np.float32),
        (2 * FEATHER_PX + 1, FEATHER_PX + 1),
    )
    factors = ((donor.pixels[near.slices] + np.float32(1)) / wood) ** share[..., None]
    return Graft(int(donor.kinds[0]), factors, mask, Box(left - near.left, top - near.top, *box[2:]))


def painted(rng: np.random.Generator, kind: Kind, channel: int) -> Graft:
    width, height = size_of(rng, kind)
    box = Box(width, height // 2, width, height)
    canvas = np.full((2 * height, 3 * width, 3), PALE_WOOD, np.float32)
    paint(rng, canvas, Finding(kind, 1, box))
    mask = np.full(canvas.shape[:2], UNJUDGED, np.uint8)
    mask[box.slices] = UNSURE
    return Graft(channel, canvas.clip(1) / PALE_WOOD.astype(np.float32), mask, box)


def laid_on(rng: np.random.Generator, crop: Example, graft: Graft, strength: float) -> Example:
    """On wood where nothing was found; a long one may run out of the crop. As it was, if there is no room."""
    size = np.array(crop.mask.shape[::-1])
    for _ in range(ATTEMPTS):
        spare = size - graft.box[2:]
        start = rng.integers(np.minimum(spare, 0), np.maximum(spare, 0) + 1)
        (left, top), (right, bottom) = np.clip([start, start + graft.box[2:]], 0, size).tolist()
        place = np.s_[top:bottom, left:right]
        if (crop.mask[place] == UNJUDGED).all() and crop.pixels[place].mean() > LEAST_WOOD_GREY:
            break
    else:
        return crop
    shift = np.column_stack([np.eye(2), start - graft.box[:2]])
    factors = cv2.warpAffine(graft.factors ** np.float32(strength), shift, size.tolist(), borderValue=(1, 1, 1))
    mask = cv2.warpAffine(graft.mask, shift, size.tolist(), flags=cv2.INTER_NEAREST, borderValue=(UNJUDGED,))
    return Example(
        np.asarray(cv2.multiply(crop.pixels, factors, dtype=cv2.CV_8U), np.uint8),
        np.where(crop.mask == UNJUDGED, mask, crop.mask).astype(np.uint8),
        np.vstack([crop.boxes, np.array([left, top, right, bottom], np.float32)]),
        np.r_[crop.kinds, graft.kind],
    )
