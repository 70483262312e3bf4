"""Chooses a board's defects and paints them on its face."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from protocol.vocabulary import Box, Finding, Kind
from simulator.texture import Field, blend, grid, noise, ramp, tint

KNOTS = frozenset({Kind.LIVE_KNOT, Kind.DEAD_KNOT, Kind.MISSING_KNOT})
SHARES = {
    Kind.LIVE_KNOT: 0.5,
    Kind.DEAD_KNOT: 0.26,
    Kind.CRACK: 0.12,
    Kind.RESIN: 0.08,
    Kind.PITH: 0.025,
    Kind.MISSING_KNOT: 0.015,
}
ROWS_A_DEFECT = 190
BADLY_DRIED_SHARE = 0.35  # of boards: only these crack
# Each is (chance, least, most): a share of the board's width for knots, pixels along it for cracks.
KNOT_SIZES = ((0.93, 0.045, 0.135), (0.055, 0.16, 0.28), (0.015, 0.31, 0.38))
# On a metre these are under 5, 10 and 30 % of the length, and above. A shorter crack passes for a streak of resin.
CRACK_SIZES = ((0.15, 66, 72), (0.45, 80, 144), (0.32, 150, 400), (0.08, 440, 600))
A_FRAME = Box(0, 0, 538, 224)
CLEARANCE_PX = 14
ATTEMPTS = 20


class Patch(NamedTuple):
    """The wood in and around a defect's box. `u` and `v` run from -1 to 1 across and down the box."""

    wood: Field
    u: Field
    v: Field
    box: Box


def scatter(rng: np.random.Generator, board: Box, heart: int) -> list[Finding]:
    """Defects that lie wholly on the board and clear of each other. `heart` is the column nearest the pith."""
    defects: list[Finding] = []
    badly_dried = rng.random() < BADLY_DRIED_SHARE
    for _ in range(rng.poisson(rng.gamma(3, 1 / 3) * board.height / ROWS_A_DEFECT)):
        kind = list(SHARES)[rng.choice(len(SHARES), p=list(SHARES.values()))]
        if kind is Kind.CRACK and not badly_dried:
            continue
        if kind is Kind.PITH and any(defect.kind is kind for defect in defects):
            continue
        width, height = (round(side) for side in _size(rng, kind, board))
        if height + CLEARANCE_PX >= board.height:
            continue
        for _ in range(ATTEMPTS):
            box = _place(rng, kind, board, heart, width, height)
            room = box.widened(2 * CLEARANCE_PX, CLEARANCE_PX, board.right, board.bottom)
            if not any(room.meets(defect.box) for defect in defects):
                defects.append(Finding(kind, 1.0, box))
                break
    return defects


def size_of(rng: np.random.Generator, kind: Kind) -> tuple[int, int]:
    """The width and height of one on a single frame."""
    width, height = _size(rng, kind, A_FRAME)
    return round(width), round(height)


def _size(rng: np.random.Generator, kind: Kind, board: Box) -> tuple[float, float]:
    match kind:
        case Kind.CRACK:
            length = min(_draw(rng, CRACK_SIZES), max(100, board.height * rng.uniform(0.5, 0.9)))
            return rng.uniform(10, 14) + length / 40, length
        case Kind.RESIN:
            return rng.uniform(10, 14), rng.uniform(28, 55)
        case Kind.PITH:
            return rng.uniform(17, 24), rng.uniform(185, 208)
        case Kind.MISSING_KNOT:
            return rng.uniform(28, 50), rng.uniform(20, 30)
        case _:
            width = _draw(rng, KNOT_SIZES) * board.width
            return width, width**0.7 * rng.uniform(1.3, 1.6)  # large branches are cut more obliquely


def _draw(rng: np.random.Generator, sizes: tuple[tuple[float, float, float], ...]) -> float:
    _, least, most = sizes[rng.choice(len(sizes), p=[size[0] for size in sizes])]
    return rng.uniform(least, most)


