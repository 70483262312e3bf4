"""A rendered picture with what is truly in it."""

from dataclasses import dataclass

from edge_node.picture import Pixels
from protocol.vocabulary import Look


@dataclass(frozen=True)
class Scene:
    pixels: Pixels
    truth: Look  # what a faultless node would report
