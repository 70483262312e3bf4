"""Draws a picture twice, with its labels and with its findings, each in the colour of its verdict."""

from enum import Enum

import cv2
import numpy as np

from edge_node.picture import Pixels, resize
from model_training.evaluation.matching import Comparison, Pair
from model_training.labelled import Label
from protocol.vocabulary import Box, Finding, Kind

SIDE_PX = 1000  # a panel's longer side
BAND_PX, TAG_PX = 26, 17
FONT, FONT_SIZE = cv2.FONT_HERSHEY_SIMPLEX, 0.45
WHITE, BLACK = (255, 255, 255), (0, 0, 0)


class Verdict(Enum):
    """With colours that colour-blind people tell apart."""

    RIGHT = WHITE
    MISSED = (255, 214, 0)
    FALSE = (255, 70, 150)
    WRONG_KIND = (70, 200, 255)

    @classmethod
    def of(cls, pair: Pair) -> Verdict:
        if pair.label and pair.finding:
            return cls.RIGHT if pair.right else cls.WRONG_KIND
        return cls.MISSED if pair.label else cls.FALSE

    @property
    def word(self) -> str:
        return self.name.lower().replace("_", " ")


def draw(pixels: Pixels, comparison: Comparison) -> Pixels:
    """Side by side, or one above the other if the picture is wide."""
    truth, look = comparison.truth, comparison.look
    zoom = SIDE_PX / max(pixels.shape[:2])
    width, height = (max(1, round(side * zoom)) for side in (pixels.shape[1], pixels.shape[0]))
    labelled = resize(pixels, width, height).copy()
    found = labelled.copy()
    for pair in sorted(comparison.pairs, key=lambda pair: not pair.right):  # mistakes on top
        if pair.label:
            _mark(labelled, pair.label, Verdict.of(pair), (width / truth.width, height / truth.height))
        if pair.finding:
            _mark(found, pair.finding, Verdict.of(pair), (width / look.width, height / look.height))
    panels = _headed(labelled, "Labelled"), _headed(found, f"Not judged: {look.unusable}" if look.unusable else "Found")
    return np.concatenate(panels, axis=0 if width > 1.4 * height else 1)


def _mark(panel: Pixels, thing: Label | Finding, verdict: Verdict, scale: tuple[float, float]) -> None:
    box = Box(*np.rint(np.multiply(thing.box, scale * 2)).astype(int).tolist())
    weight = 1 if verdict is Verdict.RIGHT else 2
    cv2.rectangle(panel, box, BLACK, weight + 2)
    cv2.rectangle(panel, box, verdict.value, weight)
    if thing.kind is Kind.LOG_END:  # hundreds of tags would hide the pile
        return
    if isinstance(thing, Finding):
        contours, text = [np.array(thing.outline)] * bool(thing.outline), f"{thing.kind.label} {thing.confidence:.2f}"
    else:
        shape = np.zeros((1, 1), np.uint8) if thing.shape is None else thing.shape.astype(np.uint8)
        contours = [*cv2.findContours(shape, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=thing.box[:2])[0]]
        text = thing.kind.label
    lines = [((contour + 0.5) * scale).astype(np.int32) for contour in contours]
    cv2.polylines(panel, lines, True, verdict.value, 1, cv2.LINE_AA)
    _tag(panel, text, box.left, box.top - TAG_PX if box.top >= TAG_PX else box.bottom, verdict)


def _tag(panel: Pixels, text: str, left: int, top: int, verdict: Verdict) -> int:
    """Kept inside the panel. Returns its right side."""
    width = cv2.getTextSize(text, FONT, FONT_SIZE, 1)[0][0] + 6
    left, top = max(0, min(left, panel.shape[1] - width)), min(top, panel.shape[0] - TAG_PX)
    cv2.rectangle(panel, (left, top, width, TAG_PX), verdict.value, cv2.FILLED)
    cv2.putText(panel, text, (left + 3, top + TAG_PX - 4), FONT, FONT_SIZE, BLACK, 1, cv2.LINE_AA)
    return left + width


def _headed(panel: Pixels, title: str) -> Pixels:
    """Under its title and the key to the colours."""
    missing = max(4, SIDE_PX // 2 - panel.shape[1])
    headed = np.pad(panel, ((BAND_PX, 0), (0, missing), (0, 0)))
    cv2.putText(headed, title, (4, BAND_PX - 8), FONT, 0.55, WHITE, 1, cv2.LINE_AA)
    left = cv2.getTextSize(title, FONT, 0.55, 1)[0][0] + 16
    for verdict in Verdict:
        left = _tag(headed, verdict.word, left + 6, 4, verdict)
    return headed
