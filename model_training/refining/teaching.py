"""Teaches the twins of a board model's two networks, first the detector and then the reviewer on its findings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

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
from model_training.refining.grafting import PAINTED, Grafting, Shares
from model_training.refining.twin import DetectorTwin, ReviewerTwin, Twin
from protocol.vocabulary import Kind


class Regimen(NamedTuple):
    name: str
    share_of_steps: float
    rate: float
    first_layers: int  # learn faster: other timber differs mostly in colour and texture, which those read
    grafts: Shares
    kept: float  # of what it has learnt


DETECTOR = Regimen("detector", 1, 4e-4, 5, Shares(real=0.7, painted=0.4, faintest=0.45), 0.7)
# The reviewer sees only the doubtful findings here, and would lose its trust in the plain ones. Painted defects would
# teach it to accept the very streaks and flecks that were rejected.
REVIEWER = Regimen("reviewer", 0.3, 1e-4, 2, Shares(real=0.35, painted=0, faintest=0.7), 0.6)
BATCH, CROP, REVIEW_CROP = 12, (192, 96), (256, 128)
FRAMES_A_STEP = 6  # of the reviewer
OFTEN_MISTAKEN = 5  # rejected findings of a kind: the pool then has something to say of it, though it has no such label


@dataclass(frozen=True)
class Refining:
    steps: int
    seed: int
    scratch: Path
    audience: Audience
    new_kinds: bool = False  # whose channels have far to go

    def __call__(self, model: Model, excerpts: Sequence[Excerpt]) -> Model:
        """The model knows every kind that they are labelled with."""
        description, labelled = model.description, count_kinds(excerpts)
        prepared = (example for each in excerpts for example in examples_of(each, description))
        examples = Examples(self.scratch / "examples", self.audience.work(prepared, len(excerpts), "Preparing"))
        mistaken = kinds_found(model, [each for each in excerpts if not each.labels])
        # The detector takes a wormhole for a dead knot, and leaves the choice to the reviewer.
        spoken_of = {kind for kind, count in mistaken.items() if count >= OFTEN_MISTAKEN} - {Kind.WORMHOLE}

        def lacking(*shown: Kind) -> list[int]:
            return [at for at, kind in enumerate(description.kinds) if kind not in shown]

        file = self._detector(model, examples, lacking(*labelled, *PAINTED, *spoken_of)).file()
        if model.reviewer:
            taught = replace(model, content=described(file, description))
            attach(
                file, REVIEWER_NAME, packed(self._reviewer(taught, examples, lacking(*labelled, Kind.WORMHOLE)).file())
            )
        return replace(model, content=described(file, description))

    def _detector(self, model: Model, examples: Examples, lacking: list[int]) -> Twin:
        variation = Variation(
            examples, model.description, 0, Grafting(examples, model.description.kinds, DETECTOR.grafts)
        )
        twin, before = DetectorTwin(model.content), DetectorTwin(model.content)

        def loss(rng: np.random.Generator) -> Tensor:
            numbers = rng.integers(len(examples), size=BATCH).tolist()
            return detector_loss(twin, [variation.crop(rng, number, *CROP) for number in numbers], before, lacking)

        return self._descend(DETECTOR, twin, loss)

    def _reviewer(self, model: Model, examples: Examples, lacking: list[int]) -> Twin:
        kinds, twin, network = model.description.kinds, ReviewerTwin(model.reviewer), Network(model)
        wormy_share = WORMY_CROPS * (Kind.WORMHOLE in kinds)
        variation = Variation(examples, model.description, wormy_share, Grafting(examples, kinds, REVIEWER.grafts))

        def find(pictures: Sequence[Pixels]) -> Iterator[tuple[Floats, Floats]]:
            return (read_boxes(network(pixels), LEAST_CONFIDENCE, voting=True) for pixels in pictures)

        frames = FRAMES_A_STEP * self._steps_of(REVIEWER)
        found = gather(find, variation, frames, np.random.default_rng(self.seed), REVIEW_CROP)
        close_ups = ReviewExamples(self.scratch / "close-ups", self.audience.work(found, frames, "Gathering findings"))
        if not len(close_ups):
            return twin
        return self._descend(REVIEWER, twin, lambda rng: review_loss(twin, close_ups, rng, lacking))

    def _steps_of(self, regimen: Regimen) -> int:
        return max(1, round(regimen.share_of_steps * self.steps))

    def _descend(self, regimen: Regimen, twin: Twin, loss: Callable[[np.random.Generator], Tensor]) -> Twin:
        name, steps, faster = regimen.name, self._steps_of(regimen), twin.first_layers(regimen.first_layers)
        faster += twin.kind_layers() if self.new_kinds else ()
        schedule = Schedule(steps, regimen.rate, (self.seed, *name.encode()), fine_tuning=True, faster=faster)
        self.audience.descent(Descent(twin, schedule, self.scratch / name).steps(loss), 0, steps, name.capitalize())
        twin.keep(regimen.kept)
        return twin
