"""What a student is shown beside the real pictures. It learns nothing that its teacher is never asked about."""

from dataclasses import replace

import numpy as np

from edge_node.picture import Pixels
from model_training.learning.examples import Example
from protocol.vocabulary import Box, Subject
from simulator.boards import render_board
from simulator.damage import Wear, painted_ends
from simulator.landscape import WIDTH
from simulator.loader import LIVERIES, Loader
from simulator.photograph import Circumstances, Marker
from simulator.piles import render_pile, stack
from simulator.scene import Scene
from simulator.weather import DUSK, EVENING, NOON, OVERCAST, Shadow

SEED = 7919  # of no scene that a test or a benchmark draws
LIGHTS = NOON, NOON, OVERCAST, EVENING, DUSK


def unlabelled(pixels: Pixels) -> Example:
    return Example(pixels, np.zeros(pixels.shape[:2], np.uint8), np.empty((0, 4), np.float32), np.empty(0, np.int64))


def rendered(subject: Subject, number: int) -> Example:
    """Its boxes only place the crops."""
    rng = np.random.default_rng([SEED, number])
    scene = render_board(rng) if subject is Subject.BOARD else _pile(rng, number)
    boxes = np.array([(*each.box[:2], each.box.right, each.box.bottom) for each in scene.truth.findings], np.float32)
    return replace(unlabelled(scene.pixels), boxes=boxes.reshape(-1, 4), kinds=np.zeros(len(boxes), np.int64))


def damaged(pile: Example, number: int) -> Example:
    """With every third end cracked, stained or broken."""
    rng, pixels = np.random.default_rng([SEED, number]), pile.pixels
    boxes = [Box(left, top, right - left, low - top) for left, top, right, low in pile.boxes.astype(int).tolist()]
    for first in (0, 3):
        pixels = painted_ends(pixels, [box for box in boxes[first::6] if min(box[2:]) > 16], _wear(rng, 0.6))
    return replace(pile, pixels=pixels)


def _pile(rng: np.random.Generator, number: int) -> Scene:
    fog, snow, snowfall, shadow, marker = rng.random(5) * (rng.random(5) < 0.15)
    red, green, blue = LIVERIES[number % len(LIVERIES)] if rng.random() < 0.5 else rng.integers(40, 160, 3).tolist()
    colour = red, green, blue
    circumstances = Circumstances(
        LIGHTS[number % len(LIGHTS)],
        shadow=Shadow(shadow * WIDTH) if shadow else None,
        fog=fog,
        snow=snow,
        snowfall=snowfall,
        loader=Loader(rng.uniform(0, WIDTH), colour, size=rng.uniform(0.8, 1.4)) if rng.random() < 0.5 else None,
        marker=Marker(*rng.integers(200, 400, 2).tolist()) if marker else None,
    )
    logs = [replace(log, wear=_wear(rng, 0.15)) for log in stack(rng, int(rng.integers(2, 12)) ** 2)]
    return render_pile(logs, rng, SEED + number, circumstances)


def _wear(rng: np.random.Generator, chance: float) -> Wear:
    weathering, stain, crack, broken, marked = (rng.random(5) * (rng.random(5) < chance)).tolist()
    return Wear(weathering, stain, crack, broken > 0, marked > 0.5)
