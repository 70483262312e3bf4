"""Reads from the texture of wood which way its grain runs, and whether the camera's pixels are square.

The wood is first shrunk until neither noise, compression nor earlier resampling is left to go by. A small BP network
then weighs its spectrum; `python -m model_training.grain_training` fits it.
"""

import json
from functools import cache
from math import ceil
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels, to_grey
from edge_node.vision.locating.piece import Piece
from edge_node.vision.model import SHIPPED
from edge_node.vision.survey import Survey
from edge_node.vision.window import Window
from protocol.vocabulary import Box

WEIGHTS = SHIPPED / "grain.json"
TILE_WIDTH, TILE_LENGTH, LEAST_LENGTH = 160, 70, 14
MOST_TILES = 6
INSET = 0.04  # of the width, at each edge
BANDS = np.linspace(-5.2, -0.7, 7)  # octaves below the finest detail
SUREST = 8  # log odds


class Grain(NamedTuple):
    """Each is the logarithm of the odds."""

    square: float  # against the pixels of a line-scan camera, which are long along the board
    lengthwise: float  # the grain runs the way that was supposed


def read_grain(surveyed: Survey, piece: Piece, upright: bool) -> Grain:
    """`piece` is transposed unless the board is supposed to be upright."""
    if not len(values := spectra(surveyed, piece, upright)):
        return Grain(0, 0)
    first, second = _weights()
    hidden = np.maximum(values @ first[:-1] + first[-1], 0)
    # Neighbouring tiles are alike, and a short one shows little.
    worth = len(values) ** 0.5 * min(1, piece.height / piece.width * TILE_WIDTH / TILE_LENGTH / 0.8)
    odds = worth * (hidden.mean(0) @ second[:-1] + second[-1])
    return Grain(*odds.clip(-SUREST, SUREST).tolist())


def spectra(surveyed: Survey, piece: Piece, upright: bool) -> NDArray[np.float32]:
    """A row for each of a few tiles, spread along the piece."""
    pixels, pitch = surveyed.pixels, (1.0, 1.0)
    if piece.width / surveyed.shrink >= 1.25 * TILE_WIDTH:
        pixels, pitch = surveyed.grey, surveyed.pitch if upright else surveyed.pitch[::-1]
    width, height = pixels.shape[1::-1] if upright else pixels.shape[:2]
    face = piece.scaled(*pitch).face(width, height, INSET)
    scale = TILE_WIDTH / face.width * pitch[1] / pitch[0]
    rows = min(TILE_LENGTH, int(face.height * scale / 2) * 2)
    if rows < LEAST_LENGTH or face.width < TILE_WIDTH / 4:
        return np.empty((0, 0), np.float32)
    length, values = min(face.height, round(rows / scale)), []
    count = min(MOST_TILES, ceil(face.height / length - 0.3))
    for index in range(count):
        top = face.top + round((face.height - length) * (index + 0.5) / count)
        lean = piece.slope * pitch[1] / pitch[0] * (abs(piece.slope) > 0.03)
        tile = Box(
            face.left + round(piece.slope * (top + length / 2 - face.top - face.height / 2)), top, face.width, length
        )
        tile = tile._replace(left=min(max(0, tile.left), width - tile.width))
        window = Window.of(tile, TILE_WIDTH, rows, upright, lean)
        values.append(_spectrum(to_grey(cut) if (cut := window.cut(pixels)).ndim == 3 else cut))
    return np.array(values)


def _spectrum(tile: Pixels) -> NDArray[np.float32]:
    """Of the tile as it is, which its knots rule, and of its clipped detail, which its grain does."""
    plain = tile.astype(np.float32)
    detail = plain - cv2.blur(plain, (9, 9))
    usual = cv2.norm(detail, cv2.NORM_L1) / detail.size + 0.1
    powers = []
    for wave in plain - cv2.mean(plain)[0], np.minimum(np.maximum(detail, -usual), usual):
        spectrum = cv2.dct(wave)
        powers.append(_bands(len(tile)) @ (spectrum * spectrum) @ _bands(TILE_WIDTH).T)
    return np.asarray(np.log(np.array(powers, np.float32).ravel() / np.float32(usual**2) + np.float32(1e-3)))


@cache
def _bands(length: int) -> NDArray[np.float32]:
    octaves = np.log2((np.arange(length) + 0.5) / length)
    shares = np.exp(-2 * ((octaves - BANDS[:, None]) / (BANDS[1] - BANDS[0])) ** 2)
    return np.asarray(shares / shares.sum(1, keepdims=True), np.float32)


@cache
def _weights() -> list[NDArray[np.float32]]:
    """Of each layer, with its biases as the last row."""
    return [np.array(layer, np.float32) for layer in json.loads(WEIGHTS.read_text())]
