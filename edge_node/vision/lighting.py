"""The light on a board's face, and how to bring it to the light that the network learned."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from edge_node.picture import Pixels, resize, to_grey
from edge_node.vision.clarity import levels
from edge_node.vision.survey import Survey, differences

DIM, WELL_LIT = 140, 200  # grey levels of a board's brightest hundredth
USUAL_GREY, USUAL_WARMTH, USUAL_DETAIL = 175, 0.42, 0.055
NO_BLACK = 55  # the darkest hundredth of a picture taken through haze, dust or a dirty lens is paler than this
HAZY, MOST_GAIN = 1.25, 2.5
NO_COLOUR = 0.01


class Light(NamedTuple):
    grey: Pixels  # the face at half its size
    differences: Pixels  # of that
    colour: tuple[float, ...]
    middle: int
    bright: int  # two fifths of the face are brighter
    brightest: int  # and a hundredth
    detail: int  # the eight-direction difference of the most detailed hundredth
    faded: float  # how many times too little contrast and colour it has, if nothing in the picture is black

    @classmethod
    def on(cls, face: Pixels, surveyed: Survey) -> Self:
        rows, columns = (length // 2 for length in face.shape[:2])
        grey, colour = resize(to_grey(face[: 2 * rows, : 2 * columns]), columns, rows), cv2.mean(face[::8])[:3]
        middle, bright, brightest = levels(grey, 0.5, 0.6, 0.99)
        rough = differences(grey)
        faded = 1.0
        if surveyed.darkest > NO_BLACK / 2 and levels(surveyed.grey, 0.01)[0] > NO_BLACK:
            faded = USUAL_DETAIL * middle / (0.9 * cv2.mean(rough)[0] + 0.1)
            if (warmth := 1 - colour[2] / (colour[0] + 0.1)) > NO_COLOUR:
                faded = min(faded, USUAL_WARMTH / warmth)
        return cls(grey, rough, colour, middle, bright, brightest, levels(rough, 0.99)[0], faded)

    def restored(self, seen: Pixels) -> Pixels:
        if self.faded > HAZY:
            gain = min(self.faded * USUAL_GREY / max(self.middle, 1), MOST_GAIN)
            return np.asarray(cv2.addWeighted(seen, gain, seen, 0, USUAL_GREY - gain * self.middle), np.uint8)
        if 0 < self.brightest < DIM:
            return np.asarray(cv2.convertScaleAbs(seen, alpha=WELL_LIT / self.brightest), np.uint8)
        return seen
