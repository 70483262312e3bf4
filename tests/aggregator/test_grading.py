"""The board is 500 x 2,000 pixels at 1 mm each; the expected grades are read off the softwood table."""

import cmath
import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aggregator.board_looks import face_seen
from aggregator.grading.face import lay_out
from aggregator.grading.grade import grade
from aggregator.grading.measure import read
from aggregator.grading.rank import cases_of, worst
from aggregator.grading.reasons import Deciding
from aggregator.grading.rule_set import SHIPPED, Measure, RuleSet
from aggregator.line.sides import Side, graded
from protocol.codec import parse_report, to_report
from protocol.errors import SetupError
from protocol.vocabulary import Board, Box, Finding, Kind, Look, Scale, Subject, Unusable
from tests.support.bench import BOARD_KINDS, RULES, board_look

MM = Scale(1, 1)
SOFTWOOD = SHIPPED["softwood"].read_text()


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
    given_grade = grade(look, RULES, MM)
    assert given_grade.reasons == ["largest knot: 32% of the width (dead knot at 0.01 m); grade 1 allows 30%"]
    assert given_grade.deciding == Deciding(
        "largest knot", Kind.DEAD_KNOT, None, (60, 0, 160, 10), Measure.PERCENT_OF_WIDTH, 32, 30, "1"
    )
    assert (given_grade.at_best, given_grade.review) == (False, [])


def test_a_measure_just_over_its_limit_is_not_shown_as_equal_to_it():
    look = replace(board_look(defect(Kind.LIVE_KNOT, 75)), board=Board(Box(50, 0, 499, 2000), True))
    assert grade(look, RULES, None).reasons == [
        "largest knot: 15.1% of the width (live knot); grade Special allows 15%"
    ]


def test_a_grade_says_what_it_could_not_check():
    look = board_look(*row(Kind.LIVE_KNOT, 13), defect(Kind.UNKNOWN, 9), looked_for=BOARD_KINDS - {Kind.ROT})
    given_grade = grade(replace(look, board=Board(Box(0, 0, 600, 2000), True)), RULES, None)
    assert (given_grade.name, given_grade.at_best) == ("Special", True)
    assert given_grade.unchecked[:6] == [
        "unknown findings",
        "knots per metre (no scale)",
        "wormholes per metre (no scale)",
        "rot",
        "full width (an edge is out of view)",
        "other face",
    ]


def test_a_grade_that_a_crack_decided_says_if_the_board_goes_on_beyond_the_picture():
    look, caveat = board_look(crack(100, 700)), "full length (graded as the piece in the picture)"
    assert caveat in grade(look, RULES, MM).unchecked
    assert caveat not in grade(replace(look, board=Board(Box(50, 9, 500, 1900), True)), RULES, MM).unchecked


def test_an_unusable_view_has_no_grade():
    assert grade(Look(Subject.BOARD, 600, 200, Unusable.TOO_DARK), RULES, MM) is None


LIVE, DEAD, HOLE = Kind.LIVE_KNOT, Kind.DEAD_KNOT, Kind.MISSING_KNOT


@pytest.mark.parametrize(
    ("rules", "findings", "expected"),
    [
        ("hardwood", [defect(LIVE, 400), *row(DEAD, 2, width=50)], "Special"),
        ("hardwood", [defect(DEAD, 51)], "1"),
        ("hardwood", row(DEAD, 7), "3"),
        ("hardwood", [defect(Kind.WORMHOLE, 4)], "2"),
        ("hardwood", [defect(Kind.ROT, 251, 1000)], "Reject"),
        ("hardwood", [crack(0, 301)], "2"),
        ("gost", row(LIVE, 2, width=100) + row(LIVE, 9, width=49), "Select"),
        ("gost", row(LIVE, 3, width=50), "1"),
        ("gost", row(LIVE, 9, width=62), "1"),  # too small to count in grade 1
        ("gost", row(LIVE, 9, width=63), "2"),
        ("gost", row(LIVE, 5, width=125), "4"),
        ("gost", [defect(DEAD, 63)], "1"),
        ("gost", [defect(DEAD, 251)], "Reject"),
        ("gost", row(DEAD, 5, width=125), "Reject"),
        ("gost", [crack(0, 333)], "Select"),
        ("gost", [crack(0, 334)], "1"),
        ("gost", [crack(0, 1001)], "4"),
        ("en", [defect(LIVE, 60), defect(DEAD, 50), crack(0, 1900)], "G2-0"),
        ("en", [defect(LIVE, 61)], "G2-1"),
        ("en", [defect(DEAD, 61)], "G2-2"),
        ("en", [defect(HOLE, 5)], "G2-2"),
        ("en", [defect(HOLE, 66)], "G2-3"),
        ("en", [defect(LIVE, 101)], "G2-4"),
        ("en", row(LIVE, 7), "G2-3"),
    ],
)
def test_the_other_tables(rules, findings, expected):
    assert grade(board_look(*findings), RuleSet.named(rules), MM).name == expected


