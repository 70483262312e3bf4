import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import spoiling
from edge_node.vision import network
from edge_node.vision.model import SHIPPED, Model
from edge_node.vision.survey import Survey
from protocol import codec
from protocol.errors import SetupError
from protocol.vocabulary import Subject, Unusable
from tests.support.pictures import knotty_board, pile_of


def centres(findings):
    return np.array(sorted((f.box.left + f.box.width / 2, f.box.top + f.box.height / 2) for f in findings))


def on_table(pixels, grey):
    box = knotty_board().truth.board.box
    table = np.full((224, 1300, 3), grey, np.uint8)
    table[:, 300 + box.left : 300 + box.right] = pixels[:, box.left : box.right]
    return table


@pytest.mark.parametrize(
    ("change", "back", "upright"),
    [
        (lambda pixels: pixels, lambda points: points, True),
        (lambda pixels: pixels.transpose(1, 0, 2), lambda points: points[:, ::-1], False),
        (lambda pixels: cv2.resize(pixels, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC), lambda at: at / 4, True),
        (lambda pixels: on_table(pixels, 245), lambda points: points - (300, 0), True),
        (lambda pixels: on_table(pixels, 15), lambda points: points - (300, 0), True),
        (lambda pixels: pixels // 3, lambda points: points, True),
    ],
    ids=["as trained", "lying across", "four times the size", "on a white table", "on a wide belt", "dimly lit"],
)
def test_knots_and_edges_are_found_where_they_are(inspect_board, change, back, upright):
    scene = knotty_board()
    look = inspect_board(np.ascontiguousarray(change(scene.pixels)))
    found = np.array(sorted(back(centres(look.findings)).tolist()))
    np.testing.assert_allclose(found, centres(scene.truth.findings), atol=5)
    box = look.board.box
    edges = back(np.array([[box.left, box.top], [box.right, box.bottom]]))[:, 0]
    np.testing.assert_allclose(edges, [scene.truth.board.box.left, scene.truth.board.box.right], atol=4)
    assert look.board.upright is upright
    assert all(len(finding.outline) >= 3 for finding in look.findings)


def test_a_close_up_without_edges_is_turned_by_its_grain(inspect_board):
    close_up = knotty_board().pixels[:, 60:550]
    assert inspect_board(np.ascontiguousarray(close_up)).board.upright
    assert not inspect_board(np.ascontiguousarray(close_up.transpose(1, 0, 2))).board.upright


def test_a_long_board_has_every_knot_once(inspect_board):
    scene = knotty_board()
    long = np.vstack([scene.pixels, scene.pixels[::-1]] * 5)
    assert len(inspect_board(long).findings) == 10 * len(scene.truth.findings)


def test_tiles_give_the_scores_of_the_whole(monkeypatch):
    model, pixels = Model.load(Subject.PILE), np.ascontiguousarray(pile_of(120).pixels[:544, :768])
    whole = network.Network(model)(pixels)["scores"]
    monkeypatch.setattr(network, "PIXELS_AT_ONCE", 100_000)
    monkeypatch.setattr(network, "TILE_SIDE", 352)
    tiled = network.Network(model)(pixels)["scores"]
    chances = [1 / (1 + np.exp(-scores.real(scores.cells))) for scores in (whole, tiled)]
    assert 0 < np.abs(chances[0] - chances[1]).max() < 0.15


def test_plain_sky_lies_outside_the_region_of_interest():
    pixels = np.vstack([np.full((500, 768, 3), 210, np.uint8), pile_of(51).pixels])
    surveyed = Survey(pixels)
    assert surveyed.textured.any(1).argmax() * surveyed.pitch[1] == pytest.approx(500, abs=12)


def test_ends_too_small_at_first_sight_get_a_closer_look(inspect_pile):
    wide = np.pad(pile_of(120).pixels, ((1500, 400), (1200, 1200), (0, 0)), constant_values=170)
    assert inspect_pile(wide).log_count == pytest.approx(120, abs=3)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda pixels: pixels // 20, Unusable.TOO_DARK),
        (lambda pixels: cv2.convertScaleAbs(pixels, alpha=9), Unusable.BLOWN_OUT),
        (lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 5), Unusable.BLURRED),
        (lambda pixels: np.full_like(pixels, 130), Unusable.COVERED),
        (lambda pixels: cv2.resize(pixels, (60, 30), interpolation=cv2.INTER_AREA), Unusable.TOO_SMALL),
    ],
)
def test_a_spoilt_view_is_unknown_and_never_clear_or_empty(inspect_board, inspect_pile, spoil, reason):
    board, pile = inspect_board(spoil(knotty_board().pixels)), inspect_pile(spoil(pile_of(51).pixels))
    assert (board.unusable, board.board, board.findings) == (reason, None, ())
    assert (pile.unusable, pile.log_count) == (reason, None)


