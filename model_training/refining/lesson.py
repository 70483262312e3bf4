"""From a board model and the pool's crops to a new model, and whether that is the better one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from edge_node.vision.model import Model
from model_training.excerpts import Excerpt, kinds_found
from model_training.folders.read import read_folder
from model_training.learning.plan import count_kinds
from model_training.learning.teaching import Audience
from model_training.refining.comparison import Judgement, compare
from model_training.refining.teaching import Refining
from model_training.refining.widening import widened
from protocol.errors import SetupError
from protocol.vocabulary import Kind, Subject

MOST_CROPS = 5000  # the newest, to learn from; and as many to compare on
LEAST_OF_A_NEW_KIND = 10
STEPS_A_CROP, LEAST_STEPS, MOST_STEPS = 2, 200, 1500


def excerpts_in(folder: Path) -> list[Excerpt]:
    """Of an export. A defect of no listed kind can be neither taught nor tested."""
    crops = (each for each in read_folder(folder, Subject.BOARD) if isinstance(each, Excerpt))
    return [each for each in crops if all(label.kind is not Kind.UNKNOWN for label in each.labels)][-MOST_CROPS:]


@dataclass(frozen=True)
class Lesson:
    steps: int | None
    seed: int
    scratch: Path
    audience: Audience

    def __call__(
        self, old: Model, version: int, learnt: Sequence[Excerpt], set_aside: Sequence[Excerpt]
    ) -> tuple[Model, Judgement]:
        torch.set_flush_denormal(True)  # a CPU takes many times as long over such numbers
        start = self._with_new_kinds(old, learnt)
        if not (usable := [it for it in learnt if all(label.kind in start.description.kinds for label in it.labels)]):
            raise SetupError("no crop has a label that can be learnt yet; label more")
        start = replace(start, description=start.description.model_copy(update={"version": version}))
        steps = self.steps or min(max(STEPS_A_CROP * len(usable), LEAST_STEPS), MOST_STEPS)
        new_kinds = start.description.kinds != old.description.kinds
        new = Refining(steps, self.seed, self.scratch, self.audience, new_kinds)(start, usable)
        return new, compare(old, new, set_aside, self.audience.work)

    def _with_new_kinds(self, model: Model, learnt: Sequence[Excerpt]) -> Model:
        known = model.description.kinds
        for kind, count in count_kinds(learnt).items():
            if kind in known:
                continue
            if count < LEAST_OF_A_NEW_KIND:
                self.audience.say(f"{kind.label} is new to the model, and waits for {LEAST_OF_A_NEW_KIND} crops.")
                continue
            taken_for = kinds_found(model, [it for it in learnt if it.labels and it.labels[0].kind is kind])
            model = widened(model, kind, like=max(known, key=lambda other: taken_for[other]))
        return model
