"""From graders' grades to a policy that is on, and off again."""

import json
import time
from dataclasses import replace

import pytest

from aggregator.apart import CUT_SHORT
from aggregator.fleet import models
from aggregator.policy import evidence, learner, orders
from aggregator.policy.trial import tried
from aggregator.store import policies
from aggregator.store.database import now_ms
from aggregator.store.names import Conflict
from aggregator.store.setups import Signature
from aggregator.yard.paging import to_time
from tests.support.bench import RULES, T0
from tests.support.mill import Mill, knotted
from tests.support.processes import call

PRICES = {"Special": 400, "1": 320, "2": 250, "3": 160}
PLAIN = orders.Lesson(plain_only=True)

on_sqlite = pytest.mark.parametrize("data", ["sqlite"], indirect=True)


def learn(bench):
    return learner.learn(bench.database, orders.begin(bench.database, PLAIN).id)


@pytest.fixture
def ask(api):
    def ask(method, path, status=None, **fields):
        answer = api.request(method, f"/api/v1/{path}", json=fields if fields or method == "POST" else None)
        assert answer.status_code == status if status else answer.is_success, answer.text
        return answer.json()

    return ask


def test_a_policy_is_learnt_beside_the_server_and_grades_only_the_boards_that_pass_while_it_is_on(bench, api, ask):
    mill = Mill(bench).grade()
    mill.line.add_sorter()

    def passes(at_s):
        """Its knot is truly 29% of the width, which is grade 1."""
        mill.line.sees("top", knotted(166), at_s)
        return ask("GET", "boards?limit=1")["items"][0]["id"]

    def grades():
        return [ask("GET", f"boards/{board_id}")["grade"]["name"] for board_id in (before, during, after)]

    learning = ask("POST", "policies", 202, plain_only=True, prices_per_m3=PRICES)
    while (learning := ask("GET", f"policies/{learning['id']}"))["state"] == "learning":
        time.sleep(0.5)
    written, found = learning["scores"]
    assert (learning["picked"], learning["on"]) == ("plain_search", False)
    assert found["lost_share"] < written["lost_share"] / 4 and found["review_share"] <= written["review_share"]
    assert learning["trust"][0]["size_margin_percent"] == pytest.approx(100 / 1.16 - 100, abs=3)

    before = passes(2000)
    assert "The plain search does better" in api.get("/policy").text and ask("PUT", "policies/1/on")["on"]
    during = passes(2001)
    assert "With a policy" in api.get("/policy").text and not ask("DELETE", "policies/1/on")["on"]
    after = passes(2002)
    assert grades() == [told["grade"] for told in mill.line.told()] == ["2", "1", "2"]
    assert ask("GET", f"boards/{during}")["grade"]["rules"] == learning["learnt"]

    assert ask("POST", "lots/1/regrade", prices_per_m3=PRICES)["changes"] == [] and grades() == ["2", "1", "2"]
    ask("POST", "lots/1/regrade", rules=learning["learnt"])
    assert grades() == ["1", "1", "1"]
    assert ask("GET", f"boards/{passes(2003)}")["grade"]["name"] == "2"  # the lot's rules do not switch it on
    ask("POST", "lots/1/regrade", rules="softwood")
    assert grades() == ["2", "2", "2"]

    ask("PUT", "policies/1/on")
    ask("POST", "lots", since=to_time(T0 + 2_001_500).isoformat(), prices_per_m3=PRICES | {"1": 333})
    assert grades() == ["2", "2", "1"]
    assert [each["action"] for each in ask("GET", "changes")["items"]][-3:] == [
        "switch_policy_off",
        "switch_policy_on",
        "learn_policy",
    ]


def test_a_policy_holds_only_for_the_model_that_it_was_learnt_from(bench, api, ask, data):
    mill = Mill(bench).grade()
    ask("PUT", f"policies/{learn(bench).id}/on")

    def graded(model, at_s):
        mill.line.sees("top", replace(knotted(166), model_version=model), at_s)
        return ask("GET", "boards?limit=1")["items"][0]["grade"]["name"]

    assert [graded(1, 2000), graded(0, 2001)] == ["2", "1"] and "With a policy" in api.get("/policy").text
    assert {graded(1, at_s) for at_s in range(2002, 2010)} == {"2"}
    page, counted = api.get("/policy").text, ask("GET", "policies/evidence")
    assert "learnt for another model" in page and "With a policy" not in page
    assert "learnt for another model" in call("policy", "list", "--data", data).stderr
    assert (counted["models"], counted["at_random"], counted["asked"]) == ([1], 0, 0)

    ask("PUT", f"boards/{ask('GET', 'policies/spot-check')['id']}/review", spot_check=True)
    assert ask("GET", "policies/evidence")["at_random"] == 1
    for version, stays_on in ((1, True), (0, False)):
        with bench.database.writing() as db:
            models.roll_out(
                db, models.Examined(models.Task.BOARD, version, bytes([version]), []), "a", [], Signature("me", T0)
            )
        assert ask("GET", "policies/1")["on"] == stays_on
    assert "learnt for another model" in ask("PUT", "policies/1/on", 409)["detail"]


