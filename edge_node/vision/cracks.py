"""Cracks and breaks, from grey-level profiles: a crack is a narrow valley, and a break a wide or a deep one."""

import cv2
import numpy as np

from edge_node.picture import Pixels
from edge_node.vision.faces import COARSE_SIDE, DIAMETER, SIDE, Faces, Values, places, quantiles, spread, turns

DEEPEST = 255  # a valley that is black
GAP_DEPTH = 0.86 * DEEPEST  # some light comes back even from an open crack
FAINTEST_PAINT = 6  # grey levels of colour that wood does not have
BEARINGS, STEPS = 80, 15
REACH = np.linspace(0.12, 0.88, STEPS)
STEP = float(REACH[1] - REACH[0]) / 2  # of the diameter

_FACE = places(turns(16)[:, None], np.array([0.25, 0.45, 0.6, 0.72]))
# Cracks run out from the pith, which is seldom in the very middle: so each bearing has rays side by side.
_OFFSETS = np.array([-0.34, -0.15, 0, 0.15, 0.34])
_ASIDE = _OFFSETS * np.linspace(1, 0.6, STEPS)[:, None, None]
_RAYS = places(turns(BEARINGS)[:, None], REACH[:, None, None] * np.sqrt(1 - _ASIDE**2), _ASIDE)
_RINGS = places(turns(24) + np.linspace(-0.03, 0.03, 5)[:, None, None], np.linspace(0.3, 0.75, 4)[:, None])
_CHORD_OFFSETS = np.linspace(-0.27, 0.27, 7)
_CHORDS = places(
    turns(20)[:, None] / 2,
    np.linspace(-0.9, 0.9, 12)[:, None, None] * np.sqrt(1 - _CHORD_OFFSETS**2),
    _CHORD_OFFSETS,
    COARSE_SIDE,
)
_SECTORS = places(turns(32), np.array([0.15, 0.3, 0.42, 0.54, 0.65, 0.75, 0.85, 0.95, 1.08])[:, None], 0, COARSE_SIDE)


