"""Cracks and breaks, from grey-level profiles: a crack is a narrow valley, and a break a wide or a deep one."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels
from edge_node.vision.faces import (
    COARSE_SIDE,
    DIAMETER,
    SIDE,
    Faces,
    Values,
    places,
    quantiles,
    quantiles_of_each,
    spread,
    turns,
)

DEEPEST = 51  # of a valley, so that five steps along a ray add up within a byte
GAP_DEPTH = 0.86  # some light comes back even from an open crack
FAINTEST_PAINT = 6  # grey levels of colour that wood does not have
BEARINGS, STEPS = 80, 15
REACH = np.linspace(0.12, 0.88, STEPS)
STEP = float(REACH[1] - REACH[0]) / 2  # of the diameter

_FACE = places(turns(16)[:, None], np.array([0.25, 0.45, 0.6, 0.72]), 0, COARSE_SIDE)
_CORNERS = np.arange(SIDE**2).reshape(SIDE, -1)[::2, ::2].ravel()
_DOUBLED = np.arange(COARSE_SIDE**2).reshape(COARSE_SIDE, -1).repeat(2, 0).repeat(2, 1).ravel()
# Cracks run out from the pith, which is seldom in the very middle: so each bearing has rays side by side.
_OFFSETS = np.array([-0.34, -0.15, 0, 0.15, 0.34])[:, None]
_ASIDE = _OFFSETS * np.linspace(1, 0.6, STEPS)[:, None, None]
_ALONG = REACH[:, None, None] * np.sqrt(1 - _ASIDE**2)
_RAYS = places(turns(BEARINGS), _ALONG, _ASIDE)
_COARSE_RAYS = places(turns(BEARINGS), _ALONG[1::3], _ASIDE[1::3], COARSE_SIDE)
_BEFORE, _AFTER = (np.roll(np.arange(BEARINGS), shift) for shift in (2, -2))
_BEARING = np.tile(np.arange(BEARINGS), len(_OFFSETS))  # of each ray
_OPPOSITE = abs((_BEARING - np.arange(BEARINGS)[:, None]) % BEARINGS - BEARINGS // 2) <= BEARINGS // 8
_SIN, _COS = (abs(part(2 * np.pi * turns(BEARINGS)))[_BEARING] for part in (np.sin, np.cos))
_SIDEWAYS = np.arange(-3, 4)[:, None, None] * np.where(_COS > _SIN, 1, SIDE)
_CROSSINGS = (_RAYS.reshape(STEPS, -1) + _SIDEWAYS).astype(np.int32)  # pixel across the ray, step, ray
_WIDTH_OF_DEPTH = (np.maximum(_SIN, _COS) / (GAP_DEPTH * DIAMETER)).astype(np.float32)
_CHORD_OFFSETS = np.linspace(-0.27, 0.27, 7)
_CHORDS = places(
    turns(20)[:, None] / 2,
    np.linspace(-0.9, 0.9, 12)[:, None, None] * np.sqrt(1 - _CHORD_OFFSETS**2),
    _CHORD_OFFSETS,
    COARSE_SIDE,
).reshape(12, -1)
_SECTORS = places(turns(32), np.array([0.15, 0.3, 0.42, 0.54, 0.65, 0.75, 0.85, 0.95, 1.08])[:, None], 0, COARSE_SIDE)


class Profiles:
    def __init__(self, faces: Faces) -> None:
        self._grey, self._wood = _bare_wood(faces)
        self._darkest = _darkest_of_four(self._grey)
        self._wide = _valleys(self._darkest, COARSE_SIDE, (1, 2, 3), DEEPEST)
        self._wide_sums = self._wide.take(_COARSE_RAYS, 0).sum(0, np.uint8)
        narrow = _valleys(self._grey, SIDE, (1, 1), 2 * DEEPEST)  # these are seldom even half black
        self._rays = cv2.threshold(narrow, DEEPEST, 0, cv2.THRESH_TRUNC)[1].take(_RAYS, 0)  # step, offset, bearing, end
        self._thirds = self._rays.reshape(3, STEPS // 3, *self._rays.shape[1:]).sum(1, np.uint8)
        self._sums = (self._thirds // 3).sum(0, np.uint8)

    def crack_values(self) -> Values:
        """The depth along rays and their thirds: of the deepest, the next, and a usual one.

        Rough sawing deepens every ray, so each is also set against its neighbours.
        """
        depths = np.concatenate([self._thirds, self._sums[None], self._wide_sums[None]])
        beside = np.maximum(depths.take(_BEFORE, 2), depths.take(_AFTER, 2))
        ridges = depths - np.minimum(beside, depths)
        by_bearing = np.concatenate([depths.max(1), ridges.max(1), np.minimum(depths[:2], depths[1:3]).max(1)])
        by_sector = by_bearing.reshape(len(by_bearing), 16, -1, depths.shape[-1]).max(2)
        values = [
            quantiles_of_each(by_sector, 1, 0.93, 0.8, 0.3) / (STEPS / 3),
            quantiles(self._rays[::3, 2, ::4], 0.97, 0.9, 0.7, 0.4),  # growth rings and saw marks, to compare with
        ]
        roots: Values = np.sqrt(np.concatenate(values) / DEEPEST)
        return roots

    def break_values(self) -> Values:
        """How dark the darkest way right across the face is, and the darkest sectors against the gaps outside."""
        chords, valleys = self._darkest.take(_CHORDS, 0), self._wide.take(_CHORDS, 0)
        sectors = self._darkest.take(_SECTORS, 0)
        brightest = np.array([sectors[inner:8].max(0) for inner in (1, 3, 5)] + [sectors[8]])
        levels = [
            np.array([chords.max(0), chords[2:-2].max(0), chords.sum(0, np.uint16) // len(chords)]).min(1),
            quantiles_of_each(brightest, 0, 0.06, 0.13, 0.25, 0.5),
        ]
        dark = sectors[:8] < (0.4 * self._wood).astype(np.uint8)
        return np.concatenate(
            [
                np.log((np.concatenate(levels) + 4) / (self._wood + 4)),
                np.array([valleys.min(0), valleys.sum(0, np.uint16) // len(valleys)]).max(1) / DEEPEST,
                dark.view(np.uint8).sum(1, np.uint8) / dark.shape[1],
                (dark[:, 1:] != dark[:, :-1]).view(np.uint8).sum((0, 1), np.uint8)[None] / 255,
            ],
            dtype=np.float32,
        )

    def worst_crack(self, ends: list[int]) -> tuple[Values, Values]:
        """Its length and width, over the diameter. The area of a valley gives a width finer than a pixel."""
        sums = (self._sums // 2 + self._wide_sums // 2).reshape(len(_BEARING), -1).T[ends]
        first = sums.argmax(1)
        opposite: NDArray[np.bool_] = _OPPOSITE[_BEARING[first]]
        second = np.where(opposite, sums, 0).argmax(1)
        rays = np.stack((first, second))
        grey = self._grey.take(_CROSSINGS.take(rays, 2) * self._grey.shape[1] + ends)
        banks = np.minimum(grey[:3].max(0), grey[-3:].max(0))
        widths = (banks - np.minimum(grey[1:-1], banks)).sum(0, np.float32) / (banks | 1) * _WIDTH_OF_DEPTH[rays]
        (width,) = quantiles(widths[:, 0], 0.75)
        cracked = widths > 0.45 * width
        onward = np.logical_and.accumulate(cracked[:-1, 1] | cracked[1:, 1]) & cracked[:-1, 1]
        crosses = cracked[0, 0] * REACH[0] * (1 + onward[0]) / 2
        return STEP * (cracked[:, 0].sum(0) + cracked[0, 0] * onward.sum(0)) + crosses, width


def _bare_wood(faces: Faces) -> tuple[Pixels, Values]:
    """A grey plane in which paint and chalk are as bright as the wood and no brighter; and that brightness."""
    red, green, blue = faces.coarse.reshape(3, COARSE_SIDE, -1)  # long rows are several times quicker
    redness = cv2.subtract(red, green)
    samples = [plane.reshape(COARSE_SIDE**2, -1).take(_FACE, 0) for plane in (red, redness)]
    wood, usual = quantiles_of_each(np.array(samples), 0.75)
    brightest, reddest = np.tile(np.array([wood, np.minimum(1.15 * usual + 4, 255)], np.uint8), SIDE)
    reddest = reddest[: red.shape[1]]
    paint = cv2.max(np.maximum(redness, reddest) - reddest, cv2.subtract(cv2.max(green, blue), red))
    # The soft edge of paint is darker than wood, yet too faintly coloured to be known by itself.
    paint = spread(np.asarray(paint, np.uint8).reshape(COARSE_SIDE**2, -1), COARSE_SIDE, (1, 1), np.maximum)
    lift = cv2.addWeighted(paint, 3, paint, 0, -3 * FAINTEST_PAINT).take(_DOUBLED, 0)
    lifted = cv2.add(faces.red, lift, lift).reshape(SIDE, -1)
    return np.minimum(lifted, brightest, dtype=np.uint8).reshape(SIDE**2, -1), wood


def _valleys(grey: Pixels, side: int, steps: tuple[int, ...], black: int) -> Pixels:
    """Those no wider than the sum of `steps`. Depth is a share of the banks' brightness: the same in sun and shade."""
    banks = spread(grey, side, steps, np.maximum, np.minimum)
    return np.asarray(cv2.divide(banks - grey, banks | 1, scale=black), np.uint8)


def _darkest_of_four(grey: Pixels) -> Pixels:
    rows = np.minimum(grey[:-SIDE], grey[SIDE:])
    return np.asarray(np.minimum(rows[:-1], rows[1:]).take(_CORNERS, 0), np.uint8)
