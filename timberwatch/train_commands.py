"""The options of `train` and `export`."""

from pathlib import Path
from typing import Annotated

import typer

from protocol.vocabulary import Subject

train = typer.Typer(help="Make a model from your own labels. Needs the `train` extra.", no_args_is_help=True)


def export(
    subject: Annotated[Subject, typer.Argument(help="What the model is for.")],
    calibration: Annotated[Path, typer.Option(metavar="DIR", help="Training pictures, to set the int8 ranges.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")],
    weights: Annotated[Path | None, typer.Option(metavar="FILE", help="By default the shipped float weights.")] = None,
    threshold: Annotated[float | None, typer.Option(min=0.01, max=0.99, help="By default the shipped model's.")] = None,
    version: Annotated[int | None, typer.Option(min=1, max=2**32 - 1, help="By default the shipped model's.")] = None,
) -> None:
    """Make an int8 model file from float weights. Needs the `train` extra."""
    from timberwatch import exporting

    exporting.export_model(subject, calibration, out, weights, {"threshold": threshold, "version": version})


@train.command("judge")
def train_judge(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="With images/ and condition.csv.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")],
    labels: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="More labels for those pictures; may be repeated.")
    ] = None,
    version: Annotated[int, typer.Option(min=1, max=2**32 - 1, help="Kept in the model file.")] = 1,
    validate: Annotated[bool, typer.Option(help="Print the cross-validation by photograph.")] = True,
) -> None:
    """Train the network that judges the cracks, breaks and oxidation of log ends."""
    from timberwatch import training

    training.train_judge(folder, out, labels or (), version, validate)
