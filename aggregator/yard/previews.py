"""The small pictures that nodes send after some of their reports."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, select

from aggregator.store.piles import AFTER_EVERYTHING_MS
from aggregator.store.tables import pile_looks, previews

PREVIEW = "The address of a small JPEG of the whole picture, if the node sent one and it is still kept."


class Photograph(NamedTuple):
    """The preview of a usable look at a pile."""

    id: int
    node: int
    view_id: int
    captured_ms: int

    @property
    def url(self) -> str:
        return preview_url(self.id, self.captured_ms) or ""


def photographs(
    db: Connection, nodes: Iterable[int], since_ms: int = 0, until_ms: int = AFTER_EVERYTHING_MS
) -> list[Photograph]:
    """Oldest first. Those at either time are included."""
    query = select(previews.c.id, previews.c.node_id, *pile_looks.c["view_id", "captured_ms"])
    query = query.join(pile_looks, pile_looks.c.id == previews.c.id).where(previews.c.node_id.in_(list(nodes)))
    query = query.where(pile_looks.c.usable, pile_looks.c.captured_ms.between(since_ms, until_ms))
    return list(map(Photograph._make, db.execute(query.order_by(pile_looks.c.captured_ms, previews.c.id)).all()))


def preview_url(report_id: int | None, captured_ms: int) -> str | None:
    """The time keeps a browser from showing its cached picture of another database's report with this id."""
    return f"/api/v1/previews/{report_id}?at={captured_ms}" if report_id else None


def get_preview(db: Connection, report_id: int) -> bytes | None:
    jpeg: bytes | None = db.scalar(select(previews.c.jpeg).where(previews.c.id == report_id))
    return jpeg
