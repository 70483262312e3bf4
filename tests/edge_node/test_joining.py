"""Whole boards from rendered strips and video, against what was laid on the belt."""

import gc
import tracemalloc
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_node.line import boards
from edge_node.line.band import Travel
from edge_node.line.course import is_step
from edge_node.line.dark_lines import bridged
from edge_node.line.joiner import Joiner
from edge_node.line.merging import across_seam, chained
from protocol import codec
from protocol.vocabulary import Box, Finding, Kind, Unusable
from simulator.conveyor import Conveyor, Laid
from tests.support.lines import WIDTH, clear, cracked, joined, knotty, short

DIRECTIONS = [Travel(upright, backwards) for upright in (True, False) for backwards in (False, True)]


@cache
def two_boards():
    return Conveyor.in_file([knotty().pixels, short().pixels], lead_in=300)


def is_whole(passed, scene, scale=1):
    """Its size and each knot's place, from the leading end, and size are those that it was rendered with."""
    look = passed.look
    assert codec.parse_report(codec.to_report(look).SerializeToString())[1].board == look.board
    board, truth = look.board, sorted(scene.truth.findings, key=lambda found: found.box.top)
    assert board.ends_in_view(look.width, look.height) and board.edges_in_view(look.width, look.height)
    assert (board.width_px / scale, board.length_px / scale) == pytest.approx((WIDTH, len(scene.pixels)), rel=0.025)
    assert board.unseen_px == 0
    places = []
    for box in (found.box for found in look.findings if found.kind is not Kind.UNKNOWN):  # rendered grain can be
        x, y = box.left + box.width / 2 - board.box.left, box.top + box.height / 2 - board.box.top
        places.append(np.divide((y, x, box.width) if board.upright else (x, y, box.height), scale).tolist())
    assert sorted(places) == [
        pytest.approx([box.top + box.height / 2, box.left + box.width / 2, box.width], abs=14)
        for box in (found.box for found in truth)
    ]
    assert passed.preview.shape[0] / passed.preview.shape[1] == pytest.approx(look.height / look.width, rel=0.03)
    return True


def are_whole(passed, *scenes):
    return all(is_whole(*pair) for pair in zip(passed, scenes, strict=True))


@pytest.mark.parametrize(("height", "upright"), [(16, True), (240, True), (1024, True), (16, False), (720, False)])
def test_strips_give_whole_boards_and_a_knot_across_a_seam_is_one_knot(inspect_board, height, upright):
    passed = joined(inspect_board, "strips", two_boards().strips([height], Travel(upright)))  # 720 is in a knot
    assert are_whole(passed, knotty(), short())
    assert {each.look.board.upright for each in passed} == {upright}
    assert passed[0].start == pytest.approx(300 / height, abs=4 / height)


@settings(max_examples=8)
@given(st.lists(st.integers(16, 1024), min_size=1, max_size=6))
def test_any_cutting_into_strips_gives_the_same_boards(inspect_board, heights):
    one, other = (joined(inspect_board, "strips", two_boards().strips(cuts)) for cuts in ([17, *heights], [100]))
    assert [each.look for each in one] == [each.look for each in other]


@pytest.mark.parametrize("top", range(0, 380, 95))
def test_a_knot_is_one_knot_wherever_the_slabs_meet(inspect_board, top):
    scene = knotty()
    conveyor = Conveyor.in_file([np.concatenate([clear().pixels[:top], scene.pixels])])
    (passed,) = joined(inspect_board, "strips", conveyor.strips([100]))
    widths = [found.box.width for found in sorted(passed.look.findings, key=lambda found: found.box.top)]
    assert widths == pytest.approx([70, 56, 80], abs=12)


def test_a_crack_through_ten_strips_is_one_crack_with_one_outline(inspect_board):
    (passed,) = joined(inspect_board, "strips", Conveyor.in_file([cracked().pixels]).strips([80]))
    (crack,) = passed.look.findings
    outline = cv2.boundingRect(np.array(crack.outline))
    assert crack.kind is Kind.CRACK
    assert (crack.box.height, outline[3]) == pytest.approx((800, 800), rel=0.15)
    assert cv2.contourArea(np.array(crack.outline)) < 0.6 * crack.box.width * crack.box.height


