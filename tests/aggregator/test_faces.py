from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aggregator.line.orders import NewLot, start_lot
from aggregator.yard.paging import to_time
from aggregator.yard.summary import summarise
from protocol.vocabulary import Board, Box, Face, Look, Subject, Unusable
from tests.support.bench import RULES, T0
from tests.support.line import WIDTHS, SawLine, of_grade

DARK = Look(Subject.BOARD, 600, 200, Unusable.TOO_DARK)


def test_two_faces_are_one_board_with_the_grade_and_findings_of_the_worse(line):
    line.sees("top", "1", 10)
    (board,) = line.boards()
    assert board.faces == {"top": "seen", "bottom": "missing"}
    assert (board.grade.at_best, board.grade.review) == (True, ["not checked: bottom face (missing)"])
    line.sees("bottom", "2", 10.1)
    (board,) = line.boards()
    assert (board.grade.name, board.grade.at_best, board.face, board.other_face.face) == ("2", False, "bottom", "top")
    assert board.grade.reasons[0].endswith("(dead knot at 0.12 m on the bottom face); grade 1 allows 30%")
    assert [face.findings[0].box[2] for face in (board, board.other_face)] == [180, 100]
    assert "other face" not in board.grade.unchecked and board.first_grade.name == "2"


def test_a_face_that_cannot_be_judged_is_named(line):
    for at_s, top in ((10, "1"), (20, DARK)):
        line.sees("top", top, at_s)
        line.sees("bottom", DARK, at_s)
    half, neither = line.boards()
    assert (half.grade.name, half.grade.at_best, half.faces["bottom"]) == ("1", True, "too dark")
    assert (neither.grade, neither.usable) == (None, False)


FILE = {"from_file": True}


@pytest.mark.parametrize(
    ("top", "bottom", "later_s", "line_settings", "one_board"),
    [
        ({}, {}, 0.29, {}, True),
        ({}, {}, 0.31, {}, False),
        ({}, {}, 3, {"bottom_later_s": 3}, True),
        ({}, {}, 0, {"bottom_later_s": 3}, False),
        ({"passing_ms": 2000}, {"passing_ms": 2100}, 0.9, {}, True),
        ({"trigger": 5}, {"trigger": 5}, 20, {}, True),
        ({"trigger": 5}, {"trigger": 5}, 90, {}, False),
        (FILE | {"trigger": 5}, FILE | {"trigger": 5}, 900, {}, True),
        (FILE | {"trigger": 5}, FILE | {"trigger": 5}, 3700, {}, False),
        (FILE | {"trigger": 5, "picture": "day1/5.jpg"}, FILE | {"trigger": 5, "picture": "day2/5.jpg"}, 0, {}, False),
        ({"encoder": 1000}, {"encoder": 1001}, 0, {}, True),
        (FILE | {"picture": "1-12_top.jpg"}, FILE | {"picture": "11-2_bottom.jpg"}, 0, {}, False),
        ({"trigger": 5}, {"trigger": 6}, 0, {}, False),
        ({"trigger": 5}, {"trigger": 6}, 0, {"pair_by": "time"}, True),
        ({"encoder": 1000, "encoder_span": 800}, {"encoder": 1300, "encoder_span": 700}, 20, {}, True),
        ({"encoder": 1000, "encoder_span": 800}, {"encoder": 1900, "encoder_span": 700}, 0, {}, False),
        ({"encoder": 1000}, {"encoder": 1900}, 9, {"bottom_later_encoder": 900}, True),
        ({"abreast": 1}, {"abreast": 1, "position": 1}, 0, {}, False),
        ({"abreast": 1}, {}, 0, {}, False),
        (FILE | {"picture": "Oak top.jpg"}, FILE | {"picture": "oak_bottom.png"}, 60, {}, True),
        (FILE | {"picture": "oak.jpg"}, FILE | {"picture": "ash.jpg"}, 0, {}, False),
        (FILE | {"trigger": 1}, FILE | {"encoder": 1}, 0, {}, False),
        (FILE | {"picture": "oak.jpg"}, FILE | {"picture": "ash.jpg"}, 0, {"pair_by": "time"}, True),
    ],
)
def test_which_faces_are_one_board(line, top, bottom, later_s, line_settings, one_board):
    line.configure(**line_settings)
    line.sees("top", "1", 10, **top)
    line.sees("bottom", "2", 10 + later_s, **bottom)
    assert len(line.boards()) == 2 - one_board


