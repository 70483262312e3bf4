"""The colours of a face: values for the network, the map of oxidation, and the tone.

Colours are logarithms, so that exposure and white balance drop out of every difference.
"""

import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels
from edge_node.vision.faces import COARSE_SIDE, Faces, Values, places, quantiles, turns

RINGS, SECTORS = 8, 24  # cells of equal area; the first two rings are the inner half-radius
BLACK = 4  # grey levels added before the logarithm, so that noise in the dark does not grow without bound
DARKEST, BRIGHTEST = 18, 250  # of a face's green, between which it can be read
STAIN_DEPTH = 0.3  # below the sound part of the face
STILL_WARM = 0.2  # above the greyer part of a weathered face

_RADII = 0.87 * np.sqrt((np.arange(RINGS) + 0.5) / RINGS)[:, None]
_TURNS = turns(SECTORS) + np.resize([-0.25, 0.25], RINGS)[:, None] / SECTORS
_CELLS = places(_TURNS, _RADII, 0, COARSE_SIDE)
_GRAIN = places(_TURNS, _RADII) + np.array([0, 1, 2 * COARSE_SIDE, 2 * COARSE_SIDE + 1])[:, None, None]
_RIM = places(turns(48), 0.93, 0, COARSE_SIDE)
_AROUND = places(turns(64), np.array([0.98, 1.06, 1.14])[:, None], 0, COARSE_SIDE)


class Colours:
    def __init__(self, faces: Faces) -> None:
        self._faces = faces
        light, warmth, redness = _opponents(faces.coarse[:, _CELLS])
        self._middle = np.concatenate([quantiles(part, 0.5) for part in (light, warmth, redness)])
        light, warmth, redness = light - self._middle[0], warmth - self._middle[1], redness - self._middle[2]
        # Paint and chalk are far redder, bluer or paler than the wood under them. They count as its usual colour.
        paint = (abs(redness) > 0.16) | (warmth < np.minimum(0.9 * light, -1.5 * light) - 0.2)
        self._bare = (~paint).astype(np.float32)
        self._light, self._warmth, self._redness = light * self._bare, warmth * self._bare, redness * self._bare
        self._gaps = _darker_part(faces.coarse[:, _AROUND.ravel()])

    @property
    def readable(self) -> NDArray[np.bool_]:
        (green,) = quantiles(self._faces.coarse[1, _CELLS[::2, ::2]], 0.5)
        return np.asarray((green >= DARKEST) & (green <= BRIGHTEST))

    def values(self) -> Values:
        light, warmth, redness = self._light, self._warmth, self._redness
        levels = quantiles(light, 0.02, 0.06, 0.12, 0.25, 0.75, 0.9, 0.98)
        corners = np.log(self._faces.fine[0, _GRAIN] + np.float32(BLACK))
        grain = (abs(corners[0] - corners[3]) + abs(corners[1] - corners[2])) * self._bare
        round_about, outward = abs(light - np.roll(light, 1, 1)), abs(np.diff(light, axis=0))
        dark = np.clip((levels[4] - light - 0.1) * 5, 0, 1)
        very_dark = np.clip((levels[4] - light - 0.6) * 3, 0, 1)
        parts = np.stack([light, warmth, redness, grain, round_about])
        rim = _opponents(self._faces.coarse[:, _RIM])
        around = _opponents(self._faces.coarse[:, _AROUND[-1]])
        values = [
            self._middle,
            self._gaps - self._middle,
            levels,
            quantiles(warmth, 0.03, 0.12, 0.3, 0.7, 0.88, 0.97),
            quantiles(redness, 0.05, 0.25, 0.75, 0.95),
            *(np.sqrt(quantiles(rough, 0.25, 0.5, 0.8, 0.95)) for rough in (grain, round_about, outward)),
            np.stack([light, warmth, grain, dark, very_dark]).reshape(20, -1, light.shape[-1]).mean(1),
            *(_weighted(parts, weights) for weights in (dark, very_dark, 1 - dark)),
            quantiles(light[4:].mean(0), 0, 0.15, 0.85),
            quantiles(rim[0], 0.2, 0.5, 0.9) - self._middle[0],
            quantiles(rim[1], 0.15, 0.5) - self._middle[1],
            quantiles(around[0], 0.5, 0.9) - self._middle[0],
            around[1:].mean(1) - self._middle[1:],
            self._bare.mean((0, 1))[None],
        ]
        return np.concatenate(values, dtype=np.float32)

    def oxidised(self, stained: NDArray[np.bool_]) -> tuple[Values, NDArray[np.int64]]:
        """The share of each face and its zones. Stain is the dark part; weathering is all but what is still warm."""
        (sound,), (grey,) = quantiles(self._light, 0.85), quantiles(self._warmth, 0.25)
        cells = np.where(stained, self._light < sound - STAIN_DEPTH, self._warmth < grey + STILL_WARM)
        inner = cells[:2].reshape(2, 4, -1, len(stained)).mean((0, 2))
        outer = cells[2:].reshape(RINGS - 2, 12, -1, len(stained)).mean((0, 2))
        zones = np.concatenate([inner, outer]) > 0.5
        return cells.mean((0, 1)), (1 << np.arange(len(zones))) @ zones

    def tone(self) -> Values:
        """Lightness and warmth against the bark and gaps round the end, which share its light but do not age."""
        light, warmth = (
            self._middle[index] + part.mean((0, 1)) - self._gaps[index]
            for index, part in enumerate((self._light, self._warmth))
        )
        return np.asarray(np.clip(80 + 50 * light + 50 * warmth, 1, 255))


def _opponents(planes: Pixels | Values) -> Values:
    """Lightness, warmth (red over blue) and redness (what the usual colours of wood do not explain)."""
    red, green, blue = np.log(planes + np.float32(BLACK))
    warmth = red - blue
    return np.stack([(red + green) / 2, warmth, red - green - 0.42 * warmth])


def _darker_part(planes: Pixels) -> Values:
    """Its mean colour. The brighter part of what lies round an end is other ends, or sky."""
    (limit,) = quantiles(planes[1], 0.4)
    darker = planes[1] <= limit.astype(np.uint8)
    return _opponents((planes * darker).sum(1, np.uint16) / darker.sum(0, np.float32))


def _weighted(parts: Values, weights: Values) -> Values:
    return np.asarray(np.einsum("prsn,rsn->pn", parts, weights) / (weights.sum((0, 1)) + 2))