@on_sqlite
def test_where_the_camera_is_right_nothing_can_be_switched_on(bench, api, ask):
    Mill(bench, 150, oversize=1).grade()
    assert (learn(bench).picked, len(ask("GET", "rules")["items"])) == (None, 4)
    assert "did not beat the setting" in ask("PUT", "policies/1/on", 409)["detail"]
    assert "Nothing beat" in (page := api.get("/policy").text) and "Switch on" not in page


@on_sqlite
def test_the_next_policy_has_to_beat_the_one_that_is_on(bench):
    Mill(bench).grade()
    first, second = learn(bench), learn(bench)
    with bench.database.writing() as db:
        orders.switch_on(db, first.id)
        with pytest.raises(Conflict, match="has not beaten the present setting"):
            orders.switch_on(db, second.id)
    third = learn(bench)
    assert third.picked is None and third.scores[1].lost_share == first.scores[1].lost_share


@on_sqlite
def test_boards_that_graders_pick_out_are_no_evidence_and_spot_checks_stand_for_the_rest(bench, api, ask):
    mill = Mill(bench, 400)
    every = {board.id: board for board in mill.line.boards()}
    queue = [board_id for board_id, board in every.items() if board.for_review]
    wrong = [at for at, board in every.items() if not board.for_review and board.grade.name != mill.truth[at]]
    mill.grade(wrong[::3]).grade(queue)
    counted = ask("GET", "policies/evidence")
    assert (counted["asked"], counted["by_choice"], counted["at_random"]) == (len(queue), len(wrong[::3]), 0)
    assert "it takes 100 more spot checks" in ask("POST", "policies", 409)["detail"]

    drawn = ask("GET", "policies/spot-check")
    assert not (drawn["for_review"] or drawn["reviewed"])
    assert "has no picture" in api.get("/policy/spot-check").text
    ask("PUT", f"boards/{drawn['id']}/review", spot_check=True)
    ask("PUT", f"boards/{drawn['id']}/review", grade="3")
    assert ask("GET", "policies/evidence")["at_random"] == 1 and ask("GET", "policies/spot-check")["id"] != drawn["id"]

    mill.grade([at for at in every if at % 8 == 0 and at not in queue], spot_check=True)
    with bench.database.reading() as db:
        learning, set_aside, _ = evidence.material(db, RULES, [0])
    assert len(learning + set_aside) < 2 * len(queue)  # most of them were in the queue, and few of all boards are
    assert tried(learning + set_aside, RULES).review_share == pytest.approx(len(queue) / len(every))


@on_sqlite
def test_one_learner_runs_at_a_time_and_one_that_has_died_is_not_waited_for(bench, ask):
    Mill(bench, 150).grade()
    started = orders.begin(bench.database, PLAIN)
    assert "being learnt already" in ask("POST", "policies", 409)["detail"]
    assert "not been learnt to the end" in ask("PUT", "policies/1/on", 409)["detail"]
    with bench.database.writing() as db:
        policies.change(db, started, heard_at=to_time(now_ms() - 2 * policies.SILENT_MS))
    assert ask("GET", "policies/1")["state"] == "failed"

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        learner.learn(bench.database, orders.begin(bench.database, PLAIN).id, interrupt)
    assert ask("GET", "policies/2")["fault"] == CUT_SHORT
    assert "same price" in ask("POST", "policies", 422, prices_per_m3=dict.fromkeys(RULES.ranking, 5))["detail"]


@on_sqlite
def test_without_torch_the_commands_use_the_plain_search_and_say_so(bench, api, data, monkeypatch):
    def run(*words):
        done = call("policy", *words, "--data", data)
        assert done.returncode == 0, done.stderr
        return done

    monkeypatch.setattr(orders, "find_spec", lambda _: None)
    Mill(bench).grade()
    done = run("learn", *(f"--price={grade}={price}" for grade, price in PRICES.items()))
    assert "Picked: the plain search" in done.stdout and "needs the `train` extra" in done.stderr
    assert "not installed here" in api.get("/policy").text
    assert 'value="320"' in api.get("/policy").text  # the prices are offered again
    run("on", "1")
    assert json.loads(run("show", "1", "--json").stdout)["on"]
    run("off", "1")
    assert run("list").stdout.splitlines()[1].split() == ["1", RULES.version, "off", "the", "plain", "search"]
