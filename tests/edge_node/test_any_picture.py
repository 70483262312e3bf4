"""Any ordinary picture of a board: rendered boards and real frames, staged on other floors and in other geometries."""

from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import spoiling
from benchmarks import staging as s
from edge_node import picture
from edge_node.annotate import annotate
from edge_node.vision.board import MOST_BOARDS
from edge_node.vision.known import Known
from edge_node.vision.model import Model
from edge_node.vision.pipeline import together
from edge_node.vision.presenting import BELT_GREY, presented
from protocol import codec
from protocol.vocabulary import Box, Scale, Subject, Unusable
from simulator.boards import BOARD_WIDTH_PX, render_board
from tests.support.pictures import knotty_board

FLOORS = [s.belt, s.white, s.concrete, s.gravel, s.brown]


def rng(seed=0):
    return np.random.default_rng(seed)


@cache
def description():
    return Model.load(Subject.BOARD).description


@cache
def knotty():
    """Each knot is labelled as an ellipse with a number of its own."""
    scene = knotty_board()
    labels = np.zeros(scene.pixels.shape[:2], np.uint8)
    for number, (left, top, width, height) in enumerate((found.box for found in scene.truth.findings), 1):
        cv2.ellipse(labels, ((left + width / 2, top + height / 2), (width, height), 0), number, cv2.FILLED)
    return s.framed(scene.pixels, labels)


@cache
def clear():
    scenes = (render_board(rng(seed)) for seed in range(100))
    return s.framed(next(scene for scene in scenes if not scene.truth.findings).pixels)


def overlap(one, other):
    return np.count_nonzero(one & other) / np.count_nonzero(one | other)


def covered_by(look):
    corners = (np.array(look.board.corners) - 0.5).round().astype(np.int32)
    return cv2.fillConvexPoly(np.zeros((look.height, look.width), np.uint8), corners, 1) > 0


def has_its_knots(look, staged):
    """One finding on each, and no other."""
    knots = [Box(*cv2.boundingRect((staged.labels == n).view(np.uint8))) for n in np.unique(staged.labels)[1:]]
    assert len(look.findings) == len(knots)
    for knot in knots:
        (box,) = (found.box for found in look.findings if found.box.meets(knot))
        assert (box.left, box.right) == pytest.approx((knot.left, knot.right), abs=0.25 * knot.width)
        assert (box.top, box.bottom) == pytest.approx((knot.top, knot.bottom), abs=0.25 * knot.height)
    return True


@pytest.mark.parametrize("floor", FLOORS)
@pytest.mark.parametrize(
    ("margins", "degrees", "square", "turned"),
    [
        ((300, 0), 0, False, False),
        ((200, 130), 0, False, True),
        ((200, 130), 7, True, False),
        ((90, 90), -4, True, True),
    ],
    ids=["a strip", "lying across", "square and askew", "all at once"],
)
def test_a_board_and_its_knots_are_found_on_any_floor(inspect_board, floor, margins, degrees, square, turned):
    board = s.square(s.bare(knotty())) if square else s.bare(knotty())
    staged = s.laid(board, floor, rng(), margins, degrees, shadow_px=10 * square)
    staged = s.turned(staged) if turned else staged
    (look,) = inspect_board.looks(staged.pixels)
    assert look.board.upright is not turned
    assert overlap(covered_by(look), staged.boards > 0) > 0.96
    assert has_its_knots(look, staged)


@pytest.mark.parametrize("floor", FLOORS)
@pytest.mark.parametrize("with_belt", [False, True])
def test_neither_the_floor_nor_a_sawn_end_is_a_defect(inspect_board, floor, with_belt):
    (look,) = inspect_board.looks(s.laid(clear(), floor, rng(1), (200, 130), 3, with_belt=with_belt).pixels)
    assert (look.unusable, look.findings) == (None, ())


@pytest.mark.parametrize("degrees", [-12, -3, 5, 20])
def test_a_board_that_lies_askew_is_measured_as_a_parallelogram(inspect_board, degrees):
    staged = s.laid(s.square(s.bare(knotty())), s.concrete, rng(), (200, 200), degrees)
    board, (length, width) = inspect_board(staged.pixels).board, s.square(s.bare(knotty())).boards.shape
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    expected = width * cos, length * cos, length * sin, -width * sin
    assert (board.box.width, board.box.height, board.lean, board.tilt) == pytest.approx(expected, abs=6)


def unevenly_lit_table(_, shape):
    down, across = np.indices(shape) / np.reshape(shape, (2, 1, 1))
    return np.dstack([242 * (1 - 0.3 * ((across - 0.4) ** 2 + (down - 0.5) ** 2))] * 3).astype(np.float32)


def test_light_that_falls_off_across_a_table_is_no_grain(inspect_board):
    staged = s.grey(s.laid(s.bare(knotty()), unevenly_lit_table, rng(), (250, 0)))
    (look,) = inspect_board.looks(staged.pixels)
    assert overlap(covered_by(look), staged.boards > 0) > 0.96


