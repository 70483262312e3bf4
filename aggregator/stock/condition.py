"""The one word for a pile, which gives it its colour on the plan."""

from enum import StrEnum

from aggregator.fusion.digest import Digest
from aggregator.stock.assumptions import Assumptions
from aggregator.stock.risk import Advice
from protocol.log_states import DAMAGED, LogState

AGEING_SHARE = 0.75  # of the time that its logs keep


class PileCondition(StrEnum):
    SOUND = "sound"
    AGEING = "ageing"
    DAMAGED = "damaged"
    EMPTY = "empty"
    UNKNOWN = "unknown"


def condition_of(pile: Digest, recent: bool, advice: Advice, assumed: Assumptions) -> PileCondition:
    logs = sum(pile.logs.values())
    judged = logs - pile.logs.get(LogState.UNKNOWN, 0)
    if not recent:
        return PileCondition.UNKNOWN
    if not logs:
        return PileCondition.EMPTY
    # A few ends do not speak for the others, but their own damage is certain.
    telling = judged >= logs / 2
    if sum(pile.logs.get(state, 0) for state in DAMAGED) / (judged if telling else logs) >= assumed.damaged_share:
        return PileCondition.DAMAGED
    if not telling:
        return PileCondition.UNKNOWN
    if advice.trend and advice.trend.loss_share >= assumed.rising_loss:
        return PileCondition.DAMAGED if advice.trend.damaged_share_change > 0 else PileCondition.AGEING
    old = advice.age and advice.age.days >= AGEING_SHARE * advice.age.keeps_days
    return PileCondition.AGEING if old or pile.logs.get(LogState.WEATHERED, 0) >= judged / 2 else PileCondition.SOUND
