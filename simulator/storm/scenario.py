"""A storm's file: its nodes, and what befalls them when."""

from pathlib import Path
from random import Random
from typing import Self

from pydantic import Field, model_validator

from protocol.signing import NODE_NAME, NODE_NAME_RULE
from protocol.typed_file import TypedFile
from protocol.vocabulary import Keyword

SHIPPED = {path.stem: path for path in sorted((Path(__file__).parent / "scenarios").glob("*.toml"))}
LONGEST_S = 6 * 3600


class Kind(Keyword):
    KILL_NODE = "kill_node"
    FILL_NODE_DISK = "fill_node_disk"
    CORRUPT_OUTBOX = "corrupt_outbox"
    DESTROY_OUTBOX = "destroy_outbox"
    MOVE_CLOCK = "move_clock"
    DROP_LINK = "drop_link"
    LOSE_MESSAGES = "lose_messages"
    DELAY_LINK = "delay_link"
    FORGE = "forge"
    REPLAY = "replay"
    OVERSIZE = "oversize"
    MALFORM = "malform"
    KILL_BROKER = "kill_broker"
    KILL_AGGREGATOR = "kill_aggregator"
    FREEZE_AGGREGATOR = "freeze_aggregator"
    RESTART_DATABASE = "restart_database"
    FILL_DATABASE_DISK = "fill_database_disk"

    @property
    def has_a_node(self) -> bool:
        return list(Kind).index(self) < list(Kind).index(Kind.KILL_BROKER)


class Store(Keyword):
    SQLITE = "sqlite"
    POSTGRESQL = "postgresql"


class Feed(Keyword):
    CAMERA = "camera"  # its moments cannot be had again
    FILES = "files"


class Watcher(TypedFile):
    name: str = Field(description="As faults name it.")
    source: Feed = Field(default=Feed.CAMERA, description="Files can be read again, and a camera's moments cannot.")
    reports_per_s: float = Field(default=20, ge=0.1, le=500, description="How fast its boards pass.")
    outbox_mb: float = Field(default=256, ge=0.01, le=10_000, description="How much its outbox may hold.")


class Fault(TypedFile):
    kind: Kind = Field(description="What happens.")
    at_s: float = Field(ge=0, le=LONGEST_S, description="It waits for any other fault of the same process or link.")
    for_s: float = Field(default=3, ge=0, le=3600, description="How long it lasts.")
    node: str | None = Field(default=None, description="For a fault of a node or its link.")
    share: float = Field(default=0.3, ge=0, le=1, description="Of the messages, that `lose_messages` loses.")
    by_s: float = Field(default=2, ge=-1e9, le=1e9, description="The delay, or how far a clock is moved.")


class Scenario(TypedFile):
    seconds: float = Field(ge=1, le=LONGEST_S, description="How long it runs, for up to five million reports.")
    database: Store = Field(default=Store.SQLITE, description="For PostgreSQL, it starts a server of its own.")
    nodes: tuple[Watcher, ...] = Field(min_length=1, max_length=32, description="Each is a real process.")
    faults: tuple[Fault, ...] = Field(default=(), description="At times of your choice.")
    random_faults: int = Field(default=0, ge=0, le=10_000, description="Spread evenly, and through all kinds in turn.")
    longest_fault_s: float = Field(default=6, ge=0.1, le=3600, description="Of the random ones.")
    least_reports: int = Field(default=1, ge=0, description="With fewer, the run fails.")
    availability_within_points: float = Field(
        default=1, gt=0, le=100, description="Of the ledger's figure, or the run fails."
    )

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        names = [node.name for node in self.nodes]
        if wrong := [name for name in names if not NODE_NAME.fullmatch(name)]:
            raise ValueError(f"nodes: the name {wrong[0]} must be {NODE_NAME_RULE}")
        if len({name.casefold() for name in names}) < len(names):
            raise ValueError("nodes: two have the same name")
        if sum(node.reports_per_s for node in self.nodes) * self.seconds > 5e6:
            raise ValueError("seconds: that makes over 5 million reports, which the ledger cannot hold")
        for number, fault in enumerate(self.faults, 1):
            if fault.kind.has_a_node and fault.node not in names:
                raise ValueError(f"faults no. {number} node: {fault.kind} needs one of {', '.join(names)}")
            if fault.node and not fault.kind.has_a_node:
                raise ValueError(f"faults no. {number} node: {fault.kind} takes none")
            if fault.at_s >= self.seconds:
                raise ValueError(f"faults no. {number} at_s: is not before the end, at {self.seconds:g} s")
            if fault.kind is Kind.DELAY_LINK and not 0 < fault.by_s <= 60:
                raise ValueError(f"faults no. {number} by_s: a delay must be over 0, and 60 at most")
        return self

    def every_fault(self, rng: Random) -> list[Fault]:
        """In order. The random ones go through all kinds before any comes again, and are spread evenly."""
        kinds: list[Kind] = []
        while len(kinds) < self.random_faults:
            kinds += rng.sample(list(Kind), len(Kind))
        drawn = [
            Fault(
                kind=kind,
                at_s=0.95 * self.seconds * (number + rng.random()) / self.random_faults,
                for_s=self.longest_fault_s * rng.uniform(0.2, 1),
                node=rng.choice(self.nodes).name if kind.has_a_node else None,
                by_s=rng.choice((-1, 1)) * 10 ** rng.uniform(0, 8) if kind is Kind.MOVE_CLOCK else rng.uniform(0.3, 3),
            )
            for number, kind in enumerate(kinds[: self.random_faults])
        ]
        return sorted([*self.faults, *drawn], key=lambda fault: fault.at_s)
