"""Thin dark lines, which show where the network has missed a stretch of a long crack. The board's length runs down."""

from collections.abc import Callable

import cv2
import numpy as np

from edge_node.line.belt import Values
from edge_node.line.merging import sides_at, united
from edge_node.picture import Pixels
from protocol.vocabulary import Box, Finding, Kind

# Shares of the board's width:
CORRIDOR = 0.03  # to each side of the straight way from one to the other
VALLEY = 0.02  # anything wider is no crack
SAMPLE = 0.08  # of each part's length, to learn how dark this crack is
MOST_SLOPE = 0.1
LEAST_DEPTH, AS_DEEP = 0.15, 0.5  # of the brightness beside it, which growth rings seldom reach; and of the crack's own
UNBROKEN = 0.8  # of the rows between them
PLAIN_DEPTH, ROWS = 0.3, 32  # of a line that no crack was found on; and how many rows are searched for one

Rows = Callable[[int, int], Pixels | None]  # from a row to a row, if they are still kept


def bridged(findings: list[Finding], width: int, rows: Rows, middle: int = 0) -> list[Finding]:
    """Two cracks are one where a line runs between them. A finding's column 0 is `middle` in the `rows`."""
    cracks: list[Finding] = []
    piths = [found.box for found in findings if found.kind is Kind.PITH]  # a dark line too
    for lower in sorted((found for found in findings if found.kind is Kind.CRACK), key=lambda found: found.box.top):
        for index, upper in enumerate(cracks):
            way = _between(upper.box, lower.box)
            if not any(map(way.meets, piths)) and _one_line(upper, lower, width, rows, middle):
                cracks[index] = united(upper, lower, long=True)
                break
        else:
            cracks.append(lower)
    return [found for found in findings if found.kind is not Kind.CRACK] + cracks


def _between(upper: Box, lower: Box) -> Box:
    left = min(upper.left, lower.left)
    return Box(left, upper.bottom, max(upper.right, lower.right) - left, lower.top - upper.bottom)


def runs_through(slab: Pixels, width: int) -> bool:
    """A plain line, over most of the length of a slab that has the board in its middle."""
    margin = max(0, slab.shape[1] - width) // 2 + round(VALLEY * width)
    valleys = _valleys(slab[:: max(1, len(slab) // ROWS), margin:-margin], width)
    steady = np.abs(np.diff(valleys.argmax(1))) <= VALLEY * width
    return bool((steady & (valleys.max(1)[1:] >= PLAIN_DEPTH)).mean() > 0.6)


def _valleys(wood: Pixels, width: int) -> Values:
    """Each pixel's depth below the wood beside it, as a share of that."""
    red = np.ascontiguousarray(wood[..., 0])  # in which growth rings are faintest
    banks = cv2.morphologyEx(red, cv2.MORPH_CLOSE, np.ones((1, round(VALLEY * width) | 1), np.uint8))
    least = banks.max(1, keepdims=True) // 2 + 1  # so that the noise on a dark belt is shallow
    return np.asarray((banks - red) / np.maximum(banks, least, dtype=np.float32), np.float32)


def _one_line(upper: Finding, lower: Finding, width: int, rows: Rows, middle: int) -> bool:
    start, stop, reach = upper.box.bottom, lower.box.top, round(CORRIDOR * width)
    before, after = (min(round(SAMPLE * width), found.box.height) for found in (upper, lower))
    if stop - start < 2 or (wood := rows(start - before, stop + after)) is None:
        return False
    left, right = sum(sides_at(upper, start - before // 2)) / 2, sum(sides_at(lower, stop + after // 2)) / 2
    if abs(right - left) > reach + MOST_SLOPE * (stop - start):
        return False
    way = np.interp(np.arange(len(wood)), (before // 2, len(wood) - after // 2), (left, right)).round().astype(int)
    columns = (middle + way[:, None] + np.arange(-reach, reach + 1)).clip(0, wood.shape[1] - 1)
    valleys = _valleys(wood[np.arange(len(wood))[:, None], columns], width)
    depths, gap = valleys.max(1), slice(before, len(wood) - after)
    own = min(np.median(depths[:before]), np.median(depths[gap.stop :]))
    steady = np.abs(np.diff(valleys.argmax(1), prepend=reach)) <= VALLEY * width / 3
    return bool((steady & (depths >= max(LEAST_DEPTH, AS_DEEP * own)))[gap].mean() >= UNBROKEN)
