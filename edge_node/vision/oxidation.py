"""The colours of a face: values for the network, the map of oxidation, and the tone.

Colours are logarithms, so that exposure and white balance drop out of every difference.
"""

import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels
from edge_node.vision.faces import COARSE_SIDE, Faces, Values, places, quantiles, turns
from protocol.vocabulary import FACE_ZONES

RINGS, SECTORS = 8, 24  # cells of equal area; the first two rings are the inner half-radius
BLACK = 4  # grey levels added before the logarithm, so that noise in the dark does not grow without bound
DARKEST, BRIGHTEST = 18, 250  # of a face's green, between which it can be read
USUAL_REDNESS = 0.42  # of wood: red over green, as a share of red over blue
STAIN_DEPTH = 0.3  # below the sound part of the face
STILL_WARM = 0.2  # above the greyer part of a weathered face

_RADII = 0.87 * np.sqrt((np.arange(RINGS) + 0.5) / RINGS)[:, None]
_TURNS = turns(SECTORS) + np.resize([-0.25, 0.25], RINGS)[:, None] / SECTORS
_CELLS = places(_TURNS, _RADII, 0, COARSE_SIDE)
_GRAIN = places(_TURNS, _RADII) + np.array([0, 1, 2 * COARSE_SIDE, 2 * COARSE_SIDE + 1])[:, None, None]
_RIM_RADII = np.arange(7, 15)[:, None] / 12  # a coarse pixel apart, from well inside the face to well outside
_RIM = places(turns(40), _RIM_RADII, 0, COARSE_SIDE)


