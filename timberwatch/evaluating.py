"""`evaluate`."""

import json
from pathlib import Path

from edge_node.vision.model import Model
from model_training.evaluation import Evaluation, evaluate, summary
from model_training.evaluation.report import PAGE, prepare_report, write_report
from model_training.evaluation.summary import confusion_table, mistakes_in
from model_training.folders.read import read_folder
from protocol.vocabulary import Subject
from timberwatch.console import printable, progress, say, with_progress

WORST_PRINTED = 5


def run(
    subject: Subject,
    folder: Path,
    model_file: Path | None,
    min_confidence: float | None,
    as_json: bool,
    report: Path | None,
    threads: int,
) -> bool:
    """False if a picture could not be read."""
    model = Model.load(subject, model_file)
    with progress("Reading the labels"):
        pictures = read_folder(folder, subject)
    if report:
        prepare_report(report)
    say(f"Pictures: {len(pictures)}. Labels: {sum(len(picture.labels) for picture in pictures)}.")
    evaluation = evaluate(model, pictures, min_confidence, threads, with_progress)
    for path, error in evaluation.unreadable.items():
        say(printable(f"{path}: error: {error}"))
    print(json.dumps(evaluation.as_json()) if as_json else _text(evaluation), flush=True)
    if report:
        write_report(evaluation, report)
        say(f"Wrote the report: open {report / PAGE}")
    return not evaluation.unreadable


def _text(evaluation: Evaluation) -> str:
    parts = [summary(evaluation), confusion_table(evaluation)]
    if worst := [printable(f"  {bad.truth.picture}: {mistakes_in(bad)}") for bad in evaluation.worst[:WORST_PRINTED]]:
        parts.append("\n".join(["The worst pictures:", *worst]))
    return "\n\n".join(parts)
