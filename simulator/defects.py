"""Chooses a board's defects and paints them on its face."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from protocol.vocabulary import Box, Finding, Kind
from simulator.texture import Field, blend, grid, noise, ramp, tint

KNOTS = frozenset({Kind.LIVE_KNOT, Kind.DEAD_KNOT, Kind.MISSING_KNOT})
SHARES = {
    Kind.LIVE_KNOT: 0.46,
    Kind.DEAD_KNOT: 0.27,
    Kind.CRACK: 0.12,
    Kind.RESIN: 0.08,
    Kind.PITH: 0.04,
    Kind.MISSING_KNOT: 0.03,
}
ROWS_A_DEFECT = 190
# Each is (chance, least, most): of the board's width for knots, of its length for cracks.
KNOT_SIZES = ((0.85, 0.055, 0.14), (0.12, 0.16, 0.28), (0.03, 0.31, 0.38))
CRACK_SIZES = ((0.35, 0.03, 0.05), (0.3, 0.05, 0.1), (0.27, 0.1, 0.3), (0.08, 0.3, 0.45))
SHORTEST_CRACK_PX = 45
CLEARANCE_PX = 14
ATTEMPTS = 20


class Patch(NamedTuple):
    """The wood in and around a defect's box. `u` and `v` run from -1 to 1 across and down the box."""

    wood: Field
    u: Field
    v: Field
    box: Box


def scatter(rng: np.random.Generator, board: Box) -> list[Finding]:
    """Defects that lie wholly on the board and clear of each other."""
    defects: list[Finding] = []
    for _ in range(rng.poisson(rng.gamma(3, 1 / 3) * board.height / ROWS_A_DEFECT)):
        kind = list(SHARES)[rng.choice(len(SHARES), p=list(SHARES.values()))]
        if kind is Kind.PITH and any(defect.kind is kind for defect in defects):
            continue
        width, height = (round(side) for side in _size(rng, kind, board))
        if height + CLEARANCE_PX >= board.height:
            continue
        for _ in range(ATTEMPTS):
            box = _place(rng, kind, board, width, height)
            room = box.widened(2 * CLEARANCE_PX, CLEARANCE_PX, board.right, board.bottom)
            if not any(room.meets(defect.box) for defect in defects):
                defects.append(Finding(kind, 1.0, box))
                break
    return defects


def _size(rng: np.random.Generator, kind: Kind, board: Box) -> tuple[float, float]:
    match kind:
        case Kind.CRACK:
            length = max(_draw(rng, CRACK_SIZES) * board.height, SHORTEST_CRACK_PX * rng.uniform(1, 1.5))
            return rng.uniform(10, 14) + length / 40, length
        case Kind.RESIN:
            return rng.uniform(10, 14), rng.uniform(28, 55)
        case Kind.PITH:
            return rng.uniform(17, 24), rng.uniform(110, 190)
        case Kind.MISSING_KNOT:
            return rng.uniform(28, 50), rng.uniform(20, 30)
        case _:
            width = _draw(rng, KNOT_SIZES) * board.width
            return width, 5 + width / rng.uniform(2.3, 2.8)


def _draw(rng: np.random.Generator, sizes: tuple[tuple[float, float, float], ...]) -> float:
    _, least, most = sizes[rng.choice(len(sizes), p=[size[0] for size in sizes])]
    return rng.uniform(least, most)


def _place(rng: np.random.Generator, kind: Kind, board: Box, width: int, height: int) -> Box:
    top = int(rng.integers(CLEARANCE_PX // 2, board.height - height - CLEARANCE_PX // 2))
    if kind is Kind.MISSING_KNOT:  # it is at an edge that a loose knot falls out
        return Box(int(rng.choice([board.left, board.right - width])), top, width, height)
    margin = board.width // 3 if kind is Kind.PITH else CLEARANCE_PX
    return Box(int(rng.integers(board.left + margin, board.right - margin - width)), top, width, height)


def paint(rng: np.random.Generator, picture: Field, defect: Finding) -> None:
    box = defect.box
    around = box.widened(box.width, box.height, picture.shape[1], picture.shape[0])
    wood = picture[around.top : around.bottom, around.left : around.right]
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
    colour = np.array([176, 128, 76]) * rng.uniform(0.88, 1.06)
    core = tint(colour, figure * (1 - 0.24 * ramp(radius, 0.8, 0.25) - 0.08 * ramp(abs(radius - 0.85), 0.15, 0)))
    blend(patch.wood, core, 0.93 * ramp(radius, 1.1, 0.8))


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
    gape = (float(rng.uniform(0.8, 1.3)) + 0.2 * noise(rng, v.shape, 1, 12)) * (1 - 0.6 * v * v)
    blend(
        wood, (52, 38, 26), 0.88 * ramp(aside - gape, 0.9, -0.7) * ramp(abs(v), 1 + 2 / box.height, 1 - 6 / box.height)
    )


def _resin(rng: np.random.Generator, patch: Patch) -> None:
    wood, u, v, _ = patch
    lens = abs(u + 0.12 * noise(rng, v.shape, 1, 14)) + v * v + 0.08 * noise(rng, wood.shape, 3, 5)
    blend(wood, (186, 128, 52), 0.7 * ramp(lens, 1.3, 0.7))
    blend(wood, tint((98, 56, 24), 1 + 0.18 * noise(rng, wood.shape, 2, 4)), ramp(lens, 0.95, 0.5))


def _pith(rng: np.random.Generator, patch: Patch) -> None:
    wood, u, v, _ = patch
    streak = abs(u + 0.1 * noise(rng, v.shape, 1, 50)) + v**4 + 0.05 * noise(rng, wood.shape, 4, 5)
    blend(wood, (190, 140, 80), 0.4 * ramp(streak, 1.8, 0.8))
    blend(wood, tint((128, 84, 52), 1 + 0.07 * noise(rng, wood.shape, 4, 2.5)), ramp(streak, 1.1, 0.75))


PAINTERS: dict[Kind, Callable[[np.random.Generator, Patch], None]] = {
    Kind.LIVE_KNOT: _live_knot,
    Kind.DEAD_KNOT: _dead_knot,
    Kind.MISSING_KNOT: _missing_knot,
    Kind.CRACK: _crack,
    Kind.RESIN: _resin,
    Kind.PITH: _pith,
}
