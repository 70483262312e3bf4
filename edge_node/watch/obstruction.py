"""Tells log ends that something hides from those that were taken away. All in pixels of the small, steadied picture.

Taking logs away changes the picture where the pile was. A machine stands nearer than the pile, so it also covers
the ground in front of it.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels
from edge_node.watch.steadiness import detail_of
from protocol.discs import Discs
from protocol.vocabulary import Box

DARKER = 0.65  # natural logarithms of a ratio: wet ground and a cloud's shadow stay below this
OTHER_HUE = 0.3
PAINT_SATURATION, PAINT_VALUE = 175, 90  # of 255: no wood, earth or sky is so vivid
SNOW_SATURATION, SNOW_VALUE = 50, 165
TYRE_VALUE = 40
PLAIN = 2  # of local contrast; earth and forest have 5 and more
FOOT_CLEARANCE = 0.4  # diameters below the lowest ends, where their own shadow lies
MANY_ENDS = 8
CORE = 0.38  # the area drawn for the core of an end, over the square of its diameter


def hidden_areas(before: Pixels, now: Pixels, vanished: Discs, visible: Discs) -> list[Box]:
    """The largest first."""
    if not len(vanished):
        return []
    shape, known = now.shape[:2], np.vstack([vanished, visible])
    diameter = max(2.0, float(np.median(known[:, 2])))
    saturation, value = cv2.split(cv2.cvtColor(now, cv2.COLOR_RGB2HSV))[1:]
    white, was_white = _white(now), _white(before)
    ends = _drawn(visible, shape, 1.25)
    changed = _changed(before, now, ends) & ~white & ~ends
    lowest = np.s_[-shape[0] // 8 :]
    # A thaw darkens all the ground, though not to a tyre's black.
    if white[lowest].mean() < was_white[lowest].mean() / 4:
        changed &= ~was_white | (value < TYRE_VALUE)
    painted = changed & (saturation > PAINT_SATURATION) & (value > PAINT_VALUE)
    # A tyre does not show against the dark gaps and the shadow at a pile's foot, so such breaks are bridged.
    bridge = np.ones((round(1.2 * diameter), 1), np.uint8)
    bridged = cv2.morphologyEx(
        (changed | _drawn(vanished, shape, 1.1)).view(np.uint8), cv2.MORPH_CLOSE, bridge, borderValue=0
    )
    changed_or_gone = ((bridged > 0) & ~ends).view(np.uint8)

    plain, plain_before = _plain(now), _plain(before)
    areas, cores, near_an_end = [], _drawn(vanished, shape, 0.7), _drawn(visible, shape, 3.5)
    _, _, stats, _ = cv2.connectedComponentsWithStats(_drawn(vanished, shape, 1.4).view(np.uint8))
    for area in (Box(*row[:4]) for row in stats[1:].tolist()):
        near = (known[:, 0] >= area.left - diameter) & (known[:, 0] <= area.right + diameter)
        beneath = known[near]
        if not (gone := cores[area.slices]).any():
            continue  # swayed out of the picture
        foot = int((beneath[:, 1] + beneath[:, 2] / 2).max(initial=area.top) + FOOT_CLEARANCE * diameter)
        in_sight = foot + 3 < shape[0]
        ground = white[foot : foot + round(2 * diameter)] if in_sight else white[area.slices]
        # With no ground to go by, a wide gap that opens at once, right down to the frame, is not believed.
        to_the_frame = area.bottom >= shape[0] - diameter / 2 and gone.sum() > MANY_ENDS * CORE * diameter**2
        standing = _reaches_ground(changed_or_gone, area, foot, diameter) if in_sight else to_the_frame
        # Snow caps the uppermost ends, or a gale plasters the whole face. A deep cut into the pile is neither.
        capped = not len(visible) or near_an_end[area.slices][gone].mean() > 0.7
        lone = gone.sum() < 2.5 * CORE * diameter**2
        snowed = ground.mean() > 0.5 and capped and (lone or white[area.slices][gone].mean() > 0.25)
        # A drop on the lens, a flare or a sheet has no detail. Nor has the sky or a wall, but that was there before.
        above = np.s_[max(0, area.top - round(diameter)) : area.top + 1, area.slices[1]]
        backdrop = plain_before[above].mean() > 0.5 and changed[above].mean() < 0.5
        blanked = plain[area.slices][gone].mean() > 0.6 and not backdrop and ground.mean() <= 0.5
        if standing or snowed or blanked or painted[area.slices][gone].mean() > 0.25:
            areas.append(area)
    return sorted(areas, key=lambda area: -area.width * area.height)


def _plain(picture: Pixels) -> NDArray[np.bool_]:
    return np.asarray(
        cv2.blur(cv2.absdiff(detail_of(picture), np.full(picture.shape[:2], 128, np.uint8)), (3, 3)) <= PLAIN
    )


def _white(picture: Pixels) -> NDArray[np.bool_]:
    return cv2.inRange(cv2.cvtColor(picture, cv2.COLOR_RGB2HSV), (0, 0, SNOW_VALUE), (255, SNOW_SATURATION, 255)) > 0


def _changed(before: Pixels, now: Pixels, ends: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Much darker or of another colour, beyond what the light has done to the ends still in view."""
    old, new = (np.log(cv2.blur(picture, (3, 3)).astype(np.float32) + 10) for picture in (before, now))
    ratios = new - old
    ratios -= np.median(ratios[ends][::7] if ends.sum() > ends.size / 50 else ratios[::4, ::4].reshape(-1, 3), axis=0)
    red, green, blue = cv2.split(ratios)
    return np.asarray((green < -DARKER) | (np.maximum(abs(red - green), abs(red - blue)) > OTHER_HUE))


def _reaches_ground(changed: Pixels, area: Box, foot: int, diameter: float) -> bool:
    """Whether one unbroken change runs from the vanished ends down over the ground."""
    beside = round(2 * diameter)  # a boom hides ends that no wheel stands under
    left = max(0, area.left - beside)
    parts = np.asarray(
        cv2.connectedComponents(changed[area.top : foot + beside, left : area.right + beside])[1], np.int32
    )
    theirs = np.bincount(parts[: area.height, area.left - left : area.right - left].ravel(), minlength=2)[1:].argmax()
    ground = parts[foot - area.top :] == theirs + 1
    return bool(ground.sum() >= 0.6 * diameter * min(diameter, len(ground)))


def _drawn(discs: Discs, shape: tuple[int, ...], size: float) -> NDArray[np.bool_]:
    canvas = np.zeros(shape, np.uint8)
    for x, y, diameter in discs.tolist():
        cv2.circle(canvas, (round(x), round(y)), max(1, round(size * diameter / 2)), 1, cv2.FILLED)
    return canvas.view(np.bool_)
