"""Models and results in the database. A result is whole in itself, so it outlasts its model."""

from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, Row, Select, String, func, select

from aggregator.quality.model import Description, Model
from aggregator.quality.predicting import Outcome, Piece, Prediction
from aggregator.store import lots as lot_records
from aggregator.store.names import NotFound
from aggregator.store.tables import lots, quality_models, quality_results
from aggregator.yard.lots import LotSelection, list_lots
from aggregator.yard.paging import Page, page_of, sliced, to_time


class QualityModel(Description):
    id: int
    created_at: datetime


class QualityResult(Outcome):
    id: int
    created_at: datetime
    model: int | None = Field(description="Its id, if the aggregator has it.")
    lot: int | None
    lot_name: str | None


def add_model(db: Connection, model: Model, own: Prediction | None, now_ms: int) -> int:
    """A model without a target has nothing to show but its `own` pieces' values, so those are kept too."""
    new = quality_models.insert().values(created_ms=now_ms, content=model.model_dump(mode="json"))
    model_id = int(db.execute(new.returning(quality_models.c.id)).scalar_one())
    if own:
        add_result(db, own, model_id, None, now_ms)
    return model_id


def _model_row(db: Connection, model_id: int) -> Row[Any]:
    if row := db.execute(select(quality_models).where(quality_models.c.id == model_id)).first():
        return row
    raise NotFound(f"there is no quality model {model_id}")


def _described(row: Row[Any]) -> QualityModel:
    known = {name: row.content[name] for name in Description.model_fields}
    return QualityModel(**known, id=row.id, created_at=to_time(row.created_ms))


def model_of(db: Connection, model_id: int) -> Model:
    return Model.model_validate(_model_row(db, model_id).content)


def get_model(db: Connection, model_id: int) -> QualityModel:
    return _described(_model_row(db, model_id))


def list_models(db: Connection, limit: int, cursor: str | None = None) -> Page[QualityModel]:
    older = select(quality_models).where(quality_models.c.id < int(cursor or 2**62))
    found = list(map(_described, db.execute(older.order_by(quality_models.c.id.desc()).limit(limit + 1))))
    return page_of(found, limit, db.scalar(select(func.count()).select_from(quality_models)) or 0, lambda it: it.id)


def model_names(db: Connection, limit: int) -> list[tuple[int, str, str | None]]:
    """The newest, each with its id and its target."""
    name, target = quality_models.c.content["name"], quality_models.c.content["target", "name"]
    query = select(quality_models.c.id, name.as_string(), target.as_string())
    return [tuple(row) for row in db.execute(query.order_by(quality_models.c.id.desc()).limit(limit))]


def lot_names(db: Connection, limit: int) -> dict[int, str | None]:
    return {lot.id: lot.name for lot in list_lots(db, LotSelection(), limit).items}


def remove_model(db: Connection, model_id: int) -> None:
    _model_row(db, model_id)
    db.execute(quality_models.delete().where(quality_models.c.id == model_id))
    # The next model may get its number.
    for row in db.execute(_results().where(_made_with(model_id))).all():
        _change(db, row.id, summary=row.summary | {"model": None})


def add_result(db: Connection, made: Prediction, model_id: int | None, lot_id: int | None, now_ms: int) -> int:
    if lot_id is not None:
        lot_records.row_of(db, lot_id)
    if not db.scalar(select(quality_models.c.id).where(quality_models.c.id == model_id)):
        model_id = None  # it was deleted meanwhile
    summary = made.outcome.model_dump(mode="json") | {"model": model_id}
    pieces = [vars(piece) for piece in made.pieces]
    new = quality_results.insert().values(lot_id=lot_id, created_ms=now_ms, summary=summary, pieces=pieces)
    return int(db.execute(new.returning(quality_results.c.id)).scalar_one())


def _made_with(model_id: int | None) -> ColumnElement[bool]:
    is_its: ColumnElement[bool] = quality_results.c.summary["model"].as_string().cast(String) == str(model_id)
    return is_its


def _results() -> Select[Any]:
    columns = [column for column in quality_results.c if column.name != "pieces"]
    return select(*columns, lots.c.details).select_from(quality_results.outerjoin(lots))


def _result(row: Row[Any]) -> QualityResult:
    lot_name = (row.details or {}).get("name")
    return QualityResult(
        **row.summary, id=row.id, created_at=to_time(row.created_ms), lot=row.lot_id, lot_name=lot_name
    )


def get_result(db: Connection, result_id: int) -> QualityResult:
    if row := db.execute(_results().where(quality_results.c.id == result_id)).first():
        return _result(row)
    raise NotFound(f"there is no quality result {result_id}")


def list_results(
    db: Connection, limit: int, cursor: str | None = None, lot_id: int | None = None, model_id: int | None = None
) -> Page[QualityResult]:
    chosen = [quality_results.c.lot_id == lot_id] * (lot_id is not None)
    chosen += [_made_with(model_id)] * (model_id is not None)
    older = _results().where(*chosen, quality_results.c.id < int(cursor or 2**62))
    found = list(map(_result, db.execute(older.order_by(quality_results.c.id.desc()).limit(limit + 1))))
    total = db.scalar(select(func.count()).select_from(quality_results).where(*chosen)) or 0
    return page_of(found, limit, total, lambda it: it.id)


def list_pieces(db: Connection, result_id: int, limit: int, cursor: str | None, only_flagged: bool) -> Page[Piece]:
    get_result(db, result_id)
    stored = db.execute(select(quality_results.c.pieces).where(quality_results.c.id == result_id)).scalar_one()
    chosen = [it for it in stored if not only_flagged or it["outside"] or it["unusual"] or it["missing"]]
    page = sliced(chosen, limit, cursor)
    return Page(items=[Piece(**each) for each in page.items], total=page.total, next=page.next)


def attach(db: Connection, result_id: int, lot_id: int | None) -> None:
    if lot_id is not None:
        lot_records.row_of(db, lot_id)
    _change(db, result_id, lot_id=lot_id)


def remove_result(db: Connection, result_id: int) -> None:
    get_result(db, result_id)
    db.execute(quality_results.delete().where(quality_results.c.id == result_id))


def _change(db: Connection, result_id: int, **values: object) -> None:
    db.execute(quality_results.update().where(quality_results.c.id == result_id).values(**values))