def test_parts_are_merged_only_if_they_are_one_defect():
    def knot(*box):
        return Finding(Kind.DEAD_KNOT, 0.9, Box(*box))

    def crack(*box):
        return Finding(Kind.CRACK, 0.9, Box(*box))

    def boxes(findings):
        return sorted(found.box for found in findings)

    cut_by_both = across_seam([knot(10, 350, 200, 150)], [knot(14, 400, 200, 160)], 400, 500, WIDTH)
    assert boxes(cut_by_both) == [(10, 350, 204, 210)]
    touching = [knot(10, 410, 60, 40), knot(10, 450, 60, 40)]
    assert boxes(across_seam(touching, touching, 400, 500, WIDTH)) == boxes(touching)
    cracks = [crack(10, 0, 8, 200), crack(12, 220, 8, 200), crack(60, 400, 8, 200), crack(12, 600, 8, 200)]
    assert boxes(chained(cracks, WIDTH)) == [(10, 0, 10, 420), (12, 600, 8, 200), (60, 400, 8, 200)]


@pytest.mark.parametrize(("between", "heights"), [(80, [400]), (175, [100, 100]), (190, [100, 100])])
def test_two_cracks_in_line_are_one_if_a_line_as_dark_runs_between_them(between, heights):
    wood = np.full((400, WIDTH, 3), 190, np.uint8)
    cv2.line(wood, (200, 0), (212, 399), (80, 80, 80), 2)
    wood[100:300] = np.maximum(wood[100:300], between)
    parts = [Finding(Kind.CRACK, 0.9, Box(left, top, 6, 100)) for left, top in ((199, 0), (208, 300))]
    assert [found.box.height for found in bridged(parts, WIDTH, lambda top, bottom: wood[top:bottom])] == heights
    pith = Finding(Kind.PITH, 0.9, parts[0].box._replace(top=parts[0].box.bottom + 1, height=5))
    assert len(bridged([*parts, pith], WIDTH, lambda top, bottom: wood[top:bottom])) == 3


def test_a_crack_is_followed_through_a_slab_in_which_it_was_not_found(inspect_board):
    class Blinking:
        slabs = 0

        def looks(self, pixels, known):
            (look,) = inspect_board.looks(pixels, known)
            if len(pixels) < 300:
                return (replace(look, findings=()),)
            self.slabs, red = self.slabs + 1, pixels[:, 60:-60, 0]
            ends = [(top, 60 + int(red[top : top + 40].mean(0).argmin())) for top in (200, 240)]
            parts = [Finding(Kind.CRACK, 0.9, Box(left - 3, top, 6, 40)) for top, left in ends]
            return (replace(look, findings=tuple(parts) if self.slabs in (1, 3) else ()),)

    wood = np.concatenate([clear().pixels, clear().pixels[::-1]])
    cv2.line(wood, (200, 0), (220, len(wood)), (70, 60, 50), 2)
    (passed,) = joined(Blinking(), "strips", Conveyor.in_file([wood]).strips([100]))
    assert [found.box.height for found in passed.look.findings] == [pytest.approx(2 * 384 + 80, abs=70)]


def test_a_slab_with_a_dark_line_and_no_crack_is_shown_again_in_halves(inspect_board):
    class ShortSighted:
        def looks(self, pixels, known):
            crack = Finding(Kind.CRACK, 0.9, Box(240, 0, 6, len(pixels)))
            return (replace(inspect_board.looks(pixels, known)[0], findings=(crack,) * (len(pixels) < 280)),)

    lined = cv2.line(clear().pixels.copy(), (200, 0), (204, 800), (70, 60, 50), 2)
    passed = joined(ShortSighted(), "strips", Conveyor.in_file([lined, clear().pixels]).strips([100]))
    assert [[found.box.height for found in each.look.findings] for each in passed] == [[pytest.approx(800, abs=4)], []]


@pytest.mark.parametrize("travel", DIRECTIONS)
def test_video_gives_whole_boards_whichever_way_the_belt_runs_stops_or_backs(inspect_board, travel):
    frames = two_boards().frames(280, [40, 70, 0, 0, 1, 2, 160, -30, 110], travel, fall_off=0.4)
    passed = joined(inspect_board, "frames", frames)
    assert are_whole(passed, knotty(), short())
    assert {each.look.board.upright for each in passed} == {travel.upright}


