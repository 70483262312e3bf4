"""The pictures that show one log, spread over its time in the pile."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from aggregator.fusion.layout import Layout
from aggregator.fusion.state import DAY_MS
from aggregator.looks import BOX, Rectangle
from aggregator.yard.intervals import Span
from aggregator.yard.paging import to_time
from aggregator.yard.previews import Photograph, photographs
from aggregator.yard.scenes import camera_names, layout_on
from protocol.log_states import LogState

MOST_CROPS = 12
MOST_CHANGES = 6
MOST_DAYS_TRIED = 24  # on some it was hidden


class Evidence(BaseModel):
    at: datetime
    node: str
    preview: str = Field(description="The address of a small JPEG of the whole picture.")
    width: int = Field(description="Of the picture that `box` is in. The preview may be smaller.")
    height: int
    box: Rectangle = Field(description=BOX)
    state: LogState = Field(description="At the end of that day.")


def evidence_of(db: Connection, pile_id: int, number: int, stay: Span, changes_ms: list[int]) -> list[Evidence]:
    """Oldest first, and one a day at most."""
    names, by_day = camera_names(db, pile_id), defaultdict[int, list[Photograph]](list)
    for each in photographs(db, names, *stay):
        by_day[each.captured_ms // DAY_MS].append(each)
    crops = (
        _crop(layout, number, by_day[day], names)
        for day in islice(dict.fromkeys(_most_telling(list(by_day), changes_ms)), MOST_DAYS_TRIED)
        if (layout := layout_on(db, pile_id, day))
    )
    return sorted(islice(filter(None, crops), MOST_CROPS), key=lambda crop: crop.at)


def _most_telling(days: list[int], changes_ms: list[int]) -> Iterator[int]:
    """The first and the last, those on which its state changed, and then ever more between them."""
    yield from days[:1] + days[-1:]
    yield from (day for at_ms in changes_ms[-MOST_CHANGES:] if (day := at_ms // DAY_MS) in days)
    for parts in (2, 4, 8, 16, 32) if days else ():
        yield from (days[len(days) * part // parts] for part in range(1, parts, 2))


def _crop(layout: Layout, number: int, taken: list[Photograph], names: dict[int, str]) -> Evidence | None:
    """From the camera that sees it largest."""
    if (log := next((log for log in layout.logs if log.number == number), None)) is None:
        return None
    fitting = {
        each.node: each
        for each in taken
        if each.node in log.seen_by and each.view_id == layout.frames[each.node].view_id
    }
    if not fitting:
        return None
    node = max(fitting, key=lambda each: min(log.boxes[each][2:]))
    return Evidence(
        at=to_time(fitting[node].captured_ms),
        node=names[node],
        preview=fitting[node].url,
        width=layout.frames[node].width,
        height=layout.frames[node].height,
        box=log.boxes[node],
        state=log.state,
    )
