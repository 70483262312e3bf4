"""A model and labelled pictures in, an evaluation out."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from edge_node.vision.model import Model
from model_training.evaluation.examiner import Examined, Examiner
from model_training.evaluation.outlines import has_shapes
from model_training.evaluation.result import Evaluation
from model_training.evaluation.scoring import score
from model_training.labelled import Labelled
from protocol.errors import SetupError

WORST = 20

Progress = Callable[[Iterator[Examined], int, str], Iterator[Examined]]  # the steps, their number, a description


def evaluate(
    model: Model,
    pictures: Sequence[Labelled],
    min_confidence: float | None = None,
    threads: int = 1,
    progress: Progress | None = None,
    worst: int = WORST,
) -> Evaluation:
    """At the model's own threshold by default. The labels of a refused or unreadable picture count as missed."""
    if not pictures:
        raise SetupError("there are no pictures to evaluate the model on")
    threshold = model.description.threshold if min_confidence is None else min_confidence
    shapes, own = any(map(has_shapes, pictures)), threading.local()

    def examine(truth: Labelled) -> Examined:
        if not hasattr(own, "examiner"):
            own.examiner = Examiner(model, threshold, shapes)
        examiner: Examiner = own.examiner
        return examiner(truth)

    pool = ThreadPoolExecutor(threads)
    try:
        steps = pool.map(examine, pictures)
        examined = list(progress(steps, len(pictures), "Evaluating") if progress else steps)
    finally:
        pool.shutdown(cancel_futures=True)
    return score(model.description, threshold, examined, worst)
