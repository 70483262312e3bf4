"""Makes a line-scan frame of pale softwood look like other timber, with its defects where they were."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_node.picture import Pixels
from simulator.texture import noise, ramp

BELT_GREY, WOOD_GREY = 35, 70  # what is darker than the first stays as it is
FLECK_ABSORBS = np.array([0.8, 1.0, 1.1], np.float32)  # of red, green and blue


@dataclass(frozen=True)
class Species:
    colour: tuple[int, int, int]  # of its clear wood
    contrast: float = 1  # of knots and grain against that, as a power
    flecks: float = 0  # how dark its short ray flecks are
    stripes: float = 0  # and its long streaks of heartwood

    def of(self, frame: Pixels, rng: np.random.Generator) -> Pixels:
        """The grain runs down the frame."""
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32)
        if not (wood := grey > WOOD_GREY).any():
            return frame
        relative = (frame + np.float32(1)) / np.median(frame[wood][::7], axis=0).astype(np.float32).clip(1)
        darkening = self.flecks * ramp(noise(rng, grey.shape, 4, 7), 1.3, 2.3)
        darkening += self.stripes * ramp(noise(rng, grey.shape, 9, 160), 0.3, 1.8)
        timber = relative**self.contrast * self.colour * (1 - darkening[..., None] * FLECK_ABSORBS)
        share = ramp(np.asarray(cv2.blur(grey, (9, 61)), np.float32), BELT_GREY, WOOD_GREY)[..., None]
        return np.asarray((frame + share * (timber - frame)).clip(0, 255), np.uint8)


# Named after what they resemble. None is a measurement of that timber.
SPECIES = {
    "cedar": Species((176, 104, 72), contrast=0.6),
    "oak": Species((190, 150, 100), contrast=0.9, flecks=0.45),
    "walnut": Species((150, 112, 88), contrast=0.75, stripes=0.4),
    "larch": Species((215, 150, 95), contrast=1.7, stripes=0.15),
}
