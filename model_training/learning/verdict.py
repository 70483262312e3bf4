"""Whether training made the model better."""

from collections.abc import Collection

from model_training.evaluation import Evaluation
from model_training.evaluation.ranking import f1
from model_training.evaluation.result import Status
from protocol.vocabulary import Kind

POOR_F1 = 0.5
ENOUGH_LABELS = 100  # with fewer, an F1 is uncertain by some hundredths


def is_worse(before: Evaluation, after: Evaluation) -> bool:
    old, new = _compared(before, after) or (0, 0)
    return new < old


def verdict(before: Evaluation, after: Evaluation) -> list[str]:
    """Sentences for the user."""
    labelled, lines = after.overall.labelled, []
    if not labelled:
        return ["Warning: the held-out pictures have no labels of the model's kinds, so its accuracy is unknown."]
    if compared := _compared(before, after):
        lines.append("F1 on the kinds that both know: {:.3f} before training, {:.3f} after.".format(*compared))
    if (overall := after.overall.f1 or 0) < POOR_F1:
        lines.append(f"Warning: with an F1 of {overall:.2f}, this model is not fit for use.")
    if labelled < ENOUGH_LABELS:
        lines.append(f"These figures rest on few labels ({labelled}). Check the model on more with `evaluate`.")
    return lines


def _compared(before: Evaluation, after: Evaluation) -> tuple[float, float] | None:
    """Each one's F1 on the kinds that both know, so that a new kind hides no loss."""
    shared = _known(before) & _known(after)
    if not any(after.kinds[kind].labelled for kind in shared):
        return None
    return round(_f1(before, shared), 3), round(_f1(after, shared), 3)


def _known(evaluation: Evaluation) -> set[Kind]:
    return {kind for kind, figures in evaluation.kinds.items() if figures.status is not Status.NOT_KNOWN}


def _f1(evaluation: Evaluation, kinds: Collection[Kind]) -> float:
    rows = [evaluation.kinds[kind] for kind in kinds]
    return f1(sum(row.right for row in rows), sum(row.found for row in rows), sum(row.labelled for row in rows))