def test_grey_wood_that_fades_into_its_floor_is_refused_rather_than_inspected_with_it(inspect_board):
    wood = np.hstack([s.grey(s.bare(clear())).pixels] * 2).astype(np.float32)
    floor = wood.mean() + cv2.GaussianBlur(rng().normal(0, 12, wood.shape[:2]), (0, 0), 1)[..., None]
    share = np.interp(np.linspace(-1, 1, wood.shape[1]), (-0.68, -0.4, 0.4, 0.68), (0, 1, 1, 0))[:, None]
    pixels = (share * wood + (1 - share) * floor).astype(np.uint8)
    assert inspect_board(pixels).unusable is Unusable.NO_BOARD


def test_a_mere_slice_of_a_board_is_too_small(inspect_board):
    assert inspect_board(cv2.resize(knotty().pixels, (20_000, 33))).unusable is Unusable.TOO_SMALL


def test_a_black_shadow_beside_a_board_on_a_white_table_is_neither_belt_nor_glare(inspect_board):
    staged = s.laid(s.bare(knotty()), lambda _, shape: np.full((*shape, 3), 260, np.float32), rng(), (200, 0))
    edge = np.flatnonzero(staged.boards.any(0))[-1] + 1
    staged.pixels[:, edge : edge + 40] = 10
    look = inspect_board(staged.pixels)
    assert look.board.width_px == pytest.approx(BOARD_WIDTH_PX, abs=5)
    assert has_its_knots(look, staged)


@pytest.mark.parametrize(("floor", "gap_px"), [(s.belt, 40), (s.belt, 4), (s.concrete, 60), (s.white, 25)])
@pytest.mark.parametrize("turned", [False, True])
def test_boards_side_by_side_each_have_their_own_findings(inspect_board, floor, gap_px, turned):
    row = s.side_by_side([s.bare(clear()), s.bare(clear()), s.bare(knotty())], gap_px)
    staged = s.laid(row, floor, rng(), (60, 0))
    staged = staged.moved(lambda layer, _: layer.swapaxes(0, 1)) if turned else staged
    looks = inspect_board.looks(staged.pixels)
    assert [overlap(covered_by(look), staged.boards == n) > 0.97 for n, look in enumerate(looks, 1)] == [True] * 3
    assert looks[0].findings == looks[1].findings == ()
    assert has_its_knots(looks[2], staged)


@pytest.mark.parametrize(("colour", "width_px"), [((15, 15, 15), 2), ((15, 15, 15), 6), ((80, 50, 25), 22)])
def test_a_crack_or_pith_from_end_to_end_does_not_part_a_board(inspect_board, colour, width_px):
    pixels = clear().pixels.copy()
    pixels[:, 300 : 300 + width_px] = colour
    (look,) = inspect_board.looks(pixels)
    assert look.board.width_px == pytest.approx(BOARD_WIDTH_PX, abs=5)


def test_a_sliver_of_the_next_board_is_left_out(inspect_board):
    (look,) = inspect_board.looks(np.hstack([clear().pixels, knotty().pixels[:, :200]]))
    assert (look.board.width_px, look.findings) == (pytest.approx(BOARD_WIDTH_PX, abs=5), ())


def test_more_boards_than_the_limit_are_refused(inspect_board):
    narrow = s.scaled(clear(), 0.2, 2).pixels
    assert len(inspect_board.looks(np.hstack([narrow] * 3))) == 3
    assert [look.unusable for look in inspect_board.looks(np.hstack([narrow] * (MOST_BOARDS + 1)))] == [Unusable.OTHER]


@pytest.mark.parametrize(("width_px", "reason"), [(150, None), (60, Unusable.TOO_SMALL)])
def test_a_long_board_is_judged_unless_it_is_too_narrow(inspect_board, width_px, reason):
    frame = s.bare(knotty())
    board = s.end_to_end([frame, frame.moved(lambda layer, _: layer[::-1])] * 4)
    board = s.scaled(board, width_px / BOARD_WIDTH_PX, s.LINE_SCAN * width_px / BOARD_WIDTH_PX)
    look = inspect_board(s.turned(s.laid(board, s.concrete, rng(), (400, 100), 2)).pixels)
    assert look.unusable is reason
    assert reason or sum("knot" in found.kind for found in look.findings) == 8 * len(knotty_board().truth.findings)


def test_a_lath_is_found_in_a_large_picture(inspect_board):
    lath = s.scaled(s.end_to_end([s.bare(clear())] * 8), 90 / BOARD_WIDTH_PX, 0.42).pixels
    table = np.full((4000, 6000, 3), 150, np.uint8)
    table[1000 : 1000 + len(lath), 3000:3090] = lath
    assert inspect_board(table).board.box == pytest.approx((3000, 1000, 90, len(lath)), abs=8)


