"""A node's CPU time against YOLO11n's network alone, and its memory."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event

import cv2
import psutil

from aggregator import service
from aggregator.grading.rule_set import RuleSet
from aggregator.serving import Serving
from aggregator.store.enrolment import Enrolment
from benchmarks import MATERIAL
from edge_node import picture
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from protocol.vocabulary import Subject
from timberwatch.enrolling import add_node
from timberwatch.examining import examine

# With the size of the input that YOLO11n takes for such a picture.
CASES = [
    (Subject.BOARD, "boards/val", (256, 640)),
    (Subject.BOARD, "boards/val-full-size", (256, 640)),
    (Subject.PILE, "logs/val", (640, 640)),
]
LEAST_LOOKS = 200
LARGE_SIZE, LARGE_PEER_SIZE = (4000, 3000), (1280, 1280)
LARGE_LOGS = range(180, 221)


def pipeline_ms(subject: Subject, paths: list[Path], least_looks: int = LEAST_LOOKS) -> tuple[float, float]:
    """The mean CPU time from file to findings, and the part of it that reads and decodes the file."""
    pipeline, decoding = Pipeline(Model.load(subject)), 0.0
    pipeline(picture.load(paths[0]))
    paths = paths * -(-least_looks // len(paths))
    started = time.process_time()
    for path in paths:
        before = time.process_time()
        pixels = picture.load(path)
        decoding += time.process_time() - before
        pipeline(pixels)
    return 1000 * (time.process_time() - started) / len(paths), 1000 * decoding / len(paths)


def peer_ms(python: str, size: tuple[int, int]) -> float:
    command = [python, str(MATERIAL / "tools/peer_latency.py"), "--size", *map(str, size)]
    return float(json.loads(subprocess.check_output(command))["ms"])


def whole_node(subject: Subject, folder: Path) -> tuple[float, float]:
    """The peak memory in MB, and CPU seconds with start-up, of `timberwatch node --once` against a real aggregator."""
    with (
        TemporaryDirectory() as scratch,
        service.running(Path(scratch), RuleSet.named("softwood"), examine, Event(), Serving()),
    ):
        file = Path(scratch) / "node.toml"
        add_node(Path(scratch), Enrolment("camera-1", subject, "place"), str(folder), None, file, None)
        node = psutil.Popen([sys.executable, "-m", "timberwatch", "node", file, "--once"], stderr=subprocess.DEVNULL)
        # Linux's own high-water mark: the one that wait4 gives starts from this, the parent's, size.
        peak_kb = 0
        while not (ended := os.wait4(node.pid, os.WNOHANG))[0]:
            status = Path(f"/proc/{node.pid}/status").read_text().splitlines()
            peak_kb = next((int(line.split()[1]) for line in status if line.startswith("VmHWM")), peak_kb)
            time.sleep(0.02)
    if ended[1]:
        raise SystemExit("the node failed")
    return peak_kb * 1024 / 1e6, ended[2].ru_utime + ended[2].ru_stime


def large_piles(python: str) -> None:
    """The training photographs with about 200 logs, enlarged to 12 megapixels; the validation set has none so full."""
    train = MATERIAL / "data/logs/train"
    with TemporaryDirectory() as scratch:
        for label in (train / "labels").iterdir():
            if len(label.read_text().splitlines()) in LARGE_LOGS:
                photo = picture.load(train / "images" / f"{label.stem}.jpg")
                large = cv2.resize(photo, LARGE_SIZE, interpolation=cv2.INTER_CUBIC)
                (Path(scratch) / f"{label.stem}.jpg").write_bytes(picture.to_jpeg(large, 90))
        timed = (pipeline_ms(Subject.PILE, [path], least_looks=5) for path in Path(scratch).iterdir())
        ours = sorted(total - decoding for total, decoding in timed)
        peer, (memory_mb, _) = peer_ms(python, LARGE_PEER_SIZE), whole_node(Subject.PILE, Path(scratch))
    print(
        f"12 megapixels, about 200 logs, {len(ours)} pictures: median {median(ours):.1f} ms ({ours[0]:.0f} to "
        f"{ours[-1]:.0f}), decoding aside; YOLO11n's network {peer:.1f} ms; {peer / median(ours):.2f}x. "
        f"A node: {memory_mb:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True, help="of an environment with Ultralytics; see the Makefile")
    python = parser.parse_args().peer_python
    cv2.setNumThreads(1)
    for subject, dataset, peer_size in CASES:
        folder = MATERIAL / "data" / dataset / "images"
        paths = sorted(folder.iterdir())
        (ours, decoding), peer = pipeline_ms(subject, paths), peer_ms(python, peer_size)
        memory_mb, node_s = whole_node(subject, folder)
        print(
            f"{dataset}: {ours:.1f} ms file to findings ({decoding:.1f} decoding); YOLO11n's network {peer:.1f} ms; "
            f"{peer / ours:.2f}x. A node: {memory_mb:.0f} MB, {node_s:.1f} CPU-s for {len(paths)} pictures"
        )
    large_piles(python)


if __name__ == "__main__":
    main()
