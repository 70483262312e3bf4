"""The residual autoencoder. It is fully convolutional, which slides its window over a picture in one pass."""

from itertools import pairwise
from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn.functional import interpolate

from model_training.network import Layer, Residual
from protocol.errors import SetupError

WIDTHS = (8, 16, 24, 32)  # at strides 2, 4, 8 and 16


class Autoencoder(nn.Module):
    """It answers for cells of two pixels by two. The wood that it rebuilds is the picture less its `residual`.

    A residual of doubtful sign averages to nothing, and a thin line is lost in its cell, so it gives the `size` too.
    That is all that a node reads.
    """

    def __init__(self) -> None:
        super().__init__()
        pairs = list(pairwise(WIDTHS))
        self.stem = Layer(3, WIDTHS[0], 4, stride=2)
        self.down = nn.ModuleList(
            nn.Sequential(Layer(fine, coarse, 3, stride=2), Residual(Layer(coarse, coarse, 3), nn.Identity()))
            for fine, coarse in pairs
        )
        self.up = nn.ModuleList(Layer(coarse, fine, 3) for fine, coarse in reversed(pairs))
        self.residual, self.size = (nn.Conv2d(WIDTHS[0], channels, 3, padding=1) for channels in (3, 1))

    def forward(self, wood: Tensor) -> dict[str, Tensor]:
        levels = [self.stem(wood)]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for up in self.up:
            features = interpolate(up(features), scale_factor=2, mode="bilinear") + levels.pop()
        size = {"size": self.size(features)}
        return size if torch.compiler.is_exporting() else size | {"residual": self.residual(features)}

    @classmethod
    def load(cls, path: Path) -> Self:
        network = cls()
        try:
            network.load_state_dict(load_file(path))
        except (OSError, SafetensorError, RuntimeError) as error:
            raise SetupError(f"{path}: cannot be read as the float weights of an autoencoder") from error
        return network.eval()

    def content(self) -> bytes:
        return save({name: values.cpu().contiguous() for name, values in self.state_dict().items()})
