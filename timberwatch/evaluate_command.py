"""The options of `evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from timberwatch.options import Json, MinConfidence, ModelFile, Shown, Threads, threads_from


def evaluate(
    subject: Shown,
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", readable=False, help="Pictures with their labels: masks, YOLO or COCO.")
    ],
    model: ModelFile = None,
    min_confidence: MinConfidence = None,
    as_json: Json = False,
    report: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the figures and the worst pictures in here.")
    ] = None,
    threads: Threads = None,
) -> None:
    """Score a model on labelled pictures, and show where it goes wrong."""
    from timberwatch import evaluating

    raise typer.Exit(
        0 if evaluating.run(subject, folder, model, min_confidence, as_json, report, threads_from(threads)) else 1
    )
