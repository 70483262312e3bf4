"""The answer time of every route and page, and the memory of exports, on a large site and one a twentieth its size.

Each is served by a real `serve --listen` on SQLite, while all of its nodes go on reporting from another process.
Four days of boards, from 67 simulated pictures, and all the looks at five piles are ingested. The other days and piles
are copies of those, made in SQL. Past availability, alerts, gaps and changes are written directly.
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

import httpx2
import numpy as np
import psutil

from aggregator.roles import Role
from aggregator.store import tokens
from aggregator.store.database import Database, now_ms
from aggregator.web.gate import SIGN_IN
from benchmarks.big_yard.asking import API, Asking
from benchmarks.big_yard.building import Size, build
from benchmarks.big_yard.crawling import pages_of
from benchmarks.big_yard.piles import KINDS
from benchmarks.big_yard.timing import Timing, cpu_clock, timed
from benchmarks.big_yard.traffic import RATE
from tests.support.processes import Site

GOAL_MS, SMALLER = 200, 20
DOWNLOADING_S = 1  # after which one is given up


class Served(NamedTuple):
    client: httpx2.Client
    process: psutil.Process


def _only_200(answer: httpx2.Response) -> None:
    """A redirection is followed, unless it shows that the session has been lost."""
    if answer.status_code != 200 and answer.headers.get("location", SIGN_IN).startswith(SIGN_IN):
        sys.exit(f"{answer.url} answered {answer.status_code}: {answer.read()[:500].decode(errors='replace')}")


@contextmanager
def served(folder: Path) -> Iterator[Served]:
    with Site(folder) as site:
        with Database.open(site.data) as database, database.writing() as db:
            site.token = tokens.add(db, f"benchmark {now_ms()}", Role.ADMIN)
        site.serve("--listen", "127.0.0.1")
        try:
            nodes = site.start(site.data, command=[sys.executable, "-m", "benchmarks.big_yard.traffic"])
            assert nodes.stdout.readline() == "connected\n"
            trusted = ssl.create_default_context(cafile=site.data / "authority.crt")
            with httpx2.Client(base_url=site.url, verify=trusted, trust_env=False, timeout=600) as client:
                client.get(SIGN_IN, params={"token": site.token})
                signed_in = "; ".join(map("=".join, client.cookies.items()))
                client.headers["Cookie"] = signed_in  # and no other, so that a link to another language does not stick
                client.event_hooks["response"], client.follow_redirects = [_only_200], True
                yield Served(client, psutil.Process(site.server.pid))
            assert nodes.poll() is None, "the nodes stopped reporting"
        finally:
            site.server.terminate()  # which also ends its broker
            site.server.wait()


def counted(client: httpx2.Client) -> np.ndarray:
    """Seconds, reports stored and messages taken."""
    text = client.get("/metrics").text
    totals = (re.search(rf"^timberwatch_{name}_total (.+)", text, re.MULTILINE)[1] for name in ("reports", "messages"))
    return np.array([time.monotonic(), *map(float, totals)])


def begin_each(client: httpx2.Client, addresses: list[str]) -> None:
    """Downloads take as long as they are long, and the stream of events has no end."""
    for address in addresses:
        with client.stream("GET", address) as answer:
            patience = time.monotonic() + DOWNLOADING_S
            if "attachment" in answer.headers.get("content-disposition", ""):
                any(time.monotonic() > patience for _ in answer.iter_raw())
    print(f"  {len(addresses)} downloads and streams were asked for once, and not timed")


def answer_times(site: Served, times: int, options: argparse.Namespace, streams: bool) -> dict[str, Timing]:
    found = (asking := Asking(site.client)).routes()
    if streams:
        begin_each(site.client, [each for each in asking.streams if re.search(options.only, each)])
    found |= pages_of(site.client) if options.pages else {}
    asked = {name: address for name, address in found.items() if re.search(options.only, name)}
    before = counted(site.client)
    timings = timed(site.client, cpu_clock(site.process.pid), asked, times)
    seconds, reports, messages = counted(site.client) - before
    print(f"  {len(asked)} addresses were asked {times} times each, in {seconds:.0f} s")
    print(
        f"  meanwhile it stored {reports / seconds:.1f} reports, and took {messages / seconds:.0f} messages, a second"
    )
    print(f"  filters not tried: {', '.join(sorted(asking.left_out)) or 'none'}", flush=True)
    return timings


def export(site: Served, name: str) -> str:
    started, size = time.monotonic(), 0
    before = peak = site.process.memory_info().rss
    with site.client.stream("GET", f"{API}/{name}") as answer:
        for part in answer.iter_raw():
            size, peak = size + len(part), max(peak, site.process.memory_info().rss)
    memory = f"the server had {before / 1e6:.0f} MB before, and {peak / 1e6:.0f} MB at most"
    return f"  {name}: {size / 1e6:,.1f} MB in {time.monotonic() - started:.0f} s; {memory}"


def show(small: dict[str, Timing], large: dict[str, Timing]) -> None:
    print(f"{'large, ms':>21}{'small, ms':>21}{'ratio':>7}\n" + f"{'p50':>7}{'p95':>7}{'CPU':>7}" * 2 + f"{'p50':>7}")
    for name, timing in sorted(large.items(), key=lambda each: -each[1].p95_ms):
        other = small.get(name)
        ratio = f"{timing.p50_ms / other.p50_ms:7.1f}" if other else " " * 28
        print("".join(f"{ms:7.0f}" for ms in (*timing, *(other or ()))) + f"{ratio}  {name}")
    print(f"{sum(timing.p95_ms < GOAL_MS for timing in large.values())} of {len(large)} are under {GOAL_MS} ms at p95")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boards", type=int, default=1_000_000)
    parser.add_argument("--piles", type=int, default=500, help=f"a multiple of {len(KINDS)}")
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build the sites there, unless they are there already")
    parser.add_argument("--times", type=int, default=20, help="that each is asked; on the small site, a quarter")
    parser.add_argument("--only", default="", metavar="PATTERN", help="of the routes and pages to time")
    parser.add_argument("--small", action=argparse.BooleanOptionalAction, default=True, help="also the small site")
    parser.add_argument("--pages", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--exports", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    kinds = max(1, options.piles // len(KINDS))
    small = Size(max(options.boards // SMALLER, 4 * options.days), len(KINDS) * max(1, kinds // SMALLER))
    sizes = [small] * options.small + [Size(options.boards, len(KINDS) * kinds)]
    with ExitStack() as stack:
        root, timings = options.keep or Path(stack.enter_context(TemporaryDirectory())), [{}]
        folders = {size: root.absolute() / "-".join(map(str, (*size, options.days))) for size in sizes}
        build({folder / "data": size for size, folder in folders.items()}, options.days)
        if options.times:
            print(f"The nodes send {RATE}.")
            for size, folder in folders.items():
                print(size, flush=True)
                with served(folder) as site:
                    times = options.times if size == sizes[-1] else max(1, options.times // 4)
                    timings.append(answer_times(site, times, options, streams=size == sizes[0]))
            show(*timings[-2:])
        for size, folder in folders.items() if options.exports else ():
            print(size, flush=True)
            for name in ("boards.csv", "boards.xlsx"):
                with served(folder) as site:  # afresh, or memory that is free again would hide its growth
                    print(export(site, name), flush=True)


if __name__ == "__main__":
    main()
