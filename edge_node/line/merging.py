"""Makes one finding of a defect that several slabs show. The board's length runs down."""

from dataclasses import replace

import cv2
import numpy as np

from edge_node.vision.outlines import simplified
from protocol.vocabulary import Box, Finding, Kind

STREAKS = frozenset({Kind.CRACK, Kind.PITH, Kind.QUARTZITY, Kind.STAIN, Kind.ROT})  # can outrun any slab
SAME = 0.5  # of the smaller of two boxes, within the rows that both slabs show
# Shares of the board's width:
CUT_OFF = 0.015  # a box that comes this near to a slab's end may go on beyond it
RIM = 0.04  # what lies wholly this near to it is believed only if the other slab, with its better view, agrees
IN_LINE, BREAK = 0.015, 0.1  # two parts of a streak lie no further apart, across and along
MAX_OUTLINE_POINTS = 96


def across_seam(earlier: list[Finding], later: list[Finding], top: int, bottom: int, width: int) -> list[Finding]:
    """The findings so far and those of the next slab, which both cover the rows from `top` to `bottom`."""
    later, merged, near = list(later), [], RIM * width
    for old in earlier:
        new = max(later, key=lambda new: _shared(old, new, top, bottom), default=None) if old.box.bottom > top else None
        if new and _shared(old, new, top, bottom) >= SAME:
            later.remove(new)
            merged.append(_one_of(old, new, bottom - old.box.bottom, new.box.top - top, CUT_OFF * width))
        elif old.box.top < bottom - near:
            merged.append(old)
    return merged + [new for new in later if new.box.bottom > top + near]


def _shared(old: Finding, new: Finding, top: int, bottom: int) -> float:
    if old.kind is not new.kind and {old.kind, new.kind} & STREAKS:
        return 0
    smaller = min(box.width * (min(box.bottom, bottom) - max(box.top, top)) for box in (old.box, new.box))
    return old.box.shared_area(new.box) / smaller if smaller > 0 else 0


def _one_of(old: Finding, new: Finding, old_room: int, new_room: int, least_room: float) -> Finding:
    """The better view of the whole defect, if either slab had one."""
    if old.kind in STREAKS or max(old_room, new_room) < least_room:
        return united(old, new, old.kind in STREAKS)
    return old if old_room >= new_room else new


def chained(findings: list[Finding], width: int) -> list[Finding]:
    """With the parts of each streak joined: the network gives a long one in pieces."""
    done = [found for found in findings if found.kind not in STREAKS]
    streaks: list[Finding] = []
    for found in sorted((found for found in findings if found.kind in STREAKS), key=lambda found: found.box.top):
        for index, streak in enumerate(streaks):
            if streak.kind is found.kind and _continues(streak, found, width):
                streaks[index] = united(streak, found, long=True)
                break
        else:
            streaks.append(found)
    return done + streaks


def _continues(streak: Finding, part: Finding, width: int) -> bool:
    if part.box.top - streak.box.bottom > BREAK * width:
        return False
    row = (part.box.top + min(streak.box.bottom, part.box.bottom)) // 2
    (left, right), (other_left, other_right) = (sides_at(found, row) for found in (streak, part))
    return max(left - other_right, other_left - right) <= IN_LINE * width


def sides_at(found: Finding, row: int) -> tuple[int, int]:
    """Its left and right in this row, or in the nearest that it has."""
    rows, lefts, rights = _envelope(found)
    nearest = np.abs(rows - row).argmin()
    return int(lefts[nearest]), int(rights[nearest])


def _envelope(*findings: Finding) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that their outlines cover, and how far left and right they reach in each."""
    box = Box.around([found.box for found in findings])
    mask = np.zeros((box.height, box.width), np.uint8)
    for found in findings:
        left, top, right, bottom = found.box.left, found.box.top, found.box.right - 1, found.box.bottom - 1
        points = found.outline or ((left, top), (right, top), (right, bottom), (left, bottom))
        cv2.fillPoly(mask, [np.array(points, np.int32)], 1, offset=(-box.left, -box.top))
    rows = np.flatnonzero(mask.any(1))
    return rows + box.top, mask[rows].argmax(1) + box.left, box.right - 1 - mask[rows, ::-1].argmax(1)


def united(one: Finding, other: Finding, long: bool) -> Finding:
    """It has the kind and confidence of the surer of two parts of a streak, and of the larger part of anything else."""
    # A part without an outline would bloat the other's to its box.
    rows, lefts, rights = _envelope(*([found for found in (one, other) if found.outline] or (one, other)))
    points = np.concatenate([np.stack([lefts, rows], 1), np.stack([rights, rows], 1)[::-1]]).astype(np.int32)
    outline = simplified(points, MAX_OUTLINE_POINTS)
    main = max(one, other, key=lambda found: found.confidence if long else found.box.height)
    corners = tuple((x, y) for x, y in outline[:, 0].tolist())
    return replace(main, box=Box.around([one.box, other.box]), outline=corners if len(corners) > 2 else ())
