"""`export`, and what it shares with `train`."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from aggregator.pool.extras import INSTALL_WITH_CONVERTER
from edge_node.listing import files_in
from model_training.shipped import WEIGHTS
from protocol.errors import SetupError
from protocol.vocabulary import Subject
from timberwatch.console import progress, say
from timberwatch.options import check_writable
from timberwatch.own_models import autoencoder_to_keep, with_autoencoder_of


class Changes(NamedTuple):
    """To what the weights carry."""

    threshold: float | None
    version: int | None


def export_model(
    subject: Subject, calibration: Path, out: Path, weights: Path | None, sound: str | None, changes: Changes
) -> None:
    if sound and subject is not Subject.BOARD:
        raise SetupError("--sound is for a board model")
    pictures = list(files_in(calibration))
    if not pictures:
        raise SetupError(f"--calibration {calibration}: no pictures in this folder")
    check_writable(out)
    kept = autoencoder_to_keep(sound, out, weights) if subject is Subject.BOARD else None
    with train_extra("export"):
        from model_training.export import export
        from model_training.float_model import FloatModel
    model = FloatModel.load(weights or WEIGHTS[subject], subject)
    given = {name: value for name, value in changes._asdict().items() if value is not None}
    with progress("Converting"):
        exported = export(replace(model, description=model.description.model_copy(update=given)), pictures)
    write(out, (with_autoencoder_of(kept, exported, changes.version) if kept else exported).content)


def write(out: Path, content: bytes) -> None:
    out.write_bytes(content)
    say(f"Wrote {out} ({len(content) // 1000} kB).")


@contextmanager
def train_extra(command: str) -> Iterator[None]:
    """Round the imports that need it."""
    os.environ.setdefault("TQDM_DISABLE", "1")  # the quantiser draws a bar for every picture
    os.environ.setdefault("LITERT_TORCH_SHOW_PROGRESS", "n")  # the converter lists its passes on standard output
    logging.disable(logging.WARNING)  # and warns of graphics cards that it does not use
    try:
        with progress("Loading PyTorch"):
            yield
    except ModuleNotFoundError as error:
        advice = f"in a clone of Timberwatch, run {INSTALL_WITH_CONVERTER}"
        raise SetupError(f"{command} needs {error.name}: {advice}") from error