def test_a_limit_in_millimetres_is_spelt_out_and_without_a_scale_only_none_can_be_checked():
    en, look = RuleSet.named("EN"), board_look(defect(LIVE, 90, top=995), defect(HOLE, 9))
    assert grade(look, en, MM).reasons == [
        "largest sound knot: 90 mm wide (live knot at 1.00 m); grade G2-2 allows 85 mm"
    ]
    unscaled = grade(look, en, None)
    assert (unscaled.name, unscaled.at_best) == ("G2-2", True)
    assert unscaled.reasons == ["largest unsound or missing knot: present; grade G2-1 allows none"]
    assert "largest sound knot in mm (no scale)" in unscaled.unchecked
    assert [grade(board_look(defect(DEAD, width)), en, None).reasons[0] for width in (50, 51)] == [
        "largest dead knot: 1 found, and not measured without a scale",
        "largest dead knot: present; grade G2-0 allows none over 10% of the width",
    ]


@pytest.mark.parametrize(
    ("rules", "findings", "expected"),
    [
        ("softwood", [defect(LIVE, 72)], "near the limit for largest knot: grade 1 if defects are 5% larger"),
        ("softwood", [defect(LIVE, 78)], "near the limit for largest knot: grade Special if defects are 5% smaller"),
        ("softwood", [defect(LIVE, 71)], None),
        ("softwood", [defect(LIVE, 78), crack(0, 400)], None),  # the crack decides either way
        ("softwood", row(LIVE, 5, width=15), "near the limit for knots: grade Special if defects are 5% smaller"),
        ("softwood", [replace(defect(LIVE, 99), confidence=0.4)], "doubtful live knot: grade Special without the"),
        ("softwood", [replace(defect(LIVE, 20), confidence=0.4)], None),
        ("softwood", [replace(defect(LIVE, 99), alternatives={DEAD: 0.8})], None),
        ("hardwood", [replace(defect(LIVE, 80), alternatives={DEAD: 0.8})], "live knot or dead knot: grade 1 if it"),
        ("hardwood", [replace(defect(LIVE, 80), alternatives={DEAD: 0.2})], None),
        ("softwood", [crack(0, 80), replace(crack(80, 700), confidence=0.3), crack(780, 80)], "doubtful crack"),
        ("softwood", [defect(Kind.UNKNOWN, 9)], "not checked: unknown findings"),
    ],
)
def test_a_board_goes_to_review_only_for_what_could_change_its_grade(rules, findings, expected):
    review = grade(board_look(*findings), RuleSet.named(rules), MM).review
    assert [reason[: len(expected or "")] for reason in review] == [expected] * bool(expected)


def test_length_that_was_not_seen_is_never_taken_for_clear():
    given_grade = grade(replace(board_look(), board=Board(Box(50, 0, 500, 2000), True, unseen_px=300)), RULES, MM)
    assert given_grade.at_best and given_grade.review == ["not checked: 15% of the length (not seen)"]


