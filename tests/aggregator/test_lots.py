"""Each board has 0.4 square metres, so 0.01 cubic metres at 25 mm."""

from urllib.parse import quote

import pytest

from aggregator.grading.rule_set import SHIPPED
from aggregator.line import comparison, regrade
from aggregator.stock.calibration import ByScale
from aggregator.store.names import Conflict
from aggregator.yard.paging import to_time
from protocol.vocabulary import Face, Kind, Look, Scale, Subject, Unusable
from tests.support.bench import RULES, T0
from tests.support.line import SawLine, of_grade
from tests.support.piles import seen, stacked

PRICES = {"special": 400, "1": 300, "2": 200, "3": 100}


@pytest.fixture
def line(bench):
    return SawLine(bench, [Face.TOP])


@pytest.fixture
def post(api):
    def post(path, status=None, **fields):
        answer = api.post(f"/api/v1/{path}", json=fields or None)
        assert answer.status_code == status if status else answer.is_success, answer.text
        return answer.json()

    return post


@pytest.fixture
def get(api):
    return lambda path, **query: api.get(f"/api/v1/{path}", params=query).raise_for_status().json()


def at(seconds):
    return to_time(T0 + 1000 * seconds).isoformat()


@pytest.fixture
def lot(line, post):
    """Ended, with two boards of grade 1, one of grade 3 with a live knot, and one that was not judged."""
    post("piles", name="East", species="Spruce")
    details = {"name": "A", "thickness_mm": 25, "pile": "east", "log_volume_m3": 0.06, "prices_per_m3": PRICES}
    started = post("lots", since=at(10), **details)
    looks = "1", "1", of_grade("3", Kind.LIVE_KNOT), Look(Subject.BOARD, 9, 9, Unusable.BLURRED)
    for at_s, look in enumerate(looks, 11):
        line.sees("top", look, at_s)
    post("lots", name="B", since=at(20))
    return f"lots/{started['id']}"


def grades(made):
    return {each["grade"]: each["boards"] for each in made["by_grade"]}


def test_a_lot_has_its_boards_volume_value_and_yield(lot, get):
    found = get(lot)
    assert grades(found) == {"1": 2, "3": 1, None: 1}
    figures = [found[name] for name in ("volume_m3", "value", "yield_share", "not_judged", "state", "species", "pile")]
    assert figures == [0.03, 7, 0.5, 1, "closed", "Spruce", "East"]
    assert [each["name"] for each in get("lots")["items"]] == ["B", "A"]
    assert [get("boards", lot=found["id"], **query)["total"] for query in ({}, {"grade": "1"})] == [4, 2]


def test_a_board_is_in_the_lot_that_ran_when_it_passed_whenever_it_arrives(line, lot, get, post):
    for at_s in (5, 19, 25, 35):
        line.sees("top", "2", at_s, arriving_s=99)
    assert [each["boards"] for each in get("lots")["items"]] == [2, 5, 1]
    forgotten = post("lots", since=at(30), rules="en")
    assert grades(forgotten) == {"G2-4": 1} and [each["boards"] for each in get("lots")["items"]] == [1, 1, 5, 1]
    assert "before the running one" in post("lots", 422, since=at(29))["detail"]


def test_a_volume_of_logs_too_small_to_divide_by_is_refused(lot, api):
    assert "at least 0.001" in api.patch(f"/api/v1/{lot}", json={"log_volume_m3": 5e-324}).json()["detail"]


def test_a_part_of_a_volume_never_passes_for_the_whole(line, lot, get):
    line.bench.enrol("unscaled")
    line.bench.heartbeat("unscaled", 0)
    line.bench.send("unscaled", 99, reports=[line.entry("top", "1", 15)])
    assert [get(lot)[name] for name in ("volume_m3", "value", "yield_share")] == [None] * 3
    stock = get("yard")["boards"]["in_stock"]
    assert (stock["volume_m3"], stock["unmeasured"], stock["unvalued"]) == (0.01, 3, 3)


