"""A node: its pipelines against YOLO11n's network alone, a folder through the whole program, and a moving line."""

import random
from functools import partial
from math import sqrt
from pathlib import Path

from benchmarks import MATERIAL, line
from benchmarks.meters import apart
from benchmarks.node import pipeline_ms, whole_node
from benchmarks.overview.commands import FOLDER, folder_of, on_one_core
from benchmarks.overview.inputs import Inputs
from benchmarks.overview.rows import Absent, Cost, Row, faster
from edge_node import picture
from protocol.vocabulary import Subject

# Their folder, the size of the input that YOLO11n takes for them, and how many are drawn.
PHOTOGRAPHS = {Subject.BOARD: ("boards/val", (256, 640), 200), Subject.PILE: ("logs/val", (640, 640), 25)}
ENLARGED = 10


def _there(folder: Path) -> Path:
    if not folder.exists():
        raise Absent("no photographs")
    return folder


def _pipeline(subject: Subject, inputs: Inputs, times: int) -> Cost:
    """Ten times the size is here ten times the pixels."""
    dataset, peer_size, count = PHOTOGRAPHS[subject]
    paths = random.Random(inputs.seed).sample(sorted(_there(MATERIAL / "data" / dataset / "images").iterdir()), count)
    if times > 1:
        paths = [_enlarged(path, sqrt(times), inputs.scratch) for path in paths[:ENLARGED]]
    python = inputs.peer_python if times == 1 and inputs.peer_python.exists() else None
    (ours_ms, _, peers_ms), megabytes = apart(pipeline_ms, subject, paths, 2 * len(paths), python, peer_size)
    return Cost(ours_ms / 1000, megabytes, peers_ms and peers_ms / 1000)


def _enlarged(path: Path, by: float, folder: Path) -> Path:
    height, width = (pixels := picture.load(path)).shape[:2]
    large = picture.resize(pixels, round(by * width), round(by * height))
    (copy := folder / f"{path.stem}.jpg").write_bytes(picture.to_jpeg(large, 90))
    return copy


def _folder(subject: Subject, inputs: Inputs, times: int) -> Cost:
    megabytes, cpu_s = whole_node(subject, folder_of(inputs, subject, times))
    return Cost(cpu_s, megabytes, inputs.once(on_one_core, subject, times).cpu_s)


def _joined_ms(boards: int) -> list[float]:
    return line.joined("strips", line.passing(line.real_strips(), boards))[0]


def _line(_: Inputs, times: int) -> Cost:
    _there(line.STRIPS)
    spent_ms, megabytes = apart(_joined_ms, times)
    return Cost(sum(spent_ms) / 1000, megabytes, len(spent_ms) * line.STRIP_MM / line.SPEED_MM_S)


ROWS = [
    *(Row(f"Node: {it} pipeline, a photograph", partial(_pipeline, it), "YOLO11n", faster(4)) for it in Subject),
    *(Row(f"Node: --once, {count} {it}s", partial(_folder, it), "inspect") for it, count in FOLDER.items()),
    Row("Node: a board joined from strips", _line, "a line at 3 m/s", faster(1)),
]
