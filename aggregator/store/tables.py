"""The tables. Times are milliseconds since 1970 UTC. Every change here needs a migration."""

from typing import Any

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


def _only(rows: str) -> dict[str, Any]:
    return {"sqlite_where": text(rows), "postgresql_where": text(rows)}


def _only_if(flag: str) -> dict[str, Any]:
    return {"sqlite_where": text(f"{flag} = 1"), "postgresql_where": text(flag)}


# One row.
site = Table(
    "site",
    metadata,
    Column("epoch", BigInteger, primary_key=True, autoincrement=False),
    Column("network", JSON, nullable=False, default={}),  # see network.py
    Column("secret", LargeBinary, nullable=False),  # the aggregators' own key
    Column("share_group", BigInteger, nullable=False),  # names their shared subscription
    Column("authority", JSON(none_as_null=True)),  # see certificates.py
    Column("credentials", BigInteger, nullable=False, default=0),  # changes with any key or certificate
    Column("retention", JSON, nullable=False, default={}),
    Column("unattributed_messages", BigInteger, nullable=False, default=0),  # on the topic of no enrolled node
    Column("assumptions", JSON, nullable=False, default={}),  # those that were changed
    Column("settings", JSON, nullable=False, default={}),  # see settings.py
    Column("rules", Text),  # the version that `serve` was last given
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("password", LargeBinary),  # salted and hashed; null for one who signs in by the token alone
    Column("created_ms", BigInteger, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("token_id", ForeignKey("tokens.id", ondelete="CASCADE"), nullable=False),
    Column("expires_ms", BigInteger, nullable=False),
)

# Who changed what. Rows are only added.
changes = Table(
    "changes",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("at_ms", BigInteger, nullable=False),
    Column("made_by", Text, nullable=False, index=True),
    Column("action", Text, nullable=False),
    Column("subject", Text),
    Column("details", JSON, nullable=False),
)

# Saw lines (their subject is "board") and piles.
places = Table(
    "places",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("subject", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("created_ms", BigInteger, nullable=False),
    Column("cut_ms", BigInteger, nullable=False, default=0),  # retention has taken its reports up to then
    UniqueConstraint("subject", "name"),
)

nodes = Table(
    "nodes",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("key", LargeBinary, nullable=False),
    Column("next_key", LargeBinary),  # takes over once the node signs with it
    Column("revoked_ms", BigInteger),
    Column("orders_id", BigInteger, nullable=False, default=0),
    Column("stream", BigInteger, nullable=False, default=0),  # of its latest heartbeat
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

orders = Table(
    "orders",
    metadata,
    Column("node_id", ForeignKey("nodes.id"), primary_key=True),
    Column("content", LargeBinary, nullable=False),  # as it is sent
    Column("untold", Boolean, nullable=False, index=True),  # the node has not been nudged since they changed
)

models = Table(
    "models",
    metadata,
    Column("sha256", LargeBinary, primary_key=True),
    Column("name", Text, nullable=False),
    Column("version", BigInteger, nullable=False),
    Column("created_ms", BigInteger, nullable=False),
    Column("created_by", Text, nullable=False),
)

model_parts = Table(
    "model_parts",
    metadata,
    Column("sha256", ForeignKey("models.sha256", ondelete="CASCADE"), primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# Each node's latest.
snapshots = Table(
    "snapshots",
    metadata,
    Column("node_id", ForeignKey("nodes.id"), primary_key=True),
    Column("captured_ms", BigInteger, nullable=False),
    Column("width", BigInteger, nullable=False),
    Column("height", BigInteger, nullable=False),
    Column("jpeg", LargeBinary, nullable=False),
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
    Column("offset_ms", BigInteger, nullable=False),  # its wall clock less ours, at that heartbeat
)

# These two say which reports have arrived, also once retention has taken them; see ingest/streams.py.
streams = Table(
    "streams",
    metadata,
    Column("node_id", ForeignKey("nodes.id"), primary_key=True),
    Column("stream", BigInteger, primary_key=True),
    Column("highest", BigInteger, nullable=False),  # up to here, a sequence has arrived or lies in a gap
    Column("captured_ms", BigInteger, nullable=False),  # of the highest that has arrived, or the stream's start
    Column("awaited_from", BigInteger),  # the lowest that may still come into a gap
)

gaps = Table(
    "gaps",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("node_id", ForeignKey("nodes.id"), nullable=False),
    Column("stream", BigInteger, nullable=False),
    Column("first", BigInteger, nullable=False),
    Column("last", BigInteger, nullable=False),
    Column("since_ms", BigInteger, nullable=False),
    Column("until_ms", BigInteger, nullable=False),
    Column("cause", Text),  # null while its reports may still come
    Column("open_ended", Boolean, nullable=False, default=False),  # more may have followed `last`
    Index(None, "node_id", "stream"),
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
    Column("idle", Boolean, nullable=False),  # no board or look: it says why none passes, or was read before
    Column("body", LargeBinary, nullable=False),
    UniqueConstraint("node_id", "stream", "sequence"),
    Index(None, "stored_ms", **_only_if("idle")),
)

# Of every report that was read from a file. Retention leaves them, or a file that is read again would count twice.
origins = Table(
    "origins",
    metadata,
    Column("origin", BigInteger, primary_key=True),
    Column("node_id", ForeignKey("nodes.id"), primary_key=True),
    sqlite_with_rowid=False,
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

# The pool. A labelled crop outlasts its report and its board, so neither is a foreign key.
crops = Table(
    "crops",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("report_id", BigInteger, nullable=False),
    Column("number", BigInteger, nullable=False),  # of the finding in that report
    Column("board_id", BigInteger, nullable=False, index=True),
    Column("node_id", ForeignKey("nodes.id"), nullable=False),
    Column("captured_ms", BigInteger, nullable=False),
    Column("stored_ms", BigInteger, nullable=False),
    Column("model_version", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),  # as the node found it
    Column("set_aside", Boolean, nullable=False),  # to compare models on, and never to learn from
    Column("likeness", LargeBinary, nullable=False),  # see pool/likeness.py
    Column("label", Text),  # a kind, or "clear"; these three are null while it waits for a grader
    Column("labelled_by", Text),
    Column("labelled_ms", BigInteger),
    UniqueConstraint("report_id", "number"),
    Index(None, "label", "node_id", "id"),
)

crop_bodies = Table(
    "crop_bodies",
    metadata,
    Column("id", RowId, ForeignKey("crops.id", ondelete="CASCADE"), primary_key=True),
    Column("content", LargeBinary, nullable=False),  # a Crop of the wire format
)

# Each time that a model was to learn from the pool; see pool/lessons.py.
lessons = Table(
    "lessons",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("started_ms", BigInteger, nullable=False),
    Column("started_by", Text, nullable=False),
    Column("heard_ms", BigInteger, nullable=False),  # from the process that gives it
    Column("done_share", Float, nullable=False, default=0),
    Column("fault", Text),
    Column("outcome", JSON(none_as_null=True)),
    Column("content", LargeBinary),  # the model, while it is on offer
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
    Column("id", RowId, primary_key=True),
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

policies = Table(
    "policies",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("created_ms", BigInteger, nullable=False),
    Column("content", JSON, nullable=False),
)

quality_models = Table(
    "quality_models",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("created_ms", BigInteger, nullable=False),
    Column("content", JSON, nullable=False),
)

# A result is whole in itself, so it outlasts its model.
quality_results = Table(
    "quality_results",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("lot_id", ForeignKey("lots.id", ondelete="CASCADE"), index=True),
    Column("created_ms", BigInteger, nullable=False),
    Column("summary", JSON, nullable=False),
    Column("pieces", JSON, nullable=False),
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

SAMPLED_ONE_IN = 61  # a prime, so that it takes from every line, however their ids alternate
SAMPLED = f"id / {SAMPLED_ONE_IN} * {SAMPLED_ONE_IN} = id"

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
    Column("lot_id", BigInteger, nullable=False),
    Column("captured_ms", BigInteger, nullable=False, index=True),
    Column("grade", Text, nullable=False),  # empty where no view was usable
    Column("at_best", Boolean, nullable=False),
    Column("deciding", Text, nullable=False),  # the limit that kept it from the best grade, if one did
    Column("rules", Text, nullable=False),
    Column("review", Boolean, nullable=False),
    Column("face_missing", Boolean, nullable=False),
    Column("area_mm2", BigInteger),
    Column("first_grade", Text),  # these two are null until it is regraded
    Column("first_rules", Text),
    Column("lane", BigInteger),
    Column("reviewed", JSON(none_as_null=True)),  # a grader's word; see line/sides.py
    Index(None, "place_id", "captured_ms"),
    # These three end in the other filters, so that boards which fail those are passed over without being read.
    Index("ix_boards_by_grade", "grade", "captured_ms", "place_id"),
    Index("ix_boards_for_review", "review", "captured_ms", "grade", "place_id", **_only_if("review")),
    Index("ix_boards_reviewed", "captured_ms", "grade", "place_id", "review", **_only("reviewed IS NOT NULL")),
    Index("ix_boards_sampled", "place_id", "captured_ms", **_only(SAMPLED)),
    Index(None, "place_id", "mark", **_only("mark IS NOT NULL")),
    Index(None, "place_id", "encoder", **_only("encoder IS NOT NULL")),
)

# The boards whose second face the sorter is waiting for.
sorter_waits = Table(
    "sorter_waits",
    metadata,
    Column("board_id", RowId, ForeignKey("boards.id"), primary_key=True),
    Column("due_ms", BigInteger, nullable=False, index=True),
)


def _sums_of_boards() -> list[Column[int]]:
    names = "boards", "review", "face_missing", "unmeasured", "area_mm2"
    return [Column(name, BigInteger, nullable=False) for name in names]


# These two are sums over `boards`, and outlast retention; see line/tally.py.
board_sums = Table(
    "board_sums",
    metadata,
    Column("place_id", BigInteger, primary_key=True),
    Column("span_ms", BigInteger, primary_key=True),  # a day in UTC, or a quarter of an hour
    Column("since_ms", BigInteger, primary_key=True),
    Column("lot_id", BigInteger, primary_key=True),
    Column("rules", Text, primary_key=True),
    Column("grade", Text, primary_key=True),
    Column("deciding", Text, primary_key=True),
    *_sums_of_boards(),
    sqlite_with_rowid=False,
)

board_counts = Table(
    "board_counts",
    metadata,
    Column("lot_id", ForeignKey("lots.id"), primary_key=True),
    Column("rules", ForeignKey("rule_sets.version"), primary_key=True),
    Column("grade", Text, primary_key=True),
    *_sums_of_boards(),
    Column("pruned", BigInteger, nullable=False, server_default="0"),  # of `boards`, those that retention has taken
    Column("pruned_review", BigInteger, nullable=False, server_default="0"),
    sqlite_with_rowid=False,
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
    Column("id", RowId, primary_key=True),
    Column("node_id", ForeignKey("nodes.id"), nullable=False, index=True),
    Column("view_id", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("given", JSON, nullable=False),  # as it was measured; null withdraws it
    Column("value", JSON, nullable=False),  # the mapping or the points, without that picture's sway
    Column("created_ms", BigInteger, nullable=False),
    Column("created_by", Text, nullable=False),
)

corrections = Table(
    "corrections",
    metadata,
    Column("id", RowId, primary_key=True),
    _of_a_pile(primary_key=False),
    Column("at_ms", BigInteger, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("change", JSON, nullable=False, default={}),  # see fusion/corrections.py
    Index(None, "pile_id", "at_ms"),
)

# The cell of the yard's plan that it has been moved to.
pile_spots = Table(
    "pile_spots",
    metadata,
    _of_a_pile(),
    Column("across", BigInteger, nullable=False),
    Column("down", BigInteger, nullable=False),
)

# These five are the fold's output: it can write them again from pile_looks, setups and corrections.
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
    Column("number", BigInteger, primary_key=True),
    Column("cause", Text, nullable=False),
    Column("change", BigInteger, nullable=False),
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
    Column("log", BigInteger, nullable=False),
    Column("at_ms", BigInteger, nullable=False),
    Column("what", Text, nullable=False),
    Column("movement", BigInteger),
    Column("condition", JSON, nullable=False),
    Column("state", Text),  # a person's word, where one stood
    Column("made_by", Text),
    Index(None, "pile_id", "log"),
    Index(None, "pile_id", "at_ms"),
)

pile_days = Table(
    "pile_days",
    metadata,
    _of_a_pile(),
    Column("day", BigInteger, primary_key=True),
    Column("at_ms", BigInteger, nullable=False),
    Column("counted_ms", BigInteger, nullable=False),
    Column("logs", JSON, nullable=False),  # by state
    Column("darkening", Float),
    Column("available_volume", JSON(none_as_null=True)),
)

# Of each day but the latest; see fusion/layout.py.
pile_scenes = Table(
    "pile_scenes",
    metadata,
    _of_a_pile(),
    Column("day", BigInteger, primary_key=True),
    Column("at_ms", BigInteger, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

alerts = Table(
    "alerts",
    metadata,
    Column("id", RowId, primary_key=True),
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
    Column("id", RowId, primary_key=True),
    Column("url", Text, nullable=False, unique=True),
    Column("shown", Text, nullable=False),
    Column("failures", BigInteger, nullable=False, default=0),  # in a row
    Column("retry_ms", BigInteger, nullable=False, default=0),
)

# Written with the alert, and deleted once the recipient has it.
notices = Table(
    "notices",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("recipient_id", ForeignKey("recipients.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("alert_id", ForeignKey("alerts.id"), nullable=False),
    Column("closing", Boolean, nullable=False),
)

# When a node was alive or heard or had a fresh look, and when an aggregator listened; see spans.py.
spans = Table(
    "spans",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("state", Text, nullable=False),
    Column("owner_id", BigInteger, nullable=False),
    Column("since_ms", BigInteger, nullable=False),
    Column("until_ms", BigInteger, nullable=False),
    Column("latest", Boolean, nullable=False),  # of its state and owner: the one that goes on growing
    Index(None, "state", "owner_id", "until_ms"),
    Index(None, "owner_id", **_only_if("latest")),
)

# The older of those, hundreds to a row, since a year of a large yard has half a million; see upkeep/packing.py.
span_packs = Table(
    "span_packs",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("state", Text, nullable=False),
    Column("owner_id", BigInteger, nullable=False),
    Column("since_ms", BigInteger, nullable=False),  # of its first
    Column("until_ms", BigInteger, nullable=False),  # of its last
    Column("edges", LargeBinary, nullable=False),  # each one's since and until, as little-endian numbers of 64 bits
    Index(None, "state", "owner_id", "until_ms"),
)
