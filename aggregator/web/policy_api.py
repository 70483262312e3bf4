"""The routes for learning a grading policy, and for switching it on and off."""

from typing import Annotated

from fastapi import Query

from aggregator.policy import evidence, orders
from aggregator.policy.learner import learn_apart
from aggregator.store import policies
from aggregator.store.policies import Learning
from aggregator.web.access import Reading, Store
from aggregator.web.line_api import get_board
from aggregator.web.routing import Id, Paged, found, routers_by_role
from aggregator.yard.boards import Board
from aggregator.yard.paging import Page, sliced

Rules = Annotated[str | None, Query(description="A name or a version; by default those of the latest board.")]

viewer, manager, admin = routers = routers_by_role()


@viewer.get("/policies")
def list_policies(db: Reading, query: Annotated[Paged, Query()]) -> Page[Learning]:
    """Each time that one was learnt, newest first."""
    return sliced(policies.every(db), query.limit, query.cursor)


@viewer.get("/policies/evidence")
def get_evidence(db: Reading, rules: Rules = None) -> evidence.Evidence:
    """How many boards there are to learn from, and how many more it takes."""
    return evidence.evidence(db, orders.rules_meant(db, rules))


@viewer.get("/policies/spot-check")
def draw_spot_check(db: Reading, rules: Rules = None) -> Board:
    """A board drawn at random from those that were not sent to review. Review it with `spot_check`."""
    return get_board(db, found(evidence.spot_check(db, orders.rules_meant(db, rules)), "board"))


@viewer.get("/policies/{policy_id}")
def get_policy(db: Reading, policy_id: Id) -> Learning:
    return policies.one(db, policy_id)


@manager.post("/policies", status_code=202)
def learn_policy(database: Store, lesson: orders.Lesson) -> Learning:
    """It takes minutes: ask again until its `state` is no longer `learning`. No grade changes by this."""
    learning = orders.begin(database, lesson)
    learn_apart(database, learning.id)
    return learning


@manager.put("/policies/{policy_id}/on")
def switch_policy_on(database: Store, policy_id: Id) -> Learning:
    """For boards from now on, if it has beaten the present setting on the boards that were set aside."""
    with database.writing() as db:
        return orders.switch_on(db, policy_id)


@manager.delete("/policies/{policy_id}/on")
def switch_policy_off(database: Store, policy_id: Id) -> Learning:
    """Further boards are graded by the rules as they are written."""
    with database.writing() as db:
        return orders.switch_off(db, policy_id)
