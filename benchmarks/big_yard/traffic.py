"""Every node of a served site goes on where it left off, over MQTT with TLS, until this process is ended."""

import asyncio
import sys
from itertools import count
from pathlib import Path

from sqlalchemy import Connection, func, select

from aggregator.store.database import Database
from aggregator.store.enrolment import Enrolled, enrolled
from aggregator.store.network import network_of
from aggregator.store.tables import pile_looks, reports
from benchmarks.big_yard.sending import STREAM
from benchmarks.crowd import Crowd, Member
from protocol import wire_pb2 as wire
from protocol.mqtt import Broker
from protocol.vocabulary import Subject

TICKS_A_SECOND = 10
EVERY_S = {Subject.BOARD: 1, Subject.PILE: 600}
RATE = "a board a second on each line, a full look at each pile in 10 minutes, and each node's heartbeat in 10 s"


def _bodies(db: Connection, node: Enrolled) -> list[bytes]:
    """Its latest boards, or its pile as it last was."""
    own = select(reports.c.body).where(reports.c.node_id == node.id, reports.c.stream == STREAM)
    latest = own.order_by(reports.c.sequence.desc()).limit(200)
    if node.subject is Subject.PILE:
        latest = latest.join(pile_looks).where(pile_looks.c.usable, pile_looks.c.base_sequence.is_(None)).limit(1)
    parsed = [wire.Report.FromString(body) for body in db.scalars(latest)]
    for report in parsed:
        report.ClearField("captured")
    return [report.SerializeToString() for report in parsed]


def _member(db: Connection, node: Enrolled) -> Member:
    member = Member(node.name, node.key, _bodies(db, node), node.id, STREAM)
    member.look_interval_ms = node.heartbeat.look_interval_ms
    member.last_sequence = db.scalar(
        select(func.max(reports.c.sequence)).where(reports.c.node_id == node.id, reports.c.stream == STREAM)
    )
    return member


async def report(data: Path) -> None:
    with Database.open(data) as database, database.reading() as db:
        some, network = enrolled(db), network_of(db)
        crowd = Crowd([_member(db, node) for node in some])
    await crowd.connect(Broker.at(network.broker, network.authority))
    print("connected", flush=True)
    loop = asyncio.get_running_loop()
    started = loop.time()
    for tick in count():
        for node, member in zip(some, crowd.members, strict=True):
            if (tick + 7919 * node.place_id) % (TICKS_A_SECOND * EVERY_S[node.subject]) == 0:
                member.put(1)
            member.tick()
        await asyncio.sleep(started + (tick + 1) / TICKS_A_SECOND - loop.time())


if __name__ == "__main__":
    asyncio.run(report(Path(sys.argv[1])))
