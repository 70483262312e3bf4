"""The board is 500 pixels wide and 2,000 long, and at this scale 4 m."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aggregator.grading.crosscut import crosscuts
from aggregator.grading.face import lay_out
from aggregator.grading.grade import grade
from protocol.vocabulary import Board, Box, Finding, Kind, Scale
from tests.support.bench import RULES, board_look

SCALE = Scale(0.4, 2)
PRICED = RULES.priced({"Special": 400, "1": 300, "2": 200, "3": 100})


def knot(at_px, width=250):
    return Finding(Kind.DEAD_KNOT, 0.9, Box(60, at_px, width, 25))


def cut(*faces, rules=PRICED, scale=SCALE):
    return crosscuts([lay_out(board_look(*findings), scale) for findings in faces], rules)


def pieces(cuts):
    return [(piece.from_mm, piece.to_mm, piece.grade) for piece in cuts.pieces]


def test_a_large_knot_is_cut_out_of_the_middle_or_off_an_end():
    cuts = cut([knot(1000)])
    assert pieces(cuts) == [(0, 1990, "Special"), (1990, 2060, None), (2060, 4000, "Special")]
    assert (cuts.cuts_mm, cuts.gain_percent, cuts.priced) == ([1990, 2060], 293, True)
    assert pieces(cut([knot(20)])) == [(0, 100, None), (100, 4000, "Special")]


def test_both_faces_are_minded():
    assert pieces(cut([knot(20)], [knot(1950)])) == [(0, 100, None), (100, 3890, "Special"), (3890, 4000, None)]


def test_no_cut_is_suggested_that_does_not_pay_or_cannot_be_placed():
    assert cut([]) is None
    assert cut([knot(at) for at in range(200, 2000, 400)]) is None  # no clear metre
    assert cut([knot(1000)], rules=PRICED.priced({"3": 395})) is None
    assert cut([knot(1000)], scale=None) is None
    partly_seen = replace(board_look(knot(1000)), board=Board(Box(50, 0, 500, 2000), True, unseen_px=9))
    assert crosscuts([lay_out(partly_seen, SCALE)], PRICED) is None


def test_without_prices_it_says_so():
    assert not cut([knot(1000)], rules=RULES).priced


@settings(max_examples=60)
@given(st.lists(st.builds(knot, st.integers(0, 1975), st.integers(40, 300)), max_size=12))
def test_the_pieces_make_up_the_board_have_the_grades_given_and_gain_what_is_promised(findings):
    if not (cuts := cut(findings)):
        return
    assert [0, *cuts.cuts_mm, 4000] == [*(piece.from_mm for piece in cuts.pieces), cuts.pieces[-1].to_mm]
    worth = 0
    for start, end, name in pieces(cuts):
        if name:
            alone = replace(board_look(*findings), board=Board(Box(50, start // 2, 500, (end - start) // 2), True))
            assert end - start >= 1000 and grade(alone, PRICED, SCALE).name == name
            worth += PRICED.prices[name] * (end - start)
    uncut = 4000 * PRICED.prices[grade(board_look(*findings), PRICED, SCALE).name]
    assert worth > uncut and cuts.gain_percent == pytest.approx(100 * (worth / uncut - 1), abs=0.1)
