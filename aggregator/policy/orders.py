"""What a manager asks for, from the API and the command line alike: to learn, and to switch a policy on or off."""

from importlib.util import find_spec

from pydantic import Field
from sqlalchemy import Connection, select

from aggregator.grading.rule_set import RuleSet
from aggregator.line.orders import Terms
from aggregator.line.settings import strict
from aggregator.policy.evidence import evidence, models_in_use
from aggregator.store import policies, rule_sets
from aggregator.store.database import Database, now_ms
from aggregator.store.names import Conflict
from aggregator.store.policies import Learning
from aggregator.store.tables import boards
from protocol.errors import SetupError


class Lesson(Terms):
    """By default for the rules of the latest board, at the prices that those were last given."""

    model_config = strict({"prices_per_m3": {"Special": 400, "1": 320, "2": 250, "3": 160}})

    plain_only: bool = Field(default=False, description="Leave the DDPG agent out, which is quicker.")


def has_agent() -> bool:
    return all(find_spec(name) for name in ("torch", "gymnasium", "stable_baselines3"))


def rules_meant(db: Connection, name: str | None = None) -> RuleSet:
    """Without a policy, and with prices if any version of them, or any learning for them, had some."""
    if name:
        rules = rule_sets.named(db, name)
    else:
        latest = db.scalar(select(boards.c.rules).order_by(boards.c.captured_ms.desc()).limit(1))
        rules = rule_sets.stored(db, latest) if latest else rule_sets.usual(db)
    if not rules.prices:
        known = [each.prices for each in rule_sets.every(db) if each.limits_version == rules.limits_version]
        known += [each.prices_per_m3 for each in policies.every(db) if each.rules == rules.limits_version]
        rules = next((rules.priced(prices) for prices in known if prices), rules)
    return rules.with_policy(None)


def begin(database: Database, lesson: Lesson) -> Learning:
    """Puts it on record. `learner.learn` does the work."""
    with database.reading() as db:
        rules = rules_meant(db, lesson.rules)
        found = evidence(db, rules)
    rules = rules.priced(lesson.prices_per_m3) if lesson.prices_per_m3 else rules
    if len(set(rules.worth)) == 1:
        raise SetupError("every grade has the same price, so no misgrade costs anything")
    if found.more_at_random or found.more_asked:
        raise Conflict(
            f"too few boards have a grader's grade: it takes {found.more_at_random} more spot checks, "
            f"and {found.more_asked} more from the review queue"
        )
    with database.writing() as db:
        if any(each.state == "learning" for each in policies.every(db)):
            raise Conflict("a policy is being learnt already; wait until that is done")
        rule_sets.keep(db, rules.unpriced, now_ms())
        return policies.add(db, rules, has_agent() and not lesson.plain_only, found.models)


def in_effect(db: Connection, rules: RuleSet) -> RuleSet:
    """With the policy that is on, unless that is for another model than the latest boards'."""
    present = policies.present(db, rules)
    return present if present.policy and present.policy.suits(models_in_use(db, rules)) else present.with_policy(None)


def for_another_model(db: Connection, learning: Learning) -> str | None:
    if set(models_in_use(db, rule_sets.stored(db, learning.rules))) <= set(learning.models):
        return None
    return f"policy {learning.id} was learnt for another model, and leaves this one's boards alone; learn again"


def refusal(db: Connection, learning: Learning) -> str | None:
    """Why it cannot be switched on or, if it is on, grades no board."""
    if learning.state != "learnt":
        return f"policy {learning.id} has not been learnt to the end"
    if not learning.picked:
        return f"policy {learning.id} did not beat the setting of the time on the boards that were set aside"
    if (why := for_another_model(db, learning)) or learning.on:
        return why
    (score,) = (each for each in learning.scores if each.way == learning.picked)
    if policies.present(db, rule_sets.stored(db, learning.rules)).version not in score.beats:
        return f"policy {learning.id} has not beaten the present setting; learn again"
    return None


def switch_on(db: Connection, policy_id: int) -> Learning:
    if (learning := policies.one(db, policy_id)).on:
        return learning
    if why := refusal(db, learning):
        raise Conflict(why)
    for other in policies.every(db):
        if other.on and other.rules == learning.rules:
            policies.change(db, other, on=False)
    return policies.change(db, learning, on=True)


def switch_off(db: Connection, policy_id: int) -> Learning:
    return policies.change(db, policies.one(db, policy_id), on=False)
