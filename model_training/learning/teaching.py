"""Teaches the detector, and then the reviewer on that detector's findings."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from model_training.candidates import candidates
from model_training.excerpts import Excerpt
from model_training.float_model import BY_KIND, FloatModel
from model_training.labelled import Labelled
from model_training.learning.descent import Descent, Schedule
from model_training.learning.detector_loss import detector_loss
from model_training.learning.examples import Examples, examples_of
from model_training.learning.plan import Plan
from model_training.learning.review_examples import ReviewExamples, gather
from model_training.learning.review_loss import review_loss
from model_training.learning.variation import Variation
from model_training.learning.workshop import Workshop
from model_training.review_network import ReviewNetwork
from protocol.errors import SetupError
from protocol.vocabulary import Subject

BATCH = 12
CROPS = {Subject.BOARD: (288, 224), Subject.PILE: (256, 256)}
FINE_RATE, FULL_RATE = 1.5e-4, 3e-3
REVIEW_FRAMES_A_STEP = 1.2
# The shares that get wormholes. Shown many, the detector grows worse at dead knots.
WORMY_CROPS, WORMY_FRAMES = 0.12, 0.3


class Audience(Protocol):
    """Whoever waits for the run."""

    def say(self, text: str) -> None: ...

    def work[Step](self, steps: Iterator[Step], total: int, description: str) -> Iterator[Step]: ...

    def descent(self, losses: Iterator[float], done: int, total: int, description: str) -> None:
        """Runs through `losses`, which are those of the steps after `done`."""


@dataclass(frozen=True)
class Teaching:
    plan: Plan
    workshop: Workshop
    device: torch.device
    audience: Audience

    def __call__(self, model: FloatModel, pictures: Sequence[Labelled]) -> FloatModel:
        """Changes the networks of `model`, and leaves them on the CPU."""
        loaded = self.audience.work(iter(pictures), len(pictures), "Preparing the pictures")
        prepared = (example for labelled in loaded for example in examples_of(labelled, model.description))
        examples = Examples(self.workshop.examples, prepared)
        if not any(map(len, examples.kinds)):
            raise SetupError("no label lies on a board that could be found; check the pictures with `inspect`")
        variation = Variation(examples, model.description, WORMY_CROPS * self.plan.wormholes)
        steps, review_steps = self.plan.steps_for(len(pictures))
        self._detector(model, variation, steps, any(isinstance(each, Excerpt) for each in pictures))
        variation = replace(variation, wormy_share=WORMY_FRAMES * self.plan.wormholes)
        reviewer = self._reviewer(model, variation, review_steps) if review_steps else None
        for network in filter(None, (model.detector, reviewer)):
            network.to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
        return replace(model, reviewer=reviewer)

    def _detector(self, model: FloatModel, variation: Variation, steps: int, pooled: bool) -> None:
        chances, size = variation.chances(), CROPS[self.plan.subject]
        # Only crops from the pool have wood that nobody has judged.
        before = deepcopy(model.detector).to(self.device) if self.plan.start and pooled else None

        def loss(rng: np.random.Generator) -> Tensor:
            numbers = rng.choice(len(chances), BATCH, p=chances).tolist()
            return detector_loss(model.detector, [variation.crop(rng, number, *size) for number in numbers], before)

        self._descend("detector", model.detector, loss, steps, fine_tuning=self.plan.start is not None)

    def _reviewer(self, model: FloatModel, variation: Variation, steps: int) -> ReviewNetwork | None:
        frames = round(REVIEW_FRAMES_A_STEP * steps)
        size, rng = (model.description.width, model.description.height), np.random.default_rng(self.plan.seed)
        found = gather(partial(candidates, model.detector), variation, frames, rng, size)
        examples = ReviewExamples(self.workshop.close_ups, self.audience.work(found, frames, "Gathering findings"))
        if not len(examples):
            self.audience.say("The detector finds nothing yet, so the model gets no reviewer.")
            return None
        torch.manual_seed(self.plan.seed)
        reviewer = model.reviewer or ReviewNetwork(len(model.description.kinds))
        fine_tuning = model.reviewer is not None
        self._descend("reviewer", reviewer, lambda rng: review_loss(reviewer, examples, rng), steps, fine_tuning)
        return reviewer

    def _descend(
        self,
        name: str,
        network: nn.Module,
        loss: Callable[[np.random.Generator], Tensor],
        steps: int,
        fine_tuning: bool,
    ) -> None:
        network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        rate, faster = (FINE_RATE, BY_KIND) if fine_tuning else (FULL_RATE, ())
        schedule = Schedule(steps, rate, (self.plan.seed, *name.encode()), fine_tuning, faster)
        descent = Descent(network, schedule, self.workshop.checkpoint(name))
        self.audience.descent(descent.steps(loss), descent.done, steps, name.capitalize())
