"""From labelled ends to the judge's model file, and its cross-validation by photograph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edge_node.picture import Pixels
from edge_node.vision.faces import Values, cut
from edge_node.vision.judge import AT_ONCE, CRACK, SURFACE, Judge, Measured, in_view
from model_training import bp_network
from model_training.end_examples import End, photographed, some_wear
from model_training.end_labels import Label, by_picture
from protocol.errors import SetupError
from protocol.vocabulary import Condition, Crack, Surface
from simulator.piles import render_pile, stack

FOLDS = 5
LEAST_ENDS = 20
REAL_LOOKS, PAINTED_LOOKS = 16, 24  # at each labelled end
OXIDISED, OXIDISED_LOOKS = (Surface.WEATHERED, Surface.STAINED), 32  # only these show where the two part
RENDERED_SHARE, RENDERED_LOOKS = 0.3, 12  # rendered ends for each labelled one, and looks at each
PAINTED_WEIGHT = 0.8
STATES = (tuple(Crack), tuple(Surface), (False, True))


@dataclass(frozen=True)
class Examples:
    labels: list[Label]
    cuts: Pixels  # of the labelled ends, as they are
    values: Values  # this and the rest have a row for each example
    allowed: NDArray[np.bool_]  # the outputs that may be right
    images: NDArray[np.str_]
    real: NDArray[np.bool_]

    @classmethod
    def gather(cls, images: Path, labels: Sequence[Label]) -> Self:
        kept, cuts, ends = [], [], []
        for pixels, labelled in by_picture(images, labels):
            fit = [label for label in labelled if in_view(label.box, pixels.shape[1], pixels.shape[0])]
            kept += fit
            cuts.append(cut(pixels, [label.box for label in fit]))
            ends += [End.within(pixels, label) for label in fit]
        if len(kept) < LEAST_ENDS:
            raise SetupError(f"training needs {LEAST_ENDS} ends that are large enough to judge; there are {len(kept)}")
        rng = np.random.default_rng(0)
        plans = [(end, OXIDISED_LOOKS if end.label.surface in OXIDISED else REAL_LOOKS, PAINTED_LOOKS) for end in ends]
        plans += [
            (end, RENDERED_LOOKS // 2, RENDERED_LOOKS) for end in _rendered(round(RENDERED_SHARE * len(ends)), rng)
        ]
        values, truths, real = [], [], []
        for end, plain, painted in plans:
            looks = [end] * plain
            looks += [end.painted(some_wear(rng, end.label), int(rng.integers(2**32))) for _ in range(painted)]
            values.append(Measured(np.stack([photographed(look, rng) for look in looks])).values)
            truths += [look.label for look in looks]
            real += [bool(end.label.image)] * plain + [False] * painted
        allowed, names = np.array([_allowed(truth) for truth in truths]), np.array([truth.image for truth in truths])
        return cls(kept, np.concatenate(cuts), np.concatenate(values), allowed, names, np.array(real))

    def fit(self, version: int = 1, without: Sequence[str] = ()) -> bytes:
        """The model file, learned from all but the pictures named in `without`."""
        used = ~np.isin(self.images, list(without))
        allowed, real = self.allowed[used], self.real[used]
        weights = np.where(real, 1, PAINTED_WEIGHT)[:, None].repeat(len(STATES), 1)
        # A rare crack or surface counts for more. Breaks are not evened out, so that a false one stays rare.
        for group, outputs in enumerate((CRACK, SURFACE)):
            for source in (real, ~real):
                rows = source & (allowed[:, outputs].sum(1) == 1)
                states = allowed[rows, outputs].argmax(1)
                weights[rows, group] *= np.sqrt(rows.sum() / 3 / np.bincount(states)[states])
        return bp_network.fit(self.values[used], allowed, weights, version)

    def cross_validate(self) -> list[tuple[Label, Condition | None]]:
        """Each labelled end, as read by an int8 judge that saw nothing of its picture. Empty for a single picture."""
        names = sorted({label.image for label in self.labels})
        answers: list[tuple[Label, Condition | None]] = []
        for fold in range(min(FOLDS, len(names)) if len(names) > 1 else 0):
            held = names[fold::FOLDS]
            judge = Judge(self.fit(without=held))
            rows = [row for row, label in enumerate(self.labels) if label.image in held]
            for first in range(0, len(rows), AT_ONCE):
                batch = rows[first : first + AT_ONCE]
                answers += zip((self.labels[row] for row in batch), judge.read(self.cuts[batch]), strict=True)
        return answers


def _allowed(label: Label) -> list[bool]:
    return [
        not (label.unstained and state is Surface.STAINED) if known is None else state == known
        for states, known in zip(STATES, (label.crack, label.surface, label.broken), strict=True)
        for state in states
    ]


def _rendered(count: int, rng: np.random.Generator) -> Iterator[End]:
    """Sound ends from the simulator, whose scenes the judge has to read too."""
    while count > 0:
        scene = render_pile(stack(rng, int(rng.integers(30, 130))), rng, site=int(rng.integers(4)))
        for finding in scene.truth.findings[::2][:count]:
            count -= 1
            yield End.within(scene.pixels, Label("", finding.box, Crack.NONE, Surface.FRESH))
