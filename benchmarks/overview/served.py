"""The API, pages and exports of a yard that is served over HTTPS while its nodes go on reporting."""

from functools import partial

from benchmarks.aggregator import GOAL_MS, Served, served
from benchmarks.big_yard.asking import API
from benchmarks.big_yard.timing import cpu_clock, timed
from benchmarks.meters import forget_peak, peak_mb, python
from benchmarks.overview.inputs import YARD, Inputs, yard
from benchmarks.overview.rows import Cost, Row, within

TIMES, EMPTY = 7, "/healthz"
COMPARISON = "lots/{lot}/comparison?a=gost&b=en"
ROUTES = "yard", "piles", "piles/{pile}", "boards", "nodes", "availability", "alerts", "lots", COMPARISON
PAGES = "", "piles", "piles/{pile}", "boards", "review", "nodes", "yield", "reports/availability", COMPARISON
DUMPING = """
import csv, sqlite3, sys
csv.writer(sys.stdout).writerows(sqlite3.connect(sys.argv[1]).execute("SELECT * FROM boards"))
"""


def _site(inputs: Inputs, times: int) -> tuple[Served, dict[str, int]]:
    """And the ids of a pile and a lot."""
    site = inputs.stack.enter_context(served(inputs.once(yard, times)))
    lists = {name: site.client.get(f"{API}/{name}s").json()["items"] for name in ("pile", "lot")}
    return site, {name: items[len(items) // 2]["id"] for name, items in lists.items()}


def _answer(address: str, inputs: Inputs, times: int) -> Cost:
    """The median of the server's CPU time."""
    (client, process), ids = inputs.once(_site, times)
    forget_peak(process.pid)
    found = timed(client, cpu_clock(process.pid), {address: address.format_map(ids), EMPTY: EMPTY}, TIMES)
    return Cost(found[address].cpu_ms / 1000, peak_mb(process.pid), found[EMPTY].cpu_ms / 1000)


def _export(name: str, inputs: Inputs, times: int) -> Cost:
    (client, process), _ = inputs.once(_site, times)
    forget_peak(process.pid)
    before_s = (cpu_s := cpu_clock(process.pid))()
    client.get(f"{API}/{name}")
    spent_s, database = cpu_s() - before_s, inputs.once(yard, times) / "data/timberwatch.db"
    return Cost(spent_s, peak_mb(process.pid), python("-c", DUMPING, database).cpu_s)


ROWS = [
    *(
        Row(
            f"{interface}: /{it.partition('?')[0]}",
            partial(_answer, f"{root}/{it}"),
            EMPTY,
            within(GOAL_MS / 1000),
        )
        for interface, root, addresses in (("REST", API, ROUTES), ("Pages", "", PAGES))
        for it in addresses
    ),
    *(
        Row(f"Exports: {name}, {YARD.boards:,} rows", partial(_export, name), "the table by csv.writer")
        for name in ("boards.csv", "boards.xlsx")
    ),
]
