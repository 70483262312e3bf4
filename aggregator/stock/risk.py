"""What a pile has lost, and what it stands to lose if it is left lying."""

from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from aggregator.fusion.digest import Digest
from aggregator.fusion.state import DAY_MS, TREND_DAYS
from aggregator.stock.assumptions import Assumptions
from aggregator.stock.details import Details
from aggregator.yard.paging import to_time
from protocol.log_states import DAMAGED, LogState

LEAST_TREND_DAYS = 7  # what a pile lost in its first day or two is not carried forward as a rate
NOTABLE_DARKENING = 0.1
_DATES: dict[str, Literal["felling", "arrival"]] = {"felled_on": "felling", "arrived_on": "arrival"}


class Age(BaseModel):
    days: int
    since: Literal["felling", "arrival", "first sight"] = Field(description="The last two make it a lower bound.")
    keeps_days: int


class Trend(BaseModel):
    days: float = Field(description="The time that it covers: 14 days, unless the pile has been watched for less.")
    damaged_share_change: float = Field(description="Of the logs now there, those that became damaged.")
    loss_share: float = Field(description="Of the value, lost in that time.")
    darkening: float | None = Field(description="The median share of its tone that an end has lost since it arrived.")


class Risk(BaseModel):
    """Shares are of the value of sound logs. Values are null without a price and a volume."""

    horizon_days: int
    lost_share: float | None = Field(description="Null if no end could be judged.")
    at_risk_share: float
    driver: Literal["trend", "age", "spread"] | None = Field(description="The largest of the three estimates counts.")
    sound_value: float | None
    value_lost: float | None
    value_at_risk: float | None


class Advice(NamedTuple):
    age: Age | None
    trend: Trend | None
    risk: Risk | None
    reasons: list[str]


def advise(pile: Digest, details: Details, dated_ms: dict[str, int], assumed: Assumptions, now_ms: int) -> Advice:
    logs = sum(pile.logs.values())
    age = _age(pile, details, dated_ms, assumed, now_ms) if logs or pile.counted_ms is None else None
    if not (logs and age):
        return Advice(age, None, None, [])
    judged, trend = logs - pile.logs.get(LogState.UNKNOWN, 0), None
    if judged:
        trend = Trend(
            days=round(min(pile.watched_days, TREND_DAYS), 1),
            damaged_share_change=round(sum(pile.changes[state] for state in DAMAGED), 4),
            loss_share=round(sum(share * assumed.loss(state) for state, share in pile.changes.items()), 4),
            darkening=pile.darkening,
        )
    risk = _risk(pile, details, age, trend, assumed)
    return Advice(age, trend, risk, _reasons(pile, age, trend, risk))


def _age(pile: Digest, details: Details, dated_ms: dict[str, int], assumed: Assumptions, now_ms: int) -> Age | None:
    """Dates given before the pile was emptied belong to logs that have gone."""
    today, keeps = to_time(now_ms).date(), assumed.keeps(details.species)
    for name, since in _DATES.items():
        if (day := getattr(details, name)) and dated_ms.get(name, 0) >= pile.emptied_ms:
            return Age(days=max(0, (today - day).days), since=since, keeps_days=keeps)
    if pile.oldest_ms is None:
        return None
    return Age(days=max(0, now_ms - pile.oldest_ms) // DAY_MS, since="first sight", keeps_days=keeps)


def _risk(pile: Digest, details: Details, age: Age, trend: Trend | None, assumed: Assumptions) -> Risk:
    volumes = {state: getattr(each, assumed.priced_by) for state, each in (pile.volumes or {}).items()}
    # Ends that could not be judged are taken to be like the others.
    weights = {state: weight for state, weight in (volumes or pile.logs).items() if state is not LogState.UNKNOWN}
    total = sum(weights.values())
    lost = sum(weight * assumed.loss(state) for state, weight in weights.items()) / total if total else None
    horizon = assumed.horizon_days
    estimates: dict[Literal["trend", "age", "spread"], float] = {
        "trend": trend.loss_share / max(trend.days, LEAST_TREND_DAYS) * horizon if trend else 0,
        "age": min(horizon, age.days + horizon - age.keeps_days) * assumed.overdue_loss_per_day,
        "spread": (lost or 0) * assumed.spread,
    }
    driver = max(estimates, key=estimates.__getitem__)
    at_risk = max(0, min(estimates[driver], max(map(assumed.loss, LogState)) - (lost or 0)))
    value = sum(volumes.values()) * details.price_per_m3 if volumes and details.price_per_m3 is not None else None
    return Risk(
        horizon_days=horizon,
        lost_share=None if lost is None else round(lost, 4),
        at_risk_share=round(at_risk, 4),
        driver=driver if at_risk else None,
        sound_value=None if value is None else round(value, 2),
        value_lost=None if value is None or lost is None else round(value * lost, 2),
        value_at_risk=None if value is None or (lost is None and not at_risk) else round(value * at_risk, 2),
    )


def _reasons(pile: Digest, age: Age, trend: Trend | None, risk: Risk) -> list[str]:
    """The one behind the estimate first."""
    logs, reasons = sum(pile.logs.values()), {}
    if trend and trend.loss_share >= 0.005:
        reasons["trend"] = trend_in_words(trend)
    if damage := [f"{pile.logs[state]} {state}" for state in DAMAGED if pile.logs.get(state)]:
        reasons["spread"] = f"{', '.join(damage)} of {logs} log{'s' * (logs != 1)}"
    reasons["age"] = age_in_words(age)
    if trend and (trend.darkening or 0) >= NOTABLE_DARKENING:
        reasons["tone"] = f"the ends are {trend.darkening:.0%} darker than when they arrived"
    if unknown := pile.logs.get(LogState.UNKNOWN, 0) - pile.unseen:
        reasons["unknown"] = f"{unknown} of {logs} ends could not be judged"
    if pile.unseen:
        reasons["unseen"] = f"{pile.unseen} of its logs were counted by hand, and no camera sees them"
    if pile.hidden:
        reasons["hidden"] = f"{pile.hidden} of its logs are out of sight, and are taken to be there"
    if any(camera.ends_seen and not camera.counting for camera in pile.cameras.values()):
        reasons["camera"] = "one of its cameras is not counted, so it may hold more"
    return [reasons[name] for name in sorted(reasons, key=lambda name: name != risk.driver)]


def trend_in_words(trend: Trend) -> str:
    period = "day" if trend.days < 1.5 else f"{trend.days:.0f} days"
    return f"it has lost {trend.loss_share:.1%} of its value in the last {period}"


def age_in_words(age: Age) -> str:
    return f"{age.days} day{'s' * (age.days != 1)} since {age.since}; such logs keep about {age.keeps_days}"