@settings(max_examples=5)
@given(st.lists(st.integers(0, 180), min_size=1, max_size=4))
def test_clear_wood_is_measured_at_any_speed_under_a_dirty_lens_beside_a_rail(inspect_board, steps):
    fixed = np.full((280, 700, 3), 255, np.uint8)
    cv2.putText(fixed, "CAM 1  12:00", (60, 60), 0, 1, (175, 175, 175), 2)  # any darker, its dots are defects

    def spoilt(frame):
        frame = cv2.multiply(frame, fixed, scale=1 / 255)
        frame[:, 640:680] = np.where(np.arange(280) % 50 < 12, 90, 200)[:, None, None]
        return frame

    conveyor = Conveyor.carrying([Laid(clear().pixels, 400)], 400, width=700)
    assert are_whole(joined(inspect_board, "frames", map(spoilt, conveyor.frames(280, [*steps, 120]))), clear())


def test_a_camera_that_is_not_square_to_the_belt_still_joins(inspect_board):
    turn = cv2.getRotationMatrix2D((400, 250), 4, 1)
    frames = Conveyor.carrying([Laid(knotty().pixels, 500, 130)], 600, width=800).frames(500, [130])
    turned = (cv2.warpAffine(frame, turn, (800, 500))[50:450, 40:760] for frame in frames)
    assert are_whole(joined(inspect_board, "frames", turned), knotty())


@pytest.mark.parametrize(
    "belt", [(15, 21, 21), (225, 225, 228), (120, 122, 120), (40, 130, 90), (40, 70, 170), (95, 70, 50)]
)
def test_a_board_that_wanders_askew_is_straightened_on_any_belt(inspect_board, belt):
    conveyor = Conveyor.carrying([Laid(knotty().pixels, 100, 40, drift=120, wander=12)], width=760, colour=belt)
    assert are_whole(joined(inspect_board, "strips", conveyor.strips([100])), knotty())


def test_a_board_that_jumps_from_strip_to_strip_is_put_in_line(inspect_board):
    strips = Conveyor.in_file([knotty().pixels]).strips([140])
    jumping = (np.roll(strip, round(25 * np.sin(2.1 * number)), 1) for number, strip in enumerate(strips))
    assert are_whole(joined(inspect_board, "strips", jumping), knotty())


def test_a_step_in_an_edge_is_told_from_a_notch():
    slab = np.full((200, 612, 3), 20, np.uint8)
    slab[:100, 37:575] = slab[100:, 37:570] = 180
    slab[40:48, 567:] = 20
    assert [is_step(slab, Box(564, top, 12, 12), WIDTH, (20, 20, 20)) for top in (38, 94)] == [False, True]


def test_a_white_belt_between_dark_sides_is_not_taken_for_a_board(inspect_board):
    belt = Conveyor.carrying([Laid(knotty().pixels, 900, 130)], width=800, colour=(215, 215, 215)).pixels
    belt[:, :60] = belt[:, -60:] = 20
    assert are_whole(joined(inspect_board, "strips", Conveyor(belt).strips([100])), knotty())


def test_a_grey_camera_finds_the_gaps_too(inspect_board):
    strips = (strip[..., [1, 1, 1]].copy() for strip in two_boards().strips([100]))
    lengths = [each.look.board.length_px for each in joined(inspect_board, "strips", strips)]
    assert lengths == pytest.approx([900, 300], abs=6)


@pytest.mark.parametrize(("belt", "channels"), [((112, 84, 58), [0, 1, 2]), ((200, 200, 200), [1, 1, 1])])
def test_a_belt_that_is_too_like_wood_gives_no_grades_and_is_not_said_to_be_empty(inspect_board, belt, channels):
    joiner, strips = Joiner(inspect_board, "strips"), Conveyor.carrying([Laid(short().pixels, 100)], 240, colour=belt)
    passed = [each for strip in strips.strips([80]) for each in joiner.feed(strip[..., channels].copy())]
    assert all(each.look.unusable for each in passed + joiner.finish())
    assert joiner.belt_like_wood and joiner.why_no_board() is Unusable.OTHER


