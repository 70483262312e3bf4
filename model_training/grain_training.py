"""Fits the network that reads the shape of the pixels, and the way of the grain, from the texture of wood.

python -m model_training.grain_training FOLDER_OF_LINE_SCAN_FRAMES
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from sklearn.neural_network import MLPClassifier

from edge_node import picture
from edge_node.picture import Pixels
from edge_node.vision.grain import WEIGHTS, spectra
from edge_node.vision.known import LINE_SCAN
from edge_node.vision.locating.choice import wooden_pieces
from edge_node.vision.locating.piece import Piece
from edge_node.vision.survey import Survey
from simulator.boards import render_board
from simulator.texture import noise

REAL, RENDERED = 4000, 400
HIDDEN, DECAY = 16, 0.1


def faces(folder: Path, rng: np.random.Generator) -> Iterator[Pixels]:
    paths = sorted(folder.iterdir())
    frames = map(picture.load, paths[:: max(1, len(paths) // REAL)])
    for source in frames, (render_board(rng).pixels for _ in range(RENDERED)):
        for frame in source:
            box = wooden_pieces(Survey(frame))[0].piece.face(frame.shape[1], len(frame), inset=0.005)
            if box.height == len(frame):
                yield picture.to_grey(frame[box.slices])


def photographed(face: Pixels, stretch: float, rng: np.random.Generator) -> Pixels:
    """As another mill's camera might show it. The marks of one planer must not give the answer away."""
    if rng.random() < 0.3:  # a narrower board, or a close-up
        width = int(face.shape[1] * rng.uniform(0.45, 1))
        face = face[:, (left := int(rng.integers(face.shape[1] - width + 1))) : left + width]
    marked = face.astype(np.float32)
    if rng.random() < 0.4:
        marked *= 1 + rng.uniform(0, 0.035) * noise(rng, face.shape, rng.uniform(30, 600), rng.uniform(1, 8))
    scale = np.exp(rng.uniform(np.log(0.2), 0.1)) if rng.random() < 0.5 else 1
    size = round(face.shape[1] * scale), round(len(face) * scale * stretch * np.exp(rng.normal(0, 0.1)))
    seen = cv2.resize(
        marked, (face.shape[1], size[1]), interpolation=cv2.INTER_AREA if size[1] < len(face) else cv2.INTER_CUBIC
    )
    seen = cv2.resize(seen, size, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.35:  # straightening a board that lay askew leaves its cross marks slanting
        slant = np.array([(1, 0, 0), ((slope := rng.uniform(-0.2, 0.2)), 1, -slope * size[0] / 2)])
        seen = cv2.warpAffine(seen, slant, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    if rng.random() < 0.3:
        seen = cv2.GaussianBlur(seen, (0, 0), rng.uniform(0.3, 1))
    seen = seen + rng.exponential(1.5) * rng.standard_normal(seen.shape, np.float32)
    return np.asarray(cv2.cvtColor(cv2.convertScaleAbs(seen), cv2.COLOR_GRAY2RGB), np.uint8)


def main() -> None:
    cv2.setNumThreads(1)
    rng = np.random.default_rng(0)
    rows, answers = [], []
    for face in faces(Path(sys.argv[1]), rng):
        for square in False, True:
            surveyed = Survey(photographed(face, LINE_SCAN if square else 1, rng))
            for lengthwise in True, False:
                if len(
                    tiles := spectra(surveyed, Piece.filling(surveyed.pixels).transposed(not lengthwise), lengthwise)
                ):
                    rows.append(tiles[rng.integers(len(tiles))])
                    answers.append((square, lengthwise))
    values, truth = np.array(rows, float), np.array(answers)
    centre, spread = values.mean(0), values.std(0)
    network = MLPClassifier((HIDDEN,), alpha=DECAY, batch_size=128, max_iter=300, tol=1e-3, random_state=0)
    network.fit((values - centre) / spread, truth)
    first = (network.coefs_[0] / spread[:, None]).round(3)
    layers = (
        np.vstack([first, network.intercepts_[0] - centre @ first]),
        np.vstack([network.coefs_[1], network.intercepts_[1]]),
    )
    WEIGHTS.write_text(json.dumps([layer.round(3).tolist() for layer in layers], separators=(",", ":")) + "\n")
    right = network.predict((values - centre) / spread) == truth
    print(f"Right on its own tiles: shape {right[truth[:, 1], 0].mean():.1%}, way {right[:, 1].mean():.1%}")


if __name__ == "__main__":
    main()
