"""The colours of a face: values for the network, the map of oxidation, and the tone.

Colours are logarithms, so that exposure and white balance drop out of every difference.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels
from edge_node.vision.faces import COARSE_SIDE, Faces, Values, places, quantiles, quantiles_of_each, turns
from protocol.vocabulary import FACE_ZONES

RINGS, SECTORS = 8, 24  # cells of equal area; the first two rings are the inner half-radius
BLACK = 4  # grey levels added before the logarithm, so that noise in the dark does not grow without bound
DARKEST, BRIGHTEST = 18, 250  # of a face's green, between which it can be read
USUAL_REDNESS = 0.42  # of wood: red over green, as a share of red over blue
STAIN_DEPTH = 0.3  # below the sound part of the face
STILL_WARM = 0.2  # above the greyer part of a weathered face

_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + BLACK)
_RADII = 0.87 * np.sqrt((np.arange(RINGS) + 0.5) / RINGS)[:, None]
_TURNS = turns(SECTORS) + np.resize([-0.25, 0.25], RINGS)[:, None] / SECTORS
_CELLS = places(_TURNS, _RADII, 0, COARSE_SIDE)
_GRAIN = places(_TURNS[:, ::2], _RADII) + np.array([0, 1, 2 * COARSE_SIDE, 2 * COARSE_SIDE + 1])[:, None, None]
_RIM_RADII = np.arange(7, 15)[:, None] / 12  # a coarse pixel apart, from well inside the face to well outside
_RIM = places(turns(2 * SECTORS), _RIM_RADII, 0, COARSE_SIDE)
_RIM_RINGS = np.arange(len(_RIM) - 3, dtype=np.int16)[:, None, None]  # those that may be the edge of the face
_AROUND = places(turns(40), _RIM_RADII[-4:], 0, COARSE_SIDE).ravel()
_SAMPLES = np.concatenate([_CELLS, _RIM[: len(_RIM_RINGS)].reshape(-1, SECTORS)])
_NEXT = np.roll(np.arange(2 * SECTORS), 1)


class Colours:
    def __init__(self, faces: Faces) -> None:
        self._faces = faces
        colours = _opponents(_logarithms(faces.coarse.take(_SAMPLES, 1)))
        self._middle = quantiles_of_each(colours[:, :RINGS, ::2], 0.5)
        colours -= self._middle[:, None, None]
        bare = self._is_bare(*colours).astype(np.float32)
        colours *= bare
        self._bare, self._cells = bare[:RINGS], colours[:, :RINGS]
        self._rim = colours[:2, RINGS:].reshape(2, len(_RIM_RINGS), 2 * SECTORS, -1)
        self._light, self._warmth, _ = self._cells
        self._gaps, self._bark = _darker_parts(faces.coarse.take(_AROUND, 1), 0.2, 0.65)
        self._levels = quantiles_of_each(self._cells[:2], 0.02, 0.06, 0.12, 0.25, 0.75, 0.9, 0.98)
        self._sound, self._grey = self._levels[5], self._levels[10]  # the lighter part, and the less warm part

    def _is_bare(self, light: Values, warmth: Values, redness: Values) -> NDArray[np.bool_]:
        """Paint is far redder or greener than the wood, or bluer than grey; chalk is paler and brighter."""
        chalk = (light > 0) & (warmth < -0.2)
        return np.asarray((abs(redness) < 0.16) & (warmth > -0.3 - self._middle[1]) & ~chalk)

    @property
    def readable(self) -> NDArray[np.bool_]:
        green = _colour(self._middle)[1]
        return np.asarray((green >= DARKEST) & (green <= BRIGHTEST))

    def values(self) -> Values:
        """The usual colour, its spread and roughness, by ring and by sector, and what the dark parts are like."""
        light, ends = self._light, self._light.shape[-1]
        corners = _logarithms(self._faces.red.take(_GRAIN, 0))
        grain = (abs(corners[0] - corners[3]) + abs(corners[1] - corners[2])) * self._bare[:, ::2]
        round_about = abs(light[:, ::2] - light[:, 1::2])
        dark = (5 * (self._levels[4] - 0.1 - light)).clip(0, 1)
        very_dark = (3 * (self._levels[4] - 0.6 - light)).clip(0, 1)
        outward = abs(light[1:, ::2] - light[:-1, ::2])
        values = [
            self._middle,
            _opponents(np.log(self._bark + BLACK)) - self._middle,
            self._levels,
            np.sqrt(quantiles_of_each(np.array([grain, round_about]), 0.25, 0.5, 0.8, 0.95)),
            self._cells.reshape(3, 4, -1, ends).sum(2).reshape(-1, ends) / (2 * SECTORS),
            *(part.reshape(4, -1, ends).sum(1) / SECTORS for part in (grain, dark)),
            very_dark.reshape(4, -1, ends).sum(1) / SECTORS,
            np.sqrt(quantiles(outward, 0.5, 0.8, 0.95)),
            *(_weighted(self._cells, weights) for weights in (dark, very_dark)),
            _weighted(grain[None], dark[:, ::2]),
            quantiles_of_each(self._cells[:2, RINGS // 2 :].sum(1) / (RINGS / 2), 0, 0.15, 0.5, 0.85),
            quantiles_of_each(self._rim_faults(), 1, 0.92, 0.8, 0.5),
            self._bare.sum((0, 1))[None] / (RINGS * SECTORS),
        ]
        return np.concatenate(values)

    def _rim_faults(self) -> Values:
        """On each bearing, how dark and how grey the very edge of the face is, and the worst patch within it.

        Weathering goes all round, and stain hugs one side. Few faces are round, so the edge has to be sought.
        """
        green = self._faces.coarse[1].take(_RIM, 0).astype(np.int16)
        falls = green[:-3] - green[2:-1] + 4 * _RIM_RINGS  # in doubt, the outer one is the edge
        edge = (8 * falls + _RIM_RINGS).max(0) & 7  # many times quicker than an argmax
        light = self._rim[0]
        faults = self._rim * -((light < 0.05) & (edge >= _RIM_RINGS)).astype(np.float32)
        faults = np.concatenate([faults, np.minimum(faults[:1], faults[1:])])
        outermost = np.einsum("prsn,rsn->psn", faults, (edge == _RIM_RINGS).astype(np.float32))
        faults *= light > -0.9  # any darker is a gap
        patches = np.minimum(faults[:, 1:], faults[:, :-1]).max(1)
        return np.concatenate(
            [
                (outermost + outermost.take(_NEXT, 1)) / 2,
                np.sqrt(abs(np.minimum(patches, patches.take(_NEXT, 1)))),
            ]
        )

    def oxidised(self, stained: NDArray[np.bool_]) -> tuple[Values, NDArray[np.int64]]:
        """The share of each face and its zones. Stain is the dark part; weathering is all but what is still warm."""
        dark, grey = self._light < self._sound - STAIN_DEPTH, self._warmth < self._grey + STILL_WARM
        cells = (dark & stained | grey & ~stained).view(np.uint8)
        inner = cells[:2].reshape(2, 4, -1, len(stained)).sum((0, 2), np.uint8)
        outer = cells[2:].reshape(RINGS - 2, 12, -1, len(stained)).sum((0, 2), np.uint8)
        counts, in_zone = np.concatenate([inner, outer]), RINGS * SECTORS // FACE_ZONES
        zones = counts > in_zone // 2
        return counts.sum(0) / (RINGS * SECTORS), (1 << np.arange(len(zones))) @ zones

    def tone(self) -> Values:
        """Warmth and lightness against the bark round the end, which shares its light but does not age.

        Both are counted up from the darkest gaps, since haze adds as much to those. Dark blotches take more off.
        """
        mean = self._cells.sum((1, 2)) / (RINGS * SECTORS)
        face = np.maximum(_colour(self._middle + mean) - self._gaps, 1)
        red, green, blue = np.log(face / (np.maximum(self._bark - self._gaps, 0) + 0.05 * face))
        blotches = self._sound - mean[0]
        return np.asarray(np.clip(100 + 100 * (red - blue) + 25 * green - 50 * blotches, 1, 255))


def _logarithms(levels: Pixels) -> Values:
    return np.asarray(cv2.LUT(levels.reshape(len(levels), -1), _LOGARITHMS), np.float32).reshape(levels.shape)


def _opponents(logarithms: Values) -> Values:
    """Lightness, warmth (red over blue) and redness (what the usual colours of wood do not explain)."""
    red, green, blue = logarithms
    warmth = red - blue
    return np.array([(red + green) / 2, warmth, red - green - USUAL_REDNESS * warmth])


def _colour(opponents: Values) -> Values:
    light, warmth, redness = opponents
    red = light + (redness + USUAL_REDNESS * warmth) / 2
    return np.asarray(np.exp([red, 2 * light - red, red - warmth]) - BLACK)


def _darker_parts(planes: Pixels, *shares: float) -> Values:
    """The mean colour of each darkest share. The brighter part of what lies round an end is other ends, or sky."""
    colours = planes.astype(np.float32)
    parts = (colours[1] <= quantiles(colours[1], *shares)[:, None]).astype(np.float32)
    return np.asarray(np.einsum("csn,psn->pcn", colours, parts) / parts.sum(1)[:, None])


def _weighted(parts: Values, weights: Values) -> Values:
    return np.asarray(np.einsum("prsn,rsn->pn", parts, weights) / (weights.sum((0, 1)) + 2))
