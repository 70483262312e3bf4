import cv2
import numpy as np
import pytest

from protocol.vocabulary import Box, Crack, Surface
from simulator.damage import Wear, paint

WOOD = np.array([220, 180, 130], np.float32)
INSIDE = Box(10, 10, 200, 200)
PLAIN = np.tile(WOOD, (220, 220, 1))
RADIUS = np.hypot(*(np.mgrid[:220, :220] - 109.5)) / 100
EVERYTHING = Wear(0.7, 0.5, 0.8, broken=True, marked=True)


def darkened(wear, seed):
    """The share of its light that each pixel has lost."""
    return 1 - paint(PLAIN, INSIDE, wear, seed)[..., 0] / WOOD[0]


@pytest.mark.parametrize(
    ("wear", "crack", "surface"),
    [
        (Wear(), Crack.NONE, Surface.FRESH),
        (Wear(0.1, 0.1, 0.1, marked=True), Crack.NONE, Surface.FRESH),
        (Wear(weathering=0.8, crack=0.3), Crack.FINE, Surface.WEATHERED),
        (Wear(weathering=0.8, stain=0.5, crack=0.8), Crack.OPEN, Surface.STAINED),
        (Wear(broken=True), Crack.OPEN, Surface.FRESH),
    ],
)
def test_wear_knows_its_true_condition(wear, crack, surface):
    assert (wear.condition.crack, wear.condition.surface, wear.condition.broken) == (crack, surface, wear.broken)


def test_no_wear_changes_nothing():
    assert np.array_equal(paint(PLAIN, INSIDE, Wear(), 1), PLAIN)


def test_painting_repeats_and_leaves_the_original_and_the_neighbours_alone():
    worn = paint(PLAIN, INSIDE, EVERYTHING, 1)
    assert np.array_equal(worn, paint(PLAIN, INSIDE, EVERYTHING, 1))
    assert not np.array_equal(worn, paint(PLAIN, INSIDE, EVERYTHING, 2))
    assert (PLAIN == WOOD).all()
    assert (worn[RADIUS > 1.1] == WOOD).all()


@pytest.mark.parametrize("kind", ["weathering", "stain", "crack"])
@pytest.mark.parametrize("seed", range(4))
def test_a_growing_amount_grows_the_same_damage(kind, seed):
    less, more = (darkened(Wear(**{kind: amount}), seed) for amount in (0.4, 0.8))
    assert more.sum() > 1.3 * less.sum()
    assert (more[less > 0.1] > 0.09).mean() > 0.98


@pytest.mark.parametrize("seed", range(4))
def test_a_crack_is_as_long_and_as_wide_as_it_says(seed):
    wear = Wear(crack=0.9)
    gap = (darkened(wear, seed) > 0.4).astype(np.uint8)
    length = max(cv2.minAreaRect(cv2.findNonZero(gap))[1])
    assert length / 200 == pytest.approx(wear.crack_length, rel=0.1)
    assert gap.sum() / length / 200 == pytest.approx(wear.crack_width, rel=0.2)


@pytest.mark.parametrize("seed", range(20))
def test_a_break_parts_the_face_or_takes_a_tenth_of_it(seed):
    left = (darkened(Wear(broken=True), seed) < 0.5) & (RADIUS < 1)
    pieces = cv2.connectedComponents(left.astype(np.uint8))[0] - 1
    assert pieces > 1 or left.sum() <= 0.9 * (RADIUS < 1).sum()


def test_a_seed_gives_the_same_wear_at_any_size():
    small = paint(PLAIN[:110, :110], Box(5, 5, 100, 100), EVERYTHING, 3)
    assert abs(cv2.resize(paint(PLAIN, INSIDE, EVERYTHING, 3), (110, 110)) - small).mean() < 2


@pytest.mark.parametrize("inside", [Box(0, 0, 1, 1), Box(-20, 3, 30, 9), Box(40, 40, 5, 5)])
def test_an_end_may_be_tiny_or_out_of_the_crop(inside):
    assert np.isfinite(paint(PLAIN[:12, :12], inside, EVERYTHING, 0)).all()
