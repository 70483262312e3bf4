"""Availability as a table."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from aggregator.yard.availability import Availability, Freshness, Uptime


class AvailabilityRow(BaseModel):
    kind: Literal["line", "pile", "node"]
    name: str
    since: datetime
    until: datetime
    data: Freshness | None = None
    uptime: Uptime | None = None


def availability_rows(whole: Availability) -> list[AvailabilityRow]:
    return [
        *(
            AvailabilityRow(kind=it.kind, name=it.name, since=whole.since, until=whole.until, data=it)
            for it in whole.data
        ),
        *(
            AvailabilityRow(kind="node", name=it.name, since=whole.since, until=whole.until, uptime=it)
            for it in whole.nodes
        ),
    ]
