"""Renders a planed softwood board on a dark belt, as a line-scan camera sees it."""

import numpy as np

from protocol.vocabulary import Board, Box, Finding, Kind, Look, Scale, Subject
from simulator.defects import KNOTS, PAINTERS, paint, scatter
from simulator.scene import Scene
from simulator.texture import Field, expose, grid, noise, ramp, tint

SCALE = Scale(0.27, 0.69)
FRAME_WIDTH_PX = 612
BOARD_WIDTH_PX = 538
BELT = (15, 21, 21)
PALE_WOOD, WARM_WOOD = np.array([224, 194, 136]), np.array([232, 191, 138])
LATEWOOD_ABSORBS = (0.17, 0.27, 0.37)  # of red, green and blue
RINGS = 256
STEPS_A_RING = 32


def render_board(rng: np.random.Generator, length_px: int = 224) -> Scene:
    """The board runs down the picture and out of it at both ends."""
    left = (FRAME_WIDTH_PX - BOARD_WIDTH_PX) // 2 + int(rng.integers(-8, 9))
    board = Box(left, 0, BOARD_WIDTH_PX, length_px)
    heart = left + round(BOARD_WIDTH_PX * rng.uniform(0.25, 0.75))
    defects = scatter(rng, board, heart)
    picture = bare_wood(rng, board, heart, defects)
    for defect in defects:
        paint(rng, picture, defect)
    _lay_on_belt(rng, picture, board)
    truth = Look(
        Subject.BOARD,
        FRAME_WIDTH_PX,
        length_px,
        findings=tuple(defects),
        board=Board(board, upright=True),
        looked_for=frozenset(PAINTERS),
    )
    return Scene(expose(picture, rng, grain=1.5), truth)


def bare_wood(rng: np.random.Generator, board: Box, heart: int, defects: list[Finding]) -> Field:
    shape = (board.height, FRAME_WIDTH_PX)
    latewood = _latewood(rng, _distance_from_pith(rng, board, heart, defects))
    x, _ = grid(shape)
    latewood *= 1 - 0.45 * ramp(abs(x - heart), 90, 10)  # a ring cut at a glancing angle shows faintly
    latewood *= rng.uniform(0.7, 1.1) + 0.2 * noise(rng, shape, 50, 120)
    latewood += 0.13 * noise(rng, shape, 60, 400) + 0.06 * noise(rng, shape, 5, 70)
    light = float(rng.uniform(0.9, 1.04)) + 0.02 * noise(rng, shape, 170, 110)
    light += 0.016 * noise(rng, shape, 1.6, 5)  # fibres
    light += 0.008 * noise(rng, shape, 14, 1.5)  # the planer's knife marks
    light += 0.05 * ramp(noise(rng, shape, 45, 1.6), 1, 2.2) * ramp(noise(rng, shape, 90, 200), 0, 1)  # rays
    colour = PALE_WOOD + rng.random() * (WARM_WOOD - PALE_WOOD)
    return tint(colour, light) * (1 - tint(LATEWOOD_ABSORBS, latewood))


def _distance_from_pith(rng: np.random.Generator, board: Box, heart: int, defects: list[Finding]) -> Field:
    """The face is a plane through a tapering stem, which gives flat-sawn timber its arches."""
    shape = (board.height, FRAME_WIDTH_PX)
    x, y = grid(shape)
    column = (board.height, 1)
    depth = float(rng.uniform(80, 200)) + 7 * noise(rng, column, 1, 600)
    depth += float(rng.choice([-0.06, 0.06])) * (y - board.height / 2)
    for box in (defect.box for defect in defects if defect.kind is Kind.PITH):
        depth = 0.06 * (y - box.top - box.height / 2)
    across = x - heart + 4 * noise(rng, column, 1, 240) + 1.3 * noise(rng, shape, 70, 90)
    swelling = 0.25 * noise(rng, shape, 4, 9)
    for box in (defect.box for defect in defects if defect.kind in KNOTS):
        aside, along = x - box.left - box.width / 2, y - box.top - box.height / 2
        nearness = 1 / (1 + (aside / box.width) ** 2 + (along / (1.1 * box.height)) ** 2) ** 2
        across -= aside * nearness  # the grain parts and flows round a branch
        swelling += 0.4 * box.height * nearness
    distance: Field = np.sqrt(across * across + depth * depth) + swelling
    return distance


def _latewood(rng: np.random.Generator, distance: Field) -> Field:
    """A ring darkens slowly through the summer and ends sharply. No two years are alike."""
    season = np.linspace(0, 1, STEPS_A_RING, endpoint=False)
    ring = season**3 * ramp(season, 1, 0.8) * 2
    darkness = np.outer(rng.uniform(0.55, 1.1, RINGS), ring).ravel().astype(np.float32)
    ends = np.cumsum(rng.uniform(9, 16) * rng.lognormal(0, 0.25, RINGS))
    steps = np.interp(np.arange(0, ends[-1], 0.25), ends, np.arange(RINGS) * STEPS_A_RING).astype(int)
    return np.asarray(darkness[steps].take((4 * distance).astype(np.int32), mode="wrap"))


def _lay_on_belt(rng: np.random.Generator, picture: Field, board: Box) -> None:
    x, _ = grid(picture.shape)
    for columns, edge, outwards in (
        (np.s_[: board.left + 4], board.left, -1),
        (np.s_[board.right - 4 :], board.right, 1),
    ):
        strip = picture[:, columns]
        beyond = outwards * (x[:, columns] - edge) + 0.3 * noise(rng, (board.height, 1), 1, 25)
        belt = tint(BELT, 1 + 0.12 * noise(rng, strip.shape, 6, 90) + 0.08 * noise(rng, strip.shape, 3, 3))
        strip += (belt - strip) * ramp(beyond, -2, 1.5)[..., None]
