"""What the advice and the alerts take for granted. The defaults are starting points, not measurements."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from aggregator.line.settings import strict
from aggregator.stock.details import Text
from protocol.log_states import LogState

Share = Annotated[float, Field(ge=0, le=1)]
Days = Annotated[int, Field(ge=1, le=3650)]


class Assumptions(BaseModel):
    model_config = strict({"currency": "EUR", "horizon_days": 21, "keeps_days_by_species": {"birch": 40}})

    currency: Text | None = Field(default=None, description="Only a label for prices and values.")
    priced_by: Literal["cylinder_m3", "gb4814_m3", "jas_m3"] = Field(
        default="cylinder_m3", description="The volume paid for."
    )
    loss_weathered: Share = Field(default=0.03, description="The share of its price that a log loses in this state.")
    loss_cracked: Share = 0.15
    loss_stained: Share = 0.30
    loss_broken: Share = 0.40
    horizon_days: Days = Field(default=30, description="Value at risk is what a pile would lose in this time.")
    keeps_days: Days = Field(default=90, description="How long logs keep after felling, whatever the weather.")
    keeps_days_by_species: dict[Text, Days] = Field(
        default={"pine": 45, "spruce": 60, "松": 45, "云杉": 60},
        description="For a species with this word in its name.",
    )
    overdue_loss_per_day: Share = Field(default=0.002, description="Of the value, for each day longer than that.")
    spread: Share = Field(
        default=0.25, description="The damage in a pile grows by at least this share of itself in the horizon."
    )
    damaged_share: Share = Field(
        default=0.1, gt=0, description="A pile counts as damaged when this share of its logs is."
    )

    rising_loss: Share = Field(
        default=0.03, gt=0, description="Alert when a pile loses this share of its value in 14 days."
    )
    least_removal: int = Field(default=3, ge=1, le=10_000, description="Alert when this many logs leave unexpectedly.")
    dark_hours: float = Field(
        default=24, gt=0, le=10_000, description="Alert after darkness, fog or glare for this long."
    )
    unusable_hours: float = Field(
        default=2, ge=0, le=10_000, description="And after any other unusable view for this long."
    )
    hidden_days: float = Field(
        default=4, ge=0, le=365, description="And when a tenth of a pile is hidden for this long."
    )
    silent_minutes: float = Field(
        default=5, ge=0, le=100_000, description="Alert when a node is offline for this long."
    )

    def loss(self, state: LogState) -> float:
        return float(getattr(self, f"loss_{state}", 0))

    def keeps(self, species: str | None) -> int:
        """The most particular name decides: "black pine" before "pine"."""
        named = [word for word in self.keeps_days_by_species if word.casefold() in (species or "").casefold()]
        return self.keeps_days_by_species[max(named, key=len)] if named else self.keeps_days


class AssumptionChanges(Assumptions):
    keeps_days_by_species: dict[Text, Days | None] = Field(  # type: ignore[assignment]
        default={}, description="These are added to the others, and null removes one."
    )
