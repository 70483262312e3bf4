"""Every version of the rules that was loaded or has graded a board, so that a grade can be defended for good."""

from collections.abc import Collection
from functools import lru_cache

from sqlalchemy import Connection, bindparam, select

from aggregator.grading.rule_set import SHIPPED, USUAL, RuleSet, shipped
from aggregator.store.statements import upsert
from aggregator.store.tables import rule_sets, site
from protocol.errors import SetupError

_CONTENT = select(rule_sets.c.content).where(rule_sets.c.version == bindparam("version"))
_parsed = lru_cache(4096)(RuleSet.model_validate_json)


def keep(db: Connection, rules: RuleSet, at_ms: int) -> None:
    if db.scalar(_CONTENT, {"version": rules.version}) is None:
        row = {"version": rules.version, "content": rules.as_json, "created_ms": at_ms}
        db.execute(upsert(db, rule_sets).on_conflict_do_nothing(), row)


def stored(db: Connection, version: str) -> RuleSet:
    return _parsed(db.execute(_CONTENT, {"version": version}).scalar_one())


def several(db: Connection, versions: Collection[str]) -> dict[str, RuleSet]:
    query = select(rule_sets.c.version, rule_sets.c.content).where(rule_sets.c.version.in_(versions))
    return {version: _parsed(content) for version, content in db.execute(query)}


def load(db: Connection, rules: RuleSet, at_ms: int) -> None:
    """From now on its name stands for it, unless that is the name of shipped rules."""
    keep(db, rules, at_ms)
    db.execute(rule_sets.update().where(rule_sets.c.version == rules.version).values(loaded_ms=at_ms))


def every(db: Connection) -> list[RuleSet]:
    """The shipped ones, those that were loaded, last first, and then the others."""
    order = rule_sets.c.loaded_ms.desc().nulls_last(), rule_sets.c.created_ms.desc()
    kept = map(_parsed, db.scalars(select(rule_sets.c.content).order_by(*order)))
    return list({rules.version: rules for rules in (*map(shipped, SHIPPED), *kept)}.values())


def named(db: Connection, name_or_version: str, error: type[SetupError] = SetupError) -> RuleSet:
    """A name stands for the shipped rules of that name, or else for those last loaded. It is never a file."""
    known, wanted = every(db), name_or_version.strip().casefold()
    for rules in known:
        if wanted in (rules.name.casefold(), rules.version.casefold()):
            return rules
    names = ", ".join(dict.fromkeys(rules.name for rules in known))
    raise error(f"{name_or_version}: no such rules; there are {names}")


def usual(db: Connection) -> RuleSet:
    """Those that `serve` was last given."""
    version = db.scalar(select(site.c.rules))
    return stored(db, version) if version else shipped(USUAL)


def make_usual(db: Connection, rules: RuleSet, at_ms: int) -> None:
    load(db, rules, at_ms)
    db.execute(site.update().values(rules=rules.version))
