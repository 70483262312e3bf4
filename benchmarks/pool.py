"""A simulated mill with other timber: how much of the F1 that it loses does the pool win back?

Real frames are made to look like another species. A node reads those from `train`, a grader who goes by their labels
judges its first 200 crops, and `pool learn` does the rest. Models are scored on `val`, as captured and as that species.
"""

import argparse
import json
import re
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import numpy as np

from benchmarks import MATERIAL
from benchmarks.wormholes import wormhole_figures
from edge_node import picture
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from model_training.evaluation.matching import Comparison
from model_training.evaluation.ranking import f1
from model_training.folders.read import read_folder
from model_training.labelled import Labelled
from protocol.vocabulary import Box, Subject
from simulator.species import SPECIES, Species

COMMAND = [sys.executable, "-m", "timberwatch"]
CORRECTIONS, FRAMES_AT_ONCE = 200, 150
ON_A_DEFECT = 0.25  # of a finding's box
JPEG_QUALITY = 92


def command(*arguments: object) -> str:
    return subprocess.run([*COMMAND, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


def sawn_from(species: Species, frames: Sequence[Labelled], folder: Path, rng: np.random.Generator) -> list[Labelled]:
    folder.mkdir(exist_ok=True)
    changed = [replace(frame, picture=folder / frame.picture.name) for frame in frames]
    for frame, new in zip(frames, changed, strict=True):
        new.picture.write_bytes(picture.to_jpeg(species.of(picture.load(frame.picture), rng), JPEG_QUALITY))
    return changed


def scored(model: Model, frames: Sequence[Labelled]) -> dict[str, Any]:
    """F1 of the named findings, and how many of each kind were found."""
    inspect = Pipeline(model, unknowns=False)
    pairs = [pair for frame in frames for pair in Comparison(frame, inspect(picture.load(frame.picture))).pairs]
    right = Counter(pair.label.kind.value for pair in pairs if pair.right and pair.label)
    found, labelled = sum(bool(pair.finding) for pair in pairs), sum(bool(pair.label) for pair in pairs)
    return {"f1": round(f1(right.total(), found, labelled), 3), "right": dict(sorted(right.items()))}


def graders_word(found: Box, truth: Labelled) -> str:
    """They name the defect that is inside the frame, and correct no box."""
    area, shared = found.width * found.height, found.shared_area
    under = [label for label in truth.labels if shared(label.box) >= ON_A_DEFECT * area]
    best = max(under, key=lambda label: shared(label.box) / (area + label.box.width * label.box.height), default=None)
    return best.kind.value if best else "clear"


@contextmanager
def serving(data: Path) -> Iterator[httpx2.Client]:
    token = command("tokens", "add", "grader", "--role", "admin", "--data", data).strip()
    with socket.create_server(("127.0.0.1", 0)) as web, socket.create_server(("127.0.0.1", 0)) as broker:
        ports = f"--port={web.getsockname()[1]}", f"--mqtt-port={broker.getsockname()[1]}"
    with subprocess.Popen([*COMMAND, "serve", f"--data={data}", *ports], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url, headers = (
                re.findall(r"http://[^\s,]+", server.stdout.readline())[0],
                {"Authorization": f"Bearer {token}"},
            )
            with httpx2.Client(base_url=f"{url}/api/v1", headers=headers, trust_env=False, timeout=60) as api:
                yield api
        finally:
            server.terminate()


def correct(api: httpx2.Client, crops: list[dict[str, Any]], frames: dict[str, Labelled]) -> None:
    for crop in crops:
        board = api.get(f"boards/{crop['board']}").json()
        word = graders_word(Box(*board["findings"][crop["finding"]]["box"]), frames[board["image"]])
        api.put(f"pool/crops/{crop['id']}/label", json={"label": word}).raise_for_status()


def likeness_figures(api: httpx2.Client) -> dict[str, float]:
    """How often the most similar crop has the same label, and how often any other has."""
    crops = api.get("pool/crops", params={"labelled": True, "limit": CORRECTIONS}).json()["items"]
    counts, alike = Counter(crop["label"] for crop in crops), 0
    for crop in crops:
        (nearest,) = api.get("pool/crops", params={"similar_to": crop["id"], "labelled": True, "limit": 1}).json()[
            "items"
        ]
        alike += nearest["label"] == crop["label"]
    by_chance = sum(count * (count - 1) for count in counts.values()) / len(crops) / (len(crops) - 1)
    return {"nearest_has_its_label": round(alike / len(crops), 2), "any_has": round(by_chance, 2)}


def learn_at_a_mill(species: Species, train: Sequence[Labelled], folder: Path, seed: int) -> dict[str, Any]:
    """Leaves `new.tflite` in the folder, if one is offered."""
    data, camera, node, rng = folder / "data", folder / "camera", folder / "node.toml", np.random.default_rng(seed)
    order, frames = [train[at] for at in rng.permutation(len(train))], dict[str, Labelled]()
    camera.mkdir()
    with serving(data) as api:
        command("nodes", "add", "camera", "--line", "Line", "--source", camera, "--out", node, "--data", data)
        while api.get("pool").json()["waiting"] < CORRECTIONS:
            more = order[len(frames) : len(frames) + FRAMES_AT_ONCE]
            frames |= {frame.picture.name: frame for frame in sawn_from(species, more, camera, rng)}
            command("node", node, "--once")
        first = api.get("pool/crops", params={"limit": 5000}).json()["items"][::-1][:CORRECTIONS]
        correct(api, first, frames)
        figures = {"frames": len(frames), "pool": api.get("pool").json(), "similar": likeness_figures(api)}
    began = time.monotonic()
    lesson = command("pool", "learn", "--data", data, "--out", folder / "new.tflite", "--seed", seed, "--json")
    return figures | {"learning_s": round(time.monotonic() - began), "outcome": json.loads(lesson)["outcome"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("species", nargs="*", choices=SPECIES, help="by default all")
    parser.add_argument("--stride", type=int, default=1, help="score on every so many frames")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for each mill's data and model")
    asked = parser.parse_args()
    train, val = (read_folder(MATERIAL / "data/boards" / split, Subject.BOARD) for split in ("train", "val"))
    val, shipped = val[:: asked.stride], Model.load(Subject.BOARD)
    print(json.dumps({"as_captured": (usual := scored(shipped, val))}), flush=True)
    for name in asked.species or SPECIES:
        with TemporaryDirectory(prefix=name, dir=asked.keep, delete=not asked.keep) as scratch:
            figures = learn_at_a_mill(SPECIES[name], train, folder := Path(scratch), asked.seed)
            theirs = sawn_from(SPECIES[name], val, folder / "val", np.random.default_rng([asked.seed, 1]))
            figures["before"] = figures["after"] = before = scored(shipped, theirs)
            if figures["outcome"]["better"]:
                new = Model.load(Subject.BOARD, folder / "new.tflite")
                figures |= {"after": scored(new, theirs), "after_as_captured": scored(new, val)}
                figures["painted_wormholes_f1"] = [wormhole_figures(theirs[::10], it)["f1"] for it in (shipped, new)]
            figures["recovered"] = round((figures["after"]["f1"] - before["f1"]) / (usual["f1"] - before["f1"]), 2)
        print(json.dumps({name: figures}), flush=True)


if __name__ == "__main__":
    main()
