"""A fitted model, as it is saved: plain numbers in JSON."""

from collections.abc import Sized
from enum import StrEnum
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from aggregator.importing.properties import LONGEST_NAME, Property
from protocol.errors import SetupError

MAX_INPUTS = 20
MAX_HIDDEN = 20
MAX_POINTS = 1000
MAX_MODEL_BYTES = 1_000_000
LEAST_SPREAD = 1e-9  # below which a column counts as constant
COVERAGE = 0.9

Array = NDArray[np.float64]
Real = Annotated[float, Field(ge=-1e60, le=1e60)]  # so that nothing overflows
Size = Annotated[float, Field(ge=0, le=1e60)]
Text = Annotated[str, Field(max_length=LONGEST_NAME)]
Sentences = Annotated[list[Annotated[str, Field(max_length=25_000)]], Field(max_length=100)]
PerInput = Annotated[list[Real], Field(min_length=1, max_length=MAX_INPUTS)]
PerUnit = Annotated[list[Real], Field(min_length=1, max_length=MAX_HIDDEN)]
Points = Annotated[list[Real], Field(min_length=1, max_length=MAX_POINTS)]


def figure(value: float | None) -> str:
    """With about four digits, whatever its unit."""
    if value is None:
        return "\N{EN DASH}"
    decimals = next((at for at, least in enumerate((1000, 100, 10, 0.01)) if abs(value) >= least), None)
    return f"{value:z.3g}" if decimals is None else f"{value:,.{decimals}f}"


class Method(StrEnum):
    NETWORK = "network"
    LINEAR = "linear"
    WEIGHTED_AVERAGE = "weighted_average"


class Data(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Quantity(Data):
    name: Text = Field(description="Its column's heading.")
    property: Property | None
    unit: Text = Field(description="Empty if it is not known.")
    low: Real = Field(description="The least that was seen.")
    high: Real

    @model_validator(mode="after")
    def _varies(self) -> Self:
        if self.high - self.low < LEAST_SPREAD:
            raise ValueError("must be a range")
        return self


class QualityInput(Quantity):
    weight: float = Field(ge=-1, le=1, description="In the weighted average; negative where less is better.")


class Network(Data):
    """Inputs, one layer of tanh units, and a linear output. The normalisation is folded into the weights."""

    hidden_weights: list[PerUnit] = Field(max_length=MAX_INPUTS)
    hidden_biases: PerUnit
    output_weights: PerUnit
    output_bias: Real

    def __call__(self, inputs: Array) -> Array:
        hidden: Array = inputs @ np.array(self.hidden_weights)
        hidden += self.hidden_biases
        output: Array = np.tanh(hidden) @ np.array(self.output_weights)
        return output + self.output_bias


class LinearFit(Data):
    slopes: PerInput
    intercept: Real

    def __call__(self, inputs: Array) -> Array:
        output: Array = inputs @ np.array(self.slopes)
        return output + self.intercept


class Spread(Data):
    """Half an interval's width, at a low and a high prediction."""

    at: tuple[Real, Real]
    half_width: tuple[Size, Size]

    def __call__(self, predicted: Array) -> Array:
        widths: Array = np.interp(predicted, self.at, self.half_width)
        return widths


class Cloud(Data):
    """The ellipsoid that holds the fitted pieces. Inputs can each be usual, and yet lie outside it together."""

    centre: PerInput
    axes: list[PerInput] = Field(max_length=MAX_INPUTS)

    def distance(self, inputs: Array) -> Array:
        """1 on its surface."""
        offsets: Array = inputs - np.array(self.centre)
        distances: Array = np.linalg.norm(offsets @ np.array(self.axes), axis=1)
        return distances


class Errors(Data):
    mean_relative_error: Size | None = Field(description="As a share. Null unless every target is above zero.")
    mean_absolute_error: Size
    rms_error: Size
    r: Real = Field(description="The correlation of predicted with measured.")


class SizeTried(Data):
    hidden_size: int = Field(ge=1, le=MAX_HIDDEN)
    rms_error: Size = Field(description="On the pieces that the search set aside.")


class CrossValidation(Data):
    folds: int
    network: Errors
    linear: Errors
    weighted_average: Errors
    hidden_size: int
    search: list[SizeTried] = Field(min_length=1, max_length=MAX_HIDDEN)
    interval_coverage: Size = Field(description="The share of pieces within 90% intervals made from the other folds.")

    def errors(self) -> dict[Method, Errors]:
        return {method: getattr(self, method) for method in Method}


class Description(Data):
    name: Text
    method: Method = Field(description="What it predicts with.")
    pieces: int = Field(description="How many it was fitted to.")
    target: Quantity | None = Field(description="Without one, it gives the weighted average.")
    inputs: list[QualityInput] = Field(min_length=1, max_length=MAX_INPUTS)
    cross_validation: CrossValidation | None
    warnings: Sentences = Field(description="What to know before relying on its values.")
    notes: Sentences = Field(description="How the file was read.")


class Learnt(Data):
    network: Network
    linear: LinearFit
    spread: Spread
    cloud: Cloud
    measured: Points  # a sample, for the plot
    predicted: dict[Method, Points]  # each by a fit that had not seen it


class Model(Description):
    format: Literal[1] = 1
    learnt: Learnt | None = None
    averages: Points | None = None  # a sample, for the plot of a model without a target

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        has_target = self.method is not Method.WEIGHTED_AVERAGE
        parts = self.target, self.cross_validation, self.learnt, not self.averages
        if any(bool(part) != has_target for part in parts) or not all(each.weight for each in self.inputs):
            raise ValueError("its parts do not suit its method")
        if learnt := self.learnt:
            network, cloud = learnt.network, learnt.cloud
            alike: tuple[list[Sized], ...] = (
                [self.inputs, network.hidden_weights, learnt.linear.slopes, cloud.centre, cloud.axes, *cloud.axes],
                [network.hidden_biases, network.output_weights, *network.hidden_weights],
                [learnt.measured, *(learnt.predicted.get(method, []) for method in Method)],
            )
            if any(len(set(map(len, lists))) > 1 for lists in alike):
                raise ValueError("its sizes do not agree")
        return self

    @classmethod
    def parsed(cls, content: bytes, origin: str) -> Self:
        if len(content) > MAX_MODEL_BYTES:
            raise SetupError(f"{origin}: too large for a quality model")
        try:
            return cls.model_validate_json(content.removeprefix(b"\xef\xbb\xbf"))
        except ValidationError as error:
            faults = error.errors()
            if any(fault["loc"] == ("format",) for fault in faults):
                raise SetupError(f"{origin}: written by a later version of Timberwatch; upgrade this one") from None
            cause = ": ".join(filter(None, [".".join(map(str, faults[0]["loc"]))[:100], faults[0]["msg"]]))
            raise SetupError(f"{origin}: not a model from `quality fit`, or a damaged one ({cause})") from None
