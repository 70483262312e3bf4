"""Each board has 0.4 square metres, so 0.01 cubic metres at 25 mm. One with a single face waits for a grader."""

import pytest

from aggregator.yard.board_rows import board_rows
from aggregator.yard.board_selection import Selection
from aggregator.yard.paging import to_time
from protocol.vocabulary import Look, Subject, Unusable
from tests.support.bench import T0

BLURRED = Look(Subject.BOARD, 9, 9, Unusable.BLURRED)


@pytest.fixture
def ask(api, line):
    """Lot 2 runs, and holds board 1, of grade 1 by its top face."""

    def ask(method, path, status=None, **fields):
        answer = api.request(method, f"/api/v1/{path}", json=fields if method in ("PUT", "POST") else None)
        assert answer.status_code == status if status else answer.is_success, answer.text
        return answer.json()

    prices = {"special": 400, "1": 300, "2": 200, "3": 100}
    ask("POST", "lots", name="A", since=to_time(T0).isoformat(), thickness_mm=25, prices_per_m3=prices)
    line.sees("top", "1", 5)
    return ask


def standing(board):
    return (
        board["grade"] and board["grade"]["name"],
        board["for_review"],
        board["reviewed"] and board["reviewed"]["camera_grade"],
    )


def test_a_graders_grade_counts_everywhere_until_it_is_undone(ask, bench):
    def everything():
        return [ask("GET", path) for path in ("boards/1", "lots/2", "shifts", "downgrades")], ask("GET", "yard")[
            "boards"
        ]

    before = everything()
    board = ask("PUT", "boards/1/review", grade="reject", note=" rot ")
    assert standing(board) == ("Reject", False, "1") and board["first_grade"]["name"] == "1"
    assert (board["reviewed"]["by"], board["reviewed"]["note"], board["ranking"][-1]) == ("admin", "rot", "Reject")
    (_, lot, shifts, causes), yard = everything()
    assert (lot["value"], lot["for_review"], lot["sound_share"], yard["in_stock"]["available"]) == (0, 0, 0, 0)
    assert shifts["items"][0]["by_grade"] == lot["by_grade"]
    assert causes["items"] == [{"limit": None, "boards": 1, "share": 1, "value_lost": 4}]
    filters = "review=true", "reviewed=true", "reviewed=false", "grade=Reject"
    assert [ask("GET", f"boards?{each}")["total"] for each in filters] == [0, 1, 0, 1]
    with bench.database.reading() as db:
        (row,) = board_rows(db, Selection())
    assert row[1:-1] == (
        to_time(T0 + 5000),
        "North",
        2,
        "A",
        "Reject",
        False,
        None,
        False,
        "admin",
        0.4,
        0.01,
        0,
        None,
        "1",
    )
    assert standing(ask("DELETE", "boards/1/review")) == ("1", True, None) and everything() == before


def test_confirming_keeps_the_grade_and_its_cause(ask):
    assert standing(ask("PUT", "boards/1/review")) == ("1", False, "1")
    assert ask("GET", "downgrades")["items"] == [{"limit": "largest knot", "boards": 1, "share": 1, "value_lost": 1}]
    assert "7: not a grade" in ask("PUT", "boards/1/review", 422, grade="7")["detail"]
    assert "no board 9" in ask("PUT", "boards/9/review", 404)["detail"]


def test_a_board_that_no_camera_could_judge_can_be_graded_and_leaves_the_lots_volume_known(ask, line):
    line.sees("top", BLURRED, 9)
    assert "no grade to confirm" in ask("PUT", "boards/2/review", 422)["detail"]
    board, lot = ask("PUT", "boards/2/review", grade="2"), ask("GET", "lots/2")
    assert (standing(board), board["usable"], board["first_grade"]) == (("2", False, None), False, None)
    assert (lot["not_judged"], lot["volume_m3"], lot["value"]) == (0, 0.01, 3)
    assert standing(ask("DELETE", "boards/2/review")) == (None, False, None)


@pytest.mark.parametrize(
    ("bottom", "camera", "asked_again"), [("Special", "1", False), ("2", "2", False), ("3", "3", True)]
)
def test_a_second_face_leaves_the_graders_grade_and_asks_again_if_it_has_news(ask, line, bottom, camera, asked_again):
    ask("PUT", "boards/1/review", grade="2")
    line.sees("bottom", bottom, 5, arriving_s=99)
    assert standing(ask("GET", "boards/1")) == ("2", asked_again, camera)
    assert standing(ask("PUT", "boards/1/review")) == ("2", False, camera)
    assert standing(ask("DELETE", "boards/1/review")) == (camera, False, None)


def test_regrading_keeps_a_graders_word_and_sets_it_aside_only_under_other_grades(ask):
    ask("PUT", "boards/1/review", grade="3")
    assert ask("POST", "lots/2/regrade", prices_per_m3={"3": 50})["changes"] == []
    assert (standing(ask("GET", "boards/1")), ask("GET", "lots/2")["value"]) == (("3", False, "1"), 0.5)
    ask("POST", "lots/2/regrade", rules="en")
    board = ask("GET", "boards/1")
    assert (standing(board), board["reviewed"]["grade"]) == (("G2-2", True, "G2-2"), "3")
    ask("POST", "lots/2/regrade", rules="softwood")
    assert standing(board := ask("GET", "boards/1")) == ("3", False, "1") and board["first_grade"]["name"] == "1"


def test_a_board_moves_between_packs_but_not_into_or_out_of_what_was_dispatched(ask):
    ask("POST", "lots/2/close"), ask("POST", "lots/2/pack")
    ask("PUT", "boards/1/review", grade="2")
    assert ask("GET", "lots/2")["state"] == "packed"
    ask("POST", "lots/2/dispatch", grades=["3"])
    assert "grade 3 of lot 2 has been dispatched" in ask("PUT", "boards/1/review", 409, grade="3")["detail"]
    ask("POST", "lots/2/dispatch")
    ask("DELETE", "boards/1/review", 409)
    assert ask("PUT", "boards/1/review", note="seen")["reviewed"]["grade"] == "2"
