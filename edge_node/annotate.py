"""Draws a look on its picture."""

import cv2
import numpy as np

from edge_node.picture import Pixels
from protocol.vocabulary import COLOURS, Kind, Look

FONT = cv2.FONT_HERSHEY_SIMPLEX
WHITE, BLACK = (255, 255, 255), (0, 0, 0)


def annotate(pixels: Pixels, look: Look, caption: str) -> Pixels:
    """A copy with every finding outlined and named, and `caption` in the top left corner."""
    drawn = pixels.copy()
    zoom = max(1.0, (look.width * look.height) ** 0.5 / 640)
    line = round(zoom)
    if look.board:
        cv2.rectangle(drawn, look.board.box, WHITE, line)
    for finding in look.findings:
        box, colour = finding.box, tuple(bytes.fromhex(COLOURS[finding.kind][1:]))
        if finding.kind is Kind.LOG_END:
            centre = (box.left + box.width / 2, box.top + box.height / 2)
            cv2.ellipse(drawn, (centre, box[2:], 0), colour, line, cv2.LINE_AA)
            continue
        cv2.rectangle(drawn, box, colour, line)
        if finding.outline:
            cv2.polylines(drawn, [np.array(finding.outline, np.int32)], True, colour, line, cv2.LINE_AA)
        below = box.top < 36 * zoom  # clear of the caption
        text = f"{finding.kind.label} {finding.confidence:.2f}"
        _label(drawn, text, box.left, box.bottom if below else box.top - round(16 * zoom), colour, zoom)
    _label(drawn, caption, 0, 0, BLACK, zoom)
    return drawn


def _label(drawn: Pixels, text: str, left: int, top: int, colour: tuple[int, ...], zoom: float) -> None:
    size, weight, padding, height = 0.42 * zoom, max(1, round(zoom / 2)), round(3 * zoom), round(16 * zoom)
    width = cv2.getTextSize(text, FONT, size, weight)[0][0] + 2 * padding
    left, top = max(0, min(left, drawn.shape[1] - width)), max(0, min(top, drawn.shape[0] - height))
    cv2.rectangle(drawn, (left, top, width, height), colour, cv2.FILLED)
    cv2.putText(drawn, text, (left + padding, top + round(12 * zoom)), FONT, size, WHITE, weight, cv2.LINE_AA)
