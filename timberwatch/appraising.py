"""`quality fit` and `quality predict`. They work on plain files, and open a data folder only if they are given one."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zoneinfo import ZoneInfo

from aggregator.exporting.csv_file import write_csv
from aggregator.exporting.sheet import sheet_of
from aggregator.exporting.xlsx_file import write_xlsx
from aggregator.importing.table import MAX_FILE_BYTES
from aggregator.quality.choosing import Wanted, choose
from aggregator.quality.fitting import fit
from aggregator.quality.model import MAX_MODEL_BYTES, Description, Model
from aggregator.quality.plot import plot
from aggregator.quality.predicting import Piece, Prediction, predict, predict_average, predict_own
from protocol.errors import InputError, SetupError
from timberwatch import quality_tables
from timberwatch.console import progress, say
from timberwatch.options import check_writable

WRITERS = {".csv": write_csv, ".xlsx": write_xlsx}


def fit_file(
    file: Path, wanted: Wanted, out: Path | None, picture: Path | None, data: Path | None, as_json: bool
) -> None:
    _check_output("--out", out, [".json"], file)
    picture = picture or (out and out.with_suffix(".svg"))
    _check_output("--plot", picture, [".svg"], file)
    if data:
        from timberwatch import quality_keeping  # The database is slow to import.

        quality_keeping.check(data)
    with _naming(file), progress("Fitting"):
        chosen = choose(_read(file, MAX_FILE_BYTES), wanted)
        model = fit(chosen, file.name)
    own = None if model.target else predict_own(model, chosen)
    if as_json:
        described = model.model_dump(mode="json", include=set(Description.model_fields))
        print(json.dumps(described | {"values": own and [vars(piece) for piece in own.pieces]}))
    else:
        quality_tables.print_model(model, own)
    if out:
        _write(out, model.model_dump_json().encode())
    if picture:
        _write(picture, plot(model).encode())
    if data:
        quality_keeping.keep_model(data, model, own, wanted)
    elif not out:
        say("note: the model was not saved; --out or --data keeps it")


def predict_file(
    file: Path, named: str | None, out: Path | None, lot: str | None, data: Path | None, as_json: bool
) -> None:
    _check_output("--out", out, list(WRITERS), file)
    if lot is not None and not data:
        raise SetupError("--lot needs --data, the aggregator's data folder")
    model_id = lot_id = model = None
    if named is not None and re.fullmatch("#?[0-9]{1,9}", named) and (data or not Path(named).exists()):
        if not data:
            raise SetupError(f"--model {named}: a kept model's number needs --data, the aggregator's data folder")
        model_id = int(named.removeprefix("#"))
    elif named is not None:
        model = Model.parsed(_read(Path(named), MAX_MODEL_BYTES), named)
    if data:
        from timberwatch import quality_keeping  # The database is slow to import.

        stored, lot_id = quality_keeping.look_up(data, model_id, lot)
        model = model or stored
    with _naming(file):
        content = _read(file, MAX_FILE_BYTES)
        made = predict(model, content, file.name) if model else predict_average(content, file.name)
    if out:
        _write(out, _spreadsheet(made, out))
    if data:
        quality_keeping.keep_result(data, made, model_id, lot_id)
    if as_json:
        print(json.dumps(made.outcome.model_dump(mode="json") | {"values": [vars(piece) for piece in made.pieces]}))
    else:
        quality_tables.print_prediction(made, with_pieces=not out)


def _spreadsheet(made: Prediction, out: Path) -> bytes:
    return b"".join(WRITERS[out.suffix.lower()](sheet_of(Piece, [made.pieces], ZoneInfo("UTC")), "quality"))


def _check_output(option: str, path: Path | None, endings: list[str], source: Path) -> None:
    if path is None:
        return
    if path.suffix.lower() not in endings:
        raise SetupError(f"{option} {path}: must end in {' or '.join(endings)}")
    check_writable(path, option)
    if path.exists() and source.exists() and path.samefile(source):
        raise SetupError(f"{option} {path}: that would overwrite the measurements")


def _read(path: Path, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most + 1)
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}") from error


def _write(path: Path, content: bytes) -> None:
    path.write_bytes(content)
    say(f"Wrote {path}.")


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{file} cannot be used:\n{error}") from error
