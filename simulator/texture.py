"""Noise, blending and the camera's sensor: what the renderers paint with."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_node.picture import Pixels

Field = NDArray[np.floating[Any]]  # rows, columns and, if it is a picture, RGB from 0 to 255


def noise(rng: np.random.Generator, shape: tuple[int, ...], across: float, down: float) -> Field:
    """Smooth noise with a deviation near 1, whose features are `across` by `down` pixels."""
    height, width = shape[:2]
    coarse = rng.standard_normal((int(height / down) + 2, int(width / across) + 2), np.float32)
    return np.asarray(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC), np.float32)


def fractal(rng: np.random.Generator, shape: tuple[int, ...], across: float, down: float, octaves: int = 4) -> Field:
    """Noise with ever finer and fainter detail."""
    total = noise(rng, shape, across, down)
    for octave in range(1, octaves):
        total += 0.6**octave * noise(rng, shape, across / 2**octave, down / 2**octave)
    return total


def grid(shape: tuple[int, ...]) -> tuple[Field, Field]:
    """The x and y of pixel centres, as a row and a column that broadcast."""
    return np.arange(shape[1], dtype=np.float32)[None] + 0.5, np.arange(shape[0], dtype=np.float32)[:, None] + 0.5


def ramp(values: Field, start: float, stop: float) -> Field:
    """0 at `start`, easing to 1 at `stop`, which may be the lower of the two."""
    share: Field = np.clip((values - float(start)) / float(stop - start), 0, 1)
    return share * share * (3 - 2 * share)


def tint(colour: ArrayLike, brightness: Field) -> Field:
    return np.stack([brightness * channel for channel in np.asarray(colour, np.float32)], -1)


def blend(picture: Field, paint: ArrayLike, opacity: Field) -> None:
    picture += (np.asarray(paint, np.float32) - picture) * opacity[..., None]


def blur(values: Field, sigma: float) -> Field:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma), np.float32)


def expose(picture: Field, rng: np.random.Generator, grain: float) -> Pixels:
    """As a sensor records it, with noise of `grain` grey levels."""
    noisy = picture + grain * rng.standard_normal((*picture.shape[:2], 1), np.float32)
    return np.clip(noisy, 0, 255).astype(np.uint8)
