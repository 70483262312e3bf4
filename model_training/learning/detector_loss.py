"""What the detector should answer for a batch of crops, and how far off it is."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, max_pool2d, pixel_unshuffle

from model_training.learning.examples import SUSPECT, UNJUDGED, Example
from model_training.network import MASK_STRIDE, STRIDE, as_batch

LEAST_SIGMA_PX, LEAST_NEARNESS = 3.5, 0.1
FAINT = 0.05  # a score from which the earlier detector is taken to suspect something
HOLD = 2.0  # the weight of keeping to its answers


def detector_loss(
    detector: nn.Module, crops: Sequence[Example], before: nn.Module | None = None, lacking: Sequence[int] = ()
) -> Tensor:
    """Wood that nobody has judged is never taught as clear.

    There the detector is held to what it answered `before`: where that suspected nothing, and for the kinds that the
    labels are `lacking`. Elsewhere it is left free.
    """
    device = next(detector.parameters()).device
    maps = detector(pictures := as_batch([crop.pixels for crop in crops], device))
    masks = torch.from_numpy(np.stack([crop.mask for crop in crops])).to(device)
    cells = np.vstack([_answering_cells(number, crop) for number, crop in enumerate(crops)])
    table = torch.from_numpy(cells).to(device, torch.float32)
    (number, kind, row, column), (nearness, total), wanted = table[:, :4].long().T, table[:, 4:6].T, table[:, 6:]
    labels = max(len(crops), sum(len(crop.boxes) for crop in crops))

    overlap, generalised = overlaps(cell_boxes(maps["boxes"], number, row, column), wanted)
    box_loss = ((1 - generalised) * nearness / total).sum()

    # A score says how good that cell's box is, so the best box of a defect is the one that is read.
    scores = maps["scores"]
    targets, weights = torch.zeros_like(scores), torch.ones_like(scores)
    targets[number, kind, row, column] = nearness * (0.25 + 0.75 * overlap.detach())
    middles = masks[:, None, STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE]
    unjudged = (middles == UNJUDGED) | (middles == SUSPECT)
    unjudged[number, 0, row, column] = False
    weights *= ~unjudged
    weights[:, list(lacking)] *= middles == 0  # a kind may share its channel's answers with a look-alike
    if before and unjudged.any():
        with torch.no_grad():
            earlier = before(pictures)["scores"].sigmoid()
        suspicion = earlier.amax(1, keepdim=True).maximum(middles == SUSPECT)
        held = (unjudged & (max_pool2d(suspicion, 3, 1, 1) < FAINT)).expand_as(scores).clone()
        held[:, list(lacking)] = unjudged
        targets, weights = torch.where(held, earlier, targets), weights + HOLD * held
    weights[number, kind, row, column] = total.rsqrt()
    focus = weights * (scores.sigmoid() - targets).square()
    score_loss = (binary_cross_entropy_with_logits(scores, targets, reduction="none") * focus).sum()

    loss: Tensor = 2 * (score_loss + box_loss) / labels
    if "mask" in maps:
        loss = loss + _mask_loss(maps["mask"], masks)
    return loss


def cell_boxes(boxes: Tensor, number: Tensor, row: Tensor, column: Tensor) -> Tensor:
    """The left, top, right and bottom that these cells of the map give."""
    values = boxes[number, :, row, column]
    sizes = STRIDE * values[:, 2:].clamp(max=6).exp()
    centres = (torch.stack([column, row], 1) + 0.5) * STRIDE + values[:, :2] * (sizes + STRIDE) / 4
    return torch.cat([centres - sizes / 2, centres + sizes / 2], 1)


def overlaps(boxes: Tensor, others: Tensor) -> tuple[Tensor, Tensor]:
    """Intersection over union, row by row, and its generalised form, which still slopes where boxes lie apart."""
    shared = (boxes[:, 2:].minimum(others[:, 2:]) - boxes[:, :2].maximum(others[:, :2])).clamp(min=0).prod(1)
    hull = (boxes[:, 2:].maximum(others[:, 2:]) - boxes[:, :2].minimum(others[:, :2])).prod(1)
    union = (boxes[:, 2:] - boxes[:, :2]).prod(1) + (others[:, 2:] - others[:, :2]).prod(1) - shared
    return shared / union, shared / union - (hull - union) / hull


def _answering_cells(number: int, crop: Example) -> NDArray[np.float64]:
    """A row for each cell near a label's centre: crop, kind, row, column, nearness, its sum over the label, box."""
    if not len(crop.boxes):
        return np.empty((0, 10))
    centres, sizes = (crop.boxes[:, :2] + crop.boxes[:, 2:]) / 2, crop.boxes[:, 2:] - crop.boxes[:, :2]
    sigmas = np.maximum(sizes / 6, LEAST_SIGMA_PX)
    across, down = (
        np.exp(-0.5 * ((np.arange(STRIDE / 2, side, STRIDE) - centres[:, [axis]]) / sigmas[:, [axis]]) ** 2)
        for axis, side in enumerate(crop.mask.shape[::-1])
    )
    nearness = down[:, :, None] * across[:, None, :]
    nearness /= nearness.max((1, 2), keepdims=True)
    rows, columns = np.nonzero(nearness.max(0) >= LEAST_NEARNESS)
    owners = nearness.argmax(0)[rows, columns]
    near = nearness[owners, rows, columns]
    totals = np.bincount(owners, near)[owners]
    return np.column_stack(
        [np.full(len(rows), number), crop.kinds[owners], rows, columns, near, totals, crop.boxes[owners]]
    )


def _mask_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Each cell answers for all of its pixels, so it learns the share of them that a defect covers."""
    wanted = pixel_unshuffle(masks[:, None], MASK_STRIDE).long()
    known = wanted < SUSPECT
    logs = logits.log_softmax(1)
    entropy = -(logs.gather(1, wanted * known) * known).mean()
    defect, labelled = (1 - logs[:, :1].exp()) * known, (wanted > 0) & known
    dice = (2 * (defect * labelled).sum() + 1) / (defect.sum() + labelled.sum() + 1)
    return 8 * entropy + (1 - dice)
