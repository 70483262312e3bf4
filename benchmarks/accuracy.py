"""Scores `inspect --json` on the photographs that were set aside."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

from benchmarks import MATERIAL


def scored(material: Path, subject: str, dataset: str, *options: str) -> dict[str, float]:
    folder = material / "data" / dataset
    with NamedTemporaryFile() as findings:
        inspect = [sys.executable, "-m", "timberwatch", "inspect", subject, str(folder / "images"), "--json", *options]
        subprocess.run(inspect, stdout=findings, stderr=subprocess.DEVNULL, check=True)
        score = [sys.executable, str(material / "tools/score.py"), str(folder), findings.name]
        figures: dict[str, float] = json.loads(subprocess.check_output(score))
    return figures


if __name__ == "__main__":
    for subject, dataset in (("board", "boards/val"), ("board", "boards/val-full-size"), ("pile", "logs/val")):
        for options in ((), ("--min-confidence", "0.01")):
            print(dataset, *options, json.dumps(scored(MATERIAL, subject, dataset, *options)))