def test_a_close_up_is_inspected_whole_and_has_no_edges(inspect_board):
    look = inspect_board(np.ascontiguousarray(s.square(knotty()).pixels[:, 60:550]))
    assert look.board.box == look.frame
    assert len(look.findings) == len(knotty_board().truth.findings)


def test_haze_is_seen_through_until_it_is_too_thick(inspect_board):
    assert has_its_knots(inspect_board(spoiling.fogged(knotty().pixels, 0.55)), knotty())
    assert inspect_board(spoiling.fogged(knotty().pixels, 0.25)).unusable is Unusable.FOGGY


def test_the_network_sees_square_pixels_squeezed_and_the_floor_darkened():
    staged = s.turned(s.laid(s.square(s.bare(knotty())), s.white, rng(), (200, 130), 5))
    (shown,) = presented(staged.pixels, description())
    assert shown.pixels.shape[1] == description().width
    assert 224 <= len(shown.pixels) <= 256
    assert (shown.pixels[:, :12] == BELT_GREY).all()
    rows, columns = np.nonzero(staged.labels == 1)
    x, y = shown.window.to_network(np.array([columns.mean(), rows.mean()])).astype(int)
    assert shown.pixels[y - 3 : y + 3, x - 3 : x + 3].mean() < 0.85 * np.median(shown.pixels)


@pytest.mark.parametrize(("scale", "rows"), [(Scale(0.3, 0.3), 224), (Scale(0.27, 0.69), 544)])
def test_a_known_scale_overrules_the_look_of_the_wood(scale, rows):
    (shown,) = presented(s.square(knotty()).pixels, description(), Known(scale=scale))
    assert len(shown.pixels) == pytest.approx(rows, abs=32)


@pytest.mark.parametrize("upright", [True, False])
def test_a_known_direction_overrules_the_grain(inspect_board, upright):
    assert (
        inspect_board.looks(np.ascontiguousarray(knotty().pixels[:, 60:550]), Known(upright))[0].board.upright
        is upright
    )


def test_what_is_learned_of_a_camera_yields_to_a_clear_picture_and_ends_with_its_size(inspect_board):
    known, square = Known(), s.square(knotty()).pixels
    line_scan = np.vstack([knotty().pixels, knotty().pixels[::-1], knotty().pixels])[: len(square)]
    for _ in range(6):
        inspect_board.looks(line_scan, known)
    assert known.square_odds(612, 560) < 0 == known.square_odds(612, 561)
    assert inspect_board.looks(square, known) == inspect_board.looks(square)


def test_each_board_is_outlined_in_the_drawing(inspect_board):
    pixels = np.hstack([clear().pixels, knotty().pixels])
    looks = inspect_board.looks(pixels)
    drawn = annotate(pixels, together(looks), "", looks)
    assert [drawn[100, look.board.box.right].min() > 200 for look in looks] == [True, True]


@settings(max_examples=25)
@given(
    st.sampled_from(FLOORS),
    st.tuples(st.floats(0.05, 1.2), st.floats(0.05, 2)),
    st.floats(-45, 45),
    st.tuples(*[st.integers(0, 150)] * 4),
    st.sampled_from([None, True, False]),
)
def test_any_part_of_any_scene_gives_reports_that_the_aggregator_accepts(
    inspect_board, floor, size, degrees, cut, upright
):
    pixels = s.laid(s.scaled(knotty(), *size), floor, rng(), (155, 155), degrees).pixels
    for look in inspect_board.looks(pixels[cut[0] : -1 - cut[1], cut[2] : -1 - cut[3]], Known(upright)):
        assert codec.parse_report(codec.to_report(look).SerializeToString())[1] == look


@pytest.fixture(scope="module")
def real(material):
    return [s.framed(picture.load(path)) for path in sorted((material / "data/boards/val/images").iterdir())[::26]]


def test_real_boards_are_found_whole_and_the_shape_of_their_pixels_is_read(real):
    for square in False, True:
        squeezes = []
        for number, frame in enumerate(real):
            staged = s.laid(s.square(s.bare(frame)) if square else s.bare(frame), s.white, rng(number), (60, 0))
            (shown,) = presented(staged.pixels, description(), Known(upright=True))  # as a slab, so by the wood alone
            assert shown.board.width_px == pytest.approx(int(staged.boards.sum(1).max()), rel=0.03)
            squeezes.append(shown.window.source.height / len(shown.pixels))
        assert np.mean((np.array(squeezes) > 1.7) == square) >= 0.9


def test_real_boards_in_heavy_compression_are_unknown(inspect_board, real):
    reasons = [inspect_board(spoiling.compressed(frame.pixels, 4)).unusable for frame in real]
    assert reasons.count(Unusable.TOO_COARSE) >= 0.9 * len(real)
