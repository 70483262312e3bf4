"""Inspects a pile: finds its log ends, and gives each its layer."""

from dataclasses import replace
from math import sqrt
from statistics import median

import numpy as np

from edge_node.picture import Pixels
from edge_node.vision import view
from edge_node.vision.findings import read_findings
from edge_node.vision.layers import layers
from edge_node.vision.model import Model
from edge_node.vision.network import Network
from edge_node.vision.survey import survey
from edge_node.vision.window import Window
from protocol.vocabulary import Box, Finding, Look

SMALL_END, LARGE_END = 0.5, 3.0  # times the diameter that the network reads best
CLOSER_LOOK = 2.5
NEAR_ENOUGH = 1.15


class PileInspector:
    def __init__(self, model: Model, threshold: float) -> None:
        self._model, self._network, self._threshold = model.description, Network(model), threshold

    def __call__(self, pixels: Pixels, blank: Look) -> Look:
        if unusable := view.judge_pile(survey(pixels)):
            return replace(blank, unusable=unusable)
        scale = sqrt(self._model.width * self._model.height / (blank.width * blank.height))
        ends = self._find(pixels, scale)
        if (better := self._better_scale(ends, scale)) is not None:
            ends = max(ends, self._find(pixels, better), key=lambda found: len(self._sure(found)))
        found = zip(ends, layers(pixels, np.array([end.box for end in ends])), strict=True)
        ends = [replace(end, confidence=round(end.confidence, 2), layer=layer) for end, layer in found]
        return replace(blank, findings=tuple(sorted(ends, key=lambda end: (end.layer, end.box))))

    def _better_scale(self, ends: list[Finding], scale: float) -> float | None:
        """Another scale to try, where the first left the ends outside the sizes that the network knows."""
        if sure := self._sure(ends):
            size = median(sqrt(end.box.width * end.box.height) for end in sure) * scale / self._model.timber_px
            if SMALL_END <= size <= LARGE_END:
                return None
            better = min(1, scale / size)
        else:
            better = min(1, scale * CLOSER_LOOK)
        return None if 1 / NEAR_ENOUGH < better / scale < NEAR_ENOUGH else better

    def _sure(self, findings: list[Finding]) -> list[Finding]:
        return [finding for finding in findings if finding.confidence >= self._model.threshold]

    def _find(self, pixels: Pixels, scale: float) -> list[Finding]:
        window = Window.around(Box(0, 0, pixels.shape[1], pixels.shape[0]), pixels, scale)
        return read_findings(self._network(window.cut(pixels)), self._model.kinds, self._threshold, window)
