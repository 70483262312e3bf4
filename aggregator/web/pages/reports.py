"""The reports, which are made to be printed."""

from fastapi import Response

from aggregator.ids import OptionalId
from aggregator.web import line_api, yard_api
from aggregator.web.access import Rules
from aggregator.web.pages.desk import ROWS, AtDesk, filters_of, pages_by_role
from aggregator.web.pages.line import outcome_of
from aggregator.yard.piles import list_piles
from aggregator.yard.saw_first import saw_first
from aggregator.yard.summary import summarise

viewer, _, _ = routers = pages_by_role()


@viewer.get("/reports/stock")
def stock(desk: AtDesk, rules: Rules) -> Response:
    now_ms = desk.visitor.now_ms
    piles = list_piles(desk.db, now_ms).items
    ranks = {each.pile_id: each.rank for each in saw_first(piles)}
    ordered = sorted(piles, key=lambda pile: ranks.get(pile.id, len(piles) + 1))
    return desk.render("reports/stock.html", yard=summarise(desk.db, rules, now_ms, piles), piles=ordered)


@viewer.get("/reports/lot")
def lot(desk: AtDesk, lot: OptionalId = None) -> Response:
    """By default of the newest. An older one than are offered is reached from its own page."""
    lots = line_api.list_lots(desk.db, line_api.LotQuery(limit=ROWS // 2)).items
    if lot is None and not lots:
        return desk.render("reports/lot.html", lot=None)
    return desk.render("reports/lot.html", lots=lots, **outcome_of(desk, lots[0].id if lot is None else lot))


@viewer.get("/reports/availability")
def availability(desk: AtDesk, rules: Rules) -> Response:
    query = desk.query(yard_api.Period, **desk.period(7))
    report = yard_api.get_availability(desk.db, rules, query)
    return desk.render("reports/availability.html", report=report, filters=filters_of(query))


@viewer.get("/reports/exports")
def exports(desk: AtDesk) -> Response:
    return desk.render("reports/exports.html")
