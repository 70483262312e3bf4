"""Reports stored for each CPU-second of a real `serve --listen`, from Mosquitto, against the usual design.

All of the aggregator's process counts: TLS, MQTT, signatures, grading, receipts, heartbeats and its other chores.
"""

import argparse
import asyncio
import json
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from sqlalchemy import func, select

from aggregator.broker.logins import AGGREGATOR_LOGIN, aggregator_password
from aggregator.store.database import Database, now_ms
from aggregator.store.enrolment import Enrolment, enrol
from aggregator.store.network import network_of
from aggregator.store.tables import boards
from benchmarks import usual
from benchmarks.crowd import Crowd, Member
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


def rendered_looks(how_many: int) -> list[Look]:
    pipeline, rng = Pipeline(Model.load(Subject.BOARD)), np.random.default_rng(0)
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


async def measure(looks: list[Look], nodes: int, scale: float, on_a_server: bool) -> None:
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster()) if on_a_server else None
        site = stack.enter_context(Site(Path(stack.enter_context(TemporaryDirectory()))))
        database = stack.enter_context(Database.open(site.data, cluster and cluster.new_database()))
        with database.writing() as db:
            keys = {f"n{n}": enrol(db, Enrolment(f"n{n}", Subject.BOARD, f"line {n}", SCALE)) for n in range(nodes)}
        site.serve("--listen", "127.0.0.1")
        with database.reading() as db:
            network, login = network_of(db), [AGGREGATOR_LOGIN, aggregator_password(db)]
        broker, aggregator = Broker.at(network.broker, network.authority), psutil.Process(site.server.pid)
        usual_s, meter = usual_cost_s(site, broker, login, looks, cluster), metered(aggregator, cluster)
        print(
            f"{'PostgreSQL' if cluster else 'SQLite'}, {nodes} nodes\n  the usual design: {shown(usual_s)}", flush=True
        )
        bodies = [codec.to_report(look).SerializeToString() for look in looks]
        crowd, sent = Crowd([Member(*node, bodies, number) for number, node in enumerate(keys.items())]), 0
        await crowd.connect(broker)
        stack.callback(crowd.close)
        for case, (each, over_s) in CASES.items():
            each, messages = max(1, int(each * scale)), sum(member.messages for member in crowd.members)
            before = meter()
            await crowd.deliver(each, over_s * scale)
            cost_s, sent = (meter() - before) / (each * nodes), sent + each * nodes
            messages = sum(member.messages for member in crowd.members) - messages
            with database.reading() as db:
                stored = db.scalar(select(func.count()).select_from(boards))
            print(
                f"  {case}: {shown(cost_s, usual_s)}; {each * nodes / messages:.1f} a message; "
                f"{stored:,} of {sent:,} stored; {aggregator.memory_info().rss / 1e6:.0f} MB",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--scale", type=float, default=1, help="of each case's length")
    parser.add_argument("--only", choices=("sqlite", "postgresql"))
    options = parser.parse_args()
    looks = rendered_looks(max(5, int(200 * options.scale)))
    print(f"{sum(len(look.findings) for look in looks) / len(looks):.1f} findings a report")
    for kind in [options.only] if options.only else ("sqlite", "postgresql"):
        asyncio.run(measure(looks, options.nodes, options.scale, kind == "postgresql"))


if __name__ == "__main__":
    main()
