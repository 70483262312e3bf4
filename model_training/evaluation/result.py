"""What an evaluation says. A figure that could not be measured is None, never 0 or 1."""

from dataclasses import asdict, dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import Any

from edge_node.vision.model import Cut
from model_training.evaluation.matching import Comparison
from protocol.vocabulary import Kind, Subject, Unusable

MISSED, FALSE = "missed", "false"  # the confusion matrix's last column and last row
FEW_LABELS = 10  # with fewer, a kind's figures are mostly chance


class Status(StrEnum):
    MEASURED = "measured"
    NO_LABELS = "no labels"
    NOT_KNOWN = "not known to the model"


@dataclass(frozen=True)
class Outlines:
    jaccard: float | None = None
    dice: float | None = None
    boundary_f: float | None = None


@dataclass(frozen=True)
class Figures:
    status: Status
    labelled: int
    found: int
    right: int
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    ap50: float | None = None
    jaccard: float | None = None
    dice: float | None = None
    boundary_f: float | None = None


@dataclass(frozen=True)
class Evaluation:
    subject: Subject
    model_version: int
    threshold: float
    pictures: int
    refused: dict[Path, Unusable]
    unreadable: dict[Path, str]
    kinds: dict[Kind, Figures]
    overall: Figures  # of the kinds that the model knows
    any_kind: Figures  # of all labels: a finding in the right place is right, whatever it is called
    map50: float | None
    map50_kinds: tuple[Kind, ...]  # those with enough labels; all that have any, if none has enough
    picture_accuracy: float
    count_error: float | None  # of piles
    confusion: dict[str, dict[str, int]]  # labelled as, then found as
    best_threshold: float | None
    best_f1: float | None
    cut: Cut | None  # the model's own, which gave the outline figures above; None if no cuts were compared
    cuts: dict[Cut, Outlines]
    best_cut: Cut | None
    worst: tuple[Comparison, ...]  # worst first

    def as_json(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "refused": [{"image": str(path), "reason": reason} for path, reason in self.refused.items()],
            "unreadable": [{"image": str(path), "error": error} for path, error in self.unreadable.items()],
            "kinds": {kind: asdict(figures) for kind, figures in self.kinds.items()},
            "overall": asdict(self.overall),
            "any_kind": asdict(self.any_kind),
            "cuts": {cut: asdict(outlines) for cut, outlines in self.cuts.items()},
            "worst": [{"image": str(bad.truth.picture), **bad.mistakes._asdict()} for bad in self.worst],
        }
