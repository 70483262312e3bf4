"""The record of each time that a policy was learnt, and which is switched on.

A policy itself is part of a version of the rules, in `rule_sets`. So a stored grade names all that gave it.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, bindparam, select

from aggregator.apart import CUT_SHORT
from aggregator.grading.policy import Trust
from aggregator.grading.rule_set import RuleSet
from aggregator.store import rule_sets
from aggregator.store.database import now_ms
from aggregator.store.names import NotFound
from aggregator.store.tables import policies
from aggregator.yard.paging import to_ms, to_time

KEPT = 20  # beside those that are on
SILENT_MS = 300_000  # after which a learner is taken to have died

Way = Literal["written_rules", "present_policy", "plain_search", "ddpg_agent"]

_ON = select(policies.c.content["learnt"].as_string()).where(
    policies.c.content["on"].as_boolean(), policies.c.content["rules"].as_string() == bindparam("rules")
)


class Score(BaseModel):
    way: Way
    lost_share: float = Field(description="Of the value of the boards that were set aside, through misgrades.")
    review_share: float = Field(description="Of the latest boards.")
    by_chance: float | None = Field(default=None, description="The p-value of its gain over the present setting.")
    beats: list[str] = Field(default=[], description="The versions of the rules that it may take the place of.")


class Learning(BaseModel):
    id: int
    started_at: datetime
    heard_at: datetime = Field(description="When the learner last made progress.")
    rules: str = Field(description="The version without prices. It is for all rules that differ only in those.")
    models: list[int] = Field(default=[], description="The versions of the board model whose findings it is for.")
    prices_per_m3: dict[str, float] = Field(description="Empty if a fifth less for each grade had to be assumed.")
    with_agent: bool = Field(description="The DDPG agent takes part.")
    state: Literal["learning", "learnt", "failed"] = "learning"
    progress: float = 0
    fault: str | None = None
    boards_learnt_from: int = 0
    boards_set_aside: int = 0
    scores: list[Score] = []
    picked: Way | None = Field(default=None, description="Null if neither beat the present setting.")
    learnt: str | None = Field(default=None, description="The version of the rules that holds the picked policy.")
    trust: list[Trust] = Field(default=[], description="What the plain search found for each kind.")
    on: bool = False


def add(db: Connection, rules: RuleSet, with_agent: bool, models: Sequence[int] = ()) -> Learning:
    for old in [each for each in every(db) if not each.on][KEPT - 1 :]:
        db.execute(policies.delete().where(policies.c.id == old.id))
    new = policies.insert().values(created_ms=(now := now_ms()), content={}).returning(policies.c.id)
    learning = Learning(
        id=db.execute(new).scalar_one(),
        started_at=to_time(now),
        heard_at=to_time(now),
        rules=rules.limits_version,
        models=list(models),
        prices_per_m3=rules.prices,
        with_agent=with_agent,
    )
    return change(db, learning)


def change(db: Connection, learning: Learning, **changes: object) -> Learning:
    changed = learning.model_copy(update=changes)
    db.execute(policies.update().where(policies.c.id == learning.id).values(content=changed.model_dump(mode="json")))
    return changed


def switch_off_for(db: Connection, model: int) -> None:
    """Reports name a model by its version alone, so another with that version would pass for it."""
    for learning in every(db):
        if learning.on and model in learning.models:
            change(db, learning, on=False)


def every(db: Connection) -> list[Learning]:
    """Newest first."""
    return [_as_it_stands(each) for each in db.scalars(select(policies.c.content).order_by(policies.c.id.desc()))]


def one(db: Connection, policy_id: int) -> Learning:
    if content := db.scalar(select(policies.c.content).where(policies.c.id == policy_id)):
        return _as_it_stands(content)
    raise NotFound(f"there is no policy {policy_id}")


def _as_it_stands(content: object) -> Learning:
    learning = Learning.model_validate(content)
    if learning.state == "learning" and now_ms() - to_ms(learning.heard_at) > SILENT_MS:
        return learning.model_copy(update={"state": "failed", "fault": CUT_SHORT})
    return learning


def present(db: Connection, rules: RuleSet) -> RuleSet:
    """With the policy that is switched on for them, and no other, whatever they came with."""
    learnt = db.scalar(_ON, {"rules": rules.limits_version})
    if not (learnt or rules.policy):
        return rules
    return _joined(rules.as_json, learnt and rule_sets.stored(db, learnt).as_json)


def in_force(db: Connection, rules: RuleSet, at_ms: int) -> RuleSet:
    """The same, and kept, for grading new boards."""
    if (joined := present(db, rules)) is not rules:
        rule_sets.keep(db, joined, at_ms)
    return joined


@lru_cache(256)
def _joined(rules: str, learnt: str | None) -> RuleSet:
    return RuleSet.model_validate_json(rules).with_policy(
        RuleSet.model_validate_json(learnt).policy if learnt else None
    )
