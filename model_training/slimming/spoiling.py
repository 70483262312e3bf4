"""A node tells a poor view of a pile by the detector's doubts, so a student has to learn those too."""

import cv2
import numpy as np

from edge_node.picture import Pixels


def spoilt(rng: np.random.Generator, pixels: Pixels) -> Pixels:
    seen, (coarse, blurred, flat, grainy) = pixels.astype(np.float32), rng.random(4) < 0.4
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
