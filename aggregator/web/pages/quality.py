"""The pages of quality from physical properties: models and their results."""

from fastapi import Response

from aggregator.quality import records
from aggregator.quality.model import figure
from aggregator.quality.plot import panels
from aggregator.web import quality_api as api
from aggregator.web.pages.desk import ROWS, AtDesk, Desk, filters_of, pages_by_role
from aggregator.web.routing import Id, Paged

OFFERED = 200  # of the newest lots, and of the newest models

viewer, _, _ = routers = pages_by_role()


def results_of(desk: Desk, **chosen: int) -> dict[str, object]:
    """What quality/parts.html lists. Other lists on the page have `cursor`, so this one is paged by `older`."""
    query = desk.query(api.QualityResultQuery, limit=ROWS // 2, cursor=desk.visitor.asked.get("older"), **chosen)
    return {"quality_results": api.list_quality_results(desk.db, query), "figure": figure}


def models_on_offer(desk: Desk) -> dict[str, object]:
    return {"quality_models": records.model_names(desk.db, OFFERED)}


@viewer.get("/quality")
def overview(desk: AtDesk) -> Response:
    return desk.render(
        "quality/overview.html",
        models=api.list_quality_models(desk.db, desk.query(Paged, "cursor", limit=ROWS // 2)),
        lots=records.lot_names(desk.db, OFFERED),
        **models_on_offer(desk),
        **results_of(desk),
    )


@viewer.get("/quality/model/{model_id}")
def model(desk: AtDesk, model_id: Id) -> Response:
    return desk.render(
        "quality/model.html",
        model=records.model_of(desk.db, model_id),
        model_id=model_id,
        panels=panels,
        lots=records.lot_names(desk.db, OFFERED),
        **results_of(desk, model=model_id),
    )


@viewer.get("/quality/result/{result_id}")
def result(desk: AtDesk, result_id: Id) -> Response:
    query = desk.query(api.PieceQuery, "cursor", "flagged", limit=ROWS)
    shown = api.get_quality_result(desk.db, result_id)
    return desk.render(
        "quality/result.html",
        result=shown,
        pieces=api.list_quality_pieces(desk.db, result_id, query),
        filters=filters_of(query),
        lots=records.lot_names(desk.db, OFFERED) | ({shown.lot: shown.lot_name} if shown.lot else {}),
        figure=figure,
    )
