"""What a policy does to one board, and how settings are compared."""

import random

import numpy as np
import pytest

from aggregator.grading.crosscut import crosscuts
from aggregator.grading.face import lay_out
from aggregator.grading.grade import grade, grade_faces
from aggregator.grading.policy import Asking, Layer, Policy, Setting
from aggregator.grading.rule_set import RuleSet
from aggregator.language.sentences import translated
from aggregator.policy.contest import judged
from aggregator.policy.evidence import Material
from aggregator.policy.trial import Costs, Example, Seen, by_chance, starting_point, tried
from aggregator.store.settings import Language
from protocol.errors import SetupError
from protocol.vocabulary import Box, Face, Finding, Kind
from tests.support.bench import BOARD_KINDS, RULES, board_look
from tests.support.line import SCALE
from tests.support.mill import knotted, sawn

WORTH = 1, 0.9, 0.5, 0.4, 0
KINDS = sorted(BOARD_KINDS - {Kind.UNKNOWN})


def policy(least=0.0, margin=0.0, **asking):
    return Policy.of(Setting({Kind.DEAD_KNOT: (least, margin)}, Asking(5, 0.5)._replace(**asking), WORTH))


def any_policy(chance):
    def layer(inputs, outputs):
        def row(length):
            return [round(chance.gauss(0, 2), 4) for _ in range(length)]

        return Layer(weights=[row(inputs) for _ in range(outputs)], biases=row(outputs))

    start = Setting(dict.fromkeys(KINDS, (0.35, 0)), Asking(5, 0.5), WORTH)
    setting = start.turned([chance.uniform(-4, 4) for _ in range(start.knobs)])
    return Policy.of(setting, [layer(3 * len(KINDS) + 3, 16), layer(16, start.knobs)] * chance.randrange(2))


def any_findings(chance):
    def box():
        return Box(chance.randrange(50, 300), chance.randrange(1500), chance.randint(1, 250), chance.randint(1, 400))

    rivals = [{chance.choice(KINDS): chance.random()} for _ in range(chance.randrange(8))]
    return [Finding(chance.choice(KINDS), chance.uniform(0.35, 1), box(), (), rival) for rival in rivals]


def examples(made):
    return [Example(Seen([lay_out(look, SCALE)], {}), rank) for look, rank in made]


def test_the_rules_measure_what_the_policy_leaves_and_the_reasons_say_so():
    given = grade(knotted(170), RULES.with_policy(policy(margin=-20)), SCALE)
    assert (given.name, given.deciding.measured) == ("1", 27.2)  # 34% of the width, less a fifth
    assert given.reasons[-1].endswith("as they were found, they give grade 2")
    assert "按原始检测结果为二等" in translated(given.reasons[-1], Language.CHINESE)
    faint = board_look(Finding(Kind.DEAD_KNOT, 0.6, Box(150, 100, 170, 30)))
    assert [grade(faint, RULES.with_policy(policy(least)), SCALE).name for least in (0.6, 0.61)] == ["2", "Special"]


def test_a_doubt_that_is_worth_little_is_passed_over():
    rules = RULES.with_policy(policy(least_stake_percent=20))
    assert [bool(grade(knotted(width), rules, SCALE).review) for width in (74, 149, 199)] == [False, True, False]


def test_the_saw_clears_a_defect_as_it_was_found():
    look = board_look(Finding(Kind.DEAD_KNOT, 0.9, Box(100, 1580, 400, 400)))
    assert crosscuts([lay_out(look, SCALE)], RULES.with_policy(policy(margin=-25))).cuts_mm == [1570]


def test_no_policy_lets_an_unknown_finding_or_an_unusable_face_pass():
    chance = random.Random(1)
    for _ in range(40):
        rules, findings = RULES.with_policy(any_policy(chance)), any_findings(chance)
        unknown = Finding(Kind.UNKNOWN, chance.choice([0, chance.random()]), Box(60, 5, 1, 1), (), {Kind.CRACK: 0.9})
        assert "not checked: unknown findings" in grade(board_look(*findings, unknown), rules, SCALE).review
        top = lay_out(board_look(*findings), SCALE, Face.TOP)
        assert "not checked: bottom face (blurred)" in grade_faces([top], rules, {Face.BOTTOM: "blurred"}).review


def test_learning_starts_from_what_the_written_rules_decide():
    chance = random.Random(2)
    boards = examples((board_look(*any_findings(chance)), 0) for _ in range(120))
    start = starting_point(boards, RULES)
    assert Kind.CRACK in start.by_kind and Kind.RESIN not in start.by_kind and not starting_point(boards[:5], RULES)[0]
    assert [each.seen.decided(RULES, start) for each in boards] == [each.seen.decided(RULES) for each in boards]


