"""A training run, from labelled pictures to an int8 model with its scores."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from edge_node.vision.model import Model, without_native_messages
from model_training.evaluation import Evaluation, evaluate
from model_training.evaluation.result import FEW_LABELS
from model_training.export import export
from model_training.float_model import LOOK_ALIKES, FloatModel
from model_training.labelled import Labelled
from model_training.learning.plan import Plan, count_kinds
from model_training.learning.teaching import Audience, Teaching
from model_training.learning.workshop import Workshop
from model_training.metadata import redescribed
from model_training.shipped import DESCRIPTIONS, WEIGHTS
from protocol.errors import SetupError
from protocol.vocabulary import Kind

LEAST_LABELS_TO_TUNE = 20  # held out; a threshold that is chosen on fewer is mostly chance
THRESHOLDS = (0.1, 0.9)


@dataclass(frozen=True)
class Outcome:
    weights: FloatModel
    model: Model
    after: Evaluation
    before: Evaluation  # on the same pictures, of the model that it started from or else the shipped one


@dataclass(frozen=True)
class Run:
    plan: Plan
    pictures: Sequence[Labelled]
    held_out: Sequence[Labelled]
    audience: Audience
    busy: Callable[[str], AbstractContextManager[object]] = nullcontext  # round long work that has no steps

    def __call__(self, folder: Path, device: torch.device) -> tuple[Outcome, Workshop]:
        """Goes on from the checkpoints in `folder`. Clear the workshop once the outcome is safe."""
        plan = self.plan
        torch.manual_seed(plan.seed)
        start = FloatModel.load(plan.start, plan.subject) if plan.start else None
        untaught = self._untaught(start)
        workshop = Workshop(folder, plan, self.pictures)
        taught = Teaching(plan, workshop, device, self.audience)(untaught, self.pictures)

        self.audience.say("Converting to int8.")
        model, after = self._tuned(self._exported(taught))
        first = self._exported(start) if start and plan.start != WEIGHTS[plan.subject] else Model.load(plan.subject)
        before = self._scored(first)
        return Outcome(replace(taught, description=model.description), model, after, before), workshop

    def _untaught(self, start: FloatModel | None) -> FloatModel:
        """It has the kinds of the labels and no others: it will learn that anything unlabelled is clear wood."""
        counts, say = count_kinds(self.pictures), self.audience.say
        if not counts:
            raise SetupError("the pictures to train on have no labels")
        known = start.description.kinds if start else ()
        wanted = {*counts, *[Kind.WORMHOLE] * self.plan.wormholes}
        kinds = tuple(kind for kind in dict.fromkeys((*known, *Kind)) if kind in wanted)
        say(f"Labels: {', '.join(f'{count} {kind.label}' for kind, count in counts.most_common())}.")
        if few := [kind.label for kind, count in counts.items() if count < FEW_LABELS]:
            say(f"Warning: under {FEW_LABELS} labels are too few to learn from: {', '.join(few)}.")
        if dropped := [kind.label for kind in known if kind not in kinds]:
            hint = " --paint-wormholes keeps wormholes." * (Kind.WORMHOLE.label in dropped)
            say(f"Warning: the new model will NOT look for what has no labels: {', '.join(dropped)}.{hint}")
        steps, review_steps = self.plan.steps_for(len(self.pictures))
        findable = {*known, *(kind for kind, like in LOOK_ALIKES.items() if like in known and review_steps)}
        if not steps and (unknown := [kind.label for kind in kinds if kind not in findable]):
            raise SetupError(f"--steps 0 leaves the detector as it is, and it cannot find: {', '.join(unknown)}")
        description = start.description if start else DESCRIPTIONS[self.plan.subject]
        version = self.plan.version or min(description.version + 1, 2**32 - 1)
        description = description.model_copy(update={"kinds": kinds, "version": version})
        return replace(start.for_kinds(kinds), description=description) if start else FloatModel.random(description)

    def _exported(self, weights: FloatModel) -> Model:
        with self.busy("Converting"), without_native_messages():
            return export(weights, [labelled.picture for labelled in self.pictures])

    def _scored(self, model: Model) -> Evaluation:
        return evaluate(model, self.held_out, progress=self.audience.work)

    def _tuned(self, model: Model) -> tuple[Model, Evaluation]:
        """With the threshold and the outline cut that are best on the held-out pictures."""
        scores, description = self._scored(model), model.description
        if scores.overall.labelled < LEAST_LABELS_TO_TUNE:
            self.audience.say(f"Under {LEAST_LABELS_TO_TUNE} labels are held out: the threshold and the cut stay.")
            return model, scores
        threshold = min(max(scores.best_threshold or description.threshold, THRESHOLDS[0]), THRESHOLDS[1])
        cut = scores.best_cut or description.outline_cut
        tuned = description.model_copy(update={"threshold": threshold, "outline_cut": cut})
        if tuned == description:
            return model, scores
        model = redescribed(model, tuned)
        return model, self._scored(model)