@given(st.floats(-8, 8), st.sampled_from([MM, Scale(0.5, 1.25)]))
def test_a_board_that_lies_askew_measures_as_if_it_lay_straight(degrees, scale):
    """It is 200 x 2,000 mm, with a round knot of 50 mm and a crack of 500 x 4 mm."""
    turn = cmath.rect(1, math.radians(degrees))

    def pixel(across_mm, along_mm):
        turned = complex(across_mm, along_mm) * turn
        return 1000 + turned.real / scale.x_mm, 1500 + turned.imag / scale.y_mm

    def finding(kind, points_mm):
        xs, ys = zip(*(points := [tuple(map(round, pixel(*point))) for point in points_mm]), strict=True)
        return Finding(kind, 0.9, Box(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)), tuple(points))

    (width, tilt), (lean, height) = ((round(x - 1000), round(y - 1500)) for x, y in (pixel(200, 0), pixel(0, 2000)))
    board = Board(Box(1000 - width // 2, 1500 - height // 2, width, height), True, lean, tilt)
    knot = finding(LIVE, [(70 + 25 * math.cos(step / 4), 800 + 25 * math.sin(step / 4)) for step in range(25)])
    split = finding(Kind.CRACK, [(-2, -900), (2, -900), (2, -400), (-2, -400)])
    seen = face_seen(Look(Subject.BOARD, 2000, 3000, None, (knot, split), board, BOARD_KINDS), scale)
    sizes = [size for found in seen.findings for size in (found.across_mm, found.along_mm)]
    assert [seen.board.width_mm, seen.board.length_mm, *sizes] == pytest.approx([200, 2000, 50, 50, 4, 500], abs=2)


any_rules = st.sampled_from([RuleSet.named(name) for name in SHIPPED])
defects = st.builds(
    defect, st.sampled_from(Kind), st.integers(1, 250), st.integers(1, 700), st.integers(0, 300), st.integers(0, 1200)
)


@given(st.lists(defects, max_size=12), defects, st.sampled_from([None, MM, Scale(0.27, 0.69)]), any_rules)
def test_another_defect_never_improves_a_grade(findings, another, scale, rules):
    before, after = (grade(board_look(*found), rules, scale).name for found in (findings, [another, *findings]))
    assert rules.ranking.index(after) >= rules.ranking.index(before)


@given(st.lists(defects, max_size=12), st.sampled_from([None, MM, Scale(0.27, 0.69)]), any_rules)
def test_a_board_is_near_a_limit_just_when_reading_every_limit_again_gives_another_grade(findings, scale, rules):
    look, rules = board_look(*findings), rules.model_copy(update={"review_within_percent": 25})
    cases, given_grade = cases_of([lay_out(look, scale)], rules), grade(look, rules, scale)
    for stretch, word in ((1.25, "larger"), (0.75, "smaller")):
        other = rules.ranking[worst(filter(None, (read(*case, stretch) for case in cases)))]
        expected = [f"grade {other} if defects are 25% {word}"] * (other != given_grade.name)
        assert [doubt.split(": ")[1] for doubt in given_grade.review if doubt.endswith(word)] == expected


@given(st.lists(defects, max_size=12), st.sampled_from([None, MM]), any_rules)
def test_the_columns_that_are_stored_agree_with_the_grade_in_words(findings, scale, rules):
    report, look = parse_report(to_report(board_look(*findings)).SerializeToString())
    columns, worded = graded([Side(1, report, look, 0, False, "top", scale)], False, rules), grade(look, rules, scale)
    assert (columns["grade"], columns["review"]) == (worded.name, bool(worded.review))
    assert columns["at_best"] == worded.at_best
    assert columns["deciding"] == ("" if worded.name == rules.grades[0] else worded.deciding.limit)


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
    lying, upright = grade(across, RULES, Scale(0.69, 0.27)), grade(look, RULES, Scale(0.27, 0.69))
    assert replace(lying, deciding=None) == replace(upright, deciding=None)


def own_rules(tmp_path, old, new):
    (tmp_path / "mine.toml").write_text(SOFTWOOD.replace(old, new))
    return RuleSet.named(str(tmp_path / "mine.toml"))


def test_an_edited_limit_changes_the_grade_and_the_version_but_a_comment_does_not(tmp_path):
    strict = own_rules(tmp_path, "[15, 30, 40,", "[5, 10, 40,")
    assert grade(board_look(defect(Kind.LIVE_KNOT, 75)), strict, MM).name == "2"
    assert strict.version != RULES.version == own_rules(tmp_path, "# Copy", "# We copied").version


@given(any_rules)
def test_rules_come_back_whole_from_the_form_that_they_are_stored_in(rules):
    again = RuleSet.model_validate_json(rules.as_json)
    assert (again.model_dump(), again.version) == (rules.model_dump(), rules.version)


def test_keywords_may_be_typed_as_words(tmp_path):
    assert (
        own_rules(tmp_path, '"dead_knot"', '" Dead knot"')
        == own_rules(tmp_path, "percent_of_", "Percent of ")
        == own_rules(tmp_path, "", "")
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('[15, 30, 40, "-"]', "[15, 30, 40]", "limit no. 1: most: needs one entry for each of 4 grades, and has 3"),
        ("[4, 8, 12,", "[8, 4, 12,", "limit no. 2: most: a lower grade cannot allow less"),
        ("[0, 2, 10,", '[0, "2%", 10,', "limit no. 3 most no. 2: must be a number"),
        ('["crack"]', '["split"]', "limit no. 4 kinds no. 1: Input should be"),
        ("join_under_mm", "join_mm", "limit no. 4: join_mm: not a known key; did you mean join_under_mm"),
        ("[4, 8, 12,", '["1/6", 8, 12,', "limit no. 2: most: a share"),
        (
            "# prices_per_m3 = [400, ",
            "prices_per_m3 = [1,400, ",
            "prices_per_m3: needs one entry for each of 4 grades, and has 5",
        ),
        ("join_under_mm", "plus_percent_of_width", "limit no. 4: plus_percent_of_width: only goes with millimetres"),
        ("join_under_mm", "prices_per_m3", "limit no. 4: prices_per_m3: belongs above the first"),
        ('"Reject"', '"3"', "grades: every grade, and reject, needs a name of its own"),
    ],
)
def test_a_mistake_in_the_rules_names_the_file_and_key(tmp_path, old, new, message):
    with pytest.raises(SetupError, match=f"mine.toml: {message}"):
        own_rules(tmp_path, old, new)