def test_a_policy_is_part_of_the_version_and_of_the_rule_file():
    chance = random.Random(3)
    every = [RULES.with_policy(any_policy(chance)) for _ in range(4)]
    assert any(rules.policy.network for rules in every) and len({rules.version for rules in (RULES, *every)}) == 5
    for rules in every:
        assert RuleSet.parsed(rules.as_file(), "file").version == rules.version
        assert rules.priced(dict.fromkeys(RULES.grades, 5)).limits_version == RULES.version


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('kind = "dead_knot"', 'kind = "unknown"', "unknown findings always go to review"),
        ("size_margin_percent = 0.0", "size_margin_percent = -90", "size_margin_percent"),
        ("[policy]", "[policy]\nnetwork = [{weights = [[1]], biases = [1]}]", "its layers do not fit"),
        ("0.9,", "", "learnt for other grades"),
    ],
)
def test_a_policy_that_was_edited_out_of_bounds_is_refused(old, new, cause):
    with pytest.raises(SetupError, match=cause):
        RuleSet.parsed(RULES.with_policy(policy()).as_file().replace(old.encode(), new.encode()), "file")


def test_a_misgrade_costs_the_difference_in_price_unless_it_is_reviewed():
    boards = [Example(None, 0, 2, 1), Example(None, 1, 1, 2), Example(None, 1, 1, 1)]
    costs = Costs.of(boards, [(1, False), (0, False), (2, True)], (400, 300, 100))
    assert (costs.lost, costs.review_share) == pytest.approx(((200 + 200) / 1700, 0.25))
    assert [costs.lost_at(share) * 1700 for share in (0, 0.25, 1)] == pytest.approx([600, 400, 0])


@pytest.mark.parametrize(("better", "worse", "chance"), [(0, 0, 1), (3, 0, 1 / 8), (8, 2, 56 / 1024)])
def test_equal_gains_and_losses_have_the_chance_of_as_many_coins(better, worse, chance):
    old, asked = np.array([1.0] * better + [0.0] * worse), np.zeros(better + worse, bool)
    assert by_chance(Costs(old, asked, old), Costs(1 - old, asked, old)) == pytest.approx(chance)


def test_what_loses_least_is_picked_unless_it_asks_more_or_may_be_luck():
    boards = examples(sawn(200, 1.16))

    def picked(set_aside, search, agent):
        material = Material([], set_aside, [each.seen for each in boards])
        return judged(material, RULES, {"plain_search": search, "ddpg_agent": agent}).picked

    right, near = (policy(margin=margin, review_within_percent=2) for margin in (-14, -8))
    eager = policy(review_within_percent=40)
    assert tried(boards, RULES.with_policy(eager)).lost == 0
    assert [picked(boards, *both) for both in ((right, near), (near, right), (near, eager), (eager, eager))] == [
        "plain_search",
        "ddpg_agent",
        "plain_search",
        None,
    ]
    assert picked(boards[:12], right, right) is None


def test_the_agent_learns_the_cameras_error_and_its_actor_runs_without_torch(monkeypatch):
    pytest.importorskip("stable_baselines3", reason="needs the train extra")
    from gymnasium.utils.env_checker import check_env

    from aggregator.policy import ddpg, environment

    monkeypatch.setattr(ddpg, "ROUNDS", 2)
    monkeypatch.setattr(ddpg, "WARM_UP", 2000)
    boards, others = examples(sawn(200, 1.16)), examples(sawn(200, 1.16, seed=2))
    start, usual = starting_point(boards, RULES), tried(others, RULES)
    actor = ddpg.train(boards, RULES, start, usual.review_share)
    assert tried(others, RULES.with_policy(Policy.of(start, actor))).lost_at(usual.review_share) < usual.lost / 2

    agent = ddpg.agent_for(shared := environment.Boards(boards, RULES, start), seed=1)
    plain = Policy.of(start, ddpg.actor_of(agent)).actions(shared.features[0].tolist())
    assert plain == pytest.approx(agent.predict(shared.features[0], deterministic=True)[0], abs=1e-3)
    check_env(environment.Grading(shared), skip_render_check=True)
    rewards = [shared.reward(at, agent.action_space.sample()) for at in range(len(boards))]
    assert -1 <= min(rewards) < 0 < max(rewards) <= 1
