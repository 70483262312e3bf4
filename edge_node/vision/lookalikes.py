"""Sets aside what the network takes for log ends: it learned from piles alone, so most round things will do."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels
from edge_node.vision.ends import Ends, Values, neighbours
from edge_node.vision.view import WHITE

# In diameters from an end's centre: a spiral that covers its core evenly, and a circle just outside it.
_TURNS = 2.4 * np.arange(16)
CORE = np.stack([np.cos(_TURNS), np.sin(_TURNS)], 1) * 0.3 * np.sqrt((np.arange(16) + 0.5) / 16)[:, None]
RING = np.stack([np.cos(_TURNS), np.sin(_TURNS)], 1) * 0.7

PLAIN = 0.45  # the confidence that an end needs, unless a neighbour has it
DOUBT = 0.6  # times its confidence, for one that has neither
VIVID = 0.33  # the weakest colour over the strongest; wood in evening light is above it
TYRE = 0.55  # of the hub's strongest colour
FLAT, MOST_FLAT = 2, 0.6  # grey levels across a core, and the share of such cores


def colours(pixels: Pixels, ends: Ends, places: Values = CORE) -> NDArray[np.int16]:
    """By channel, place and end."""
    x, y = (
        (ends.centres[:, axis] + places[:, axis, None] * ends.sizes[:, axis]).astype(int).clip(0, side - 1)
        for axis, side in enumerate(pixels.shape[1::-1])
    )
    return np.ascontiguousarray(pixels[y, x].transpose(2, 0, 1), np.int16)


def without_strays(pixels: Pixels, ends: Ends) -> Ends:
    """Wheels go. A faint end away from any pile, such as a lamp or a patch of bark, becomes a doubtful one."""
    ends = ends[~_wheels(pixels, ends)]
    if (ends.confidences >= PLAIN).all():
        return ends
    stray = (ends.confidences < PLAIN) & (neighbours(ends, PLAIN) == 0)
    return replace(ends, confidences=np.where(stray, DOUBT * ends.confidences, ends.confidences))


def drawn(pixels: Pixels, ends: Ends) -> bool:
    """Whether they are discs of one even colour, which no sawn face is unless it is blown out."""
    green = colours(pixels, ends)[1]
    return bool(((np.ptp(green, axis=0) <= FLAT) & (green[0] < WHITE)).sum() > MOST_FLAT * len(ends))


def _wheels(pixels: Pixels, ends: Ends) -> NDArray[np.bool_]:
    """A painted hub has a dark tyre all round it, where a painted log has other ends beside it."""
    core = colours(pixels, ends).mean(1)
    strongest = core.max(0)
    wheels = np.asarray(core.min(0) < VIVID * strongest)
    if wheels.any():
        wheels[wheels] = (colours(pixels, ends[wheels], RING).max(0) < TYRE * strongest[wheels]).all(0)
    return wheels
