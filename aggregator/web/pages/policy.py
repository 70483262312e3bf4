"""The pages on which a grading policy is learnt and switched, and on which graders make spot checks for it."""

from fastapi import Response

from aggregator.ids import OptionalId
from aggregator.policy import evidence, orders
from aggregator.web import line_api
from aggregator.web import policy_api as api
from aggregator.web.pages.desk import AtDesk, pages_by_role
from aggregator.web.pages.line import keys_for
from aggregator.web.routing import Paged

viewer, _, _ = routers = pages_by_role()


@viewer.get("/policy")
def policy(desk: AtDesk, rules: str = "") -> Response:
    meant, every = orders.rules_meant(desk.db, rules), api.list_policies(desk.db, Paged()).items
    return desk.render(
        "policy/policy.html",
        rules=meant,
        present=orders.in_effect(desk.db, meant.unpriced),
        evidence=evidence.evidence(desk.db, meant),
        learnings=[(each, orders.refusal(desk.db, each)) for each in every if each.rules == meant.limits_version],
        has_agent=orders.has_agent(),
        **desk.rules_on_offer(),
    )


@viewer.get("/policy/spot-check")
def spot_check(desk: AtDesk, rules: str = "", undo: OptionalId = None) -> Response:
    meant = orders.rules_meant(desk.db, rules)
    drawn = evidence.spot_check(desk.db, meant)
    done = line_api.get_board(desk.db, undo) if undo else None
    return desk.render(
        "policy/spot_check.html",
        board=drawn and line_api.get_board(desk.db, drawn),
        undo=done if done and done.reviewed else None,
        evidence=evidence.evidence(desk.db, meant),
        keys_for=keys_for,
    )
