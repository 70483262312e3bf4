"""A node tells a poor view of a pile by the detector's doubts, so a student has to learn those too."""

import cv2
import numpy as np

from edge_node.picture import Pixels
from protocol.vocabulary import Box


def spoilt(rng: np.random.Generator, pixels: Pixels) -> Pixels:
    seen, (hidden, coarse, blurred, flat, grainy) = pixels.astype(np.float32), rng.random(5) < 0.35
    if hidden:  # by a drop, a sheet or a flare
        height, width = seen.shape[0] // 2, seen.shape[1] // 2
        left, top = rng.integers((width, height)).tolist()
        rows, columns = Box(left, top, width, height).slices
        blur = 2 * int(rng.integers(10, 50)) + 1
        seen[rows, columns] = cv2.blur(seen[rows, columns], (blur, blur)) if blur > 45 else rng.uniform(0, 255, 3)
    if coarse:
        share = rng.uniform(0.08, 0.5)
        small = cv2.resize(seen, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)
        seen = np.asarray(cv2.resize(small, seen.shape[1::-1]), np.float32)
    if blurred:
        across, down = np.exp(rng.uniform(-0.5, 2.5) + rng.uniform(-0.5, 0.5, 2))
        seen = np.asarray(cv2.GaussianBlur(seen, (0, 0), across, sigmaY=down), np.float32)
    if flat:  # by haze, dusk or glare
        contrast = rng.uniform(0.25, 1.6)
        seen = seen * contrast + rng.uniform(0, 220) * max(0, 1 - contrast)
    if grainy:
        seen += rng.standard_normal(seen.shape, np.float32) * rng.uniform(1, 5) ** 2
    return seen.clip(0, 255).astype(np.uint8)