def test_a_face_that_is_much_shorter_than_the_other_was_not_seen_whole(line):
    for face, length in (("top", 1900), ("bottom", 950)):
        line.sees(face, replace(of_grade("1"), board=Board(Box(50, 9, 500, length), True)), 10, passing_ms=900)
    (board,) = line.boards()
    assert board.faces == {"top": "seen", "bottom": "cut off"} and board.grade.at_best


def test_a_files_number_does_not_reach_back_into_the_lot_before(line):
    line.sees("top", "1", 10, trigger=4, from_file=True)
    start_lot(line.bench.database, NewLot(since=to_time(T0 + 60_000)))
    for face in ("bottom", "top"):
        line.sees(face, "2", 200, trigger=4, from_file=True)
    assert [(board.lot, board.faces["bottom"]) for board in line.boards()] == [(1, "missing"), (2, "seen")]


def test_a_camera_that_turns_out_to_see_the_bottom_finds_the_boards_that_were_stored_before(bench):
    line = SawLine(bench, [Face.TOP])
    line.sees("top", "1", 10, trigger=1)
    assert line.boards()[0].faces == {"top": "seen"}
    bench.enrol("bottom")
    line.sees("bottom", "3", 99, trigger=1)
    assert [board.grade.name for board in line.boards()] == ["3"] and bench.node("bottom").face == "bottom"


def test_a_node_that_is_given_a_new_key_keeps_its_face_and_scale(line):
    line.bench.enrol("bottom", replace=True)
    assert (line.bench.node("bottom").face, line.bench.node("bottom").mm_per_pixel) == ("bottom", (0.4, 1))


def test_a_look_between_boards_is_no_board(line):
    line.sees("top", Look(Subject.BOARD, 600, 200, Unusable.NO_BOARD), 10, between=True)
    line.sees("top", DARK, 20, between=True)
    assert line.boards() == []


faces = st.sampled_from([None, *WIDTHS])


@settings(max_examples=20)
@given(st.lists(st.tuples(faces, faces).filter(any), min_size=1, max_size=8), st.booleans(), st.randoms())
def test_any_order_of_arrival_gives_the_same_boards_and_totals(bench, boards, numbered, random):
    bench.cleared()
    line, sent = SawLine(bench), []
    for number, grades in enumerate(boards):
        for face, name in zip(("top", "bottom"), grades, strict=True):
            at_s = 1 + number + random.uniform(0, 25 if numbered else 0.25)
            sent += (
                [(face, line.entry(face, name, at_s, str(number), **{"trigger": number} if numbered else {}))]
                if name
                else []
            )
    sent += random.choices(sent, k=2)
    random.shuffle(sent)
    while batch := [sent.pop() for _ in range(min(len(sent), random.randint(1, 5)))]:
        bench.send_together([(face, {"reports": [entry]}) for face, entry in batch], 99)
    expected = [max(filter(None, grades), key=RULES.ranking.index) for grades in boards]
    stored = sorted(line.boards(), key=lambda board: int(board.image))
    assert [board.grade.name for board in stored] == expected
    assert [[status == "seen" for status in board.faces.values()] for board in stored] == [
        [bool(name) for name in grades] for grades in boards
    ]
    with bench.database.reading() as db:
        totals = summarise(db, RULES, T0, []).boards
    assert totals.by_grade == {name: expected.count(name) for name in RULES.ranking}
    assert totals.for_review == totals.in_stock.face_missing == sum(not all(grades) for grades in boards)
