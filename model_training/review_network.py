"""The reviewer: a plain convolutional network over the close-up of one finding."""

from math import ceil, prod

import torch
from torch import Tensor, nn

from edge_node.vision.review import CLOSE_UP, HINTS, SKETCH
from model_training.network import Layer

HIDDEN = 128


class ReviewNetwork(nn.Module):
    """RGB in 0..1 and hints -> `shifts` of the box, and logits of the `kinds`, of its `presence` and of a `sketch`."""

    def __init__(self, kinds: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            Layer(3, 16, 3, stride=2), Layer(16, 16, 3), Layer(16, 40, 3, stride=2), Layer(40, 40, 3)
        )
        self.coarse = nn.Sequential(Layer(40, 64, 3, stride=2), Layer(64, 64, 3), Layer(64, 64, 3, stride=2))
        self.edges = nn.Sequential(Layer(40, 8, 1), nn.Conv2d(8, 1, 3, padding=1))
        self.blob = nn.Linear(HIDDEN, prod(SKETCH))
        self.summary = nn.Sequential(nn.Dropout(0.2), nn.Linear(64 * prod(ceil(px / 16) for px in CLOSE_UP), HIDDEN))
        self.sides = nn.Linear(2, HIDDEN)
        self.score, self.shift = nn.Linear(HIDDEN, kinds), nn.Linear(HIDDEN, 4)
        self.presence = nn.Sequential(nn.Linear(HIDDEN + HINTS, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, picture: Tensor, hints: Tensor) -> dict[str, Tensor]:
        """`picture` has its channels last. The kind is decided without the detector's scores, as a second opinion."""
        fine = self.fine(picture.permute(0, 3, 1, 2) - 0.5)
        features = self.coarse(fine).permute(0, 2, 3, 1).flatten(1)
        hidden = (self.summary(features) + self.sides(hints[:, :2])).relu()
        presence = self.presence(torch.cat([hidden, hints], 1))
        sketch = self.edges(fine).flatten(1) + self.blob(hidden)
        return {"kinds": self.score(hidden), "shifts": self.shift(hidden), "presence": presence, "sketch": sketch}
