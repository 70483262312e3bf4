"""Windows of sound wood, and the same with noise on them, which the autoencoder learns to take off again.

The noise is blots of any shape, size and colour, and imitates no defect. Without it, a network this small that can
rebuild fine grain rebuilds a scratch as well.
"""

from collections.abc import Sequence
from math import cos, log, pi, sin

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits, max_pool2d, smooth_l1_loss

from edge_node.vision.sound import CHANNELS, CODES_A_UNIT, NEUTRAL, Wood
from model_training.sound.network import Autoencoder
from protocol.vocabulary import Box
from simulator.texture import Field, grid, noise

WIDTH, HEIGHT, BATCH = 128, 64, 16
LEAST, MOST = -NEUTRAL / CODES_A_UNIT, (255 - NEUTRAL) / CODES_A_UNIT
FULL_SIZE = 0.25  # the residual from which its size counts as whole
RESIDUAL_WEIGHT = 3
MOST_BLOTS = 6
THIN, SPECKLED, TURNED, DARK = 0.35, 0.25, 0.3, 0.6  # shares of the blots


def units(wood: Wood) -> Field:
    return (wood.codes.astype(np.float32) - NEUTRAL) / CODES_A_UNIT


def window(rng: Generator, woods: Sequence[Wood]) -> tuple[Field, Field]:
    """In another light, and with another contrast. Also where in it the face is."""
    whole = woods[int(rng.integers(len(woods)))]
    rows, columns = min(HEIGHT, len(whole.face)), min(WIDTH, whole.face.shape[1])
    top, left = rng.integers(np.subtract(whole.face.shape, (rows - 1, columns - 1))).tolist()
    part = Wood(*(plane[Box(left, top, columns, rows).slices] for plane in whole))
    wood, face = np.zeros((HEIGHT, WIDTH, 3), np.float32), np.zeros((HEIGHT, WIDTH, 1), np.float32)
    wood[:rows, :columns], face[:rows, :columns, 0] = units(part), part.face
    wood[..., 0] += noise(rng, wood.shape, WIDTH, HEIGHT) * rng.uniform(0, 0.07)
    wood *= face * _between(rng, 0.75, 1.4)
    down, across = rng.choice((-1, 1), 2)
    return wood[::down, ::across], face[::down, ::across, 0]


def spoilt(rng: Generator, wood: Field, face: Field, woods: Sequence[Wood]) -> Field:
    noisy = wood.copy()
    for _ in range(rng.integers(1, MOST_BLOTS)):
        box, cover = _blot(rng)
        under, shift = wood[box.slices], _tint(rng)
        if rng.random() < TURNED:
            across = window(rng, woods)[0].transpose(1, 0, 2)[: rng.integers(24, 65)]
            under = cv2.resize(across, (WIDTH, HEIGHT))[box.slices] * rng.uniform(1, 2)
            shift *= rng.random()
        strength = 1 + noise(rng, cover.shape, *rng.uniform(2, 20, 2)) * rng.uniform(0, 0.4)
        part = noisy[box.slices]
        part += (cover * face[box.slices])[..., None] * (under + shift * strength[..., None] - part)
    return noisy.clip(LEAST, MOST)


def loss(network: Autoencoder, woods: Sequence[Wood], device: torch.device, rng: Generator) -> Tensor:
    windows = [window(rng, woods) for _ in range(BATCH)]
    sound = _batch([wood.clip(LEAST, MOST) for wood, _ in windows], device)
    noisy = _batch([spoilt(rng, wood, face, woods) for wood, face in windows], device)
    answer, residual = network(noisy), noisy - sound
    size = max_pool2d(residual.square().sum(1, keepdim=True), 2).sqrt() / FULL_SIZE
    rebuilding = smooth_l1_loss(answer["residual"], avg_pool2d(residual, 2), beta=0.3)
    return RESIDUAL_WEIGHT * rebuilding + binary_cross_entropy_with_logits(answer["size"], size.clamp(max=1))


def _batch(windows: list[Field], device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack(windows)).to(device).permute(0, 3, 1, 2)


def _between(rng: Generator, least: float, most: float) -> float:
    return float(np.exp(rng.uniform(log(least), log(most))))


def _blot(rng: Generator) -> tuple[Box, Field]:
    """A ragged ellipse, and how far it covers each pixel of its box."""
    thin = rng.random() < THIN
    long, short = (
        (_between(rng, 10, 50), _between(rng, 0.3, 1.2)) if thin else (_between(rng, 3, 40), _between(rng, 1, 16))
    )
    turn = rng.uniform(0, pi) if rng.random() < 0.6 else int(rng.integers(2)) * pi / 2 + rng.normal(0, 0.08)
    right, down = cos(turn), sin(turn)
    centre = Box(int(rng.integers(WIDTH)), int(rng.integers(HEIGHT)), 1, 1)
    reach = (round(1.6 * (abs(one) * long + abs(other) * short)) + 1 for one, other in ((right, down), (down, right)))
    box = centre.widened(next(reach), next(reach), WIDTH, HEIGHT)
    x, y = grid((box.height, box.width))
    x, y = x + (box.left - centre.left), y + (box.top - centre.top)
    radius = np.hypot((x * right + y * down) / long, (y * right - x * down) / short)
    radius += noise(rng, radius.shape, *rng.uniform(3, 25, 2)) * rng.uniform(0, 0.3)
    cover = ((1 - radius) / rng.uniform(0.05, 0.5) + 0.5).clip(0, 1)
    if short > 3 and rng.random() < SPECKLED:
        cover *= (2 * noise(rng, cover.shape, *rng.uniform(1, 4, 2))).clip(0, 1)
    return box, cover


def _tint(rng: Generator) -> Field:
    """Darker, or of any colour."""
    if rng.random() < DARK:
        colour = -1 - rng.normal(0.1, 0.2) * np.array([-1, 0, 1]) + rng.normal(0, 0.04, 3)
    else:
        colour = rng.normal(0, 0.4, 3) + rng.normal(0.1, 0.4)
    return np.asarray(CHANNELS @ colour * _between(rng, 0.17, 1.3), np.float32)
