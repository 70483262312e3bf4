"""How far a student's answers are from its teacher's."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, kl_div

from model_training.learning.detector_loss import cell_boxes, overlaps
from model_training.network import Detector

BOX_WEIGHT, MASK_WEIGHT = 4, 20
LEAST_SAY = 1e-6  # of a cell's box


def mismatch(student: Detector, teacher: Detector, pictures: Tensor, rng: np.random.Generator) -> Tensor:
    """The teacher sees any mirror image, so the student learns the mean of four opinions."""
    maps, mirrored = student(pictures), [axis for axis in (2, 3) if rng.random() < 0.5]
    with torch.no_grad():
        taught = {name: cells.flip(mirrored) for name, cells in teacher(pictures.flip(mirrored)).items()}
        for axis in mirrored:
            taught["boxes"][:, 3 - axis] *= -1
    chances = taught["scores"].sigmoid()
    entropy = binary_cross_entropy_with_logits(taught["scores"], chances, reduction="sum")
    score_loss = binary_cross_entropy_with_logits(maps["scores"], chances, reduction="sum") - entropy

    say = chances.amax(1).square()
    cells = torch.nonzero(say > LEAST_SAY, as_tuple=True)
    overlap = overlaps(cell_boxes(maps["boxes"], *cells), cell_boxes(taught["boxes"], *cells))[1]
    loss: Tensor = (score_loss + BOX_WEIGHT * (say[cells] * (1 - overlap)).sum()) / (say.sum() + len(pictures))
    if not student.outlines:
        return loss
    mask_loss = kl_div(maps["mask"].log_softmax(1), taught["mask"].softmax(1), reduction="none")
    return loss + MASK_WEIGHT * mask_loss.sum(1).mean()
