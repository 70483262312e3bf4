"""The yard and this aggregator, for Prometheus."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import PROCESS_COLLECTOR, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from aggregator.grading.rule_set import RuleSet
from aggregator.store.database import Database, now_ms
from aggregator.yard import nodes, piles
from aggregator.yard.summary import summarise

# The name after timberwatch_node_, the field of a node, what it is multiplied by, and its meaning.
OF_A_NODE = (
    ("backlog_reports", "backlog", 1, "Waiting in its outbox."),
    ("temperature_celsius", "temperature_c", 1, "Of its processor."),
    ("disk_free_bytes", "disk_free_mb", 1e6, "Where its outbox is."),
    ("clock_offset_seconds", "clock_offset_s", 1, "Its clock less the aggregator's."),
    ("lost_reports", "lost_reports", 1, "Known never to have arrived."),
    ("quarantined_reports", "quarantined_reports", 1, "Signed, but not readable."),
    ("rejected_messages", "rejected_messages", 1, "Forged or malformed, in its name."),
    ("failed_pictures", "failed_pictures", 1, "Since its program started."),
    ("missed_frames", "missed_frames", 1, "Since its program started."),
)


@dataclass
class Counters:
    """Of this process."""

    messages: int = 0
    reports: int = 0
    dropped_messages: int = 0
    failed_batches: int = 0
    behind_s: float = 0
    connected: bool = False


@dataclass
class Metrics:
    database: Database
    rules: RuleSet
    counters: Counters

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        own = self.counters
        yield from PROCESS_COLLECTOR.collect()
        yield CounterMetricFamily("timberwatch_messages", "Taken from the broker.", own.messages)
        yield CounterMetricFamily("timberwatch_reports", "Stored.", own.reports)
        yield CounterMetricFamily(
            "timberwatch_dropped_messages", "In an overload; they come again.", own.dropped_messages
        )
        yield CounterMetricFamily("timberwatch_failed_batches", "Not stored; they come again.", own.failed_batches)
        yield _gauge("ingest_delay_seconds", "From arrival to commit, for the latest batch.", own.behind_s)
        yield _gauge("broker_connected", "1 while this aggregator is.", own.connected)
        yield from self._stored()

    def _stored(self) -> Iterable[Metric]:
        with self.database.reading() as db:
            watched = piles.watched_piles(db, now := now_ms())
            yard = summarise(db, self.rules, now, watched)
            fleet = {node.name: node for node in nodes.list_nodes(db, now).items if node.status != "revoked"}
        yield _gauge("open_alerts", "Now.", yard.open_alerts)
        yield _gauge("unattributed_messages", "In the name of no enrolled node.", yard.nodes.unattributed_messages)
        yield _labelled(
            "boards", "Ever graded.", "grade", yard.boards.by_grade | {"not judged": yard.boards.not_judged}
        )
        yield _labelled("pile_logs", "At its latest count.", "pile", {pile.name: pile.log_count for pile in watched})
        yield _labelled("pile_fresh", "1 if that count is.", "pile", {pile.name: pile.fresh for pile in watched})
        up = {name: node.status in ("online", "asleep") for name, node in fleet.items()}
        yield _labelled("node_up", "1 if it is online or asleep.", "node", up)
        for metric, field, factor, meaning in OF_A_NODE:
            values = {name: (value := getattr(node, field)) and value * factor for name, node in fleet.items()}
            yield _labelled(f"node_{metric}", meaning, "node", values)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"timberwatch_{name}", meaning, value)


def _labelled(name: str, meaning: str, label: str, values: Mapping[str, float | None]) -> Metric:
    """What is not known is left out."""
    family = GaugeMetricFamily(f"timberwatch_{name}", meaning, labels=[label])
    for key, value in values.items():
        if value is not None:
            family.add_metric([key], value)
    return family
