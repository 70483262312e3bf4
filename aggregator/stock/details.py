"""What people know of a pile and a camera cannot see."""

from datetime import date
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from aggregator.store.names import MAX_LENGTH, tidied

SHORTEST_LOG_M, LONGEST_LOG_M = 0.2, 30


def _one_line(text: str) -> str:
    text = tidied(text)
    if not text or not text.isprintable():
        raise ValueError("must be printable text")
    return text


Text = Annotated[str, Field(max_length=MAX_LENGTH), AfterValidator(_one_line)]
Day = Annotated[date, Field(ge=date(1970, 1, 2), le=date(2200, 1, 1))]


class Details(BaseModel):
    """Null means not known."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    place: Text | None = Field(default=None, description="Where in the yard it lies.")
    species: Text | None = None
    log_length_m: float | None = Field(default=None, ge=SHORTEST_LOG_M, le=LONGEST_LOG_M)
    felled_on: Day | None = None
    arrived_on: Day | None = None
    price_per_m3: float | None = Field(default=None, ge=0, le=1e9, description="Of sound logs, in the yard's currency.")
    bark_mm: float = Field(default=0, ge=0, le=100, description="Its thickness, taken off each side of every diameter.")
    being_sawn: bool = Field(default=False, description="Logs are expected to leave it, so that raises no alert.")
