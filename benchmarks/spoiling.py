"""Ways to spoil a photograph of 640 x 640, each at several strengths from harmless to hopeless."""

from collections.abc import Callable

import cv2
import numpy as np

from edge_node import picture
from edge_node.picture import Pixels


def grainy(pixels: np.ndarray, grain: float) -> Pixels:
    noise = np.random.default_rng(0).standard_normal(pixels.shape, np.float32)
    return (pixels + grain * noise + 0.5).clip(0, 255).astype(np.uint8)


def compressed(pixels: Pixels, quality: float) -> Pixels:
    return picture.decode(picture.to_jpeg(pixels, int(quality)))


def defocused(pixels: Pixels, sigma_px: float) -> Pixels:
    return grainy(cv2.GaussianBlur(pixels, (0, 0), sigma_px), 1.5)


def shaken(pixels: Pixels, length_px: float) -> Pixels:
    side = int(length_px)
    rise = side // 4 * (int(pixels.sum()) % 3)  # in one of three directions
    path = cv2.line(np.zeros((side, side), np.float32), (0, side // 2 - rise), (side - 1, side // 2 + rise), 1)
    return grainy(cv2.filter2D(pixels, -1, path / path.sum()), 1.5)


def shrunk(pixels: Pixels, times: float) -> Pixels:
    return compressed(cv2.resize(pixels, None, fx=1 / times, fy=1 / times, interpolation=cv2.INTER_AREA), 85)


def enlarged(pixels: Pixels, times: float, interpolation: int = cv2.INTER_CUBIC) -> Pixels:
    return cv2.resize(shrunk(pixels, times), pixels.shape[1::-1], interpolation=interpolation)


def fogged(pixels: Pixels, contrast_left: float) -> Pixels:
    """In banks: some parts keep more of their contrast than others."""
    banks = np.random.default_rng(int(pixels.sum())).uniform(0.75, 1.25, (4, 4)).astype(np.float32)
    clear = contrast_left ** cv2.resize(banks, pixels.shape[1::-1])[..., None]
    return compressed(grainy(pixels * clear + 205 * (1 - clear), 2), 85)


def darkened(pixels: Pixels, light: float) -> Pixels:
    return compressed(grainy(pixels * np.float32(light), 3), 85)


def amplified(pixels: Pixels, grain: float) -> Pixels:
    """Night, with the camera's gain turned up."""
    return compressed(grainy(pixels * np.float32(0.4) + 15, grain), 85)


def overexposed(pixels: Pixels, times: float) -> Pixels:
    return cv2.convertScaleAbs(pixels, alpha=times)


SPOILS: dict[str, tuple[Callable[[Pixels, float], Pixels], tuple[float, ...]]] = {
    "out of focus, sigma in px": (defocused, (1, 2, 3, 4, 6, 9, 15)),
    "shaken, px": (shaken, (7, 13, 21, 35, 61)),
    "shrunk, times": (shrunk, (2, 3, 4, 5)),
    "shrunk and enlarged, times": (enlarged, (2, 4, 6, 8, 12, 20)),
    "in blocks, px": (lambda pixels, times: enlarged(pixels, times, cv2.INTER_NEAREST), (3, 5, 8, 16)),
    "JPEG, quality": (compressed, (20, 10, 5, 1)),
    "fog, contrast left": (fogged, (0.6, 0.35, 0.2, 0.1, 0.05, 0.02)),
    "dusk, light left": (darkened, (0.4, 0.2, 0.1, 0.05)),
    "night at high gain, noise": (amplified, (8, 15, 25, 40, 60)),
    "overexposed, times": (overexposed, (1.5, 2, 3, 5)),
}
