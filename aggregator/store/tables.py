"""The tables. Times are milliseconds since 1970 UTC. Every change here needs a migration."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)

RowId = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers rows by itself only for INTEGER

# One row.
site = Table(
    "site",
    metadata,
    Column("epoch", BigInteger, primary_key=True, autoincrement=False),
    Column("mqtt_port", Integer),  # where the broker last listened
    Column("unattributed_messages", BigInteger, nullable=False, default=0),  # on the topic of no enrolled node
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("created_ms", BigInteger, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("token_id", ForeignKey("tokens.id", ondelete="CASCADE"), nullable=False),
    Column("expires_ms", BigInteger, nullable=False),
)

# Saw lines (their subject is "board") and piles.
places = Table(
    "places",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("subject", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("created_ms", BigInteger, nullable=False),
    UniqueConstraint("subject", "name"),
)

nodes = Table(
    "nodes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("key", LargeBinary, nullable=False),
    Column("place_id", ForeignKey("places.id"), nullable=False, index=True),
    Column("x_mm", Float),
    Column("y_mm", Float),
    Column("created_ms", BigInteger, nullable=False),
    Column("rejected_messages", BigInteger, nullable=False, default=0),
    Column("heartbeat", LargeBinary, nullable=False, default=b""),  # the latest, as it came
    Column("first_heard_ms", BigInteger),
    Column("heard_ms", BigInteger),
    Column("online_until_ms", BigInteger, nullable=False, default=0),
)

# Ties a node's monotonic clock to ours: its latest reading, and our time when it read zero.
boots = Table(
    "boots",
    metadata,
    Column("node_id", ForeignKey("nodes.id"), primary_key=True),
    Column("boot_id", BigInteger, primary_key=True),
    Column("monotonic_ms", BigInteger, nullable=False),
    Column("booted_ms", BigInteger, nullable=False),
)

# What a full outbox dropped.
gaps = Table(
    "gaps",
    metadata,
    Column("node_id", ForeignKey("nodes.id"), primary_key=True),
    Column("stream", BigInteger, primary_key=True),
    Column("dropped_through", BigInteger, nullable=False),
    Column("lost", BigInteger, nullable=False),
)

# Every readable report, as it came. Boards and pile looks are derived from these.
reports = Table(
    "reports",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("node_id", ForeignKey("nodes.id"), nullable=False),
    Column("stream", BigInteger, nullable=False),
    Column("sequence", BigInteger, nullable=False),
    Column("captured_ms", BigInteger, nullable=False),
    Column("time_uncertain", Boolean, nullable=False),
    Column("stored_ms", BigInteger, nullable=False),
    Column("body", LargeBinary, nullable=False),
    UniqueConstraint("node_id", "stream", "sequence"),
)

quarantine = Table(
    "quarantine",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("node_id", ForeignKey("nodes.id"), nullable=False),
    Column("stream", BigInteger, nullable=False),
    Column("sequence", BigInteger, nullable=False),
    Column("stored_ms", BigInteger, nullable=False),
    Column("reason", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
    UniqueConstraint("node_id", "stream", "sequence"),
)

previews = Table(
    "previews",
    metadata,
    Column("id", RowId, ForeignKey("reports.id"), primary_key=True),
    Column("node_id", ForeignKey("nodes.id"), nullable=False),
    Column("jpeg", LargeBinary, nullable=False),
    Index(None, "node_id", "id"),
)

boards = Table(
    "boards",
    metadata,
    Column("id", RowId, ForeignKey("reports.id"), primary_key=True),
    Column("place_id", ForeignKey("places.id"), nullable=False),
    Column("captured_ms", BigInteger, nullable=False, index=True),
    Column("grade", Text, nullable=False),  # empty where the view was not usable
    Column("verdict", JSON, nullable=False),  # the grade's reasons, what was unchecked, and the rules' version
    Index(None, "place_id", "captured_ms"),
    Index(None, "grade", "captured_ms"),
)

# So that totals cost the same with a million boards as with ten.
board_counts = Table(
    "board_counts",
    metadata,
    Column("place_id", ForeignKey("places.id"), primary_key=True),
    Column("grade", Text, primary_key=True),
    Column("boards", BigInteger, nullable=False),
)

pile_looks = Table(
    "pile_looks",
    metadata,
    Column("id", RowId, ForeignKey("reports.id"), primary_key=True),
    Column("place_id", ForeignKey("places.id"), nullable=False),
    Column("node_id", ForeignKey("nodes.id"), nullable=False),
    Column("captured_ms", BigInteger, nullable=False),
    Column("log_count", Integer),  # null where the view was not usable
    Column("base_id", RowId, ForeignKey("reports.id")),  # the full report that an "unchanged" one stands for
    Index(None, "node_id", "captured_ms"),
)

# When a node was alive or heard, and when a place had a fresh look; see spans.py.
spans = Table(
    "spans",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("state", Text, nullable=False),
    Column("owner_id", Integer, nullable=False),
    Column("since_ms", BigInteger, nullable=False),
    Column("until_ms", BigInteger, nullable=False),
    Index(None, "state", "owner_id", "until_ms"),
)