def test_wide_strips_are_reported_in_their_own_pixels_though_their_width_varies(inspect_board):
    strips = Conveyor.in_file([knotty().pixels]).strips([101])
    wide = (cv2.resize(strip, (2448 - 4 * (n % 2), 4 * len(strip))) for n, strip in enumerate(strips))
    (passed,) = joined(inspect_board, "strips", wide)
    assert is_whole(passed, knotty(), scale=4)


def test_boards_side_by_side_come_apart_with_their_positions(inspect_board):
    laid = [Laid(knotty().pixels, 60, 20), Laid(clear().pixels, 90, 585), Laid(short().pixels, 1050, 585)]
    passed = joined(inspect_board, "strips", Conveyor.carrying(laid, width=1150).strips([100]))
    assert are_whole(passed, clear(), knotty(), short())
    assert [(each.abreast, each.position) for each in passed] == [(1, 1), (1, 0), (0, 0)]


def test_a_board_that_is_carried_sideways_is_given_once_though_many_frames_show_it_whole(inspect_board):
    laid = [Laid(knotty().pixels.swapaxes(0, 1), top, 50) for top in (750, 1400)]
    passed = joined(inspect_board, "frames", Conveyor.carrying(laid, 800, width=1000).frames(700, [150]))
    assert are_whole(passed, knotty(), knotty())
    assert not passed[0].look.board.upright


def test_a_board_that_never_moves_is_inspected_as_it_lies(inspect_board):
    (passed,) = joined(inspect_board, "frames", [Conveyor.in_file([short().pixels]).pixels] * 3)
    assert is_whole(passed, short())


@pytest.mark.parametrize(("moved", "lengths"), [(True, [400, 500]), (False, [280])])
def test_wood_that_stands_while_the_camera_keeps_failing_is_given_once(inspect_board, moved, lengths):
    joiner, frames = Joiner(inspect_board, "frames"), list(two_boards().frames(280, [60]))
    runs = [frames[:8], frames[7:8], frames[7:8], frames[7:19]] if moved else [frames[7:8]] * 3
    passed = [each for run in runs for each in [*(it for frame in run for it in joiner.feed(frame)), *joiner.finish()]]
    assert [each.look.board.length_px for each in passed][:2] == pytest.approx(lengths, abs=5)


def test_a_board_is_given_as_soon_as_its_end_has_passed(inspect_board):
    joiner = Joiner(inspect_board, "strips")
    assert [number for number, strip in enumerate(two_boards().strips([70])) if joiner.feed(strip)] == [17, 22]


def test_a_first_board_that_begins_with_its_strip_is_whole(inspect_board):
    strips = Conveyor.in_file([short().pixels], lead_in=450).strips([150])
    assert are_whole(joined(inspect_board, "strips", strips), short())


def test_frames_that_overlap_by_a_tenth_are_joined(inspect_board):
    assert are_whole(joined(inspect_board, "frames", two_boards().frames(280, [250]))[:1], knotty())


def test_what_the_stream_did_not_show_has_no_margin(inspect_board):
    (passed,) = joined(inspect_board, "strips", Conveyor(two_boards().pixels[400:1100, :500]).strips([100]))
    box, look = passed.look.board.box, passed.look
    assert (box.top, box.bottom, box.right) == (0, 700, look.width) == (0, look.height, look.width)
    assert box.left > 0


@pytest.mark.parametrize(("lost", "unseen"), [((), 0), ((5,), 100), ((5, 6, 9), 300), ((3,), 100), ((11,), 100)])
def test_missed_strips_count_as_unseen_length(inspect_board, lost, unseen):
    joiner, passed, missed = Joiner(inspect_board, "strips"), [], 0
    for number, strip in enumerate(two_boards().strips([100])):
        passed += [] if number in lost else joiner.feed(strip, missed)
        missed = missed + 1 if number in lost else 0
    look = passed[0].look
    assert (look.board.length_px, look.board.unseen_px) == pytest.approx((900, unseen), abs=4)
    assert look.board.ends_in_view(look.width, look.height) == (lost not in [(3,), (11,)])
    assert max(found.box.top for found in look.findings) - look.board.box.top == pytest.approx(760, abs=12)
    assert is_whole(passed[1], short())


