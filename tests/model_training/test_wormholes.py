import cv2
import numpy as np

from protocol.vocabulary import Box, Kind
from simulator.wormholes import paint_wormholes
from tests.support.pictures import knotty_board


def test_holes_are_painted_where_their_labels_say_and_only_on_clear_wood():
    scene = knotty_board()
    knots, pixels = [finding.box for finding in scene.truth.findings], scene.pixels.copy()
    holes = paint_wormholes(np.random.default_rng(0), pixels, knots, 40)
    assert len(holes) > 30
    board = scene.truth.board.box
    for box, shape in holes:
        assert pixels[box.slices][shape].mean() < 0.7 * scene.pixels[box.slices][shape].mean()
        assert board.left <= box.left and box.right <= board.right and not any(map(box.meets, knots))


def test_the_shipped_model_finds_holes_of_another_painter_and_leaves_the_knots_alone(inspect_board):
    scene = knotty_board()
    knots, pixels = [finding.box for finding in scene.truth.findings], scene.pixels.copy()
    places = [Box(x - 8, y - 3, 17, 7) for x in range(90, 540, 110) for y in (40, 110, 180)]
    holes = [box for box in places if not any(box.widened(20, 20, 612, 224).meets(knot) for knot in knots)]
    for box in holes:
        cv2.ellipse(pixels, (box.left + 8, box.top + 3), (8, 3), 0, 0, 360, (38, 26, 18), -1, cv2.LINE_AA)
    findings = inspect_board(pixels).findings
    found = [finding.box for finding in findings if finding.kind is Kind.WORMHOLE]
    assert len(found) == len(holes) > 8
    assert all(any(np.allclose(box, hole, atol=3) for box in found) for hole in holes)
    assert len(findings) == len(holes) + len(knots)
