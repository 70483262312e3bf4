"""Finds log ends of every size: an overview, a look from afar for huge ends, and closer looks where they are small.

Sizes here are network pixels. The network finds half of the ends of 13 px, nearly all from 20 to 250, and few beyond.
"""

from dataclasses import replace
from math import ceil

import numpy as np

from edge_node.picture import resize
from edge_node.vision.closer import CROWD, HINT, LARGE, MISSED, SMALL, crowded, look_closer
from edge_node.vision.ends import Ends, distinct, median, neighbours
from edge_node.vision.model import SIDE_STEP
from edge_node.vision.scout import FEW_ENDS, scout
from edge_node.vision.sight import FINEST_SCALE, Sight
from edge_node.vision.window import Window

HUGE = 200
LEAST_STEP, MOST_STEP = 1.5, 3  # from one scale to the next
NEARLY_FINEST = 2  # a scale above this is not worth a look of its own before the finest
AFAR, STEP_BACK = 5, 2  # times smaller than the overview
SURE_FROM_AFAR, SURE_ALONE = 0.45, 0.75
FULL = 40  # ends
HESITANT = 0.68  # median confidence
NOISY = 0.08  # of the picture's range of greys


def search(sight: Sight, sure: float) -> Ends:
    """Every end once, with those that are less confident than `sure`."""
    overview = sight.ends_in(sight.overview, sight.window)
    found = in_overview = _with_larger(sight, overview, sure)
    known, scale = found.at_least(sure), sight.scale
    hints = Ends.of(crowded(overview, sight, scale, 1 if len(known) < FEW_ENDS else CROWD), scout(sight, known))
    while len(hints) and scale < NEARLY_FINEST:
        step = min(max(sight.best_px / scale / median(hints.diameters), LEAST_STEP), MOST_STEP)
        last_scale, scale = scale, scale * step if scale * step < NEARLY_FINEST else FINEST_SCALE
        ends = look_closer(sight, hints, scale, last_scale, sure)
        found = Ends.of(found, ends)
        still_too_small = hints[(hints.scales > sight.scale) & (hints.diameters * scale < MISSED)]
        hints = Ends.of(crowded(ends, sight, scale), still_too_small)
    found = distinct(found, sure)
    if scale == sight.scale:
        return found
    # Among the many stones and leaves of a closer look some pass for an end, but seldom several side by side.
    borne_out = (neighbours(found, sure) >= 2) | (found.confidences >= SURE_ALONE)
    return distinct(Ends.of(in_overview, found[(found.scales > sight.scale) & borne_out]), sure)


def _with_larger(sight: Sight, overview: Ends, sure: float) -> Ends:
    parts, hinted = [overview], overview.at_least(HINT)
    # A huge end leaves little room for others, or shows as a large piece.
    if (hinted.confidences >= sure).sum() < FULL or hinted.diameters.max() * sight.scale > LARGE:
        parts.append(_from_afar(sight, AFAR, HUGE).at_least(SURE_FROM_AFAR))
    # Blur and noise that hide thick logs from the network fade at half the size.
    if median(hinted.confidences) < HESITANT or sight.noise > NOISY:
        parts.append(_from_afar(sight, STEP_BACK, SMALL))
    return Ends.of(*parts)


def _from_afar(sight: Sight, times: int, least_size: int) -> Ends:
    """Padded, since an end that fills the frame is only known by its rim."""
    height, width = (max(1, side // times) for side in sight.grey.shape)
    down, across = (ceil(side / SIDE_STEP + 0.5) * SIDE_STEP - side for side in (height, width))
    top, left = down // 2, across // 2
    seen = np.full((height + down, width + across, 3), sight.darkest, np.uint8)
    seen[top : top + height, left : left + width] = resize(sight.overview, width, height)
    window = Window(sight.window.source, width, height, turned=False)
    ends = sight.ends_in(seen, window)
    padding = window.to_picture(np.array([left, top], float))
    ends = replace(ends, corners=(ends.corners - padding).clip(0, (sight.width, sight.height)))
    return ends[(ends.sizes.min(1) >= 1) & (ends.diameters * sight.scale >= least_size)]