def _place(rng: np.random.Generator, kind: Kind, board: Box, heart: int, width: int, height: int) -> Box:
    top = int(rng.integers(CLEARANCE_PX // 2, board.height - height - CLEARANCE_PX // 2))
    if kind is Kind.MISSING_KNOT:  # it is at an edge that a loose knot falls out
        return Box(int(rng.choice([board.left, board.right - width])), top, width, height)
    if kind is Kind.PITH:
        return Box(heart - width // 2, top, width, height)
    if kind is Kind.CRACK:  # drying opens a face where the rings lie flat in it
        return Box(heart - width // 2 + int(rng.integers(-40, 41)), top, width, height)
    return Box(int(rng.integers(board.left + CLEARANCE_PX, board.right - CLEARANCE_PX - width)), top, width, height)


def paint(rng: np.random.Generator, picture: Field, defect: Finding) -> None:
    box = defect.box
    around = box.widened(box.width, box.height, picture.shape[1], picture.shape[0])
    wood = picture[around.slices]
    x, y = grid(wood.shape)
    u, v = 2 * (x + around.left - box.left) / box.width - 1, 2 * (y + around.top - box.top) / box.height - 1
    PAINTERS[defect.kind](rng, Patch(wood, u, v, box))


def _knot(rng: np.random.Generator, patch: Patch) -> tuple[Field, Field]:
    """Lays the sheen of the turned fibres round a knot. Gives the distance from its centre, and its own wood."""
    wood, u, v, box = patch
    shape = wood.shape
    slanted = v + float(rng.uniform(-0.15, 0.15)) * u
    radius = np.hypot(u, slanted) * (1 + 0.035 * noise(rng, shape, box.width / 3, box.height / 2.5))
    wings = ramp(np.hypot(u / 2.6, slanted / 1.7), 1, 0.3)
    torn = 0.05 * noise(rng, shape, 5, 1.6) + 0.04 * noise(rng, shape, box.width / 2, box.height / 3)
    wood *= (1 + wings * (0.07 + torn - 0.07 * float(rng.choice([-1, 1])) * np.tanh(2 * slanted)))[..., None]

    heart = np.hypot(u - float(rng.uniform(-0.2, 0.2)), slanted - float(rng.uniform(-0.15, 0.15)))
    age = heart + (radius - heart) * np.minimum(radius, 1)
    rings = np.sin(age * (6 + box.width / 5) + 0.7 * noise(rng, shape, 12, 6))
    figure = 1 + 0.06 * rings + 0.045 * noise(rng, shape, 2.5, 1.5) + 0.05 * noise(rng, shape, 14, 7)
    return radius, figure * (1 - 0.45 * ramp(heart, 0.08 + 5 / box.width, 0.03))


def _live_knot(rng: np.random.Generator, patch: Patch) -> None:
    """Grown into the wood around it, so its edge is soft."""
    radius, figure = _knot(rng, patch)
    colour = np.array([176, 126, 72]) * rng.uniform(0.85, 1.04)
    core = tint(colour, figure * (1 - 0.16 * ramp(radius, 0.9, 0.2) - 0.14 * ramp(abs(radius - 0.9), 0.15, 0)))
    blend(patch.wood, core, 0.93 * ramp(radius, 1 + 4 / patch.box.height, 1 - 5 / patch.box.height))


def _dead_knot(rng: np.random.Generator, patch: Patch) -> None:
    """The stem grew round a dead branch and shut its bark in, as a dark ring."""
    radius, figure = _knot(rng, patch)
    wood, _, _, box = patch
    pixel = 2 / box.height
    blend(wood, (150, 105, 55), 0.4 * ramp(radius, 1.2, 0.9))
    blend(wood, tint(np.array([138, 100, 60]) * rng.uniform(0.7, 1.1), figure), ramp(radius, 0.95, 0.85))
    bark = abs(radius - 0.95 + pixel) + 0.35 * pixel * noise(rng, wood.shape, 9, 5)
    blend(wood, (44, 31, 21), 0.92 * ramp(bark, 0.03 + 1.7 * pixel, 0.4 * pixel))


def _missing_knot(rng: np.random.Generator, patch: Patch) -> None:
    wood, u, v, box = patch
    to_edge = -1 if box.left < box.width * 2 else 1
    radius, figure = _knot(rng, Patch(wood, (u - to_edge) / 2, v, box))
    blend(wood, tint((72, 46, 24), figure), ramp(radius, 1.08, 0.92))
    blend(wood, (15, 19, 18), ramp(radius, 0.92, 0.65))


def _crack(rng: np.random.Generator, patch: Patch) -> None:
    wood, u, v, box = patch
    path = float(rng.choice([-1, 1])) * v + 0.25 * noise(rng, v.shape, 1, 45) + 0.04 * noise(rng, v.shape, 1, 6)
    spanned = path[abs(v) < 1]
    path = 2 * (path - spanned.min()) / np.ptp(spanned) - 1
    aside = abs(u * box.width / 2 - path * (box.width / 2 - 2))
    gape = (float(rng.uniform(0.65, 0.95)) + 0.15 * noise(rng, v.shape, 1, 12)) * (1 - 0.4 * v * v)
    depth = (0.68 + 0.07 * noise(rng, v.shape, 1, 5)) * ramp(abs(v), 1 + 6 / box.height, 1 - 24 / box.height)
    blend(wood, (54, 50, 47), depth * ramp(aside - gape, 1.3, -1.2))


def _resin(rng: np.random.Generator, patch: Patch) -> None:
    wood, u, v, _ = patch
    lens = abs(u + 0.12 * noise(rng, v.shape, 1, 14)) + v * v + 0.08 * noise(rng, wood.shape, 3, 5)
    blend(wood, (186, 128, 52), 0.7 * ramp(lens, 1.3, 0.7))
    blend(wood, tint((98, 56, 24), 1 + 0.18 * noise(rng, wood.shape, 2, 4)), ramp(lens, 0.95, 0.5))


def _pith(rng: np.random.Generator, patch: Patch) -> None:
    wood, u, v, _ = patch
    streak = abs(u + 0.1 * noise(rng, v.shape, 1, 50)) + abs(v) ** 3 + 0.03 * noise(rng, wood.shape, 4, 5)
    rays = ramp(noise(rng, wood.shape, 40, 1.5), 0.6, 2) * ramp(np.hypot(u / 3, v / 2), 1, 0.5)
    wood *= (1 + 0.18 * rays)[..., None]
    blend(wood, tint((116, 76, 44), 1 + 0.045 * noise(rng, wood.shape, 5, 4)), 0.92 * ramp(streak, 1.2, 0.6))


PAINTERS: dict[Kind, Callable[[np.random.Generator, Patch], None]] = {
    Kind.LIVE_KNOT: _live_knot,
    Kind.DEAD_KNOT: _dead_knot,
    Kind.MISSING_KNOT: _missing_knot,
    Kind.CRACK: _crack,
    Kind.RESIN: _resin,
    Kind.PITH: _pith,
}
