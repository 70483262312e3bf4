"""Narrows a detector's blocks. What is left of each is fitted, by least squares, to answer as the whole did."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn

from model_training.network import Detector, Layer, dense, separable

CELLS_A_BATCH = 4000


@torch.no_grad()
def pruned(detector: Detector, widths: Mapping[str, int], batches: Iterable[Tensor]) -> Detector:
    """`widths` has the inner width of each block that is to change, by name. With 0, it goes."""
    slim = deepcopy(detector)
    for name, inner in _inner_values(detector, widths, batches).items():
        block, width = cast(Any, slim.get_submodule(name)), widths[name]
        narrowed = _of_lower_rank if isinstance(block.body, Layer) else _narrower
        slim.set_submodule(name, narrowed(block.body, inner, width) if width else block.after)
    return slim.eval()


def _inner_values(detector: Detector, names: Iterable[str], batches: Iterable[Tensor]) -> dict[str, Tensor]:
    """A column for each of many cells: what a dense block's layer gives, or a separable one's hidden layer."""
    seen: dict[str, list[Tensor]] = {name: [] for name in names}

    def note(name: str, _layer: nn.Module, _given: object, answer: Tensor) -> None:
        cells = answer.transpose(0, 1).flatten(1)
        seen[name].append(cells[:, torch.randperm(cells.shape[1])[:CELLS_A_BATCH]])

    watched = deepcopy(detector)
    for name in seen:
        body = cast(Any, watched.get_submodule(name)).body
        (body if isinstance(body, Layer) else body[1]).register_forward_hook(partial(note, name))
    for pictures in batches:
        watched(pictures)
    return {name: torch.cat(parts, 1).double() for name, parts in seen.items()}


def _of_lower_rank(layer: Layer, answers: Tensor, rank: int) -> nn.Module:
    """Through the principal components of its answers."""
    (weights, bias), mean = layer.folded(), answers.mean(1).float()
    axes = torch.linalg.eigh(answers.cov())[1][:, -rank:].float()
    block = dense(len(weights), rank)
    first, second = cast(Any, block).body
    _set(first, torch.tensordot(axes.T, weights, 1), axes.T @ (bias - mean))
    _set(second, axes, mean)
    return block


def _narrower(body: Any, hidden: Tensor, width: int) -> nn.Module:
    """It keeps, one by one, the channel that explains most of what is still unexplained in its answers."""
    (widening, offsets), (narrowing, bias) = body[1].folded(), body[2].folded()
    mixing, covariance = narrowing.flatten(1).double(), hidden.cov()
    unexplained, kept = covariance.clone(), []
    for _ in range(width):
        kept.append(best := int(((mixing @ unexplained).square().sum(0) / (unexplained.diag() + 1e-9)).argmax()))
        unexplained -= unexplained[best].outer(unexplained[best]) / (unexplained[best, best] + 1e-12)
    refitted = mixing @ covariance[:, kept] @ torch.linalg.pinv(covariance[kept][:, kept])
    block = separable(len(narrowing), width)
    spatial, widen, narrow = cast(Any, block).body
    spatial.load_state_dict(body[0].state_dict())
    _set(widen, widening[kept], offsets[kept])
    _set(narrow, refitted, bias + mixing @ hidden.mean(1) - refitted @ hidden.mean(1)[kept])
    return block


def _set(layer: Any, weights: Tensor, bias: Tensor) -> None:
    """Of a new layer, whose normalisation is still plain."""
    layer[0].weight.copy_(weights.reshape_as(layer[0].weight))
    layer[1].bias.copy_(bias)
