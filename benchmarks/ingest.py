"""Reports stored for each CPU-second of a real `serve --listen`, from Mosquitto, against the usual design.

All of the aggregator's process counts: TLS, MQTT, signatures, grading, receipts, heartbeats and its other chores.
"""

import argparse
import asyncio
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import psutil
from sqlalchemy import ColumnElement, Table, func, select

from aggregator.broker.logins import AGGREGATOR_LOGIN, aggregator_password
from aggregator.store.database import Database, now_ms
from aggregator.store.enrolment import Enrolment, enrol
from aggregator.store.network import network_of
from aggregator.store.tables import boards, pile_looks, piles
from benchmarks import usual
from benchmarks.crowd import Crowd, Member
from benchmarks.meters import peak_mb
from edge_node.vision.model import Model
from edge_node.vision.pipeline import Pipeline
from protocol import codec
from protocol.mqtt import Broker, Connection
from protocol.vocabulary import Look, Subject
from simulator.boards import SCALE, render_board
from simulator.postgres import Cluster
from tests.support.processes import Site, eventually

USUAL_ROUNDS = 15  # through the looks
# Reports from each node, and the seconds over which they are made.
CASES = {"a backlog": (200, 0), "an overload": (300, 15), "a busy yard": (60, 30), "a backlog, again": (400, 0)}


class Load(NamedTuple):
    cost_s: np.ndarray  # of a report: in the aggregator, and in the database's server
    usual_s: np.ndarray
    a_message: float  # reports
    stored: int  # these three are since the start
    sent: int
    megabytes: float


def rendered_looks(how_many: int, seed: int = 0) -> list[Look]:
    pipeline, rng = Pipeline(Model.load(Subject.BOARD)), np.random.default_rng(seed)
    return [pipeline(render_board(rng, 480).pixels) for _ in range(how_many)]


def cpu_s(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def metered(process: psutil.Process, cluster: Cluster | None) -> Callable[[], np.ndarray]:
    """The CPU seconds so far of that process, and of the database's server."""
    return lambda: np.array([sum(process.cpu_times()[:2]), cpu_s(cluster.processes) if cluster else 0])


def usual_cost_s(
    site: Site, broker: Broker, login: list[str], looks: list[Look], cluster: Cluster | None
) -> np.ndarray:
    reports = USUAL_ROUNDS * len(looks)
    url = cluster.new_database().replace("://", "+psycopg://") if cluster else f"sqlite:///{site.folder}/usual.db"
    given = {"url": url, "port": broker.port, "authority": broker.authority, "login": login, "reports": reports}
    process = site.start(json.dumps(given), command=[sys.executable, "-m", "benchmarks.usual"])
    findings = [[{key: getattr(each, key) for key in usual.FIELDS} for each in look.findings] for look in looks]
    process.stdout.readline()
    meter = metered(psutil.Process(process.pid), cluster)
    with Connection(broker, login[0], login[1:], "tw/1/nothing") as sender:
        eventually(lambda: sender.session)
        before = meter()
        for number in range(reports):
            sender.publish(
                usual.TOPIC, json.dumps({"at": now_ms(), "findings": findings[number % len(looks)]}).encode()
            )
        assert process.stdout.readline() == "done\n"
    spent = meter() - before
    process.kill()
    return spent / reports


def shown(cost_s: np.ndarray, usual_s: np.ndarray | None = None) -> str:
    def rate(ours: float, theirs: float | None) -> str:
        return f"{1 / max(ours, 1e-9):,.0f}" + (f" ({theirs / max(ours, 1e-9):.1f}x)" if theirs else "")

    both = f", {rate(cost_s.sum(), None if usual_s is None else usual_s.sum())} with the server's" if cost_s[1] else ""
    return f"{rate(cost_s[0], None if usual_s is None else usual_s[0])} reports a CPU-second{both}"


def loads(
    looks: list[Look], nodes: int, cases: Iterable[tuple[int, float]], on_a_server: bool = False
) -> Iterator[Load]:
    """Each case in turn, onto what those before it have stored."""
    subject = looks[0].subject
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster()) if on_a_server else None
        site = stack.enter_context(Site(Path(stack.enter_context(TemporaryDirectory()))))
        database = stack.enter_context(Database.open(site.data, cluster and cluster.new_database()))
        with database.writing() as db:
            keys = {f"n{n}": enrol(db, Enrolment(f"n{n}", subject, f"place {n}", SCALE)) for n in range(nodes)}
        site.serve("--listen", "127.0.0.1")
        with database.reading() as db:
            network, login = network_of(db), [AGGREGATOR_LOGIN, aggregator_password(db)]
        broker, aggregator = Broker.at(network.broker, network.authority), psutil.Process(site.server.pid)
        usual_s, meter = usual_cost_s(site, broker, login, looks, cluster), metered(aggregator, cluster)
        bodies = [codec.to_report(look).SerializeToString() for look in looks]
        crowd = Crowd([Member(*node, bodies, number) for number, node in enumerate(keys.items())])
        (runner := stack.enter_context(asyncio.Runner())).run(crowd.connect(broker))
        stack.callback(crowd.close)

        def rows(table: Table, *chosen: ColumnElement[bool]) -> int:
            with database.reading() as db:
                return db.scalar(select(func.count()).select_from(table).where(*chosen))

        for each, over_s in cases:
            messages, before = sum(member.messages for member in crowd.members), meter()
            runner.run(crowd.deliver(each, over_s))
            eventually(lambda: not rows(piles, piles.c.due_ms.is_not(None)))
            yield Load(
                (meter() - before) / (each * nodes),
                usual_s,
                each * nodes / (sum(member.messages for member in crowd.members) - messages),
                rows(boards if subject is Subject.BOARD else pile_looks),
                sum(member.last_sequence for member in crowd.members),
                peak_mb(aggregator.pid),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--scale", type=float, default=1, help="of each case's length")
    parser.add_argument("--only", choices=("sqlite", "postgresql"))
    options = parser.parse_args()
    looks = rendered_looks(max(5, int(200 * options.scale)))
    cases = [(max(1, int(each * options.scale)), over_s * options.scale) for each, over_s in CASES.values()]
    print(f"{sum(len(look.findings) for look in looks) / len(looks):.1f} findings a report")
    for kind in [options.only] if options.only else ("sqlite", "postgresql"):
        for at, (case, load) in enumerate(
            zip(CASES, loads(looks, options.nodes, cases, kind == "postgresql"), strict=True)
        ):
            if not at:
                print(f"{kind}, {options.nodes} nodes\n  the usual design: {shown(load.usual_s)}")
            print(
                f"  {case}: {shown(load.cost_s, load.usual_s)}; {load.a_message:.1f} a message; "
                f"{load.stored:,} of {load.sent:,} stored; {load.megabytes:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
