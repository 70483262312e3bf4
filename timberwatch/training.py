"""`train`."""

import os
from collections.abc import Sequence
from pathlib import Path

from edge_node.vision.model import without_native_messages
from model_training.end_labels import read_labels
from model_training.judge_scores import QUESTIONS, tally
from protocol.errors import SetupError
from timberwatch.console import say


def train_judge(folder: Path, out: Path, more_labels: Sequence[Path], version: int, validate: bool) -> None:
    if not (folder / "images").is_dir():
        raise SetupError(f"{folder}: needs the pictures in images/, and their labels in condition.csv")
    if out.is_dir() or not out.parent.is_dir() or not os.access(out if out.exists() else out.parent, os.W_OK):
        raise SetupError(f"--out {out}: must be a file that can be written, in a folder that exists")
    usual = folder / "condition.csv"
    files = {path.resolve(): path for path in [usual] * (usual.exists() or not more_labels) + list(more_labels)}
    labels = {path: read_labels(path) for path in files.values()}
    try:
        from model_training.judge_training import Examples
    except ModuleNotFoundError as error:
        raise SetupError(f"train needs {error.name}: in Timberwatch's folder, run pip install '.[train]'") from error

    every = [label for of_file in labels.values() for label in of_file]
    say(f"Making examples of {len(every)} labelled ends.")
    examples = Examples.gather(folder / "images", every)
    if left_out := len(every) - len(examples.labels):
        say(f"Left out {left_out}, as too small or too far out of the frame to judge.")
    out.write_bytes(examples.fit(version))
    say(f"Wrote {out} ({out.stat().st_size // 1000} kB).")
    if not validate:
        return
    with without_native_messages():
        answers = examples.cross_validate()
    if not answers:
        say("Cross-validation needs labelled ends in two photographs at least.")
        return
    for path, of_file in labels.items():
        own = set(of_file)
        print(f"Cross-validation by photograph, on the real ends in {path}:")
        for question in QUESTIONS:
            print(f"  {question}: {tally((pair for pair in answers if pair[0] in own), question)}")