def test_a_knot_is_not_stretched_over_strips_that_were_missed(inspect_board):
    joiner, strips = Joiner(inspect_board, "strips"), Conveyor.in_file([knotty().pixels]).strips([120])
    (passed,) = [each for number, strip in enumerate(strips) for each in joiner.feed(strip, missed=int(number == 4))]
    assert len(passed.look.findings) == 3 and max(found.box.height for found in passed.look.findings) < 60


def test_missed_video_frames_cost_nothing_while_the_rest_overlap(inspect_board):
    frames = list(two_boards().frames(280, [60]))
    for step, whole in ((3, True), (6, False)):
        joiner, kept = Joiner(inspect_board, "frames"), [*range(8), *range(7 + step, len(frames))]
        passed = [each for n in kept for each in joiner.feed(frames[n], (step - 1) * (n == 7 + step))]
        board = passed[0].look.board
        assert (board.length_px, board.unseen_px) == pytest.approx((900, 0 if whole else 6 * 60 - 280), abs=8)


def test_glare_is_unseen_and_a_board_that_is_mostly_blurred_is_refused(inspect_board):
    belt = Conveyor.in_file([knotty().pixels]).pixels
    blurred = cv2.GaussianBlur(belt, (0, 0), 6)
    belt[200:300, 37:575] = 255
    glaring, soft = (joined(inspect_board, "strips", Conveyor(each).strips([100]))[0].look for each in (belt, blurred))
    assert glaring.unusable or glaring.board.unseen_px >= 95
    assert soft.unusable


def test_what_the_inspector_leaves_out_of_a_slab_is_shown_again_or_else_is_unseen(inspect_board):
    class Hasty:
        def __init__(self, rows):
            self.rows = rows

        def looks(self, pixels, known):
            return inspect_board.looks(pixels[: self.rows], known)

    strips = list(Conveyor.in_file([knotty().pixels]).strips([100]))
    twice, never = (joined(Hasty(rows), "strips", strips)[0].look for rows in (288, 192))
    assert (twice.board.unseen_px, len(twice.findings)) == (0, 3)
    assert 96 <= never.board.unseen_px <= 3 * 96


def test_when_the_light_fails_a_board_has_not_ended(inspect_board):
    belt = two_boards().pixels.copy()
    belt[1000:] //= 60
    (passed,) = joined(inspect_board, "strips", Conveyor(belt).strips([100]))
    assert passed.look.board.box.bottom == passed.look.height


def test_frames_that_do_not_overlap_give_no_grades(inspect_board):
    joiner = Joiner(inspect_board, "frames")
    strips = Conveyor.in_file([knotty().pixels, cracked().pixels], gap=0, lead_in=0).strips([250])
    assert [each for strip in strips for each in joiner.feed(strip)] + joiner.finish() == []
    assert (joiner.lost, joiner.settled, joiner.why_no_board()) == (True, 0, Unusable.OTHER)


@pytest.mark.parametrize("kind", ["strips", "frames"])
@pytest.mark.parametrize(
    ("grey", "reason"),
    [(None, Unusable.NO_BOARD), (2, Unusable.TOO_DARK), (150, Unusable.COVERED), (255, Unusable.BLOWN_OUT)],
)
def test_an_empty_belt_is_told_from_a_camera_that_sees_nothing(inspect_board, kind, grey, reason):
    joiner, conveyor = Joiner(inspect_board, kind), Conveyor.in_file([short().pixels], lead_in=400)
    frames = list(conveyor.strips([200]) if kind == "strips" else conveyor.frames(200, [100]))
    after = frames[0] if grey is None else np.full_like(frames[0], grey)
    assert len([each for frame in frames + [after] * 8 for each in joiner.feed(frame)]) == 1
    assert joiner.why_no_board() is reason


def test_an_endless_board_is_cut_and_memory_does_not_grow(inspect_board, monkeypatch):
    monkeypatch.setattr(boards, "LONGEST_BOARD", 3)
    strips = list(Conveyor.in_file([clear().pixels, clear().pixels[::-1]], gap=0, lead_in=0).strips([400]))
    joiner, lengths, held = Joiner(inspect_board, "strips"), [], []
    tracemalloc.start()
    for _ in range(5):
        lengths += [each.look.board.length_px for strip in strips for each in joiner.feed(strip.copy())]
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert lengths == pytest.approx([3 * WIDTH] * 4, rel=0.02)
    assert held[-1] - held[1] < 2 * strips[0].nbytes
