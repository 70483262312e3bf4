"""Judges whether the count of a pile can be trusted.

The ends are asked first: blur that hides thin logs leaves thick ones plain, and a small pile may stand in a blank
picture. The limits lie where, on spoilt training photographs, counts start to be off by a tenth.
"""

import numpy as np

from edge_node.picture import Pixels, sample, to_grey
from edge_node.vision.clarity import blockiness, crispness, levels
from edge_node.vision.ends import Ends, median
from edge_node.vision.lookalikes import colours
from edge_node.vision.sight import Sight
from edge_node.vision.survey import Survey
from edge_node.vision.view import AMPLIFIED, LEAST_DETAIL, WHITE
from protocol.vocabulary import Unusable

LEAST_SIDE_PX = 128
LEAST_END_PX = 10
DARKEST, DARKEST_ENDS = 25, 14  # grey levels
HAZE = 130  # the darkest hundredth of a fog is brighter
LEAST_SPAN, LEAST_EMPTY_SPAN = 20, 30  # grey levels left by a fog, with ends in sight and without
MOST_WHITE = 0.65  # of the ends, or of a picture without any
NOISY, TOO_NOISY = 0.15, 0.25  # of the picture's range of greys
# Median confidence: 0.8 in a clear view of a plain pile, but 0.45 on a ragged one, so alone it proves nothing.
CONFIDENT, STONY = 0.73, 0.64
LEAST_WARMTH = 1.15  # red over blue
SOFT, SOFT_FOR_THIN, BLURRED, BLURRED_THUMBNAIL = 0.35, 0.32, 0.305, 0.42  # crispness of the picture
CRISP_ENDS, SOFT_ENDS, BLURRED_ENDS = 0.42, 0.36, 0.305  # and of its ends, brought to one size
THIN = 44  # pixels of the overview
BLOCKY, IN_BLOCKS = 0.22, 0.6
PALE_GAPS = 0.42  # of the faces' brightness; under 0.26 in every training photograph
MANY = 6  # ends
CLOSE_UP = 0.25  # of the picture, in one end
SAMPLES, SAMPLE_SIDE, SAMPLE_DIAMETERS = 12, 64, 2.5


def too_dark_to_search(sight: Sight) -> bool:
    return int(sight.thumbnail.max()) < DARKEST


def distrust(sight: Sight, ends: Ends, sure: float) -> Unusable | None:
    """Why the view is unusable, if it is. Ends less confident than `sure` are not counted."""
    if sight.noise > TOO_NOISY and sight.median < AMPLIFIED:
        return Unusable.TOO_DARK
    if not len(counted := ends.at_least(sure)):
        return _hidden(sight) or _smeared(sight, SOFT if len(ends) >= MANY else BLURRED, IN_BLOCKS)
    typical = counted.whole(sight.width, sight.height) or counted
    cores, samples = colours(sight.pixels, typical), _samples(sight, typical)
    darkest, brightest = levels(samples, 0.01, 0.9)
    if brightest < DARKEST_ENDS:
        return Unusable.TOO_DARK
    if (cores.min(0) >= WHITE).mean() > MOST_WHITE:
        return Unusable.BLOWN_OUT
    if darkest > HAZE and brightest - darkest < LEAST_SPAN:
        return Unusable.FOGGY
    if _typical_diameter(typical) < LEAST_END_PX:
        return Unusable.TOO_COARSE
    confidence = median(typical.confidences)
    close_up = counted.diameters.max() ** 2 > CLOSE_UP * sight.width * sight.height
    if close_up or confidence >= CONFIDENT:
        return Unusable.BLURRED if _thinnest_are_lost(sight, typical, samples) else None

    if reason := _hidden(sight) or _smeared(sight, SOFT, BLOCKY):
        return reason
    if sight.noise > NOISY:
        return Unusable.FOGGY if sight.darkest > HAZE else Unusable.TOO_DARK
    if crispness(samples) < SOFT_ENDS:
        return Unusable.BLURRED
    # Cobbles, or a grey and ragged pile: neither a count nor "empty" would be safe.
    grey = cores[0].mean() < LEAST_WARMTH * cores[2].mean()
    return Unusable.OTHER if grey and len(typical) >= MANY and confidence < STONY else None


def veiled(sight: Sight, ends: Ends) -> bool:
    """Haze pales the gaps between ends. It may let them be counted, but makes damaged ones look fresh."""
    if len(ends) < MANY:
        return False
    corners = ends.corners.reshape(-1, 2) * sight.grey.shape[::-1] / (sight.width, sight.height)
    (left, top), (right, bottom) = corners.min(0).astype(int), corners.max(0).astype(int)
    gaps, faces = levels(sight.grey[top : bottom + 1 : 2, left : right + 1], 0.01, 0.9)
    return gaps > PALE_GAPS * faces


def _hidden(sight: Sight) -> Unusable | None:
    """Whether a pile could stand in this view unseen. A lamp in a corner does not make a night usable."""
    pale, bright = levels(sight.thumbnail, 1 - MOST_WHITE, 0.85)
    if bright < DARKEST:
        return Unusable.TOO_DARK
    if pale >= WHITE:
        return Unusable.BLOWN_OUT
    if sight.darkest > HAZE and 2 < sight.span < LEAST_EMPTY_SPAN:
        return Unusable.FOGGY
    return Unusable.COVERED if levels(Survey(sight.overview).differences, 0.99)[0] < LEAST_DETAIL else None


def _smeared(sight: Sight, least_crispness: float, most_blockiness: float) -> Unusable | None:
    if blockiness(sight.grey) > most_blockiness:
        return Unusable.TOO_COARSE
    # Noise hides heavy blur from the overview, but not from the thumbnail.
    blurred = crispness(sight.grey) < least_crispness or crispness(sight.thumbnail) < BLURRED_THUMBNAIL
    return Unusable.BLURRED if blurred else None


def _thinnest_are_lost(sight: Sight, ends: Ends, samples: Pixels) -> bool:
    """To blur, although the network is sure of the others."""
    if (of_ends := crispness(samples)) < BLURRED_ENDS:
        return True
    thin = median(ends.diameters) * sight.scale < THIN
    return thin and of_ends < CRISP_ENDS and crispness(sight.grey) < SOFT_FOR_THIN


def _typical_diameter(ends: Ends) -> float:
    """The median, weighted by size so that a pile in the distance does not outvote the one in front."""
    diameters = np.sort(ends.diameters)
    return float(diameters[diameters.cumsum().searchsorted(diameters.sum() / 2)])


def _samples(sight: Sight, ends: Ends) -> Pixels:
    """Some of the thinner ends with their surroundings, one below the other, scaled by the median diameter."""
    chosen = ends.diameters.argsort()[np.linspace(0.1 * len(ends), 0.6 * len(ends), SAMPLES).astype(int)]
    side = int(min(SAMPLE_DIAMETERS * median(ends.diameters), sight.width, sight.height))
    corners = (ends.centres[chosen] - side / 2).clip(0, (sight.width - side, sight.height - side)).astype(int)
    cuts = [sample(sight.pixels[y : y + side, x : x + side], SAMPLE_SIDE, SAMPLE_SIDE) for x, y in corners.tolist()]
    return to_grey(np.vstack(cuts))
