"""Teaches the twins of a board model's two networks, first the detector and then the reviewer on its findings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from torch import Tensor

from edge_node.picture import Pixels
from edge_node.vision.findings import Floats, read_boxes
from edge_node.vision.model import REVIEWER_NAME, Model
from edge_node.vision.network import Network
from model_training.candidates import LEAST_CONFIDENCE
from model_training.excerpts import Excerpt, kinds_found
from model_training.learning.descent import Descent, Schedule
from model_training.learning.detector_loss import detector_loss
from model_training.learning.examples import Examples, examples_of
from model_training.learning.plan import count_kinds
from model_training.learning.review_examples import ReviewExamples, gather
from model_training.learning.review_loss import review_loss
from model_training.learning.teaching import WORMY_CROPS, Audience
from model_training.learning.variation import Variation
from model_training.metadata import attach, described, packed
from model_training.refining.grafting import PAINTED, Grafting
from model_training.refining.twin import DetectorTwin, ReviewerTwin, Twin
from protocol.vocabulary import Kind

BATCH, CROP = 12, (192, 96)
DETECTOR_RATE, REVIEWER_RATE = 4e-4, 2e-4
REVIEW_SHARE = 0.5  # of the detector's steps
FRAMES_A_STEP = 6
OFTEN_MISTAKEN = 5  # rejected findings of a kind: the pool then has something to say of it, though it has no such label
FIRST = {"detector": 5, "reviewer": 2}


@dataclass(frozen=True)
class Refining:
    steps: int
    seed: int
    scratch: Path
    audience: Audience

    def __call__(self, model: Model, excerpts: Sequence[Excerpt]) -> Model:
        """The model knows every kind that they are labelled with."""
        description = model.description
        examples = Examples(self.scratch / "examples", (it for one in excerpts for it in examples_of(one, description)))
        # Wormholes were learnt from painted ones, so those keep them in mind.
        variation = Variation(
            examples,
            description,
            WORMY_CROPS * (Kind.WORMHOLE in description.kinds),
            Grafting(examples, description.kinds),
        )
        shown = {*count_kinds(excerpts), *PAINTED, Kind.WORMHOLE}
        lacking = [at for at, kind in enumerate(description.kinds) if kind not in shown]
        mistaken = kinds_found(model, [each for each in excerpts if not each.labels])
        untouched = [at for at in lacking if mistaken[description.kinds[at]] < OFTEN_MISTAKEN]
        file = self._detector(model, variation, untouched).file()
        model = replace(model, content=described(file, description))
        if model.reviewer:
            attach(file, REVIEWER_NAME, packed(self._reviewer(model, variation, lacking).file()))
        return replace(model, content=described(file, description))

    def _detector(self, model: Model, variation: Variation, lacking: list[int]) -> Twin:
        twin, before, chances = DetectorTwin(model.content), DetectorTwin(model.content), variation.chances()

        def loss(rng: np.random.Generator) -> Tensor:
            numbers = rng.choice(len(chances), BATCH, p=chances).tolist()
            return detector_loss(twin, [variation.crop(rng, number, *CROP) for number in numbers], before, lacking)

        return self._descend("detector", twin, loss, self.steps, DETECTOR_RATE)

    def _reviewer(self, model: Model, variation: Variation, lacking: list[int]) -> Twin:
        twin, network, steps = ReviewerTwin(model.reviewer), Network(model), max(1, round(REVIEW_SHARE * self.steps))

        def find(pictures: Sequence[Pixels]) -> Iterator[tuple[Floats, Floats]]:
            return (read_boxes(network(pixels), LEAST_CONFIDENCE, voting=True) for pixels in pictures)

        frames = FRAMES_A_STEP * steps
        found = gather(find, variation, frames, np.random.default_rng(self.seed), (256, 128))
        examples = ReviewExamples(self.scratch / "close-ups", self.audience.work(found, frames, "Gathering findings"))
        if not len(examples):
            return twin
        return self._descend(
            "reviewer", twin, lambda rng: review_loss(twin, examples, rng, lacking), steps, REVIEWER_RATE
        )

    def _descend(
        self, name: str, twin: Twin, loss: Callable[[np.random.Generator], Tensor], steps: int, rate: float
    ) -> Twin:
        schedule = Schedule(
            steps,
            rate,
            (self.seed, *name.encode()),
            fine_tuning=True,
            faster=tuple(f"layers.{n}." for n in list(twin.layers)[: FIRST[name]]),
        )
        descent = Descent(twin, schedule, self.scratch / name)
        self.audience.descent(descent.steps(loss), 0, steps, name.capitalize())
        return twin
