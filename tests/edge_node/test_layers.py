import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_node.vision.layers import layers
from simulator.piles import GROUND
from tests.support.pictures import pile_of

PLAIN = np.full((2000, 2000, 3), 180, np.uint8)
HOLLOW = np.sqrt(3) / 2
# Centres in diameters, upwards from the ground, for the given layer and place in it.
STACKS = {
    "square": lambda layer, place: (place, layer),
    "hexagonal": lambda layer, place: (place + layer % 2 / 2, layer * HOLLOW),
    "pyramid": lambda layer, place: (place + layer / 2, layer * HOLLOW) if place + layer < 14 else None,
}


def stacked(shape, height, diameter=40, degrees=0, jitter=0):
    places = [(layer, STACKS[shape](layer, place)) for layer in range(height) for place in range(14)]
    truth, centres = zip(*((layer + 1, centre) for layer, centre in places if centre), strict=True)
    rng = np.random.default_rng(height)
    turned = (np.array(centres) + rng.uniform(-jitter, jitter, (len(truth), 2))) @ (1, 1j)
    turned *= diameter * np.exp(1j * np.radians(degrees))
    sizes = diameter * rng.uniform(1 - 2 * jitter, 1, (len(truth), 1)) * (1, 1)
    return np.hstack([np.stack([500 + turned.real, 1400 - turned.imag], 1) - sizes / 2, sizes]).round(), list(truth)


@given(st.sampled_from(list(STACKS)), st.integers(1, 12), st.integers(12, 70), st.integers(-18, 18))
def test_a_regular_stack_has_its_layers_at_any_size_and_slope(shape, height, diameter, degrees):
    boxes, truth = stacked(shape, height, diameter, degrees)
    assert layers(PLAIN, boxes) == truth


@pytest.mark.parametrize("shape", STACKS)
def test_uneven_logs_and_deep_shade_change_no_layer(shape):
    boxes, truth = stacked(shape, 8, jitter=0.07)
    shaded = PLAIN.copy()
    shaded[1250:1330] = 5
    assert layers(shaded, boxes) == truth


def test_thick_and_thin_logs_side_by_side_on_the_ground_are_one_layer():
    sizes = np.array([30, 80, 25, 60, 90, 35, 35, 70])
    assert layers(PLAIN, np.stack([sizes.cumsum() - sizes, 500 - sizes, sizes, sizes], 1)) == [1] * 8


def test_a_near_and_a_far_pile_each_start_at_one():
    (near, near_truth), (far, far_truth) = stacked("pyramid", 5, 60), stacked("hexagonal", 9, 20)
    assert layers(PLAIN, np.vstack([near, far + np.array([1000, -200, 0, 0])])) == near_truth + far_truth


def test_no_log_has_no_layer_and_a_lone_one_is_the_lowest():
    assert layers(PLAIN, np.empty((0, 4))) == []
    assert layers(PLAIN, np.array([[0, 0, 2000, 2000]])) == layers(PLAIN, np.array([[1999, 1999, 1, 1]])) == [1]


def test_the_logs_of_a_rendered_pile_that_lie_on_the_ground_are_in_the_first_layer(inspect_pile):
    ends = inspect_pile(pile_of(51).pixels).findings
    assert {end.layer for end in ends if end.box.bottom > GROUND - 4} == {1}
    assert min(ends, key=lambda end: end.box.top).layer >= 4
