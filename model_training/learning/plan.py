"""What a training run is asked to do, and on which pictures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from model_training.labelled import Labelled
from protocol.errors import SetupError
from protocol.vocabulary import Kind, Subject

HELD_OUT_BLOCKS = 6  # one of so many
LEAST_PICTURES = 4


@dataclass(frozen=True)
class Plan:
    subject: Subject
    start: Path | None  # float weights, or None for random ones
    steps: int | None = None  # of the detector; None to suit the number of pictures
    review_steps: int | None = None  # None for as many as the detector's
    wormholes: bool = False  # whether to paint them
    seed: int = 0
    version: int | None = None  # None for the one after the start's

    def steps_for(self, pictures: int) -> tuple[int, int]:
        """Of the detector and of the reviewer."""
        usual = min(max(10 * pictures, 300), 6000) * (1 if self.start else 6)
        steps = usual if self.steps is None else self.steps
        review_steps = steps if self.review_steps is None else self.review_steps
        return steps, review_steps if self.subject is Subject.BOARD else 0


def count_kinds(pictures: Sequence[Labelled]) -> Counter[Kind]:
    return Counter(label.kind for picture in pictures for label in picture.labels)


def hold_out(pictures: Sequence[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """Those to train on, and a block to score on: the one whose labels are most like those of the whole.

    Neighbours by name often show one board or pile, so single pictures from all over would flatter the score.
    """
    if len(pictures) < LEAST_PICTURES:
        raise SetupError(f"holding some pictures out takes {LEAST_PICTURES} at least; add more, or give --validation")
    size, every = max(1, round(len(pictures) / HELD_OUT_BLOCKS)), count_kinds(pictures)

    def unlikeness(start: int) -> tuple[int, bool, float]:
        held = count_kinds(pictures[start : start + size])
        lost = sum(held[kind] == count for kind, count in every.items())
        return lost, not held, sum(abs(held[kind] / count - size / len(pictures)) for kind, count in every.items())

    start = min(range(len(pictures) - size, -1, -size), key=unlikeness)
    return [*pictures[:start], *pictures[start + size :]], list(pictures[start : start + size])
