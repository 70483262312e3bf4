"""The pages of the nodes: their health, outages and models."""

from fastapi import Response

from aggregator.store.enrolment import ACTIVE, enrolled
from aggregator.store.tables import lines, piles
from aggregator.web import fleet_api as api
from aggregator.web import yard_api
from aggregator.web.pages.desk import ROWS, AtDesk, filters_of, pages_by_role
from aggregator.yard import tracks

viewer, _, _ = routers = pages_by_role()


@viewer.get("/nodes")
def nodes(desk: AtDesk) -> Response:
    query, now_ms = desk.query(api.NodeQuery, "search", "status", "cursor", limit=ROWS // 2), desk.visitor.now_ms
    page, period = api.list_nodes(desk.db, query), desk.query(yard_api.Period, **desk.period(1))
    drawn = tracks.of_nodes(desk.db, [node.name for node in page.items], period.span(now_ms), now_ms)
    return desk.render(
        "nodes/nodes.html",
        nodes=page,
        filters=filters_of(query),
        period=period,
        tracks={track.name: track for track in drawn},
        pile_names=desk.names(piles),
        lines=desk.names(lines),
    )


@viewer.get("/nodes/{name}")
def node(desk: AtDesk, name: str) -> Response:
    shown, period = api.get_node(desk.db, name), desk.period(1)
    query = desk.query(yard_api.OutageQuery, "cursor", node=name, limit=10, **period)
    return desk.render(
        "nodes/node.html",
        node=shown,
        period=query,
        filters=filters_of(query),
        tracks=yard_api.list_tracks(desk.db, desk.query(yard_api.TrackQuery, node=name, **period)).items[::-1],
        outages=yard_api.list_outages(desk.db, query),
    )


@viewer.get("/outages")
def outages(desk: AtDesk, gaps: str | None = None, quarantine: str | None = None) -> Response:
    query = desk.query(yard_api.OutageQuery, "cursor", limit=ROWS, **desk.period(1))
    unread = desk.query(api.OfANode, cursor=quarantine, limit=ROWS)
    return desk.render(
        "nodes/outages.html",
        filters=filters_of(query),
        outages=yard_api.list_outages(desk.db, query),
        gaps=api.list_gaps(desk.db, desk.query(api.GapQuery, cursor=gaps, limit=ROWS)),
        quarantine=desk.visitor.may("manager") and api.list_quarantine(desk.db, unread),
    )


@viewer.get("/models")
def models(desk: AtDesk) -> Response:
    names = sorted(node.name for node in enrolled(desk.db, ACTIVE))
    return desk.render("nodes/models.html", models=api.list_models(desk.db, api.ModelQuery()), node_names=names)
