"""The plain alternative: one setting for every board, found by turning one knob at a time."""

from collections.abc import Callable, Sequence
from random import Random

from aggregator.grading.policy import Setting
from aggregator.grading.rule_set import RuleSet
from aggregator.policy.trial import Example, tried

STEPS = (-0.7, -0.35, 0.35, 0.7), (-0.35, -0.15, 0.15, 0.35)  # for each round
LEAST_GAIN = 0.02  # of the loss; a turn that saves less is taken for chance


def search(
    examples: Sequence[Example],
    rules: RuleSet,
    start: Setting,
    review_share: float,
    seed: int = 0,
    progress: Callable[[float], None] = lambda _: None,
) -> Setting:
    """The seed sets the order of the knobs."""

    def lost(setting: Setting) -> float:
        costs = tried(examples, rules, setting)
        return costs.lost + price * (costs.review_share - review_share)

    price = tried(examples, rules, start).review_price

    best, least, knobs, chance = start, lost(start), start.knobs, Random(seed)
    turns = [(knob, steps) for steps in STEPS for knob in chance.sample(range(knobs), knobs)]
    for done, (knob, steps) in enumerate(turns, 1):
        others = [best.turned([step * (at == knob) for at in range(knobs)]) for step in steps]
        loss, at = min((least if other == best else lost(other), at) for at, other in enumerate(others))
        if loss < least - LEAST_GAIN * abs(least):
            best, least = others[at], loss
        progress(done / len(turns))
    return best
