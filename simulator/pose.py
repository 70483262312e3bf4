"""Where a camera points: the homography from the scene to its picture."""

from dataclasses import dataclass
from math import cos, radians, sin

import cv2
import numpy as np
from numpy.typing import ArrayLike

from edge_node.picture import Pixels
from protocol.vocabulary import Box
from simulator.landscape import HEIGHT, WIDTH
from simulator.logs import Log
from simulator.texture import Field


@dataclass(frozen=True)
class Pose:
    """Positions count from the corner of the first pixel, as those of a `Box` do."""

    homography: tuple[float, ...] = (1, 0, 0, 0, 1, 0, 0, 0, 1)  # row by row

    @property
    def matrix(self) -> Field:
        return np.array(self.homography, np.float64).reshape(3, 3)

    def moved(self, right: float, down: float, degrees: float = 0) -> Pose:
        """The picture's content turns clockwise about its middle, and then shifts."""
        c, s = cos(radians(degrees)), sin(radians(degrees))
        return self._then([[c, -s, right], [s, c, down], [0, 0, 1]])

    def oblique(self, taper: float) -> Pose:
        """Seen from the left: things are about `taper` smaller at the picture's right edge than at its left."""
        return self._then([[1, 0, 0], [0, 1, 0], [taper / WIDTH, 0, 1]])

    def to_picture(self, points: ArrayLike) -> Field:
        """Rows of x and y."""
        return np.asarray(cv2.perspectiveTransform(np.array([points], np.float64), self.matrix)[0], np.float64)

    def box_of(self, log: Log) -> Box | None:
        """As far as the picture goes; None if the end's centre is outside it."""
        a, b, c, d, e, f, g, h, i = self.homography
        depth = g * log.x + h * log.y + i
        x, y = (a * log.x + b * log.y + c) / depth, (d * log.x + e * log.y + f) / depth
        if not (0 <= x < WIDTH and 0 <= y < HEIGHT):
            return None
        # Over so small a patch the homography is affine, and the end an ellipse.
        across = log.radius * abs(complex(a - g * x, b - h * x)) / depth
        down = log.radius * abs(complex(d - g * y, e - h * y)) / depth
        left, top = max(0, round(x - across)), max(0, round(y - down))
        return Box(left, top, min(WIDTH, round(x + across)) - left, min(HEIGHT, round(y + down)) - top)

    def view(self, scene: Pixels) -> Pixels:
        """Beyond the scene its edge is drawn out, so that no border is blank."""
        by_centres = _shift(-0.5, -0.5) @ self.matrix @ _shift(0.5, 0.5)
        picture = cv2.warpPerspective(scene, by_centres, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(picture, np.uint8)

    def _then(self, about_middle: list[list[float]]) -> Pose:
        change = _shift(WIDTH / 2, HEIGHT / 2) @ np.array(about_middle, np.float64) @ _shift(-WIDTH / 2, -HEIGHT / 2)
        return Pose(tuple((change @ self.matrix).ravel().tolist()))


def _shift(right: float, down: float) -> Field:
    return np.array([[1, 0, right], [0, 1, down], [0, 0, 1]], np.float64)
