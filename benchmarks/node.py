"""A node's CPU time against YOLO11n's network alone, and its memory."""

import argparse
import os
import subprocess
import sys
import time
from contextlib import nullcontext
from itertools import batched
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from threading import Event
from typing import NamedTuple

import cv2
import psutil

from aggregator import service
from aggregator.grading.rule_set import RuleSet
from aggregator.serving import Serving
from aggregator.store.enrolment import Enrolment
from benchmarks import MATERIAL
from benchmarks.peer import peer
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
LEAST_LOOKS, LOOKS_A_TURN = 200, 10
LARGE_SIZE, LARGE_PEER_SIZE = (4000, 3000), (1280, 1280)
LARGE_LOGS = range(180, 221)


class Times(NamedTuple):
    """Mean CPU milliseconds."""

    ours: float  # from file to findings
    decoding: float  # the part of that which reads and decodes the file
    peers: float | None


def pipeline_ms(
    subject: Subject, paths: list[Path], least_looks: int, python: Path | None, peer_size: tuple[int, int]
) -> Times:
    """By turns with the peer, if there is a `python` for it."""
    pipeline, ours, decoding, peers = Pipeline(Model.load(subject)), 0.0, 0.0, []
    pipeline(picture.load(paths[0]))
    paths = paths * -(-least_looks // len(paths))
    with peer(python, MATERIAL / "tools/peer_latency.py", peer_size) if python else nullcontext() as peer_ms:
        for turn in batched(paths, LOOKS_A_TURN, strict=False):
            for path in turn:
                began = time.process_time()
                pixels = picture.load(path)
                decoding += time.process_time() - began
                pipeline(pixels)
                ours += time.process_time() - began
            if peer_ms:
                peers.append(peer_ms())
    return Times(1000 * ours / len(paths), 1000 * decoding / len(paths), fmean(peers) if peers else None)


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


def large_piles(python: Path) -> None:
    """The training photographs with about 200 logs, enlarged to 12 megapixels; the validation set has none so full."""
    train = MATERIAL / "data/logs/train"
    with TemporaryDirectory() as scratch:
        for label in (train / "labels").iterdir():
            if len(label.read_text().splitlines()) in LARGE_LOGS:
                photo = picture.load(train / "images" / f"{label.stem}.jpg")
                large = cv2.resize(photo, LARGE_SIZE, interpolation=cv2.INTER_CUBIC)
                (Path(scratch) / f"{label.stem}.jpg").write_bytes(picture.to_jpeg(large, 90))
        paths = sorted(Path(scratch).iterdir())
        total, decoding, peers = pipeline_ms(Subject.PILE, paths, 5 * len(paths), python, LARGE_PEER_SIZE)
        memory_mb, _ = whole_node(Subject.PILE, Path(scratch))
    print(
        f"12 megapixels, about 200 logs, {len(paths)} pictures: {total - decoding:.1f} ms, decoding aside; "
        f"YOLO11n's network {peers:.1f} ms; {peers / (total - decoding):.2f}x. A node: {memory_mb:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peer-python", type=Path, required=True, help="of an environment with Ultralytics; see the Makefile"
    )
    python = parser.parse_args().peer_python
    cv2.setNumThreads(1)
    for subject, dataset, peer_size in CASES:
        folder = MATERIAL / "data" / dataset / "images"
        paths = sorted(folder.iterdir())
        ours, decoding, peers = pipeline_ms(subject, paths, LEAST_LOOKS, python, peer_size)
        memory_mb, node_s = whole_node(subject, folder)
        print(
            f"{dataset}: {ours:.1f} ms file to findings ({decoding:.1f} decoding); YOLO11n's network {peers:.1f} ms; "
            f"{peers / ours:.2f}x. A node: {memory_mb:.0f} MB, {node_s:.1f} CPU-s for {len(paths)} pictures"
        )
    large_piles(python)


if __name__ == "__main__":
    main()
