"""Nodes' backlogs, through Mosquitto into a real `serve --listen` on SQLite. Ten times the size is as many nodes."""

from collections.abc import Callable
from functools import partial

from benchmarks.ingest import loads, rendered_looks
from benchmarks.overview.inputs import Inputs
from benchmarks.overview.rows import Cost, Row, faster
from protocol.vocabulary import Look
from tests.support.piles import seen, stacked


def _boards(inputs: Inputs) -> list[Look]:
    return rendered_looks(100, inputs.seed)


def _pile(inputs: Inputs) -> list[Look]:
    return [seen(stacked(200, inputs.seed))] * 4


def _backlog(looks: Callable[[Inputs], list[Look]], nodes: int, each: int, inputs: Inputs, times: int) -> Cost:
    (load,) = loads(inputs.once(looks), times * nodes, [(each, 0)])
    assert load.stored == load.sent, f"{load.stored} of {load.sent} reports were stored"
    return Cost(load.sent * float(load.cost_s[0]), load.megabytes, load.sent * float(load.usual_s[0]))


ROWS = [
    Row("MQTT: ingest, 100 nodes of 200 boards", partial(_backlog, _boards, 100, 200), "the usual design", faster(10)),
    Row("MQTT: fusion, 5 piles of 20 looks", partial(_backlog, _pile, 5, 20), "the usual design"),
]
