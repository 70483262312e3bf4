"""`export`."""

import logging
import os
from pathlib import Path

from edge_node.sources.folder import files_in
from model_training.shipped import DESCRIPTIONS, WEIGHTS
from protocol.errors import SetupError
from protocol.vocabulary import Subject
from timberwatch.console import say


def export_model(
    subject: Subject, calibration: Path, out: Path, weights: Path | None, changes: dict[str, object]
) -> None:
    pictures = list(files_in(calibration))
    if not pictures:
        raise SetupError(f"--calibration {calibration}: no pictures in this folder")
    if out.is_dir() or not out.parent.is_dir():
        raise SetupError(f"--out {out}: must be a file in a folder that exists")
    os.environ.setdefault("TQDM_DISABLE", "1")  # the quantiser draws a bar for every picture
    logging.disable(logging.WARNING)  # and the converter warns of graphics cards that it does not use
    try:
        from model_training.export import export
    except ModuleNotFoundError as error:
        raise SetupError(f"export needs {error.name}: in Timberwatch's folder, run pip install '.[train]'") from error
    given = {name: value for name, value in changes.items() if value is not None}
    out.write_bytes(export(weights or WEIGHTS[subject], DESCRIPTIONS[subject].model_copy(update=given), pictures))
    say(f"Wrote {out} ({out.stat().st_size // 1000} kB).")
