"""What the reviewer should answer for a batch of close-ups, and how far off it is."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, smooth_l1_loss

from edge_node.vision.review import SKETCH, close_up
from model_training.learning.detector_loss import overlaps
from model_training.learning.review_examples import ReviewExamples

BATCH = 64
SHIFT, STRETCH = 0.05, 0.08  # deviations, as shares of a box's sides
WRONG, RIGHT = 0.4, 0.6  # overlaps with the label, between which a box comes to count


def review_loss(
    reviewer: nn.Module, examples: ReviewExamples, rng: np.random.Generator, lacking: Sequence[int] = ()
) -> Tensor:
    """The kinds that the labels are `lacking` are left out of the choice, or it would learn never to name them."""
    device = next(reviewer.parameters()).device

    def tensor(values: ArrayLike) -> Tensor:
        return torch.from_numpy(np.asarray(values)).to(device, torch.float32)

    surroundings, drawn = zip(*examples.draw(rng, BATCH), strict=True)
    centres, sizes, hints, labels, kinds, weights = map(np.array, zip(*drawn, strict=True))
    stretch = rng.normal(0, STRETCH, sizes.shape)
    centres, sizes = centres + rng.normal(0, SHIFT, sizes.shape) * sizes, sizes * np.exp(stretch)
    hints[:, :2] += stretch + rng.normal(0, STRETCH, (BATCH, 1))
    signs = rng.choice([-1, 1], sizes.shape)
    mirrored = [
        pixels if min(sign) > 0 else cv2.flip(pixels, -1 if max(sign) < 0 else int(sign[0] < 0))
        for pixels, sign in zip(map(close_up, surroundings, centres, sizes, strict=True), signs.tolist(), strict=True)
    ]
    pictures = [cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB) for pixels in mirrored]
    masks = [cv2.resize(pixels, SKETCH, interpolation=cv2.INTER_AREA)[..., 3].ravel() for pixels in mirrored]
    gains = np.exp(rng.normal(0, 0.1, (BATCH, 1, 1, 1)) + rng.normal(0, 0.03, (BATCH, 1, 1, 3))) / 255
    answers = reviewer((tensor(pictures) * tensor(gains)).clamp(max=1), tensor(hints))

    offsets = ((labels[:, :2] + labels[:, 2:]) / 2 - centres) / sizes * signs
    shifts = tensor(np.hstack([offsets, np.log((labels[:, 2:] - labels[:, :2]).clip(1) / sizes)]))
    near = tensor(kinds >= 0)
    choices = answers["kinds"].index_fill(1, tensor(lacking).long(), -torch.inf)
    kind_loss = cross_entropy(choices, tensor(kinds).long(), ignore_index=-1, reduction="none")
    box_loss = smooth_l1_loss(answers["shifts"], shifts, beta=0.05, reduction="none").mean(1) * near
    overlap = overlaps(_boxes(answers["shifts"].detach()), _boxes(shifts))[0]
    right = ((overlap - WRONG) / (RIGHT - WRONG)).clamp(0, 1) * near
    presence_loss = binary_cross_entropy_with_logits(answers["presence"][:, 0], right, tensor(weights))
    sketch_loss = binary_cross_entropy_with_logits(answers["sketch"], tensor(masks) / 255)
    return (kind_loss + 3 * box_loss).mean() + presence_loss + 2 * sketch_loss


def _boxes(shifts: Tensor) -> Tensor:
    half = shifts[:, 2:].clamp(-3, 3).exp() / 2
    return torch.cat([shifts[:, :2] - half, shifts[:, :2] + half], 1)
