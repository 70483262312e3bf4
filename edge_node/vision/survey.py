"""A first, cheap pass over a picture: its gradients and eight-direction differences, on a thumbnail."""

from functools import cached_property
from math import sqrt

import cv2
import numpy as np

from edge_node.picture import Pixels, sample, to_grey

THUMBNAIL_PIXELS = 30_000
LEAST_SIDE = 32  # of the thumbnail of a very long picture
DIFFERENCE_THRESHOLD = 4  # grey levels; sensor noise stays under it once the picture is shrunk
GRADIENT_THRESHOLD = 12  # the same, after Sobel's gain
GRADIENT_CAP = 40  # so that one hard edge does not outvote the grain
BELT_SHARE = 0.35  # of the wood's brightness: anything darker is belt
BELT_MAX_GREY = 70  # and dark heartwood beside pale sapwood is not
DARKEST_WOOD = 40  # its red
WARM = 0.15  # the share by which blue falls short of red, at least, in all but weathered wood
ROW_STEP = 3  # for a mean colour
NEIGHBOURS = np.ones((3, 3), np.uint8)


class Survey:
    """All but `pixels` are of the thumbnail's size. Masks hold 0 or 1."""

    def __init__(self, pixels: Pixels, thumbnail_pixels: int = THUMBNAIL_PIXELS) -> None:
        height, width = pixels.shape[:2]
        self.pixels = pixels
        self.shrink = max(1, min(round(sqrt(width * height / thumbnail_pixels)), min(width, height) // LEAST_SIDE))
        self.colours = sample(pixels, max(3, width // self.shrink), max(3, height // self.shrink))
        self.grey = to_grey(self.colours)
        self.pitch = width / self.grey.shape[1], height / self.grey.shape[0]  # of a thumbnail pixel
        self.darkest, self.brightest = cv2.minMaxLoc(self.grey)[:2]

    @cached_property
    def differences(self) -> Pixels:
        """Of each pixel, the largest to its eight neighbours."""
        return differences(self.grey)

    @cached_property
    def gradients(self) -> tuple[Pixels, Pixels]:
        """Their sizes across and down."""
        across, down = (cv2.convertScaleAbs(gradient) for gradient in cv2.spatialGradient(self.grey))
        return np.minimum(across, GRADIENT_CAP), np.minimum(down, GRADIENT_CAP)

    @cached_property
    def textured(self) -> Pixels:
        """The region of interest: all that is not plain."""
        steep = cv2.add(*self.gradients) > GRADIENT_THRESHOLD
        return np.asarray(steep & (self.differences > DIFFERENCE_THRESHOLD)).view(np.uint8)

    @cached_property
    def least_lit(self) -> int:
        """The grey level below which all is dark belt."""
        level = round(min(BELT_SHARE * self.brightest, BELT_MAX_GREY))
        dark = cv2.threshold(self.grey[::ROW_STEP], level - 1, 1, cv2.THRESH_BINARY_INV)[1]
        red, green, blue, _ = cv2.mean(self.colours[::ROW_STEP], dark)
        if red > DARKEST_WOOD and blue < (1 - 2 * WARM) * red and cv2.countNonZero(dark) > dark.size / 50:
            return round(BELT_SHARE * green)  # wood that is underexposed for the sake of a white table
        return level

    @cached_property
    def lit(self) -> Pixels:
        """All that is not dark belt."""
        return at_least(self.grey, self.least_lit)

    @cached_property
    def warm(self) -> Pixels:
        return warm_among(self.colours, self.lit)


def warm_among(colours: Pixels, mask: Pixels) -> Pixels:
    red, blue = cv2.extractChannel(colours, 0), cv2.extractChannel(colours, 2)
    return np.asarray(cv2.bitwise_and(mask, cv2.compare(blue, cv2.convertScaleAbs(red, alpha=1 - WARM), cv2.CMP_LT)))


def at_least(grey: Pixels, level: int) -> Pixels:
    return np.asarray(cv2.threshold(grey, level - 1, 1, cv2.THRESH_BINARY)[1], np.uint8)


def differences(grey: Pixels) -> Pixels:
    brightest, darkest = cv2.dilate(grey, NEIGHBOURS), cv2.erode(grey, NEIGHBOURS)
    return np.asarray(cv2.max(cv2.absdiff(brightest, grey), cv2.absdiff(grey, darkest)), np.uint8)
