"""Keeps each node's newest previews."""

from collections.abc import Mapping

from sqlalchemy import Connection, Table, select
from sqlalchemy.dialects.sqlite import insert

from aggregator.store.tables import previews, quarantine, reports

KEPT_PREVIEWS = 2000
MAX_PREVIEW_BYTES = 500_000


def keep_previews(db: Connection, node_id: int, stream: int, jpegs: Mapping[int, bytes]) -> list[int]:
    """The sequences that need not come again. A preview that has overtaken its report must."""

    def ids_in(table: Table) -> dict[int, int]:
        theirs = table.c.node_id == node_id, table.c.stream == stream, table.c.sequence.in_(jpegs)
        return dict(db.execute(select(table.c.sequence, table.c.id).where(*theirs)).all())

    stored = ids_in(reports)
    rows = [
        {"id": report_id, "node_id": node_id, "jpeg": jpegs[sequence]}
        for sequence, report_id in stored.items()
        if len(jpegs[sequence]) <= MAX_PREVIEW_BYTES
    ]
    if rows:
        db.execute(insert(previews).on_conflict_do_nothing(), rows)
        own = previews.c.node_id == node_id
        newest_spare = select(previews.c.id).where(own).order_by(previews.c.id.desc()).offset(KEPT_PREVIEWS).limit(1)
        db.execute(previews.delete().where(own, previews.c.id <= newest_spare.scalar_subquery()))
    return [*stored, *ids_in(quarantine)]
