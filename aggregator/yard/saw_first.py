"""Which pile to saw first."""

from statistics import median

from pydantic import BaseModel, Field

from aggregator.stock.risk import Risk
from aggregator.yard.piles import Pile


class Ranked(BaseModel):
    rank: int
    pile_id: int
    name: str
    species: str | None
    place: str | None
    log_count: int
    fresh: bool = Field(description="Its count is not out of date.")
    risk: Risk
    reasons: list[str]


def saw_first(piles: list[Pile]) -> list[Ranked]:
    """By value at risk, and then first in, first out. Logs of unknown value count as the yard's usual ones."""
    stocked = [
        (pile, pile.risk, pile.age, pile.log_count) for pile in piles if pile.risk and pile.age and pile.log_count
    ]
    usual_log = median([risk.sound_value / logs for _, risk, _, logs in stocked if risk.sound_value] or [1])
    stocked.sort(
        key=lambda each: (
            -each[1].at_risk_share * (usual_log * each[3] if each[1].sound_value is None else each[1].sound_value),
            each[2].keeps_days - each[2].days,
        )
    )
    return [
        Ranked(
            rank=rank,
            pile_id=pile.id,
            name=pile.name,
            species=pile.species,
            place=pile.place,
            log_count=logs,
            fresh=pile.fresh,
            risk=risk,
            reasons=pile.reasons,
        )
        for rank, (pile, risk, _, logs) in enumerate(stocked, 1)
    ]