def test_stock_goes_down_as_grades_are_dispatched_and_up_again_when_that_is_undone(line, lot, get, post):
    def stock():
        held = get("availability")["stock"]["boards"]
        return held["total"], held["available"], held["by_state"]["packed"], held["volume_m3"], held["value"]

    assert stock() == (4, 3, 0, 0.03, 7) and get("yard")["boards"]["in_stock"]["by_species"] == {
        "spruce": {"1": 2, "3": 1}
    }
    assert (post(f"{lot}/pack")["state"], stock()) == ("packed", (4, 3, 4, 0.03, 7))
    assert (post(f"{lot}/dispatch", grades=["1"])["state"], stock()) == ("partly dispatched", (2, 1, 2, 0.01, 1))
    post(f"{lot}/pack", 409, grades=["1"])
    assert (post(f"{lot}/dispatch")["state"], stock()) == ("dispatched", (0, 0, 0, None, None))
    line.sees("top", "2", 15, arriving_s=99)  # it left with the others
    assert stock()[0] == 0 and get("yard")["boards"]["total"] == 5
    assert (post(f"{lot}/restock")["state"], stock()[0]) == ("closed", 5)


def test_a_running_lot_is_closed_before_it_is_packed(line, get, post):
    line.sees("top", "1", 5)
    assert "still running" in post("lots/1/pack", 409)["detail"]
    assert post("lots/1/close")["state"] == "closed" and post("lots/1/pack")["state"] == "packed"
    assert get("lots")["total"] == 1 and get("lines")["items"][0]["running_lot"] == 2


def test_regrading_needs_no_picture_and_keeps_the_first_grade(lot, get, post, monkeypatch):
    monkeypatch.setattr(regrade, "AT_ONCE", 3)
    before, first = get(lot), get("boards/3")["grade"]
    tried = post(f"{lot}/regrade", rules="hardwood", dry_run=True)
    assert tried["changes"] == [{"before": "3", "after": "Special", "boards": 1}] and get(lot) == before
    assert (tried["before"]["value"], tried["after"]["value"]) == (7, 10)
    assert get("boards/3", rules="gost")["grade"]["name"] == "4" and get("boards/3")["grade"] == first
    post(f"{lot}/pack")
    post(f"{lot}/regrade", prices_per_m3={"1": 350})
    assert (get(lot)["value"], get(lot)["state"]) == (8, "packed")
    done = post(f"{lot}/regrade", rules="en")
    assert grades(done["after"]) == grades(get(lot)) == {"G2-2": 2, "G2-4": 1, None: 1}
    assert (get(lot)["value"], get(lot)["state"]) == (None, "closed")
    board = get("boards/3")
    assert (board["grade"]["name"], board["first_grade"]) == ("G2-4", {"name": "3", "rules": first["rules"]})
    assert first["rules"] in [rules["version"] for rules in get("rules")["items"]]
    assert get("boards", grade="g2-2")["total"] == get("yard")["boards"]["by_grade"]["G2-2"] == 2


def test_regrading_takes_a_mended_scale(line, lot, get, post):
    line.bench.enrol("top", scale=Scale(0.1, 1), replace=True)  # the smaller knots now have 10 mm
    post(f"{lot}/pack")
    assert post(f"{lot}/regrade", prices_per_m3={"1": 1})["changes"] == [] and get(lot)["volume_m3"] == 0.03
    done = post(f"{lot}/regrade", remeasure=True)
    assert (grades(done["after"]), done["unpacks"]) == ({"Special": 2, "3": 1, None: 1}, True)
    assert get("boards/1")["board"]["width_mm"] == 50


def test_a_lot_cannot_be_dispatched_halfway_through_regrading(lot, get, post, monkeypatch):
    store = regrade._store

    def interrupted(*arguments):
        monkeypatch.setattr(regrade, "_store", store)
        raise Conflict("cut short")

    monkeypatch.setattr(regrade, "_store", interrupted)
    post(f"{lot}/regrade", 409, rules="en")
    assert "being regraded" in post(f"{lot}/dispatch", 409)["detail"]
    post(f"{lot}/regrade", dry_run=False)
    assert grades(post(f"{lot}/dispatch")) == {"G2-2": 2, "G2-4": 1, None: 1}