class Colours:
    def __init__(self, faces: Faces) -> None:
        self._faces = faces
        light, warmth, redness = _opponents(faces.coarse.take(_CELLS, 1))
        self._middle = np.concatenate([quantiles(part[:, ::2], 0.5) for part in (light, warmth, redness)])
        light, warmth, redness = light - self._middle[0], warmth - self._middle[1], redness - self._middle[2]
        self._bare = self._is_bare(light, warmth, redness).astype(np.float32)
        self._light, self._warmth, self._redness = light * self._bare, warmth * self._bare, redness * self._bare
        self._rim = faces.coarse.take(_RIM, 1)
        self._gaps, self._bark = _darker_parts(self._rim[:, -4:].reshape(3, -1, light.shape[-1]), 0.2, 0.65)
        self._levels = quantiles(self._light, 0.02, 0.06, 0.12, 0.25, 0.75, 0.9, 0.98)

    def _is_bare(self, light: Values, warmth: Values, redness: Values) -> NDArray[np.bool_]:
        """Paint is far redder or greener than the wood, or bluer than grey; chalk is paler and brighter."""
        chalk = (light > 0) & (warmth < -0.2)
        return np.asarray((abs(redness) < 0.16) & (warmth > -0.3 - self._middle[1]) & ~chalk)

    @property
    def readable(self) -> NDArray[np.bool_]:
        (green,) = quantiles(self._faces.coarse[1, _CELLS[::2, ::2]], 0.5)
        return np.asarray((green >= DARKEST) & (green <= BRIGHTEST))

    def values(self) -> Values:
        """The usual colour, its spread and roughness, each by ring, and what the dark parts are like."""
        light, warmth, redness = self._light, self._warmth, self._redness
        levels = self._levels
        corners = np.log(self._faces.fine[0].take(_GRAIN, 0) + np.float32(BLACK))
        grain = (abs(corners[0] - corners[3]) + abs(corners[1] - corners[2])) * self._bare
        round_about, outward = abs(light - np.roll(light, 1, 1)), abs(np.diff(light, axis=0))
        dark = np.clip((levels[4] - light - 0.1) * 5, 0, 1)
        very_dark = np.clip((levels[4] - light - 0.6) * 3, 0, 1)
        parts = np.stack([light, warmth, redness, grain, round_about])
        values = [
            self._middle,
            _opponents(self._bark) - self._middle,
            levels,
            quantiles(warmth, 0.03, 0.12, 0.3, 0.7, 0.88, 0.97),
            quantiles(redness[:, ::2], 0.05, 0.25, 0.75, 0.95),
            *(np.sqrt(quantiles(rough[:, ::2], 0.25, 0.5, 0.8, 0.95)) for rough in (grain, round_about, outward)),
            np.stack([light, warmth, grain, dark, very_dark]).reshape(20, -1, light.shape[-1]).mean(1),
            *(_weighted(parts, weights) for weights in (dark, very_dark, 1 - dark)),
            quantiles(light[4:].mean(0), 0, 0.15, 0.85),
            *self._rim_values(),
            self._bare.mean((0, 1))[None],
        ]
        return np.concatenate(values, dtype=np.float32)

    def _rim_values(self) -> list[Values]:
        """Stain often hugs the edge of the face, and few faces are round: so the edge is sought on every bearing."""
        light, warmth, redness = _opponents(self._rim[:, :-3]) - self._middle[:, None, None]
        beyond = _opponents(self._rim[:, -1]) - self._middle[:, None]
        around = [quantiles(beyond[0], 0.5, 0.9), beyond[1:].mean(1)]
        green = self._rim[1].astype(np.int16)
        rings = np.arange(len(green) - 3, dtype=np.int16)[:, None, None]
        falls = green[:-3] - green[2:-1] + 4 * rings  # in doubt, the outer one is the edge
        edge = (8 * falls + rings).max(0) % 8  # many times quicker than an argmax
        inside, at_edge = rings <= edge, rings == edge
        bare = self._is_bare(light, warmth, redness) & (light < 0.05)
        dark, grey = -light * bare, -warmth * bare
        values = [*around, quantiles(edge, 0.05, 0.25, 0.5, 0.9) / 5]
        for part in (dark, grey, np.minimum(dark, grey)):
            outermost = (part * at_edge).sum(0)
            values.append(quantiles(outermost + np.roll(outermost, 1, 0), 1, 0.88, 0.7, 0.4) / 2)
            patches = part * (inside & (dark < 0.9))
            patches = np.minimum(patches[1:], patches[:-1]).max(0)
            values.append(np.sqrt(abs(quantiles(np.minimum(patches, np.roll(patches, 1, 0)), 1, 0.92, 0.8, 0.5))))
        return values

    def oxidised(self, stained: NDArray[np.bool_]) -> tuple[Values, NDArray[np.int64]]:
        """The share of each face and its zones. Stain is the dark part; weathering is all but what is still warm."""
        sound, (grey,) = self._levels[5], quantiles(self._warmth[:, ::2], 0.25)
        cells = np.where(stained, self._light < sound - STAIN_DEPTH, self._warmth < grey + STILL_WARM)
        inner = cells[:2].reshape(2, 4, -1, len(stained)).sum((0, 2), np.uint8)
        outer = cells[2:].reshape(RINGS - 2, 12, -1, len(stained)).sum((0, 2), np.uint8)
        counts, in_zone = np.concatenate([inner, outer]), RINGS * SECTORS // FACE_ZONES
        zones = counts > in_zone // 2
        return counts.mean(0) / in_zone, (1 << np.arange(len(zones))) @ zones

    def tone(self) -> Values:
        """Warmth and lightness against the bark round the end, which shares its light but does not age.

        Both are counted up from the darkest gaps, since haze adds as much to those. Dark blotches take more off.
        """
        light, warmth = self._light.mean((0, 1)), self._warmth.mean((0, 1))
        face = np.maximum(_colour(self._middle + np.stack([light, warmth, 0 * light])) - self._gaps, 1)
        red, green, blue = np.log(face / (np.maximum(self._bark - self._gaps, 0) + 0.05 * face))
        blotches = self._levels[5] - light
        return np.asarray(np.clip(100 + 100 * (red - blue) + 25 * green - 50 * blotches, 1, 255))


def _opponents(planes: Pixels | Values) -> Values:
    """Lightness, warmth (red over blue) and redness (what the usual colours of wood do not explain)."""
    red, green, blue = np.log(planes + np.float32(BLACK))
    warmth = red - blue
    return np.stack([(red + green) / 2, warmth, red - green - USUAL_REDNESS * warmth])


def _colour(opponents: Values) -> Values:
    light, warmth, redness = opponents
    red = light + (redness + USUAL_REDNESS * warmth) / 2
    return np.asarray(np.exp(np.stack([red, 2 * light - red, red - warmth])) - BLACK)


def _darker_parts(planes: Pixels, *shares: float) -> list[Values]:
    """The mean colour of each darkest share. The brighter part of what lies round an end is other ends, or sky."""
    parts = (planes[1] <= limit for limit in quantiles(planes[1], *shares).astype(np.uint8))
    return [(planes * part).sum(1, np.uint16) / part.sum(0, np.uint16).astype(np.float32) for part in parts]


def _weighted(parts: Values, weights: Values) -> Values:
    return np.asarray(np.einsum("prsn,rsn->pn", parts, weights) / (weights.sum((0, 1)) + 2))
