"""What `quality` does in a data folder, whether or not `serve` is running."""

from pathlib import Path

from aggregator.quality import records
from aggregator.quality.choosing import Wanted
from aggregator.quality.model import Model
from aggregator.quality.predicting import Prediction
from aggregator.store import lots
from aggregator.store.database import now_ms
from timberwatch.administering import changing, looking, opened, put_on_record
from timberwatch.console import say


def check(data: Path) -> None:
    """Before a fit, which takes a while."""
    with opened(data):
        pass


def look_up(data: Path, model_id: int | None, lot: str | None) -> tuple[Model | None, int | None]:
    with looking(data) as db:
        model = None if model_id is None else records.model_of(db, model_id)
        return model, None if lot is None else lots.meant_by(db, lot)


def keep_model(data: Path, model: Model, own: Prediction | None, wanted: Wanted) -> None:
    given = {"target": wanted.target, "inputs": ", ".join(wanted.inputs), "average": wanted.average}
    with changing(data) as db:
        model_id = records.add_model(db, model, own, now_ms())
        put_on_record(db, "fit_quality_model", {key: value for key, value in given.items() if value}, name=model.name)
    say(f"Kept as quality model {model_id}.")


def keep_result(data: Path, made: Prediction, model_id: int | None, lot_id: int | None) -> None:
    given = {key: value for key, value in (("model", model_id), ("lot", lot_id)) if value is not None}
    with changing(data) as db:
        result_id = records.add_result(db, made, model_id, lot_id, now_ms())
        put_on_record(db, "predict_quality", given, name=made.outcome.name)
    say(f"Kept as quality result {result_id}" + f", attached to lot #{lot_id}" * (lot_id is not None) + ".")
