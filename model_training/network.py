"""The detector: a four-level U-Net. Its parameter names are those of the files in `weights/`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, interpolate

from edge_node.picture import Pixels

STRIDE, MASK_STRIDE = 8, 4
STEM_WIDTH = 8
WIDTHS = (16, 48, 80, 128)  # at strides 4, 8, 16 and 32
UNLIKELY = -4.0  # as a logit


def as_batch(pictures: Sequence[Pixels], device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack(pictures)).to(device).permute(0, 3, 1, 2) / 255


class Layer(nn.Sequential):
    """Convolution and batch normalisation, which the export folds into one operation."""

    def __init__(
        self, source: int, target: int, size: int, *, stride: int = 1, depthwise: bool = False, linear: bool = False
    ) -> None:
        groups = source if depthwise else 1
        super().__init__(
            nn.Conv2d(source, target, size, stride, padding=(size - 1) // 2, groups=groups, bias=False),
            nn.BatchNorm2d(target),
            nn.Identity() if linear else nn.ReLU(inplace=True),
        )

    def folded(self) -> tuple[Tensor, Tensor]:
        """The weights and the bias of the one convolution that does the same."""
        conv, norm, _ = cast(tuple[Any, Any, Any], self)
        gain = norm.weight * (norm.running_var + norm.eps).rsqrt()
        return conv.weight * gain[:, None, None, None], norm.bias - gain * norm.running_mean

    def forward(self, features: Tensor) -> Tensor:
        conv, norm, activation = cast(tuple[Any, Any, Any], self)
        if self.training or not torch.is_grad_enabled() or torch.compiler.is_exporting():
            return cast(Tensor, activation(norm(conv(features))))
        # While fine-tuning, the statistics stand still, and folding them into the weights saves time.
        return cast(Tensor, activation(conv2d(features, *self.folded(), conv.stride, conv.padding, groups=conv.groups)))


class Residual(nn.Module):
    def __init__(self, body: nn.Module, after: nn.Module) -> None:
        super().__init__()
        self.body, self.after = body, after

    def forward(self, features: Tensor) -> Tensor:
        summed: Tensor = self.after(features + self.body(features))
        return summed


def dense(width: int, rank: int | None = None) -> Residual:
    """A full 3x3 block, which is the faster one while channels are few. With a `rank`, it goes through so many."""
    if rank is None:
        return Residual(Layer(width, width, 3, linear=True), nn.ReLU())
    return Residual(nn.Sequential(Layer(width, rank, 3, linear=True), Layer(rank, width, 1, linear=True)), nn.ReLU())


def separable(width: int, hidden: int | None = None) -> Residual:
    spatial, hidden = Layer(width, width, 5, depthwise=True, linear=True), hidden or 2 * width
    widen, narrow = Layer(width, hidden, 1), Layer(hidden, width, 1, linear=True)
    return Residual(nn.Sequential(spatial, widen, narrow), nn.Identity())


class Detector(nn.Module):
    """RGB in 0..1 -> `scores` and `boxes` at stride 8 and, with `outlines`, the `mask` at stride 4."""

    def __init__(self, kinds: int, outlines: bool) -> None:
        super().__init__()
        self.outlines = outlines
        fine, middle, coarse, deep = WIDTHS
        blocks: dict[int, list[Callable[[int], Residual]]] = {
            fine: [dense],
            middle: [dense, separable],
            coarse: [separable] * 3,
            deep: [separable] * 2,
        }
        self.stem = Layer(3, STEM_WIDTH, 4, stride=2)
        self.down = nn.ModuleList(
            nn.Sequential(Layer(source, width, 3, stride=2), *(block(width) for block in blocks[width]))
            for source, width in zip((STEM_WIDTH, *WIDTHS), WIDTHS, strict=False)
        )
        self.narrow = nn.ModuleList([Layer(deep, coarse, 1), Layer(coarse, middle, 1), Layer(middle, fine, 1)])
        self.up = nn.ModuleList(map(nn.Sequential, [separable(coarse), separable(middle), dense(fine)]))
        self.head = nn.Sequential(Layer(middle, middle, 3, depthwise=True, linear=True), Layer(middle, middle, 1))
        self.score = nn.Conv2d(middle, kinds, 1)
        self.box = nn.Conv2d(middle, 4, 1)
        self.mask = nn.Conv2d(fine, kinds + 1, 1)
        with torch.no_grad():  # nearly everything is clear wood
            for bias in (self.score.bias, self.mask.bias):
                assert bias is not None
                bias[-kinds:] = UNLIKELY

    def fitting(self, tensors: Mapping[str, Tensor]) -> Self:
        """Where these weights have been pruned, its blocks become as slim, or go. It does not take their values."""
        for name, block in [(name, part) for name, part in self.named_modules() if isinstance(part, Residual)]:
            if (narrow := tensors.get(f"{name}.body.2.0.weight")) is not None:
                self.set_submodule(name, separable(*narrow.shape[:2]))
            elif (spread := tensors.get(f"{name}.body.1.0.weight")) is not None:
                self.set_submodule(name, dense(*spread.shape[:2]))
            elif f"{name}.body.0.weight" not in tensors:
                self.set_submodule(name, block.after)
        return self.eval()

    def rise(self, step: int, below: Tensor, skip: Tensor) -> Tensor:
        risen: Tensor = self.up[step](skip + interpolate(self.narrow[step](below), scale_factor=2.0, mode="bilinear"))
        return risen

    def forward(self, pictures: Tensor, outlines: bool = True) -> dict[str, Tensor]:
        levels = [self.stem(pictures)]
        for stage in self.down:
            levels.append(stage(levels[-1]))
        _, fine, middle, coarse, deep = levels
        middle = self.rise(1, self.rise(0, deep, coarse), middle)
        head = self.head(middle)
        maps = {"scores": self.score(head), "boxes": self.box(head)}
        if self.outlines and outlines:
            maps["mask"] = self.mask(self.rise(2, middle, fine))
        return maps
