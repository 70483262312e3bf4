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
    text,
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
    Column("assumptions", JSON, nullable=False, default={}),  # those that were changed
    Column("rules", Text),  # the version that `serve` was last given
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
    Column("face", Text, nullable=False),
    Column("created_ms", BigInteger, nullable=False),
    Column("rejected_messages", BigInteger, nullable=False, default=0),
    Column("heartbeat", LargeBinary, nullable=False, default=b""),  # the latest, as it came
    Column("first_heard_ms", BigInteger),
    Column("heard_ms", BigInteger),
    Column("online_until_ms", BigInteger, nullable=False, default=0),
    Column("blindness", JSON(none_as_null=True)),  # on a line, while its view is not usable: why, since and until when
)

# Ties a node's monotonic clock to ours: its latest reading, and our time when it read zero.
boots = Table(
    "boots",
    metadata,
    Column("node_id", ForeignKey("nodes.id"), primary_key=True),
    Column("boot_id", BigInteger, primary_key=True),
    Column("monotonic_ms", BigInteger, nullable=False),
    Column("booted_ms", BigInteger, nullable=False),
    Column("implied_ms", BigInteger, nullable=False),  # the same, by the latest heartbeat alone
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
    Column("x_mm", Float),  # the scale that a board was measured by
    Column("y_mm", Float),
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

lines = Table(
    "lines",
    metadata,
    Column("id", ForeignKey("places.id", ondelete="CASCADE"), primary_key=True),
    Column("settings", Text, nullable=False, default="{}"),  # those that were changed
)

sorters = Table(
    "sorters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("key", LargeBinary, nullable=False),
    Column("place_id", ForeignKey("places.id"), nullable=False, index=True),
)

rule_sets = Table(
    "rule_sets",
    metadata,
    Column("version", Text, primary_key=True),
    Column("content", Text, nullable=False),
    Column("created_ms", BigInteger, nullable=False),
    Column("loaded_ms", BigInteger),  # when it was last given as a file; null if it only differs from one by prices
)

# A line's lots follow each other without a gap, and a board is in the one that ran when it passed.
lots = Table(
    "lots",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("place_id", ForeignKey("places.id", ondelete="CASCADE"), nullable=False),
    Column("since_ms", BigInteger, nullable=False),
    Column("until_ms", BigInteger),  # null while it runs
    Column("details", JSON, nullable=False, default={}),
    Column("pile_id", ForeignKey("piles.id")),
    Column("rules", ForeignKey("rule_sets.version")),  # null for the usual ones
    Column("regrading", Text),  # the version that its boards are being brought to
    Index(None, "place_id", "since_ms"),
    Index(None, "place_id", "until_ms"),
)

lot_states = Table(
    "lot_states",
    metadata,
    Column("lot_id", ForeignKey("lots.id"), primary_key=True),
    Column("grade", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("at_ms", BigInteger, nullable=False),
    Column("moved_by", Text, nullable=False),
)

boards = Table(
    "boards",
    metadata,
    Column("id", RowId, ForeignKey("reports.id"), primary_key=True),  # of the face that came first
    Column("top_id", RowId),
    Column("bottom_id", RowId),
    Column("two_faced", Boolean, nullable=False),  # its line had a camera for each
    Column("mark", Text),  # these two find a board with one face for its other; see line/pairing.py
    Column("encoder", BigInteger),
    Column("place_id", ForeignKey("places.id"), nullable=False),
    Column("lot_id", Integer, nullable=False),
    Column("captured_ms", BigInteger, nullable=False, index=True),
    Column("grade", Text, nullable=False),  # empty where no view was usable
    Column("verdict", JSON, nullable=False),  # the rest of the grade; see line/sides.py
    Column("rules", Text, nullable=False),
    Column("review", Boolean, nullable=False),
    Column("face_missing", Boolean, nullable=False),
    Column("area_mm2", BigInteger),
    Column("first_grade", Text),  # these two are null until it is regraded
    Column("first_rules", Text),
    Column("lane", Integer),
    Index(None, "place_id", "captured_ms"),
    Index(None, "grade", "captured_ms"),
    Index(None, "review", "captured_ms", sqlite_where=text("review = 1")),
    Index(None, "place_id", "mark", sqlite_where=text("mark IS NOT NULL")),
    Index(None, "place_id", "encoder", sqlite_where=text("encoder IS NOT NULL")),
)

# The boards whose second face the sorter is waiting for.
sorter_waits = Table(
    "sorter_waits",
    metadata,
    Column("board_id", RowId, ForeignKey("boards.id"), primary_key=True),
    Column("due_ms", BigInteger, nullable=False, index=True),
)

# Sums over `boards`; see line/tally.py.
board_counts = Table(
    "board_counts",
    metadata,
    Column("lot_id", ForeignKey("lots.id"), primary_key=True),
    Column("rules", ForeignKey("rule_sets.version"), primary_key=True),
    Column("grade", Text, primary_key=True),
    Column("boards", BigInteger, nullable=False),
    Column("review", BigInteger, nullable=False),
    Column("face_missing", BigInteger, nullable=False),
    Column("unmeasured", BigInteger, nullable=False),
    Column("area_mm2", BigInteger, nullable=False),
)

pile_looks = Table(
    "pile_looks",
    metadata,
    Column("id", RowId, ForeignKey("reports.id"), primary_key=True),
    Column("place_id", ForeignKey("places.id"), nullable=False),
    Column("node_id", ForeignKey("nodes.id"), nullable=False),
    Column("captured_ms", BigInteger, nullable=False),
    Column("usable", Boolean, nullable=False),
    Column("view_id", BigInteger, nullable=False),
    Column("base_sequence", BigInteger),  # of the full report that an "unchanged" one stands for
    Column("has_marker", Boolean, nullable=False),
    Index(None, "node_id", "captured_ms"),
    Index(None, "place_id", "captured_ms"),
)

piles = Table(
    "piles",
    metadata,
    Column("id", ForeignKey("places.id", ondelete="CASCADE"), primary_key=True),
    Column("details", JSON, nullable=False, default={}),
    Column("dated_ms", JSON, nullable=False, default={}),  # when each of its details was last changed
    Column("sawn_until_ms", BigInteger, nullable=False, default=0),  # when it last ceased being sawn
    Column("due_ms", BigInteger, index=True),  # from when it has to be folded; null while it is up to date
    Column("digest", Text, nullable=False, default="{}"),
)


def _of_a_pile(primary_key: bool = True) -> Column[int]:
    return Column("pile_id", ForeignKey("piles.id", ondelete="CASCADE"), primary_key=primary_key, nullable=False)


# Calibrations and polygons. Rows are only added: for each view, the latest of each kind holds.
setups = Table(
    "setups",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("node_id", ForeignKey("nodes.id"), nullable=False, index=True),
    Column("view_id", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("given", JSON, nullable=False),  # as it was measured; null withdraws it
    Column("value", JSON, nullable=False),  # the mapping or the points, without that picture's sway
    Column("created_ms", BigInteger, nullable=False),
    Column("created_by", Text, nullable=False),
)

recounts = Table(
    "recounts",
    metadata,
    Column("id", Integer, primary_key=True),
    _of_a_pile(primary_key=False),
    Column("at_ms", BigInteger, nullable=False),
    Column("created_by", Text, nullable=False),
    Index(None, "pile_id", "at_ms"),
)

# These four are the fold's output: it can write them again from pile_looks, setups and recounts.
checkpoints = Table(
    "checkpoints",
    metadata,
    _of_a_pile(),
    Column("at_ms", BigInteger, primary_key=True),
    Column("state", LargeBinary, nullable=False),
)

movements = Table(
    "movements",
    metadata,
    _of_a_pile(),
    Column("number", Integer, primary_key=True),
    Column("cause", Text, nullable=False),
    Column("change", Integer, nullable=False),
    Column("since_ms", BigInteger, nullable=False),
    Column("at_ms", BigInteger, nullable=False),
    Column("known_ms", BigInteger, nullable=False, index=True),  # when the look that confirmed it arrived
    Column("withdrawn_ms", BigInteger),  # when its logs turned out to have been hidden
    Column("logs", JSON, nullable=False),
    Column("diameters", JSON, nullable=False),
)

log_events = Table(
    "log_events",
    metadata,
    Column("id", RowId, primary_key=True),
    _of_a_pile(primary_key=False),
    Column("log", Integer, nullable=False),
    Column("at_ms", BigInteger, nullable=False),
    Column("what", Text, nullable=False),
    Column("movement", Integer),
    Column("condition", JSON, nullable=False),
    Index(None, "pile_id", "log"),
    Index(None, "pile_id", "at_ms"),
)

pile_days = Table(
    "pile_days",
    metadata,
    _of_a_pile(),
    Column("day", Integer, primary_key=True),
    Column("at_ms", BigInteger, nullable=False),
    Column("counted_ms", BigInteger, nullable=False),
    Column("logs", JSON, nullable=False),  # by state
    Column("darkening", Float),
)

alerts = Table(
    "alerts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("open_key", Text, unique=True),  # what it is about; null once it has closed
    Column("kind", Text, nullable=False),
    Column("pile", Text),
    Column("line", Text),
    Column("node", Text),
    Column("message", Text, nullable=False),
    Column("opened_ms", BigInteger, nullable=False),
    Column("closed_ms", BigInteger),
    Column("acknowledged_ms", BigInteger),
    Column("acknowledged_by", Text),
)

# Apprise addresses, which often hold a password.
recipients = Table(
    "recipients",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("url", Text, nullable=False, unique=True),
    Column("shown", Text, nullable=False),
    Column("failures", Integer, nullable=False, default=0),  # in a row
    Column("retry_ms", BigInteger, nullable=False, default=0),
)

# Written with the alert, and deleted once the recipient has it.
notices = Table(
    "notices",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("recipient_id", ForeignKey("recipients.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("alert_id", ForeignKey("alerts.id"), nullable=False),
    Column("closing", Boolean, nullable=False),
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
