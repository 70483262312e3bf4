"""A folder that shows an evaluation: a page, the worst pictures, and the figures for other programs."""

import csv
import json
import os
from pathlib import Path

from jinja2 import Template

from edge_node import picture
from edge_node.listing import ANNOTATED
from model_training.evaluation.drawing import draw
from model_training.evaluation.result import FALSE, Evaluation
from model_training.evaluation.summary import mistakes_in, summary
from protocol.errors import InputError, SetupError

PAGE = "evaluation.html"
TEMPLATE = Path(__file__).with_name("report.html")


def prepare_report(folder: Path) -> None:
    """So that a wrong folder is refused before the work, not after it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"{folder}: cannot be a folder for the report: {error.strerror}") from error
    if not os.access(folder, os.W_OK):
        raise SetupError(f"{folder}: the report cannot be written here")


def write_report(evaluation: Evaluation, folder: Path) -> None:
    """Replaces an earlier report in that folder."""
    try:
        _write(evaluation, folder)
    except OSError as error:
        raise InputError(f"{folder}: the report cannot be written: {error.strerror}") from error


def _write(evaluation: Evaluation, folder: Path) -> None:
    for earlier in folder.glob(f"worst-[0-9][0-9]{ANNOTATED}"):
        earlier.unlink()
    worst = []
    for place, comparison in enumerate(evaluation.worst, 1):
        name, path = f"worst-{place:02}{ANNOTATED}", comparison.truth.picture
        try:
            pixels = picture.load(path)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        (folder / name).write_bytes(picture.to_jpeg(draw(pixels, comparison), 90))
        worst.append((name, path, mistakes_in(comparison)))
    page = Template(TEMPLATE.read_text("utf-8"), autoescape=True, trim_blocks=True)
    text = page.render(evaluation=evaluation, summary=summary(evaluation), worst=worst)
    (folder / PAGE).write_text(text, "utf-8", "backslashreplace")
    (folder / "evaluation.json").write_text(json.dumps(evaluation.as_json(), indent=1), "utf-8")
    with (folder / "confusion.csv").open("w", encoding="utf-8", newline="") as file:
        rows = ([labelled, *counts.values()] for labelled, counts in evaluation.confusion.items())
        csv.writer(file).writerows([["labelled as", *evaluation.confusion[FALSE]], *rows])
