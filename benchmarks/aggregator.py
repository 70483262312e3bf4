"""The answer time of every route and page, and the memory of exports, on a large site and one a twentieth its size.

Each is served by a real `serve --listen` on SQLite, while all of its nodes go on reporting from another process.
Every board is ingested and graded, from 199 simulated pictures. Five piles are ingested and folded, look by look, and
the others are copies of those, made in SQL. Past availability, alerts, gaps and changes are written directly.
"""

import argparse
import re
import ssl
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx
import numpy as np
import psutil

from aggregator.roles import Role
from aggregator.store import tokens
from aggregator.store.database import Database, now_ms
from benchmarks.big_yard.asking import API, Asking
from benchmarks.big_yard.building import Size, build
from benchmarks.big_yard.piles import KINDS
from benchmarks.big_yard.traffic import RATE
from tests.support.processes import Site

GOAL_MS, SMALLER = 200, 20
FEWEST_TIMES, PATIENCE_S = 5, 8  # a slow one is asked less often


class Timing(NamedTuple):
    p50_ms: float
    p95_ms: float
    status: int


class Served(NamedTuple):
    client: httpx.Client
    process: psutil.Process


@contextmanager
def served(folder: Path) -> Iterator[Served]:
    with Site(folder) as site:
        with Database.open(site.data) as database, database.writing() as db:
            site.token = tokens.add(db, f"benchmark {now_ms()}", Role.ADMIN)
        site.serve("--listen", "127.0.0.1")
        nodes = site.start(site.data, command=[sys.executable, "-m", "benchmarks.big_yard.traffic"])
        assert nodes.stdout.readline() == "connected\n"
        trusted = ssl.create_default_context(cafile=site.data / "authority.crt")
        with httpx.Client(base_url=site.url, verify=trusted, trust_env=False, timeout=600) as client:
            client.get("/signin", params={"token": site.token})
            signed_in = "; ".join(map("=".join, client.cookies.items()))
            client.headers["Cookie"] = signed_in  # and no other, so that a link to another language does not stick
            yield Served(client, psutil.Process(site.server.pid))
        assert nodes.poll() is None, "the nodes stopped reporting"
        site.server.terminate()
        site.server.wait()


def timed(client: httpx.Client, address: str, times: int) -> Timing:
    taken_s = list[float]()
    while len(taken_s) < times and (len(taken_s) < FEWEST_TIMES or sum(taken_s) < PATIENCE_S):
        taken_s.append((answer := client.get(address)).elapsed.total_seconds())
    return Timing(*1000 * np.percentile(taken_s, [50, 95]), answer.status_code)


def counted(client: httpx.Client) -> np.ndarray:
    """Seconds, reports stored and messages taken."""
    text = client.get("/metrics").text
    totals = (re.search(rf"^timberwatch_{name}_total (.+)", text, re.MULTILINE)[1] for name in ("reports", "messages"))
    return np.array([time.monotonic(), *map(float, totals)])


def answer_times(client: httpx.Client, times: int, only: str) -> dict[str, Timing]:
    asking = Asking(client)
    asked, before = asking.routes() | asking.pages(), counted(client)
    timings = {name: timed(client, address, times) for name, address in asked.items() if re.search(only, name)}
    seconds, reports, messages = counted(client) - before
    print(
        f"  meanwhile it stored {reports / seconds:.1f} reports, and took {messages / seconds:.0f} messages, a second"
    )
    print(f"  filters not tried: {', '.join(sorted(asking.left_out)) or 'none'}", flush=True)
    return timings


def export(site: Served, name: str) -> str:
    started, size = time.monotonic(), 0
    before = peak = site.process.memory_info().rss
    with site.client.stream("GET", f"{API}/{name}") as answer:
        for part in answer.raise_for_status().iter_raw():
            size, peak = size + len(part), max(peak, site.process.memory_info().rss)
    grown = f"the server grew by {(peak - before) / 1e6:.0f} MB at most, from {before / 1e6:.0f}"
    return f"  {name}: {size / 1e6:,.1f} MB in {time.monotonic() - started:.0f} s; {grown}"


def show(small: dict[str, Timing], large: dict[str, Timing]) -> None:
    print(f"{'large, ms':>14}{'small, ms':>14}{'ratio':>7}\n" + f"{'p50':>7}{'p95':>7}" * 2 + f"{'p50':>7}")
    answered = {name: timing for name, timing in large.items() if timing.status == 200}
    for name, timing in sorted(answered.items(), key=lambda each: -each[1].p95_ms):
        other = small.get(name)
        compared = f"{other.p50_ms:7.0f}{other.p95_ms:7.0f}{timing.p50_ms / other.p50_ms:7.1f}" if other else " " * 21
        print(f"{timing.p50_ms:7.0f}{timing.p95_ms:7.0f}{compared}  {name}")
    print(
        f"{sum(timing.p95_ms < GOAL_MS for timing in answered.values())} of {len(answered)} are under {GOAL_MS} ms at p95"
    )
    for name in sorted(large.keys() - answered.keys()):
        print(f"not counted, since it answered {large[name].status}: {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boards", type=int, default=1_000_000)
    parser.add_argument("--piles", type=int, default=500, help=f"a multiple of {len(KINDS)}")
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build the sites there, unless they are there already")
    parser.add_argument("--times", type=int, default=20, help="that each is asked; 0 times none")
    parser.add_argument("--only", default="", metavar="PATTERN", help="of the routes and pages to time")
    parser.add_argument("--exports", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    kinds = max(1, options.piles // len(KINDS))
    sizes = {
        "small": Size(
            max(options.boards // SMALLER, 4 * options.days), len(KINDS) * max(1, kinds // SMALLER), options.days
        ),
        "large": Size(options.boards, len(KINDS) * kinds, options.days),
    }
    with ExitStack() as stack:
        root, timings = options.keep or Path(stack.enter_context(TemporaryDirectory())), []
        folders = {size: root.absolute() / "-".join(map(str, size)) for size in sizes.values()}
        for size, folder in folders.items():
            if not (folder / "data").exists():
                build(folder / "data", size)
        for size in sizes.values() if options.times else ():
            print(f"{size}, with {RATE}", flush=True)
            with served(folders[size]) as site:
                timings.append(answer_times(site.client, options.times, options.only))
        if timings:
            show(*timings)
        for size in sizes.values() if options.exports else ():
            print(size, flush=True)
            for name in ("boards.csv", "boards.xlsx"):
                with served(folders[size]) as site:  # afresh, or memory that is free again would hide its growth
                    print(export(site, name), flush=True)


if __name__ == "__main__":
    main()
