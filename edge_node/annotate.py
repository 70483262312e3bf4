"""Draws a look on its picture."""

from collections import Counter
from collections.abc import Sequence
from math import cos, sin, tau

import cv2
import numpy as np

from edge_node.picture import Pixels
from protocol.log_states import DAMAGED, STATE_COLOURS, LogState, state_of
from protocol.vocabulary import COLOURS, FACE_ZONES, Board, Finding, Kind, Look

Colour = tuple[int, ...]

FONT = cv2.FONT_HERSHEY_SIMPLEX
WHITE, BLACK = (255, 255, 255), (0, 0, 0)


def annotate(pixels: Pixels, look: Look, caption: str, boards: Sequence[Look] = ()) -> Pixels:
    """A copy with every finding outlined and named, and `caption` in the top left corner.

    Where `look` joins the looks of several `boards`, each board is outlined and numbered.
    """
    drawn = pixels.copy()
    zoom = max(1.0, (look.width * look.height) ** 0.5 / 640)
    line = round(zoom)
    for number, own in enumerate(boards or [look], 1):
        if own.board:
            _board(drawn, own.board, f"board {number}" * (len(boards) > 1), zoom)
    for finding in (found for own in boards or [look] for found in own.findings):
        box, colour = finding.box, _rgb(COLOURS[finding.kind])
        if finding.kind is Kind.LOG_END:
            _log_end(drawn, finding, line)
            continue
        cv2.rectangle(drawn, box, colour, line)
        if finding.outline:
            cv2.polylines(drawn, [np.array(finding.outline, np.int32)], True, colour, line, cv2.LINE_AA)
        below = box.top < 36 * zoom  # clear of the caption
        text = f"{finding.kind.label} {finding.confidence:.2f}"
        _label(drawn, text, box.left, box.bottom if below else box.top - round(16 * zoom), colour, zoom)
    _label(drawn, caption, 0, 0, BLACK, zoom)
    states = Counter(state_of(end.condition) for end in look.findings if end.kind is Kind.LOG_END)
    for row, state in enumerate(filter(states.get, LogState), 1):
        name = f"{states[state]} {state.label}" + f" ({state[0].upper()})" * (state in DAMAGED)
        _label(drawn, name, 0, round(16 * zoom * row), _rgb(STATE_COLOURS[state]), zoom, BLACK)
    return drawn


def _board(drawn: Pixels, board: Board, name: str, zoom: float) -> None:
    """White on black, to show on any floor."""
    corners = np.array(board.corners).round().astype(np.int32)
    for colour, line in (BLACK, round(zoom) + 2), (WHITE, round(zoom)):
        cv2.polylines(drawn, [corners], True, colour, line, cv2.LINE_AA)
    if name:
        left, bottom = corners[3].tolist()
        _label(drawn, name, left, bottom - round(16 * zoom), WHITE, zoom, BLACK)


def _log_end(drawn: Pixels, end: Finding, line: int) -> None:
    """In its state's colour; a damaged one with that state's initial, and each oxidised zone with a dot."""
    state, (left, top, width, height) = state_of(end.condition), end.box
    colour, x, y = _rgb(STATE_COLOURS[state]), left + width / 2, top + height / 2
    cv2.ellipse(drawn, ((x, y), (width, height), 0), colour, line, cv2.LINE_AA)
    for zone in range(FACE_ZONES):
        if end.condition and end.condition.oxidised_zones >> zone & 1:
            reach, turn = (0.17, (zone + 0.5) / 4) if zone < 4 else (0.38, (zone - 3.5) / 12)
            dot = round(x + reach * width * sin(tau * turn)), round(y - reach * height * cos(tau * turn))
            cv2.circle(drawn, dot, max(1, width // 60), colour, cv2.FILLED, cv2.LINE_AA)
    if state in DAMAGED:
        _label(drawn, state[0].upper(), left, top, colour, min(line, width / 60), BLACK)


def _rgb(colour: str) -> Colour:
    return tuple(bytes.fromhex(colour[1:]))


def _label(drawn: Pixels, text: str, left: int, top: int, colour: Colour, zoom: float, ink: Colour = WHITE) -> None:
    size, weight, padding, height = 0.42 * zoom, max(1, round(zoom / 2)), round(3 * zoom), round(16 * zoom)
    width = cv2.getTextSize(text, FONT, size, weight)[0][0] + 2 * padding
    left, top = max(0, min(left, drawn.shape[1] - width)), max(0, min(top, drawn.shape[0] - height))
    cv2.rectangle(drawn, (left, top, width, height), colour, cv2.FILLED)
    cv2.putText(drawn, text, (left + padding, top + round(12 * zoom)), FONT, size, ink, weight, cv2.LINE_AA)
