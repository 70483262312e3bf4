"""The options of `evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from protocol.vocabulary import Subject
from timberwatch.options import Json


def evaluate(
    subject: Annotated[Subject, typer.Argument(help="What the pictures show.")],
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", readable=False, help="Pictures with their labels: masks, YOLO or COCO.")
    ],
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="Instead of the shipped model.")] = None,
    min_confidence: Annotated[
        float | None, typer.Option(metavar="C", help="From 0 to 1; by default the model's.")
    ] = None,
    as_json: Json = False,
    report: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the figures and the worst pictures in here.")
    ] = None,
    threads: Annotated[
        int | None, typer.Option(min=1, max=64, metavar="N", help="By default one a core, up to 8.")
    ] = None,
) -> None:
    """Score a model on labelled pictures, and show where it goes wrong."""
    from timberwatch import evaluating

    raise typer.Exit(0 if evaluating.run(subject, folder, model, min_confidence, as_json, report, threads) else 1)
