"""Lets the plain search and the agent learn, and holds both against the present setting on the boards set aside."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from aggregator.grading.policy import Policy
from aggregator.grading.rule_set import RuleSet
from aggregator.policy.evidence import Material
from aggregator.policy.search import search
from aggregator.policy.trial import by_chance, review_share, starting_point, tried, within_reviews
from aggregator.store.policies import Score, Way

MOST_BY_CHANCE = 0.05  # shared among the learners
OF_THE_SEARCH = 0.3  # of the time, where the agent takes part


class Outcome(NamedTuple):
    scores: list[Score]
    picked: Way | None


def learnt(
    material: Material, present: RuleSet, with_agent: bool, seed: int, progress: Callable[[float], None]
) -> dict[Way, Policy]:
    """Neither sees a grade of the boards that were set aside."""
    examples, rules = material.learning, present.with_policy(None)
    start, most = starting_point(examples, rules), review_share(material.latest, present)
    first = OF_THE_SEARCH if with_agent else 1
    found = search(examples, rules, start, most, seed, lambda done: progress(first * done))
    policies: dict[Way, Policy] = {"plain_search": within_reviews(found, (), rules, material.latest, most)}
    if with_agent:
        from aggregator.policy.ddpg import train  # loads torch

        actor = train(examples, rules, start, most, seed, lambda done: progress(first + (1 - first) * done))
        policies["ddpg_agent"] = within_reviews(start, actor, rules, material.latest, most)
    return policies


def judged(material: Material, present: RuleSet, policies: Mapping[Way, Policy]) -> Outcome:
    """Of those that beat the present setting, the one that loses least is picked; in a tie, the first."""
    rivals: dict[Way, RuleSet] = {"written_rules": present.with_policy(None)}
    if present.policy:
        rivals["present_policy"] = present
    every = rivals | {way: present.with_policy(policy) for way, policy in policies.items()}
    costs = {way: tried(material.set_aside, rules) for way, rules in every.items()}
    scores = {
        way: Score(way=way, lost_share=costs[way].lost, review_share=review_share(material.latest, rules))
        for way, rules in every.items()
    }
    for way in policies:
        for rival, rules in rivals.items():  # the present setting comes last
            scores[way].by_chance = chance = by_chance(costs[rival], costs[way])
            if chance <= MOST_BY_CHANCE / len(policies) and scores[way].review_share <= scores[rival].review_share:
                scores[way].beats.append(rules.unpriced.version)
    better = [way for way in policies if present.unpriced.version in scores[way].beats]
    return Outcome(list(scores.values()), min(better, key=lambda way: scores[way].lost_share, default=None))
