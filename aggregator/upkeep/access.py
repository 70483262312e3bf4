"""Who may get in, carried across a restore: going back in time must not undo a revocation, or lock out a new key."""

from sqlalchemy import Connection, select

from aggregator.ingest.streams import Loss, Streams
from aggregator.store import lines
from aggregator.store.enrolment import Enrolment, enrol, enrolled, named
from aggregator.store.orders import amending, orders_of
from aggregator.store.statements import append
from aggregator.store.tables import nodes, places, sessions, site, sorters, streams, tokens


class Access:
    def __init__(self, db: Connection) -> None:
        self._site = db.execute(select(*site.c["network", "secret", "share_group", "authority"])).mappings().one()
        self._tokens = (
            db.execute(select(*tokens.c["name", "role", "digest", "password", "created_ms"])).mappings().all()
        )
        self._nodes = [(node, orders_of(db, node.id)) for node in enrolled(db)]
        self._streams = db.execute(
            select(streams.c.node_id, streams.c.stream, streams.c.highest, streams.c.captured_ms)
        ).all()
        self._sorters = db.execute(select(sorters.c.name, sorters.c.key, places.c.name).join(places)).all()

    def reinstate(self, db: Connection) -> None:
        """Unless the backup is of another site, or was put back into a folder that had only been set up afresh."""
        if db.scalar(select(site.c.share_group)) != self._site["share_group"]:
            return
        db.execute(site.update().values(**self._site))
        for table in (sessions, tokens, sorters):
            db.execute(table.delete())
        append(db, tokens, [dict(token) for token in self._tokens])
        known, had = {node.name: node for node in enrolled(db)}, Streams(db, [])
        for node, orders in self._nodes:
            if (old := known.get(node.name)) is None or (old.place_id != node.place_id and old.place != node.place):
                enrol(db, Enrolment(node.name, node.subject, node.place, node.scale, True, node.face), node.created_ms)
            for node_id, stream, highest, at_ms in self._streams if node.revoked_ms else ():
                if node_id == node.id:  # it will never send them again, nor say so
                    had.of(named(db, node.name), stream).lose(1, highest, Loss.RESTORED, at_ms)
            keys = {"key": node.key, "next_key": node.next_key, "revoked_ms": node.revoked_ms}
            db.execute(nodes.update().where(nodes.c.name == node.name).values(keys))
            with amending(db, named(db, node.name).id) as its:
                its.key_salt, its.authority, its.replaces[:] = orders.key_salt, orders.authority, orders.replaces
        had.save()
        for name, key, line in self._sorters:
            if line_id := lines.ids_by_name(db).get(line.casefold()):
                db.execute(sorters.insert().values(name=name, key=key, place_id=line_id))