class Profiles:
    def __init__(self, faces: Faces) -> None:
        self._grey, self._wood = _bare_wood(faces.fine)
        self._valleys = _valleys(self._grey, SIDE)
        self._rays = self._valleys.take(_RAYS, 0)  # step, bearing, offset, end
        self._thirds = self._rays.reshape(3, STEPS // 3, *self._rays.shape[1:])
        self._depths = self._thirds.sum(1, np.uint16)
        self._sums = self._depths.sum(0, np.uint16)

    def crack_values(self) -> Values:
        """The mean and the least depth along rays and their thirds: of the deepest, the next, and a usual one."""
        depths, unbroken = self._depths, self._thirds.min(1)
        by_bearing = np.concatenate(
            [self._sums.max(1)[None] // 3, depths.max(2), unbroken.max(2) * np.uint16(STEPS // 3)]
        )
        by_pair = np.maximum(by_bearing[:, ::2], by_bearing[:, 1::2]).swapaxes(0, 1).reshape(BEARINGS // 2, -1)
        values = [
            quantiles(by_pair, 1, 0.95, 0.85, 0.5).reshape(-1, depths.shape[-1]) / (STEPS / 3),
            np.minimum(depths[:-1], depths[1:]).max((1, 2)) / (STEPS / 3),
            np.minimum(unbroken[:-1], unbroken[1:]).max((1, 2)),
            quantiles(self._valleys[_RINGS].min(0), 1, 0.95, 0.75),  # growth rings and saw marks, to compare with
            quantiles(self._rays[::3, ::4, 2], 0.97, 0.9, 0.7, 0.4),
        ]
        return np.sqrt(np.concatenate(values, dtype=np.float32) / DEEPEST)

    def break_values(self) -> Values:
        """How dark the darkest way right across the face is, and the darkest sectors against the gaps outside."""
        grey = self._grey.reshape(COARSE_SIDE, 2, COARSE_SIDE, 2, -1)
        rows = np.minimum(grey[:, 0], grey[:, 1])
        darkest = np.minimum(rows[:, :, 0], rows[:, :, 1]).reshape(COARSE_SIDE**2, -1)
        chords, valleys = darkest.take(_CHORDS, 0), _valleys(darkest, COARSE_SIDE).take(_CHORDS, 0)
        sectors = darkest[_SECTORS]
        levels = [
            chords.max(0).min((0, 1))[None],
            chords[2:-2].max(0).min((0, 1))[None],
            chords.sum(0, np.uint16).min((0, 1))[None] / len(chords),
            *(quantiles(sectors[inner:8].max(0), 0, 0.06, 0.13, 0.25) for inner in (1, 3, 5)),
            quantiles(sectors[8], 0.05, 0.2, 0.5),
        ]
        dark = sectors[:8] < (0.4 * self._wood).astype(np.uint8)
        return np.concatenate(
            [
                np.log((np.concatenate(levels) + 4) / (self._wood + 4)),
                valleys.min(0).max((0, 1))[None] / DEEPEST,
                valleys.sum(0, np.uint16).max((0, 1))[None] / (DEEPEST * len(valleys)),
                dark.mean(1, np.float32),
                (dark != np.roll(dark, 1, 1)).mean((0, 1), np.float32)[None],
            ],
            dtype=np.float32,
        )

    def worst_crack(self, ends: list[int]) -> tuple[Values, Values]:
        """Its length and width, over the diameter. The area of a valley gives a width finer than a pixel."""
        sums = self._sums[..., ends].reshape(BEARINGS * len(_OFFSETS), -1)
        first = sums.argmax(0)
        apart = (np.arange(len(sums))[:, None] // len(_OFFSETS) - first // len(_OFFSETS)) % BEARINGS
        beyond_pith = (sums * (abs(apart - BEARINGS // 2) <= BEARINGS // 8)).argmax(0)
        rays = np.stack([first, beyond_pith])
        path = _RAYS.reshape(STEPS, -1)[:, rays]
        sin, cos = (abs(part(2 * np.pi * turns(BEARINGS)))[rays // len(_OFFSETS)] for part in (np.sin, np.cos))
        across = path + np.arange(-2, 3)[:, None, None, None] * np.where(cos > sin, 1, SIDE)
        depths = self._valleys[across, ends].astype(np.float32)
        grain = np.minimum(depths[0], depths[-1])
        widths = np.maximum(depths - grain, 0).sum(0) * np.maximum(sin, cos) / (GAP_DEPTH * DIAMETER)
        (width,) = quantiles(widths[:, 0], 0.75)
        cracked = widths > 0.45 * width
        onward = np.logical_and.accumulate(cracked[:-1, 1] | cracked[1:, 1]) & cracked[:-1, 1]
        crosses = cracked[0, 0] * REACH[0] * (1 + onward[0]) / 2
        return STEP * (cracked[:, 0].sum(0) + cracked[0, 0] * onward.sum(0)) + crosses, width


def _bare_wood(planes: Pixels) -> tuple[Pixels, Values]:
    """A grey plane in which paint and chalk are as bright as the wood and no brighter; and that brightness."""
    red, green, blue = planes.reshape(3, SIDE, -1)  # long rows are several times quicker
    redness = cv2.subtract(red, green)
    (wood,), (usual,) = (quantiles(plane.reshape(SIDE**2, -1).take(_FACE, 0), 0.75) for plane in (red, redness))
    brightest, reddest = np.tile(np.stack([wood, np.minimum(1.15 * usual + 4, 255)]).astype(np.uint8), SIDE)
    paint = cv2.max(np.maximum(redness, reddest) - reddest, cv2.subtract(cv2.max(green, blue), red))
    # The soft edge of paint is darker than wood, yet too faintly coloured to be known by itself.
    paint = spread(np.asarray(paint, np.uint8).reshape(SIDE**2, -1), SIDE, (1, 1), np.maximum).reshape(SIDE, -1)
    lifted = cv2.add(red, cv2.addWeighted(paint, 3, paint, 0, -3 * FAINTEST_PAINT))
    return np.minimum(lifted, brightest, dtype=np.uint8).reshape(SIDE**2, -1), wood


def _valleys(grey: Pixels, side: int) -> Pixels:
    """The depth of each pixel as a share of its banks' brightness, so the same in sun and shade."""
    banks = spread(grey, side, (1, 2, 3), np.maximum, np.minimum)
    return np.asarray(cv2.divide(banks - grey, banks | 1, scale=DEEPEST), np.uint8)
