"""A first, cheap pass over a picture: its gradients and eight-direction differences, on a thumbnail."""

from dataclasses import dataclass
from math import ceil, sqrt

import cv2
import numpy as np

from edge_node.picture import Pixels, resize, to_grey
from protocol.vocabulary import Box

THUMBNAIL_PIXELS = 30_000
DIFFERENCE_THRESHOLD = 4  # grey levels; sensor noise stays under it once the picture is shrunk
GRADIENT_THRESHOLD = 12  # the same, after Sobel's gain
GRADIENT_CAP = 40  # so that one hard edge does not outvote the grain
TEXTURED_SHARE = 0.02  # of a row or column
NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Survey:
    pixels: Pixels
    grey: Pixels  # at full size
    thumbnail: Pixels
    differences: Pixels  # of each thumbnail pixel, the largest to its eight neighbours
    textured: Box | None  # the region of interest, at full size: all that is not a plain margin
    uprightness: float  # above 1 where the grain runs up the picture, below 1 where it runs across

    def in_thumbnail(self, box: Box) -> tuple[slice, slice]:
        down, across = np.divide(self.thumbnail.shape, self.grey.shape)
        return (
            slice(int(box.top * down), ceil(box.bottom * down)),
            slice(int(box.left * across), ceil(box.right * across)),
        )


def survey(pixels: Pixels) -> Survey:
    grey = to_grey(pixels)
    height, width = grey.shape
    shrink = max(1, round(sqrt(grey.size / THUMBNAIL_PIXELS)))
    thumbnail = resize(grey, max(3, width // shrink), max(3, height // shrink))

    brightest, darkest = cv2.dilate(thumbnail, NEIGHBOURS), cv2.erode(thumbnail, NEIGHBOURS)
    differences = np.maximum(brightest - thumbnail, thumbnail - darkest).astype(np.uint8, copy=False)
    across, down = (cv2.convertScaleAbs(gradient) for gradient in cv2.spatialGradient(thumbnail))
    active = (differences > DIFFERENCE_THRESHOLD) & (cv2.add(across, down) > GRADIENT_THRESHOLD)

    columns = _span(active.view(np.uint8), 0, width)
    rows = _span(active.view(np.uint8), 1, height)
    textured = Box(columns[0], rows[0], columns[1] - columns[0], rows[1] - rows[0]) if columns and rows else None
    votes_across, votes_down = (
        cv2.mean(cv2.threshold(gradient, GRADIENT_CAP, 0, cv2.THRESH_TRUNC)[1])[0] + 0.01 for gradient in (across, down)
    )
    return Survey(pixels, grey, thumbnail, differences, textured, votes_across / votes_down)


def _span(active: Pixels, axis: int, full_length: int) -> tuple[int, int] | None:
    shares = cv2.reduce(active, axis, cv2.REDUCE_AVG, dtype=cv2.CV_32F).ravel()
    found = np.flatnonzero(shares >= TEXTURED_SHARE)
    if not len(found):
        return None
    return int(found[0]) * full_length // len(shares), (int(found[-1]) + 1) * full_length // len(shares)
