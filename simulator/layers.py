"""Cut-outs that are painted once and laid over many pictures, in whole bytes for speed."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from edge_node.picture import Pixels
from simulator.texture import Field


@dataclass(frozen=True)
class Layer:
    left: int
    top: int
    own: Pixels  # the light that it sends to the camera
    through: Pixels  # the share of what lies behind that still shows, of 255; a shadow is a layer with only this

    @classmethod
    def of(cls, left: int, top: int, colours: Field, opacity: Field) -> Self:
        return cls(left, top, to_bytes(colours * opacity[..., None]), to_channels(1 - opacity))

    def lay_on(self, picture: Pixels) -> None:
        """Whatever reaches beyond the picture is left off."""
        if (shared := self._shared(picture)) is not None:
            behind, mine = shared
            darken(behind, self.through[mine])
            cv2.add(behind, self.own[mine], behind)

    def under(self, layers: list[Layer]) -> Layer:
        """This layer with others on it, as one of the same extent."""
        own, through = self.own.copy(), self.through.copy()
        for layer in layers:
            moved = Layer(layer.left - self.left, layer.top - self.top, layer.own, layer.through)
            moved.lay_on(own)
            if (shared := moved._shared(through)) is not None:
                darken(shared[0], layer.through[shared[1]])
        return Layer(self.left, self.top, own, through)

    def hides(self, x: float, y: float) -> bool:
        row, column = int(y) - self.top, int(x) - self.left
        height, width = self.own.shape[:2]
        return 0 <= row < height and 0 <= column < width and bool(self.through[row, column, 0] < 128)

    def _shared(self, picture: Pixels) -> tuple[Pixels, tuple[slice, slice]] | None:
        top, bottom = max(self.top, 0), min(self.top + self.own.shape[0], picture.shape[0])
        left, right = max(self.left, 0), min(self.left + self.own.shape[1], picture.shape[1])
        if top >= bottom or left >= right:
            return None
        mine = slice(top - self.top, bottom - self.top), slice(left - self.left, right - self.left)
        return picture[top:bottom, left:right], mine


def darken(picture: Pixels, share: Pixels) -> None:
    cv2.multiply(picture, share, picture, 1 / 255)


def to_bytes(picture: Field) -> Pixels:
    return np.asarray(cv2.convertScaleAbs(np.maximum(picture, 0)), np.uint8)


def to_channels(share: Field) -> Pixels:
    """A share from 0 to 1, as the same byte in all three colours."""
    return np.asarray(cv2.cvtColor(to_bytes(255 * share), cv2.COLOR_GRAY2RGB), np.uint8)