@pytest.mark.parametrize(
    ("spoil", "strength", "reason"),
    [
        (spoiling.defocused, 9, Unusable.BLURRED),
        (spoiling.shaken, 21, Unusable.BLURRED),
        (spoiling.fogged, 0.2, Unusable.FOGGY),
        (spoiling.amplified, 30, Unusable.TOO_DARK),
        (lambda pixels, times: spoiling.enlarged(pixels, times, cv2.INTER_NEAREST), 12, Unusable.TOO_COARSE),
        (spoiling.darkened, 0.4, None),
        (spoiling.compressed, 20, None),
    ],
)
@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 0, 2)], ids=["upright", "lying across"])
def test_a_board_is_refused_where_its_defects_would_be_missed(inspect_board, spoil, strength, reason, axes):
    pixels = spoil(knotty_board().pixels, strength).transpose(axes)
    assert inspect_board(np.ascontiguousarray(pixels)).unusable is reason


def test_neither_a_pile_nor_a_blue_sheet_is_graded_as_a_board(inspect_board):
    assert inspect_board(np.ascontiguousarray(knotty_board().pixels[..., ::-1])).unusable is Unusable.NO_BOARD
    assert inspect_board(np.ascontiguousarray(pile_of(200).pixels[280:490, 150:620])).unusable is Unusable.NO_BOARD


def test_an_empty_grey_belt_is_no_board_but_a_grey_picture_of_one_is(inspect_board):
    def rgb(grey):
        return cv2.cvtColor(grey.astype(np.uint8), cv2.COLOR_GRAY2RGB)

    assert inspect_board(rgb(np.random.default_rng(0).normal(110, 8, (480, 640)))).unusable is Unusable.NO_BOARD
    assert inspect_board(rgb(knotty_board().pixels[..., 1])).unusable is None


def test_a_board_half_hidden_by_glare_is_not_graded_on_its_other_half(inspect_board):
    pixels = knotty_board().pixels.copy()
    pixels[:, 300:] = 255
    assert inspect_board(pixels).unusable is Unusable.BLOWN_OUT


@settings(max_examples=40)
@given(st.integers(1, 900), st.integers(1, 900), st.integers(0, 400), st.booleans())
def test_a_picture_of_any_shape_gives_a_report_that_the_aggregator_accepts(
    inspect_board, inspect_pile, width, height, offset, is_board
):
    inspect, scene = (inspect_board, knotty_board()) if is_board else (inspect_pile, pile_of(51))
    pixels = np.ascontiguousarray(np.tile(scene.pixels, (6, 3, 1))[offset : offset + height, offset : offset + width])
    for look in inspect.looks(pixels):
        assert (look.width, look.height) == (width, height)
        assert codec.parse_report(codec.to_report(look).SerializeToString())[1] == look


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a model file"),
        (b"not a model at all", "not a model file"),
        ((SHIPPED / "board.tflite").read_bytes()[:200_000], "not a model file"),
        ((SHIPPED / "board.tflite").read_bytes().replace(b'"format":1', b'"format":2'), "no description"),
        ((SHIPPED / "pile.tflite").read_bytes(), "for a pile, not a board"),
    ],
    ids=["empty", "text", "truncated", "later format", "other subject"],
)
def test_a_wrong_model_file_is_named(tmp_path, content, cause):
    (tmp_path / "mine.tflite").write_bytes(content)
    with pytest.raises(SetupError, match=f"mine.tflite: .*{cause}"):
        Model.load(Subject.BOARD, tmp_path / "mine.tflite")
