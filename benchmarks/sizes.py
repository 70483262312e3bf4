"""The size of reports, each as an MQTT packet of its own: header, topic, envelope and signature included."""

from collections.abc import Iterable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks import MATERIAL
from edge_node import clock, picture
from edge_node.config import NodeConfig
from edge_node.outbox import Outbox
from edge_node.picture import Pixels
from edge_node.reporter import Reporter
from edge_node.sources.base import Frame
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from protocol import signing
from protocol import wire_pb2 as wire
from protocol.vocabulary import Subject
from simulator.damage import Wear
from simulator.logs import Log
from simulator.piles import render_pile, stack


def packet_sizes(subject: Subject, pictures: Iterable[tuple[str, Pixels]]) -> list[int]:
    topic, sizes = signing.up_topic("camera-1"), []
    with TemporaryDirectory() as scratch, Outbox(Path(scratch) / "outbox", 10**8) as outbox:
        config = NodeConfig(name="camera-1", watches=subject, source="x", broker="mqtt://x", key=64 * "0")
        reporter = Reporter(config, Pipeline(Model.load(subject)), outbox)
        for name, pixels in pictures:
            reporter.put(Frame(pixels, name, captured=clock.now()))
            due = outbox.due(2)
            entry = wire.Entry(sequence=1_000_000, body=outbox.body(due[0]))
            outbox.receipt(due)
            body = wire.Uplink(stream=signing.new_id(), reports=[entry]).SerializeToString()
            after_header = 2 + len(topic) + len(signing.sign(signing.new_key(), topic, body))
            sizes.append(after_header + 2 + (after_header > 127))
    return sizes


def board_report_sizes(paths: list[Path]) -> list[int]:
    return packet_sizes(Subject.BOARD, ((path.name, picture.load(path)) for path in paths))


def pile_report_sizes() -> list[int]:
    """Full and then unchanged, of 200 rendered logs at 12 megapixels, all cracked and stained: the largest case."""
    rng = np.random.default_rng(0)
    logs = [Log(log.x, log.y, log.radius, log.seed, Wear(stain=1, crack=1)) for log in stack(rng, 200)]
    large = cv2.resize(render_pile(logs, rng).pixels, (4128, 2924), interpolation=cv2.INTER_CUBIC)
    return packet_sizes(Subject.PILE, [("IMG_20270102_120000.jpg", large)] * 2)


if __name__ == "__main__":
    boards = board_report_sizes(sorted((MATERIAL / "data/boards/val/images").iterdir()))
    print(f"board reports: median {median(boards):.0f} bytes, largest {max(boards)}")
    print("a pile of 200 damaged logs: {} bytes, and unchanged {}".format(*pile_report_sizes()))
