"""What a defect looks like, in a few bytes: the nearer two are, the more alike."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from protocol.errors import UnreadableReport
from protocol.vocabulary import Crop

SIDE, REACH = 24, 1.5  # samples across so many times the box
RINGS = 6
UNIT = 40  # codes
# How much each part counts
TONE, HUE, ROUGHNESS, SIZE, SLENDERNESS = 1.5, 3, 3, 0.5, 0.7

_DISTANCES = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, SIDE)] * 2))
_RING_OF = np.digitize(_DISTANCES, np.linspace(0.25, 1, RINGS - 1)).ravel()
_RING_MEANS = np.equal.outer(range(RINGS), _RING_OF) / np.bincount(_RING_OF)[:, None]


def likeness_of(crop: Crop) -> bytes:
    """Its tone, hue and roughness in rings about its middle, against the wood round it; and its size and shape.

    So it does not matter which way the board lay, nor how it was lit.
    """
    left, top, width, height = crop.finding.box
    across, down = (REACH - 1) / 2 * width + 1, (REACH - 1) / 2 * height + 1
    picture = _opened(crop)
    near = np.clip([left - across, top - down, left + width + across, top + height + down], 0, picture.size * 2)
    sampled = picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR, tuple(near.tolist()))
    wood = np.percentile(np.asarray(picture)[::8, ::8], 70, axis=(0, 1))
    colours = np.asarray(sampled) / (wood + 1)
    tone, hue = colours.mean(2), colours[..., 0] - colours[..., 2]
    steep_down, steep_across = np.abs(np.gradient(tone))
    maps = TONE * tone, HUE * hue, ROUGHNESS * steep_down, ROUGHNESS * steep_across
    rings = [_RING_MEANS @ each.ravel() for each in maps]
    shape = SIZE * np.log(width * height / 1000), SLENDERNESS * np.log(width / height)
    values = UNIT * np.concatenate([*rings, shape])
    return bytes(values.round().clip(-127, 127).astype(np.int8))


def _opened(crop: Crop) -> Image.Image:
    try:
        picture = Image.open(io.BytesIO(crop.jpeg), formats=["JPEG"])
        if picture.size == (crop.width, crop.height) and not picture.getexif():
            return picture.convert("RGB")
    except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
        pass
    raise UnreadableReport("a crop that is no plain JPEG of its stated size")


def nearest_first(likeness: bytes, others: Sequence[bytes]) -> list[int]:
    """Places in `others`."""
    table = np.frombuffer(b"".join(others), np.int8).reshape(-1, len(likeness)).astype(np.int16)
    distances = np.abs(table - np.frombuffer(likeness, np.int8)).sum(1)
    return list(distances.argsort(kind="stable").tolist())