def test_a_lot_takes_the_usual_rules_until_it_is_given_its_own(line, get, post):
    line.sees("top", "1", 5)
    post("lots/1/regrade", dry_run=False)
    assert get("lots/1")["rules"] is None


def test_lanes_are_held_against_the_grades(line, api, get, post):
    assert "Specail is not a grade" in api.patch("/api/v1/lines/1", json={"lanes": {"Specail": 1}}).json()["detail"]
    assert api.patch("/api/v1/lines/1", json={"lanes": {"special": 1, "1": 1}}).json()["without_a_lane"] == ["2", "3"]


def test_what_was_dispatched_keeps_its_grade(lot, post):
    post(f"{lot}/dispatch", grades=["3"])
    assert "restock it first" in post(f"{lot}/regrade", 409, rules="en")["detail"]
    assert not post(f"{lot}/regrade", rules="en", dry_run=True)["stored"]


def test_a_graders_own_file_can_grade_a_lot(line, api, post):
    text = SHIPPED["softwood"].read_text().replace('"softwood"', '"Ours"').replace("[15, 30,", "[25, 30,")
    added = api.post("/api/v1/rules", content=text + "#" * 20_000).json()
    post("lots", rules="ours", since=at(1))
    line.sees("top", "1", 5)
    assert [(board.grade.name, board.grade.rules) for board in line.boards()] == [("Special", added["version"])]
    assert added["version"] != RULES.version
    assert "limit no. 1" in api.post("/api/v1/rules", content=text.replace("[25, ", "[")).json()["detail"]


def test_without_a_log_volume_the_yield_is_of_what_left_the_pile(pile, line, get, post):
    pile.look(seen(stacked()), 3)
    pile.calibrate(ByScale(mm_per_pixel=(5, 5)))
    pile.describe(log_length_m=4)
    pile.look(seen(stacked()[:55]), 3)
    post("lots", since=at(pile.at_s), pile="North", thickness_mm=25)
    line.sees("top", "1", pile.at_s + 1)
    assert get("lots/2")["yield_share"] is None
    pile.look(seen(stacked()[:50]), 3)
    sawn_m3 = sum(3.1416 * (0.005 * log.radius) ** 2 * 4 for log in stacked()[50:55])
    assert get("lots/2")["yield_share"] == pytest.approx(0.01 / sawn_m3, rel=0.05)


