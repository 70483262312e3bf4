"""The small pictures that nodes send after some of their reports."""

from sqlalchemy import Connection, select

from aggregator.store.tables import previews

PREVIEW = "The address of a small JPEG of the whole picture, if the node sent one and it is still kept."


def preview_url(report_id: int | None, captured_ms: int) -> str | None:
    """The time keeps a browser from showing its cached picture of another database's report with this id."""
    return f"/api/v1/previews/{report_id}?at={captured_ms}" if report_id else None


def get_preview(db: Connection, report_id: int) -> bytes | None:
    jpeg: bytes | None = db.scalar(select(previews.c.jpeg).where(previews.c.id == report_id))
    return jpeg
