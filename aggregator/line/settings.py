"""What people know of a saw line and its lots."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from aggregator.grading.rule_set import Name, RuleSet
from aggregator.stock.details import Text
from protocol.vocabulary import Keyword

Lane = Annotated[int, Field(ge=0, le=9999)]


def strict(example: dict[str, Any]) -> ConfigDict:
    """Of a request."""
    return ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, json_schema_extra={"examples": [example]})


class LineSettings(BaseModel):
    model_config = strict({"lanes": {"Special": 1, "1": 1, "2": 2, "3": 3}, "review_lane": 4})

    lanes: dict[Name, Lane] = Field(
        default={},
        max_length=100,
        description="By grade. Without any, the best grade has lane 1, the next 2, and so on.",
    )
    default_lane: Lane = Field(
        default=0, description="For a board that was not seen whole, or whose grade has no lane."
    )
    review_lane: Lane | None = Field(
        default=None, description="For boards marked for review; null sorts them by grade."
    )
    face_wait_s: float = Field(default=2, ge=0.05, le=600, description="How long the sorter waits for a second face.")
    late_after_s: float = Field(default=2, ge=0.05, le=600, description="A command that would be later is not sent.")
    pair_by: Literal["number", "time"] = Field(
        default="number", description="`time` ignores triggers, encoders and the names of files."
    )
    pair_within_s: float = Field(default=0.3, gt=0, le=60, description="How far apart in time two faces may be seen.")
    bottom_later_s: float = Field(
        default=0, ge=-600, le=600, description="How much later than the top camera the bottom one sees a board."
    )
    bottom_later_encoder: int = Field(default=0, ge=-(2**40), le=2**40, description="The same on the encoder's count.")

    def lanes_of(self, rules: RuleSet) -> dict[str, int]:
        """Of the grades that have one."""
        if not self.lanes:
            return {grade: lane for lane, grade in enumerate(rules.ranking, 1)}
        given = {grade.casefold(): lane for grade, lane in self.lanes.items()}
        return {grade: given[grade.casefold()] for grade in rules.ranking if grade.casefold() in given}


class LotDetails(BaseModel):
    """Null means not known."""

    model_config = strict({"thickness_mm": 25, "customer": "Lind Joinery"})

    name: Text | None = None
    thickness_mm: float | None = Field(default=None, ge=1, le=1000, description="A camera cannot see it.")
    pile: Text | None = Field(default=None, description="The name of the pile that its logs came from.")
    species: Text | None = Field(default=None, description="By default that of the pile.")
    log_volume_m3: float | None = Field(
        default=None, ge=0.001, le=1e9, description="Of the logs sawn; by default what left the pile while the lot ran."
    )
    customer: Text | None = None


class StockState(Keyword):
    LOOSE = "loose"
    PACKED = "packed"
    DISPATCHED = "dispatched"


MOVES = {"pack": StockState.PACKED, "dispatch": StockState.DISPATCHED, "restock": StockState.LOOSE}
