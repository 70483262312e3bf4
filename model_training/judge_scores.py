"""How well answers agree with labels."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from model_training.end_labels import Label
from protocol.vocabulary import Condition, Crack, Surface

# The field that each question is about, and its answer for each label. A fine crack is neither yes nor no.
QUESTIONS: dict[str, tuple[str, Mapping[object, bool]]] = {
    "open crack": ("crack", {Crack.NONE: False, Crack.OPEN: True}),
    "oxidised": ("surface", {Surface.FRESH: False, Surface.WEATHERED: True, Surface.STAINED: True}),
    "stained": ("surface", {Surface.FRESH: False, Surface.WEATHERED: False, Surface.STAINED: True}),
    "broken": ("broken", {False: False, True: True}),
}


@dataclass(frozen=True)
class Tally:
    found: int
    damaged: int
    passed: int
    sound: int

    @property
    def balanced_accuracy(self) -> float:
        return (self.found / self.damaged + self.passed / self.sound) / 2

    @property
    def f1(self) -> float:
        return 2 * self.found / max(1, self.found + self.damaged + self.sound - self.passed)

    def __str__(self) -> str:
        counts = f"found {self.found} of {self.damaged}, passed {self.passed} of {self.sound} without"
        return f"balanced accuracy {self.balanced_accuracy:.3f}; {counts}" if self.damaged and self.sound else counts


def tally(answers: Iterable[tuple[Label, Condition | None]], question: str) -> Tally:
    """An end that was not judged counts as wrong."""
    field, is_damage = QUESTIONS[question]
    rights: dict[bool, list[bool]] = {True: [], False: []}
    for label, answer in answers:
        if (truth := is_damage.get(getattr(label, field))) is not None:
            rights[truth].append(answer is not None and is_damage.get(getattr(answer, field), False) == truth)
    return Tally(sum(rights[True]), len(rights[True]), sum(rights[False]), len(rights[False]))


def confusion(answers: Iterable[tuple[Label, Condition | None]], states: type[Crack] | type[Surface]) -> str:
    """For each label, how many ends were given each answer. A tally hides which of two states was taken for which."""
    field = "crack" if states is Crack else "surface"
    counts = Counter((getattr(label, field), getattr(answer, field)) for label, answer in answers if answer)
    rows = (f"{truth} {'/'.join(str(counts[truth, said]) for said in states)}" for truth in states)
    return f"{field} read as {'/'.join(states)}: {', '.join(rows)}"
