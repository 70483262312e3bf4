"""Does the learning, and keeps its record up to date. The server runs this in a process of its own."""

import time
from collections.abc import Callable
from pathlib import Path

from aggregator import apart
from aggregator.apart import CUT_SHORT, FAILED
from aggregator.policy.contest import judged, learnt
from aggregator.policy.evidence import material
from aggregator.store import policies, rule_sets
from aggregator.store.database import Database, now_ms
from aggregator.store.policies import Learning
from aggregator.yard.paging import to_time
from protocol.errors import SetupError, UserError

NOTE_EVERY_S = 2
SEED = 0  # the same boards give the same result, so trying again is no way through the test


def learn(database: Database, policy_id: int, progress: Callable[[float], None] = lambda _: None) -> Learning:
    try:
        return _learn(database, policy_id, progress)
    except BaseException as error:
        own = str(error) if isinstance(error, UserError) else FAILED
        _give_up(database, policy_id, own if isinstance(error, Exception) else CUT_SHORT)
        raise


def _learn(database: Database, policy_id: int, progress: Callable[[float], None]) -> Learning:
    with database.reading() as db:
        learning = policies.one(db, policy_id)
        unpriced = rule_sets.stored(db, learning.rules)
        rules = unpriced.priced(learning.prices_per_m3) if learning.prices_per_m3 else unpriced
        present, found = policies.present(db, rules), material(db, rules, learning.models)
    if not all(found):
        raise SetupError("too few of the boards that these rules have graded are left")
    noted = time.monotonic()

    def note(done: float) -> None:
        nonlocal noted
        progress(done)
        if time.monotonic() > noted + NOTE_EVERY_S:
            with database.writing() as db:
                policies.change(db, learning, progress=round(done, 2), heard_at=to_time(now_ms()))
            noted = time.monotonic()

    candidates = learnt(found, present, learning.with_agent, SEED, note)
    scores, picked = judged(found, present, candidates)
    for_its_models = {"models": tuple(learning.models)}
    best = unpriced.with_policy(candidates[picked].model_copy(update=for_its_models)) if picked else None
    with database.writing() as db:
        if best:
            rule_sets.keep(db, best, now_ms())
        return policies.change(
            db,
            learning,
            state="learnt",
            progress=1.0,
            heard_at=to_time(now_ms()),
            boards_learnt_from=len(found.learning),
            boards_set_aside=len(found.set_aside),
            scores=scores,
            picked=picked,
            learnt=best and best.version,
            trust=list(candidates["plain_search"].trust),
        )


def _give_up(database: Database, policy_id: int, fault: str) -> None:
    with database.writing() as db:
        if (learning := policies.one(db, policy_id)).state == "learning":
            policies.change(db, learning, state="failed", fault=fault)


def learn_apart(database: Database, policy_id: int) -> None:
    """It returns at once."""
    data = str(database.folder.absolute())
    apart.start(f"{__name__}:learn_in", data, policy_id, afterwards=lambda: _give_up(database, policy_id, FAILED))


def learn_in(data: str, policy_id: int) -> None:
    with Database(Path(data)) as database:
        learn(database, policy_id)
