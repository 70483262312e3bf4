"""Options that several commands take."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from protocol.errors import SetupError
from protocol.vocabulary import COARSEST_MM, FINEST_MM, Scale, Subject

if TYPE_CHECKING:
    from pydantic import BaseModel


HTTP_PORT = 8000
RULES = "softwood"


def _confidence(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise SetupError(f"--min-confidence {value:g}: must be from 0 to 1")
    return value


Name = Annotated[str, typer.Argument(metavar="NAME")]
Shown = Annotated[Subject, typer.Argument(metavar="board|pile", help="What the pictures show.")]
Data = Annotated[Path, typer.Option(metavar="DIR", readable=False, help="The aggregator's data folder.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="For the page and the API.")]
MqttPort = Annotated[int, typer.Option(min=0, max=65535, help="For the nodes.")]
Rules = Annotated[
    str, typer.Option(metavar="NAME_OR_FILE", help="The grading rules: softwood, hardwood, gost, en, or a file.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for other programs.")]
ModelFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Instead of the shipped model.")]
MinConfidence = Annotated[
    float | None, typer.Option(metavar="C", callback=_confidence, help="From 0 to 1; by default the model's threshold.")
]
Threads = Annotated[
    int | None,
    typer.Option(min=1, max=256, metavar="N", help="Pictures at a time; by default one a core, if memory allows."),
]
MmPerPixel = Annotated[
    str | None,
    typer.Option(metavar="X[,Y]", help="The picture's scale: one number, or left to right and top to bottom."),
]
Distance = Annotated[
    str | None,
    typer.Option(
        metavar='"X,Y X,Y MM"',
        help="Two points on a pile's face, in pixels from the picture's top left corner, and their distance.",
    ),
]
Corners = Annotated[
    str | None,
    typer.Option(
        metavar='"X,Y X,Y X,Y X,Y W H"',
        help="For an oblique view: a rectangle on a pile's face, and its width and height in mm.",
    ),
]
MarkerMm = Annotated[
    float | None, typer.Option(metavar="MM", help="The side of the black square of the marker on a pile.")
]
Outline = Annotated[
    str | None, typer.Option(metavar='"X,Y X,Y X,Y ..."', help="Count only the log ends inside; `none` for all.")
]
LogLength = Annotated[float | None, typer.Option(metavar="M", help="Of a pile's logs, for their volume.")]


def threads_from(asked: int | None) -> int:
    from timberwatch.spreading import usual_workers

    return asked or usual_workers()


def by_grade(pairs: list[str], option: str, example: str) -> dict[str, float]:
    values = {}
    for pair in pairs:
        grade, _, number = pair.rpartition("=")
        if not (grade.strip() and number.strip().replace(".", "", 1).isdecimal()):
            raise SetupError(f"{option} {pair}: give one grade and a number, with a decimal point if any: {example}")
        values[grade.strip()] = float(number)
    return values


def given[Checked: "BaseModel"](model: type[Checked], options: Mapping[str, object]) -> Checked:
    """For options that are named as its fields are."""
    from pydantic import ValidationError  # slow to import

    try:
        return model.model_validate(options)
    except ValidationError as error:
        faults = (f"{str(fault['loc'][0]).replace('_', '-')}: {fault['msg']}" for fault in error.errors())
        raise SetupError("\n".join(faults)) from error


def scale_from(text: str | None) -> Scale | None:
    if text is None:
        return None
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        values = []
    if len(values) not in (1, 2) or not all(FINEST_MM <= value <= COARSEST_MM for value in values):
        raise SetupError(
            f"--mm-per-pixel {text}: give one or two numbers from 0.001 to 1000, with decimal points: 0.27,0.69"
        )
    return Scale(values[0], values[-1])


def check_writable(out: Path, option: str = "--out") -> None:
    if out.is_dir() or not out.parent.is_dir() or not os.access(out if out.exists() else out.parent, os.W_OK):
        raise SetupError(f"{option} {out}: must be a file that can be written, in a folder that exists")
