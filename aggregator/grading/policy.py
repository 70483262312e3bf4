"""A learnt policy: how far to trust each kind of finding, and when to ask a grader. It is numbers and nothing else."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from math import sumprod, tanh
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from protocol.typed_file import TypedFile
from protocol.vocabulary import Kind

RIVAL = 0.6  # a finding's second kind is in doubt if it has this share of the confidence of its first
OF_A_KIND, OF_THE_BOARD = 3, 3  # features; see adjust.py

Number = Annotated[float, Field(ge=-1e6, le=1e6)]


class Knob(NamedTuple):
    least: float
    most: float
    reach: float  # how far an action of 1 turns it

    def turned(self, value: float, action: float) -> float:
        return min(self.most, max(self.least, value + action * self.reach))


CONFIDENCE, SIZE = Knob(0, 0.75, 0.3), Knob(-25, 25, 20)
# As the fields of `Asking`. A positive action asks more often.
ASKING = Knob(0, 50, 15), Knob(0, 1, 0.35), Knob(0.05, 1.5, -0.5), Knob(0, 100, -30)


class Asking(NamedTuple):
    """When a board goes to review."""

    review_within_percent: float
    doubtful_under: float
    rival_share: float = RIVAL
    least_stake_percent: float = 0  # of the dearest grade's price: a doubt that is worth less is passed over


class Setting(NamedTuple):
    """What holds for one board."""

    by_kind: dict[Kind, tuple[float, float]]  # the least confidence, and the size margin in percent
    asking: Asking
    worth: Sequence[float] = ()  # of each grade, as a share of the dearest

    def at_stake(self, rank: int, other: int) -> bool:
        least = self.asking.least_stake_percent
        return not least or 100 * abs(self.worth[rank] - self.worth[other]) >= least

    @property
    def knobs(self) -> int:
        return 2 * len(self.by_kind) + len(ASKING)

    def turned(self, actions: Sequence[float]) -> Setting:
        """Two actions for each kind, and then those for asking."""
        each = iter(actions)
        by_kind = {
            kind: (CONFIDENCE.turned(least, next(each)), SIZE.turned(margin, next(each)))
            for kind, (least, margin) in self.by_kind.items()
        }
        return Setting(by_kind, Asking(*map(Knob.turned, ASKING, self.asking, each, strict=True)), self.worth)


@lru_cache
def unlearnt(review_within_percent: float, doubtful_under: float) -> Setting:
    return Setting({}, Asking(review_within_percent, doubtful_under))


class Trust(TypedFile):
    kind: Kind
    least_confidence: float = Field(ge=CONFIDENCE.least, le=CONFIDENCE.most, description="Under it, it is left out.")
    size_margin_percent: float = Field(ge=SIZE.least, le=SIZE.most, description="It is taken to be so much larger.")


class Layer(TypedFile):
    weights: tuple[tuple[Number, ...], ...]
    biases: tuple[Number, ...]


class Policy(TypedFile):
    """Without a network, the same setting holds for every board. A network turns it by the board's features."""

    trust: tuple[Trust, ...]
    review_within_percent: float = Field(ge=ASKING[0].least, le=ASKING[0].most)
    doubtful_under: float = Field(ge=ASKING[1].least, le=ASKING[1].most)
    rival_share: float = Field(ge=ASKING[2].least, le=ASKING[2].most)
    least_stake_percent: float = Field(ge=ASKING[3].least, le=ASKING[3].most)
    worth: tuple[Annotated[float, Field(ge=0, le=1)], ...]
    network: tuple[Layer, ...] = ()
    models: tuple[int, ...] = Field((), description="The versions whose findings it is for. Empty for any.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if Kind.UNKNOWN in self.setting.by_kind:
            raise ValueError("trust: unknown findings always go to review")
        width, fits = OF_A_KIND * len(self.setting.by_kind) + OF_THE_BOARD, True
        for layer in self.network:
            fits &= len(layer.weights) == len(layer.biases) and all(len(row) == width for row in layer.weights)
            width = len(layer.biases)
        if self.network and not (fits and width == self.setting.knobs):
            raise ValueError("network: its layers do not fit each other")
        return self

    @classmethod
    def of(cls, setting: Setting, network: Sequence[Layer] = ()) -> Self:
        trust = [
            {"kind": kind, "least_confidence": round(least, 3), "size_margin_percent": round(margin, 1)}
            for kind, (least, margin) in setting.by_kind.items()
        ]
        asking = {name: round(value, 3) for name, value in setting.asking._asdict().items()}
        return cls.model_validate({"trust": trust, "worth": setting.worth, "network": network} | asking)

    @cached_property
    def setting(self) -> Setting:
        by_kind = {each.kind: (each.least_confidence, each.size_margin_percent) for each in self.trust}
        return Setting(by_kind, Asking(*(getattr(self, name) for name in Asking._fields)), self.worth)

    def suits(self, models: Iterable[int]) -> bool:
        """What it has learnt of one model's mistakes would be wrong of another's."""
        return not self.models or all(model in self.models for model in models)

    def actions(self, features: Sequence[float]) -> Sequence[float]:
        """In plain Python: for so few numbers that is as quick as NumPy, and does not depend on its build."""
        values = features
        for depth, layer in enumerate(self.network):
            inputs = [max(0.0, value) for value in values] if depth else values
            values = [sumprod(row, inputs) + bias for row, bias in zip(layer.weights, layer.biases, strict=True)]
        return [tanh(value) for value in values]
