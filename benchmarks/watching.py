"""Real photographs of piles, watched through changes that are painted on them: light and sway, a machine, a removal."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from aggregator.fusion import fold
from aggregator.fusion.ledger import Ledger
from aggregator.fusion.state import Cause, PileState
from benchmarks import MATERIAL
from edge_node import picture
from edge_node.picture import Pixels
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from edge_node.watch.sameness import Sameness
from edge_node.watch.watch import Watch
from protocol.discs import discs_of
from protocol.vocabulary import Look, Subject
from simulator.landscape import Site, landscape
from simulator.loader import Loader

LOOKS = 8  # in each phase
INTERVAL_MS = 4 * 3_600_000


def varied(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    height, width = pixels.shape[:2]
    sway = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-0.2, 0.2), 1)
    sway[:, 2] += rng.uniform(-3, 3, 2)
    moved = cv2.warpAffine(pixels, sway, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    gain = rng.uniform(0.7, 1.1) * rng.uniform(0.95, 1.05, 3)
    return (moved * gain + rng.normal(0, 2, pixels.shape)).clip(0, 255).astype(np.uint8)


def with_machine(pixels: Pixels, look: Look, rng: np.random.Generator) -> Pixels:
    """A rendered loader of any colour, standing a little nearer than the lowest ends."""
    ends = discs_of(end.box for end in look.findings)
    foot = int(np.quantile(ends[:, 1] + ends[:, 2] / 2, 0.99))
    machine = Loader(rng.choice(ends[:, 0]), tuple(rng.integers(40, 230, 3).tolist()), size=0.8)
    machine.layer(foot).lay_on(covered := pixels.copy())
    return covered


def without_top(pixels: Pixels, look: Look) -> tuple[Pixels, int]:
    """The uppermost fifth of the ends gives way to a rendered forest."""
    ends = discs_of(end.box for end in look.findings)
    line = np.quantile(ends[:, 1], 0.2)
    gone = ends[:, 1] < line
    mask = np.zeros(pixels.shape[:2], np.uint8)
    mask[max(0, int((ends[:, 1] - ends[:, 2]).min())) : int(line + np.median(ends[:, 2]) / 2)] = 1
    for chosen, size, value in ((gone, 1.2, 1), (~gone, 1.05, 0)):
        for x, y, width, height in (end.box for end, taken in zip(look.findings, chosen, strict=True) if taken):
            cv2.ellipse(mask, ((x + width / 2, y + height / 2), (size * width, size * height), 0), value, cv2.FILLED)
    forest = np.resize(picture.resize(landscape(Site(0))[200:320], look.width, 120), pixels.shape)
    return np.where(mask[..., None], forest, pixels), int(gone.sum())


def watched(path: Path, pipeline: Pipeline, rng: np.random.Generator) -> Iterator[tuple[str, int]]:
    pixels, watch, ledger, same = picture.load(path), Watch(None, 1000), Ledger(PileState()), None
    plain = pipeline(pixels)
    lowered, removed = without_top(pixels, plain)
    views = set()
    for phase, scene in (
        ("still", pixels),
        ("machine", with_machine(pixels, plain, rng)),
        ("after", pixels),
        ("removal", lowered),
    ):
        before = len(ledger.movements)
        for _ in range(LOOKS):
            look = pipeline(frame := varied(scene, rng))
            look = look if look.unusable else watch.frame(frame, look)
            ledger.at_ms += INTERVAL_MS
            fold.observe(ledger, 1, look, False, {})
            views.add(look.framing.view_id)
            if phase == "still":
                holds = bool(same and same.holds(look))
                same = same if holds else Sameness(0, look)
                yield "still: looks that could go as unchanged", holds
        yield f"{phase}: logs removed", -sum(it.change for it in ledger.movements[before:] if it.cause is Cause.REMOVAL)
        yield f"{phase}: logs added", sum(it.change for it in ledger.movements[before:] if it.cause is Cause.ADDITION)
        yield f"{phase}: stock", len(ledger.pile.logs)
    yield "removal: logs painted over", removed
    yield "ends in the plain photographs", len(plain.findings)
    yield "views", len(views - {0})


def main(paths: list[Path]) -> Counter[str]:
    pipeline, rng, totals = Pipeline(Model.load(Subject.PILE)), np.random.default_rng(0), Counter[str]()
    for path in paths:
        for name, count in watched(path, pipeline, rng):
            totals[name] += count
    return totals


if __name__ == "__main__":
    cv2.setNumThreads(1)
    photographs = sorted((MATERIAL / "data/logs/val/images").iterdir())
    print(f"{len(photographs)} photographs, {LOOKS} looks in each phase")
    print(*(f"{name}: {count}" for name, count in main(photographs).items()), sep="\n")
