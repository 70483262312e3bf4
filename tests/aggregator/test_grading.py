"""The board is 500 x 2,000 pixels at 1 mm each; the expected grades are read off the softwood table."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aggregator.grading.grade import grade
from aggregator.grading.rule_set import SHIPPED, RuleSet
from protocol.errors import SetupError
from protocol.vocabulary import Board, Box, Finding, Kind, Look, Scale, Subject, Unusable
from tests.support.bench import BOARD_KINDS, RULES, board_look

MM = Scale(1, 1)
SOFTWOOD = (SHIPPED / "softwood.toml").read_text()


def defect(kind, width, length=10, left=60, top=0):
    return Finding(kind, 0.9, Box(left, top, width, length))


def row(kind, number, width=20, apart=50):
    return [defect(kind, width, top=index * apart) for index in range(number)]


def crack(top, length, left=60):
    return defect(Kind.CRACK, 2, length, left, top)


@pytest.mark.parametrize(
    ("findings", "expected"),
    [
        ([], "Special"),
        ([defect(Kind.LIVE_KNOT, 75)], "Special"),
        ([defect(Kind.LIVE_KNOT, 76)], "1"),
        ([defect(Kind.DEAD_KNOT, 150)], "1"),
        ([defect(Kind.CRACKED_KNOT, 200)], "2"),
        ([defect(Kind.MISSING_KNOT, 201)], "3"),
        ([defect(Kind.LIVE_KNOT, 20, length=900)], "Special"),
        ([defect(Kind.LIVE_KNOT, 120, left=0)], "Special"),  # 50 of them lie off the board
        (row(Kind.LIVE_KNOT, 4), "Special"),
        (row(Kind.LIVE_KNOT, 5), "1"),
        (row(Kind.LIVE_KNOT, 9), "2"),
        (row(Kind.LIVE_KNOT, 13), "3"),
        (row(Kind.LIVE_KNOT, 7, apart=300), "Special"),  # never more than four in a metre
        (row(Kind.LIVE_KNOT, 13, width=14), "Special"),
        (row(Kind.LIVE_KNOT, 13, width=15), "3"),
        ([crack(0, 100)], "Special"),
        ([crack(0, 101)], "1"),
        ([crack(0, 600)], "2"),
        ([crack(0, 601)], "3"),
        ([crack(0, 100), crack(102, 100)], "2"),
        ([crack(0, 100), crack(103, 100)], "Special"),
        ([crack(0, 100), crack(50, 100, left=64)], "1"),
        ([crack(0, 100), crack(50, 100, left=65)], "Special"),
        ([crack(0, 100), crack(90, 20, left=64), crack(80, 130, left=68)], "2"),  # bridged by the short one
        ([defect(Kind.ROT, 10, 10)], "1"),
        ([defect(Kind.ROT, 300, 1000)], "3"),
        ([defect(Kind.ROT, 301, 1000)], "Reject"),
        ([replace(defect(Kind.ROT, 200, 1000), outline=((60, 0), (260, 0), (60, 1000)))], "2"),
        (row(Kind.WORMHOLE, 2, width=3), "1"),
        (row(Kind.WORMHOLE, 16, width=2), "Special"),
        ([defect(Kind.STAIN, 400, 1500), defect(Kind.RESIN, 300)], "Special"),
    ],
)
def test_the_softwood_table(findings, expected):
    assert grade(board_look(*findings), RULES, MM).name == expected


def test_the_reason_names_the_deciding_defect_its_measure_and_the_limit():
    look = board_look(defect(Kind.DEAD_KNOT, 160), crack(500, 150))
    assert grade(look, RULES, MM).reasons == ["largest knot: 32% of the width; grade 1 allows 30%"]


def test_a_measure_just_over_its_limit_is_not_shown_as_equal_to_it():
    look = replace(board_look(defect(Kind.LIVE_KNOT, 75)), board=Board(Box(50, 0, 499, 2000), True))
    assert grade(look, RULES, MM).reasons == ["largest knot: 15.1% of the width; grade Special allows 15%"]


def test_a_grade_says_what_it_could_not_check():
    look = board_look(*row(Kind.LIVE_KNOT, 13), defect(Kind.UNKNOWN, 9), looked_for=BOARD_KINDS - {Kind.ROT})
    given_grade = grade(replace(look, board=Board(Box(0, 0, 600, 2000), True)), RULES, None)
    assert given_grade.name == "Special"
    assert given_grade.unchecked[:5] == [
        "knots per metre (no scale)",
        "rot",
        "unknown findings",
        "full width (an edge is out of view)",
        "other face",
    ]


def test_a_grade_that_a_crack_decided_says_if_the_board_goes_on_beyond_the_picture():
    look, caveat = board_look(crack(100, 700)), "full length (graded as the piece in the picture)"
    assert caveat in grade(look, RULES, MM).unchecked
    assert caveat not in grade(replace(look, board=Board(Box(50, 9, 500, 1900), True)), RULES, MM).unchecked


def test_an_unusable_view_has_no_grade():
    assert grade(Look(Subject.BOARD, 600, 200, Unusable.TOO_DARK), RULES, MM) is None


defects = st.builds(
    defect, st.sampled_from(Kind), st.integers(1, 250), st.integers(1, 700), st.integers(0, 300), st.integers(0, 1200)
)


@given(st.lists(defects, max_size=12), defects, st.sampled_from([None, MM, Scale(0.27, 0.69)]))
def test_another_defect_never_improves_a_grade(findings, another, scale):
    before, after = (grade(board_look(*found), RULES, scale).name for found in (findings, [another, *findings]))
    assert RULES.ranking.index(after) >= RULES.ranking.index(before)


@given(st.lists(defects, max_size=12))
def test_a_board_has_the_same_grade_lying_either_way(findings):
    def turned(box):
        return Box(box.top, box.left, box.height, box.width)

    look = board_look(*findings)
    across = replace(
        look,
        width=look.height,
        height=look.width,
        board=Board(turned(look.board.box), False),
        findings=[replace(finding, box=turned(finding.box)) for finding in findings],
    )
    assert grade(across, RULES, Scale(0.69, 0.27)) == grade(look, RULES, Scale(0.27, 0.69))


def own_rules(tmp_path, old, new):
    (tmp_path / "mine.toml").write_text(SOFTWOOD.replace(old, new))
    return RuleSet.named(str(tmp_path / "mine.toml"))


def test_an_edited_limit_changes_the_grade_and_the_version_but_a_comment_does_not(tmp_path):
    strict = own_rules(tmp_path, "[15, 30, 40,", "[5, 10, 40,")
    assert grade(board_look(defect(Kind.LIVE_KNOT, 75)), strict, MM).name == "2"
    assert strict.version != RULES.version == own_rules(tmp_path, "# Copy", "# We copied").version


def test_keywords_may_be_typed_as_words(tmp_path):
    assert (
        own_rules(tmp_path, '"dead_knot"', '" Dead knot"')
        == own_rules(tmp_path, "percent_of_", "Percent of ")
        == own_rules(tmp_path, "", "")
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('[15, 30, 40, "-"]', "[15, 30, 40]", "limit no. 1 most: has 3 entries for 4 grades"),
        ("[4, 8, 12,", "[8, 4, 12,", "limit no. 2 most: a lower grade cannot allow less"),
        ("[0, 2, 10,", '[0, "2%", 10,', "limit no. 3 most no. 2: must be a number"),
        ('["crack"]', '["split"]', "limit no. 4 kinds no. 1: Input should be"),
        ("join_under_mm", "join_mm", "limit no. 4: join_mm: not a known key; did you mean join_under_mm"),
        ('"Reject"', '"3"', "grades: every grade, and reject, needs a name of its own"),
    ],
)
def test_a_mistake_in_the_rules_names_the_file_and_key(tmp_path, old, new, message):
    with pytest.raises(SetupError, match=f"mine.toml: {message}"):
        own_rules(tmp_path, old, new)