@pytest.mark.parametrize(
    ("path", "fields", "status", "cause"),
    [
        ("lots", {"pile": "West"}, 422, "no pile named West"),
        ("lots", {"line": "South"}, 404, "there are: North"),
        ("lots", {"rules": "/etc/passwd"}, 422, "no such rules"),
        ("lots", {"prices_per_m3": {"1": 5}}, 422, "none for Special, 2, 3"),
        ("lots", {"prices_per_m3": {"A": 5}}, 422, "A: not a grade"),
        ("lots", {"since": "2999-01-01T00:00:00Z"}, 422, "future"),
        ("lots", {"name": "a"}, 409, "exists already"),
        ("lots", {"thickness": 25}, 422, "thickness"),
        ("lots/2/pack", {"grades": ["7"]}, 422, "7: not a grade of this lot"),
        ("lots/77/pack", {}, 404, "no lot 77"),
        ("sorters", {"name": "a/#"}, 422, "letters"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(lot, get, post, path, fields, status, cause):
    before = get("lots")
    assert cause in post(path, status, **fields)["detail"] and get("lots") == before


def test_lots_are_found_by_state_pile_and_words(lot, get, post):
    def names(**query):
        return [each["name"] for each in get("lots", **query)["items"]]

    post("lots", name="Åsa 100%", customer="Lind", since=at(30))
    assert (names(state="running"), names(state="closed"), names(pile="EAST")) == (["Åsa 100%"], ["B", "A"], ["A"])
    assert names(search="åsa") == names(search="%") == names(search="lind") == names(search="#4") == ["Åsa 100%"]
    assert names(search="spruce") == ["A"] and get("lots", search="nobody")["total"] == 0
    for move, part, state in (
        ("pack", [], "packed"),
        ("dispatch", ["1"], "partly dispatched"),
        ("dispatch", [], "dispatched"),
    ):
        post(f"{lot}/{move}", grades=part)
        assert (names(state=state), names(state="closed")) == (["A"], ["B"])
    first = get("lots", limit=2)
    assert (first["total"], names(limit=2, cursor=first["next"])) == (3, ["A"])


def test_a_comparison_gives_what_a_dry_run_does_and_changes_nothing(lot, get, post):
    before, tried = get(lot), post(f"{lot}/regrade", rules="hardwood", dry_run=True)
    found = get(f"{lot}/comparison", b="hardwood")
    assert [found[key] for key in ("a", "b", "changes", "rules_b")] == [
        tried[key] for key in ("before", "after", "changes", "rules")
    ]
    assert (found["boards"], found["compared"], found["rules_a"], get(lot)) == (4, 4, before["rules"], before)
    back = get(f"{lot}/comparison", a="hardwood", b="softwood")
    assert (back["a"], back["changes"]) == (found["b"], [{"before": "Special", "after": "3", "boards": 1}])


def test_a_large_lot_is_compared_by_a_sample_that_misses_no_grade(line, api, get, monkeypatch):
    looks = ["3"] + ["1", "1", of_grade("2", Kind.LIVE_KNOT), "2"] * 200
    for first in range(0, len(looks), 100):
        entries = [line.entry("top", look, at_s) for at_s, look in enumerate(looks[first : first + 100], first)]
        line.bench.send("top", 999, reports=entries)
    whole = get("lots/1/comparison", b="hardwood", whole=True)
    assert (whole["compared"], grades(whole["b"])) == (801, {"Special": 200, "1": 400, "2": 200, "3": 1})
    for size in (12, 200):  # the first is drawn from the index of every 61st board
        monkeypatch.setattr(comparison, "SAMPLE", size)
        found = get("lots/1/comparison", b="hardwood")
        assert size <= found["compared"] <= size + 2 and found == get("lots/1/comparison", b="hardwood")
        assert (grades(found["a"]), found["b"]["boards"]) == (grades(whole["a"]), 801)
    assert grades(found["b"])["Special"] == pytest.approx(200, abs=50)
    monkeypatch.setattr(comparison, "MOST_WHOLE", 800)
    assert "no more than 800" in api.get("/api/v1/lots/1/comparison?b=en&whole=true").json()["detail"]


def test_any_rules_come_as_a_file_that_gives_the_same_version(lot, api, get):
    odd = SHIPPED["gost"].read_text().replace('"gost"', '"松/木 \\"1\\""', 1)
    api.post("/api/v1/rules", content=odd).raise_for_status()
    assert get("rules")["total"] == 6 and get("rules", search="松")["total"] == 1
    for rules in get("rules")["items"]:
        file = api.get(f"/api/v1/rules/{quote(rules['version'], safe='')}/file").raise_for_status()
        assert "[[limit]]" in file.text and api.post("/api/v1/rules", content=file.content).json() == rules
    assert api.get("/api/v1/rules/softwood/file").content == SHIPPED["softwood"].read_bytes()
    assert api.get("/api/v1/rules/pine/file").status_code == 404


def test_sorters_are_listed_without_their_secrets(line, get):
    login = line.add_sorter()
    listed = {"name": "gate", "line": "North", "username": login.username, "topic": login.topic}
    assert get("sorters", line="north")["items"] == [listed]
    assert [get("lines", search=words)["total"] for words in ("ORT", "south")] == [1, 0]


def test_a_name_is_found_however_its_accent_is_typed(bench, post, get):
    stored, typed = "S\u00e4ge", "sa\u0308ge"
    bench.enrol("saw", place=stored)
    post("piles", name=stored, species=stored)
    post("lots", name=stored, line=typed, pile=typed)
    filters = {"lots": ("line", "pile", "search"), "piles": ("search", "species"), "nodes": ("line", "search")}
    for path, names in (filters | {"lines": ("search",)}).items():
        assert [get(path, **{name: typed})["total"] for name in names] == [1] * len(names), path
    assert get("availability", pile=typed)["stock"]["logs"]["piles"] == 1
