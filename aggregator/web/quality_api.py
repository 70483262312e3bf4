"""The routes for quality from physical properties: models, and their results for pieces and lots."""

from typing import Annotated

from fastapi import Depends, Query, Response
from pydantic import BaseModel, Field

from aggregator.ids import OptionalId
from aggregator.line.settings import strict
from aggregator.quality import records
from aggregator.quality.choosing import Wanted, choose
from aggregator.quality.fitting import fit
from aggregator.quality.plot import plot
from aggregator.quality.predicting import Piece, predict, predict_average, predict_own
from aggregator.quality.records import QualityModel, QualityResult
from aggregator.quality.training import train_apart
from aggregator.store.database import now_ms
from aggregator.web.access import Reading, Store
from aggregator.web.routing import A_FILE, Content, Id, Paged, routers_by_role
from aggregator.web.streaming import at_most
from aggregator.yard.paging import Page

MAX_FITS = 2
SVG, JSON = "image/svg+xml", "application/json"

Name = Annotated[str, Query(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]+$", description="Of the file.")]
Heading = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")]

viewer, manager, admin = routers = routers_by_role()


class QualityResultQuery(Paged):
    lot: OptionalId = None
    model: OptionalId = None


class PieceQuery(Paged):
    flagged: bool = Field(default=False, description="Only those that are outside what was seen, or lack an input.")


class Attachment(BaseModel):
    model_config = strict({"lot": 1})

    lot: OptionalId = Field(description="Its id; null for none.")


@viewer.get("/quality-models")
def list_quality_models(db: Reading, query: Annotated[Paged, Query()]) -> Page[QualityModel]:
    """Newest first."""
    return records.list_models(db, query.limit, query.cursor)


@manager.post(
    "/quality-models",
    status_code=201,
    openapi_extra=A_FILE,
    dependencies=[Depends(at_most(MAX_FITS, "fits"))],
    responses={429: {}},
)
def fit_quality_model(
    database: Store,
    content: Content,
    name: Name = "table",
    target: Annotated[Heading | None, Query(description="A column; by default the one headed Quality.")] = None,
    inputs: Annotated[
        Heading | None, Query(description="Columns, with commas between; by default the known properties.")
    ] = None,
    average: Annotated[bool, Query(description="Give the weighted average, with no target.")] = False,
) -> QualityModel:
    """The body is a CSV or xlsx file with a row for each piece. The answer may take a minute.

    Without a target, the pieces' weighted averages are kept as a result of the model.
    """
    chosen = choose(content, Wanted(target and target.strip(), [inputs] if inputs else [], average))
    model = fit(chosen, name, train_apart)
    own = None if model.target else predict_own(model, chosen)
    with database.writing() as db:
        return records.get_model(db, records.add_model(db, model, own, now_ms()))


@viewer.get("/quality-models/{model_id}")
def get_quality_model(db: Reading, model_id: Id) -> QualityModel:
    return records.get_model(db, model_id)


@viewer.get("/quality-models/{model_id}/plot", response_class=Response, responses={200: {"content": {SVG: {}}}})
def get_quality_plot(db: Reading, model_id: Id) -> Response:
    """Cross-validated predictions against what was measured, for each method."""
    return _download(plot(records.model_of(db, model_id)), SVG, f"quality-model-{model_id}.svg")


@viewer.get("/quality-models/{model_id}/file", response_class=Response, responses={200: {"content": {JSON: {}}}})
def get_quality_model_file(db: Reading, model_id: Id) -> Response:
    """For `timberwatch quality predict --model`."""
    return _download(records.model_of(db, model_id).model_dump_json(), JSON, f"quality-model-{model_id}.json")


@manager.delete("/quality-models/{model_id}", status_code=204)
def remove_quality_model(database: Store, model_id: Id) -> None:
    """Its results stay."""
    with database.writing() as db:
        records.remove_model(db, model_id)


@viewer.get("/quality-results")
def list_quality_results(db: Reading, query: Annotated[QualityResultQuery, Query()]) -> Page[QualityResult]:
    """Newest first."""
    return records.list_results(db, query.limit, query.cursor, query.lot, query.model)


@manager.post("/quality-results", status_code=201, openapi_extra=A_FILE)
def predict_quality(
    database: Store,
    content: Content,
    name: Name = "table",
    model: Annotated[OptionalId, Query(description="Its id. Without one, it gives the weighted average.")] = None,
    lot: Annotated[OptionalId, Query(description="The id of the lot to attach it to.")] = None,
) -> QualityResult:
    """The body is a CSV or xlsx file with a row for each piece."""
    if model is None:
        made = predict_average(content, name)
    else:
        with database.reading() as db:
            stored = records.model_of(db, model)
        made = predict(stored, content, name)
    with database.writing() as db:
        return records.get_result(db, records.add_result(db, made, model, lot, now_ms()))


@viewer.get("/quality-results/{result_id}")
def get_quality_result(db: Reading, result_id: Id) -> QualityResult:
    return records.get_result(db, result_id)


@viewer.get("/quality-results/{result_id}/pieces")
def list_quality_pieces(db: Reading, result_id: Id, query: Annotated[PieceQuery, Query()]) -> Page[Piece]:
    """In the order of the file."""
    return records.list_pieces(db, result_id, query.limit, query.cursor, query.flagged)


@manager.patch("/quality-results/{result_id}")
def attach_quality_result(database: Store, result_id: Id, given: Attachment) -> QualityResult:
    with database.writing() as db:
        records.attach(db, result_id, given.lot)
        return records.get_result(db, result_id)


@manager.delete("/quality-results/{result_id}", status_code=204)
def remove_quality_result(database: Store, result_id: Id) -> None:
    with database.writing() as db:
        records.remove_result(db, result_id)


def _download(content: str, media_type: str, name: str) -> Response:
    return Response(content, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'})
