import hmac
from dataclasses import replace

import pytest

from protocol.vocabulary import Board, Box, Face, Look, Subject, Unusable
from tests.support.bench import board_look
from tests.support.line import SawLine, of_grade


@pytest.fixture
def login(line):
    return line.add_sorter()


def lanes(line):
    return [command["lane"] for command in line.told()]


def test_a_board_is_sorted_once_when_its_last_face_is_in(line, login):
    line.sees("top", "1", 10, trigger=7)
    assert line.told() == []
    entry = line.sees("bottom", "2", 10.5, trigger=7)
    line.bench.send("bottom", 10.6, reports=[entry])
    line.wait_until(13)
    ((topic, payload),), (command,), (board,) = line.bench.commands, line.told(), line.boards()
    assert command == {
        "board": board.id,
        "lane": 3,
        "grade": "2",
        "at_best": False,
        "review": False,
        "faces": {"top": "seen", "bottom": "seen"},
        "line": "North",
        "lot": 1,
        "trigger": 7,
        "encoder": None,
        "position": 0,
        "image": "",
        "captured_at": "2023-11-14T22:13:30.000Z",
        "expires_at": "2023-11-14T22:13:32.500Z",
        "signature": hmac.digest(
            bytes.fromhex(login.key), topic.encode() + b"\0" + payload.rpartition(b',"signature"')[0], "sha256"
        )[:16].hex(),
    }
    assert (topic, board.lane) == ("tw/1/sorters/gate/grades", 3)


def test_a_missing_face_times_out_to_the_default_lane_and_coming_late_mends_only_the_record(line, login):
    line.configure(default_lane=9, bottom_later_s=1)
    line.sees("top", "1", 10, trigger=1)
    line.wait_until(12.9)
    assert line.told() == []
    line.wait_until(13)
    assert [(told["lane"], told["faces"]["bottom"], told["at_best"]) for told in line.told()] == [(9, "missing", True)]
    line.sees("bottom", "3", 13.5, trigger=1)
    line.wait_until(20)
    assert (lanes(line), [(board.grade.name, board.lane) for board in line.boards()]) == ([9], [("3", 9)])


@pytest.mark.parametrize("how", [{"arriving_s": 12.1}, {"replayed": True}])
def test_a_replayed_report_never_drives_the_sorter(line, login, how):
    for face in ("top", "bottom"):
        line.sees(face, "1", 10, trigger=1, **how)
    line.sees("top", "1", 10, trigger=2, **how)
    for at_s in (13, 15):
        line.wait_until(at_s)
    assert (line.told(), [board.lane for board in line.boards()]) == ([], [None, None])


@pytest.mark.parametrize("replayed", ["top", "bottom"])
def test_a_replayed_face_chooses_no_lane_for_a_board_whose_other_face_is_live(line, login, replayed):
    for face in ("top", "bottom"):
        line.sees(face, "1", 10, replayed=face == replayed)
    line.wait_until(13)
    assert lanes(line) == [0]


def test_a_wait_that_outlasted_an_outage_of_the_aggregator_is_dropped(line, login):
    for trigger in (1, 2):
        line.sees("top", "1", 10, trigger=trigger)
    line.sees("bottom", "1", 10, arriving_s=60, trigger=1)
    line.wait_until(60)
    assert line.told() == []


def test_a_report_whose_time_is_unknown_is_not_sorted(bench):
    bench.enrol("top")  # and never heard
    line = SawLine(bench, [])
    line.add_sorter()
    line.sees("top", "1", 10)
    assert len(line.boards()) == 1 and line.told() == []


def test_a_board_that_its_stream_cut_off_is_not_sorted_as_whole(bench):
    line = SawLine(bench, [Face.TOP])
    line.add_sorter()
    line.sees("top", replace(of_grade("1"), board=Board(Box(50, 9, 500, 1900), True)), 10, passing_ms=900)
    line.sees("top", "1", 11, passing_ms=900)
    assert [(told["lane"], told["at_best"]) for told in line.told()] == [(2, False), (0, True)]
    assert line.boards()[1].grade.review == ["not checked: top face (cut off)"]


def test_each_board_has_the_lane_that_the_line_gives_it(bench):
    line = SawLine(bench, [Face.TOP])
    line.add_sorter()
    doubtful = board_look(replace(of_grade("1").findings[0], confidence=0.4))
    partly_seen = replace(of_grade("1"), board=Board(Box(50, 0, 500, 2000), True, unseen_px=99))
    looks = ["Special", "1", "3", doubtful, partly_seen, Look(Subject.BOARD, 9, 9, Unusable.BLURRED)]
    for at_s, look in enumerate(looks, 10):
        line.sees("top", look, at_s)
    line.configure(lanes={"special": 5, "1": 6}, review_lane=7, default_lane=8)
    for at_s, look in enumerate(looks, 20):
        line.sees("top", look, at_s)
    assert lanes(line) == [1, 2, 4, 2, 0, 0, 5, 6, 8, 7, 8, 8]
