"""The pages of the yard: its overview, piles and alerts."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import func, select

from aggregator.alerts.concern import AlertKind
from aggregator.store.tables import boards
from aggregator.web import alert_api, pile_api
from aggregator.web.access import Rules
from aggregator.web.pages.desk import ROWS, AtDesk, filters_of, pages_by_role
from aggregator.web.pages.visit import url
from aggregator.yard import plan
from aggregator.yard.paging import to_time
from aggregator.yard.piles import Pile, list_piles
from aggregator.yard.saw_first import saw_first
from aggregator.yard.scope import Scope
from aggregator.yard.summary import summarise

AT_A_GLANCE = 5  # piles to saw, and alerts

viewer, _, _ = routers = pages_by_role()


@dataclass
class Grid:
    across: int
    down: int
    rows: list[list[Pile | None]]  # with a spare column and row, to drag into


def grid_of(piles: list[Pile], cells: plan.Cells) -> Grid:
    across = max([plan.LEAST_ACROSS, *(x + 1 for x, _ in cells.values())])
    down = max((y + 1 for _, y in cells.values()), default=0)
    by_cell = {cells[pile.id]: pile for pile in piles if pile.id in cells}
    columns, rows = range(min(across + 1, plan.MOST_ACROSS)), range(min(down + 1, plan.MOST_DOWN))
    return Grid(across, down, [[by_cell.get((x, y)) for x in columns] for y in rows])


@viewer.get("/")
def overview(desk: AtDesk, rules: Rules) -> Response:
    db, now_ms = desk.db, desk.visitor.now_ms
    piles, latest_ms = list_piles(db, now_ms).items, db.scalar(select(func.max(boards.c.captured_ms)))
    return desk.render(
        "yard/overview.html",
        yard=summarise(db, rules, now_ms, piles),
        saw_first=saw_first(piles)[:AT_A_GLANCE],
        alerts=alert_api.list_alerts(db, alert_api.AlertQuery(open=True, limit=AT_A_GLANCE)),
        plan=grid_of(piles, plan.cells_of(db)),
        oldest_count=min((pile.counted_at for pile in piles if pile.counted_at), default=None),
        latest_board=latest_ms and to_time(latest_ms),
    )


@viewer.get("/piles")
def piles(desk: AtDesk) -> Response:
    query = desk.query(pile_api.PileQuery, "search", "condition", "cursor", limit=ROWS)
    return desk.render("yard/piles.html", piles=pile_api.list_piles(desk.db, query), filters=filters_of(query))


@viewer.get("/pile")
def pile_by_name(desk: AtDesk, name: Annotated[str, Query()]) -> Response:
    return RedirectResponse(url("piles", Scope(pile=name).place_id(desk.db)), 303)


@viewer.get("/alerts")
def alerts(desk: AtDesk) -> Response:
    query = desk.query(alert_api.AlertQuery, "open", "kind", "cursor", limit=ROWS // 2)
    page = alert_api.list_alerts(desk.db, query)
    return desk.render("yard/alerts.html", alerts=page, filters=filters_of(query), kinds=AlertKind)
