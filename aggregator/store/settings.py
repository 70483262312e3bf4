"""What is particular to this yard: its name, its clock, its language and its shifts."""

from datetime import time
from enum import StrEnum
from functools import cache
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from sqlalchemy import Connection, select
from tzlocal import get_localzone_name

from aggregator.stock.details import Text
from aggregator.store.tables import site

SHIFT_STEP_MINUTES = 15  # boards are summed by the quarter of an hour


class Language(StrEnum):
    ENGLISH = "en"
    CHINESE = "zh-Hans"


@cache
def time_zones() -> dict[str, str]:
    """By their names in lower case."""
    return {name.casefold(): name for name in sorted(available_timezones() - {"Factory", "localtime"})}


@cache
def _own_zone() -> str:
    try:
        return time_zones().get((get_localzone_name() or "").casefold(), "UTC")
    except LookupError, ValueError:  # the machine's settings contradict each other
        return "UTC"


def _known_zone(name: str) -> str:
    if known := time_zones().get(name.strip().casefold().replace(" ", "_")):
        return known
    raise ValueError("must be the name of a time zone, as Asia/Shanghai or Europe/Stockholm")


class Shift(BaseModel, frozen=True, extra="forbid"):
    """It lasts until the next one starts."""

    name: Text
    starts: str = Field(pattern="^([01][0-9]|2[0-3]):(00|15|30|45)$", description="On the yard's clock, as 06:00.")

    @property
    def start(self) -> time:
        return time.fromisoformat(self.starts)


def _in_order(shifts: list[Shift]) -> list[Shift]:
    if not len(shifts) == len({each.starts for each in shifts}) == len({each.name.casefold() for each in shifts}):
        raise ValueError("every shift needs a name and a start of its own")
    return sorted(shifts, key=lambda shift: shift.starts)


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        json_schema_extra={"examples": [{"name": "North mill", "time_zone": "Asia/Shanghai", "language": "zh-Hans"}]},
    )

    name: Text | None = Field(default=None, description="It heads the reports.")
    time_zone: Annotated[str, AfterValidator(_known_zone)] = Field(
        default_factory=_own_zone, description="By default that of the aggregator's machine."
    )
    language: Language | None = Field(default=None, description="Of the pages; null follows each browser.")
    shifts: Annotated[list[Shift], Field(min_length=1, max_length=8), AfterValidator(_in_order)] = [
        Shift(name="Early", starts="06:00"),
        Shift(name="Late", starts="14:00"),
        Shift(name="Night", starts="22:00"),
    ]

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)


def settings_of(db: Connection) -> Settings:
    return Settings(**db.execute(select(site.c.settings)).scalar_one())


def settle(db: Connection, changes: Settings) -> Settings:
    """Only the fields that were given change."""
    given = (each.model_dump(mode="json", exclude_unset=True) for each in (settings_of(db), changes))
    db.execute(site.update().values(settings=next(given) | next(given)))
    return settings_of(db)
