"""Inspects a pile: finds its log ends, decides whether their count can be trusted, and gives each a layer and state."""

from dataclasses import replace

import numpy as np

from edge_node.picture import Pixels
from edge_node.vision import lookalikes, trust
from edge_node.vision.closer import HINT, TooManyEnds
from edge_node.vision.ends import Ends
from edge_node.vision.judge import Judge
from edge_node.vision.layers import layers
from edge_node.vision.model import Model
from edge_node.vision.network import Network
from edge_node.vision.search import search
from edge_node.vision.sight import Sight
from protocol.vocabulary import Box, Finding, Kind, Look, Unusable


class PileInspector:
    def __init__(self, model: Model, threshold: float, judge: Judge) -> None:
        self._model, self._network, self._threshold, self._judge = model.description, Network(model), threshold, judge

    def __call__(self, pixels: Pixels, blank: Look) -> Look:
        if min(pixels.shape[:2]) < trust.LEAST_SIDE_PX:
            return blank.refused(Unusable.TOO_SMALL)
        sure = self._model.threshold
        sight = Sight(pixels, self._network, self._model, min(HINT, sure, self._threshold))
        if trust.too_dark_to_search(sight):
            return blank.refused(Unusable.TOO_DARK)
        try:
            ends = lookalikes.without_strays(pixels, search(sight, sure))
        except TooManyEnds:
            return blank.refused(Unusable.OTHER)
        if unusable := trust.distrust(sight, ends.at_least(min(HINT, sure)), sure):
            return blank.refused(unusable)
        if lookalikes.drawn(pixels, ends.at_least(sure)):
            return blank
        return replace(
            blank,
            findings=self._findings(pixels, ends.at_least(self._threshold), trust.veiled(sight, ends.at_least(sure))),
        )

    def _findings(self, pixels: Pixels, ends: Ends, veiled: bool) -> tuple[Finding, ...]:
        """Layer by layer and from left to right, in hundredths of confidence: as a report carries them."""
        corners = (ends.corners + 0.5).astype(int)
        sizes = corners[:, 1] - corners[:, 0]
        rows = np.hstack([corners[:, 0], sizes])
        boxes = [Box(*row) for row in rows.tolist()]
        conditions = [None] * len(boxes) if veiled else self._judge(pixels, boxes)
        columns = ends.confidences.tolist(), boxes, layers(pixels, rows), conditions
        findings = (
            Finding(Kind.LOG_END, round(confidence, 2), box, layer=layer, condition=condition)
            for confidence, box, layer, condition in zip(*columns, strict=True)
        )
        return tuple(sorted(findings, key=lambda end: (end.layer, end.box)))
