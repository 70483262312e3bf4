"""`train judge`."""

from collections.abc import Sequence
from pathlib import Path

from edge_node.vision.model import without_native_messages
from model_training.end_labels import read_labels
from model_training.judge_scores import QUESTIONS, tally
from protocol.errors import SetupError
from timberwatch.console import progress, say
from timberwatch.exporting import train_extra, write
from timberwatch.options import check_writable


def train_judge(folder: Path, out: Path, more_labels: Sequence[Path], version: int, validate: bool) -> None:
    if not (folder / "images").is_dir():
        raise SetupError(f"{folder}: needs the pictures in images/, and their labels in condition.csv")
    check_writable(out)
    usual = folder / "condition.csv"
    files = {path.resolve(): path for path in [usual] * (usual.exists() or not more_labels) + list(more_labels)}
    labels = {path: read_labels(path) for path in files.values()}
    with train_extra("train"):
        from model_training.judge_training import Examples

    every = [label for of_file in labels.values() for label in of_file]
    say(f"Making examples of {len(every)} labelled ends.")
    with progress("Making examples"):
        examples = Examples.gather(folder / "images", every)
    if left_out := len(every) - len(examples.labels):
        say(f"Left out {left_out}, as too small or too far out of the frame to judge.")
    with progress("Training and converting"):
        content = examples.fit(version)
    write(out, content)
    if not validate:
        return
    with progress("Cross-validating"), without_native_messages():
        answers = examples.cross_validate()
    if not answers:
        say("Cross-validation needs labelled ends in two photographs at least.")
        return
    for path, of_file in labels.items():
        own = set(of_file)
        print(f"Cross-validation by photograph, on the real ends in {path}:")
        for question in QUESTIONS:
            print(f"  {question}: {tally((pair for pair in answers if pair[0] in own), question)}")
