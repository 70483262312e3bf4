"""Measures a rough piece's sides in the picture itself, on short brightness profiles across each of them."""

from collections.abc import Sequence
from statistics import median

import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels
from edge_node.vision.locating.piece import Piece, Side, picked
from edge_node.vision.survey import Survey

BANDS, LINES = 8, 6  # profiles along a side, and the lines of pixels that each one averages
REACH = 5  # thumbnail pixels, either way from the rough side
STEPS = 24  # in a profile
LEAST_STEP = 10  # in colour
FIRST_STEP = 0.55  # of the largest: seen from the wood, the first such step is its edge, and later ones a shadow's
FAINT = 0.35  # of a side's mean step: a band with less does not show it
LEAST_AGREEING = 6  # bands
ON_THE_LINE = 1.4  # steps
SPAN = 0.9  # of a side: its corners may be rounded
ALONG = 0.5 + SPAN * np.linspace(-0.5, 0.5, 2 * BANDS * LINES + 1)[1::2]
ACROSS = np.arange(-STEPS // 2 - 1, STEPS // 2 + 1) + 0.5
AVERAGING = np.repeat(np.eye(BANDS, dtype=np.float32), LINES, 1) / LINES
# Every straight line through the profiles, by its turn and its place: the step that it takes in each band.
_TURNS = np.outer(np.linspace(-2.5, 2.5, 15), np.arange(BANDS) - (BANDS - 1) / 2).round().astype(int)
TRIALS = (_TURNS.T[:, :, None] + np.arange(STEPS)).clip(0, STEPS - 1) + STEPS * np.arange(BANDS)[:, None, None]


def measured(piece: Piece, surveyed: Survey) -> Piece:
    """A side that shows no straight step stays as it was."""
    for pixels in surveyed.pixels, surveyed.pixels.transpose(1, 0, 2):
        step_px = max(1, 2 * min(REACH * surveyed.shrink, piece.width / 3) / STEPS)
        (_, top_left), (_, top_right), (_, bottom_right), (_, bottom_left) = piece.points
        left = _side(pixels, piece.left, top_left, bottom_left, -step_px)
        right = _side(pixels, piece.right, top_right, bottom_right, step_px)
        piece = Piece(left, piece.top, right, piece.bottom).transposed()
    return piece


def _side(pixels: Pixels, rough: Side, start: float, stop: float, outwards: float) -> Side:
    if not rough.in_view:
        return rough
    if (near := _searched(pixels, rough, start, stop, outwards)).straight:
        return near
    far = _searched(pixels, rough, start, stop, 2.5 * outwards, first_step=1)
    again = _searched(pixels, far._replace(straight=False), start, stop, outwards, first_step=0.8)
    return again if again.straight else rough


def _searched(
    pixels: Pixels, rough: Side, start: float, stop: float, outwards: float, first_step: float = FIRST_STEP
) -> Side:
    height, width = pixels.shape[:2]
    start, stop = max(start, 0), min(stop, height)
    if rough.slope:  # only where it lies inside the picture
        enters, leaves = sorted((border - rough.offset) / rough.slope for border in (1, width - 1))
        start, stop = max(start, enters), min(stop, leaves)
    if stop - start < BANDS:
        return rough
    rows, origin = start + ALONG * (stop - start), round(rough.at(start))
    columns = (origin + rough.slope * (rows - start))[:, None] + ACROSS * outwards
    lines = picked(pixels, rows, columns)
    profiles = (AVERAGING @ lines.reshape(BANDS * LINES, -1)).reshape(BANDS, -1, 3)
    steps = _steps_on_best_line(profiles[:, 2:] - profiles[:, :-2], first_step)
    if not (line := line_through(steps, LEAST_AGREEING, ON_THE_LINE)):
        return rough
    band_px = SPAN * (stop - start) / BANDS
    first_row, slope = (start + stop - band_px * (BANDS - 1)) / 2, rough.slope + line[1] * outwards / band_px
    first_column = origin + rough.slope * (first_row - start) + line[0] * outwards
    return Side(first_column - slope * first_row, slope, in_view=True, straight=True) if abs(slope) < 0.8 else rough


def _steps_on_best_line(steps: NDArray[np.floating], first_step: float) -> list[tuple[int, float]]:
    """For each band that shows it, where. Summed with their signs along a line, the steps of gravel cancel out."""
    sums = steps.reshape(-1, 3).take(TRIALS, 0).sum(0)
    strengths = np.sqrt((sums * sums) @ np.ones(3, np.float32))
    best = strengths.max(0).tolist()
    strong = first_step * max(best)
    place = next(index for index, strength in enumerate(best) if strength >= strong)
    while place + 1 < STEPS and best[place + 1] > best[place]:
        place += 1
    if best[place] < LEAST_STEP * BANDS:
        return []
    turn, found = strengths[:, place].argmax(), []
    sizes = (steps @ (sums[turn, place] / best[place])).tolist()
    for band, near in enumerate((TRIALS[:, turn, place] % STEPS).tolist()):
        own = [0, *sizes[band], 0]
        first = max(1, near - 1)
        at = own.index(peak := max(own[first : min(STEPS + 1, near + 4)]), first)
        if peak >= FAINT * best[place] / BANDS:
            before, after = max(own[at - 1], 0), max(own[at + 1], 0)
            found.append((band, at - 1 + (after - before) / (before + peak + after) - (STEPS - 1) / 2))
    return found


def line_through(points: Sequence[tuple[float, float]], least: int, slack: float) -> tuple[float, float] | None:
    """Offset and slope, by medians, if enough of the points lie on it."""
    if len(points) < least:
        return None
    slope = median([(y - b) / (x - a) for (a, b), (x, y) in zip(points, points[len(points) // 2 - 1 :], strict=False)])
    offset = median([y - slope * x for x, y in points])
    return (offset, slope) if sum(abs(y - offset - slope * x) <= slack for x, y in points) >= least else None
