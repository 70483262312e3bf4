"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "alerts",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("open_key", sa.Text(), nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("pile", sa.Text(), nullable=True),
        sa.Column("line", sa.Text(), nullable=True),
        sa.Column("node", sa.Text(), nullable=True),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("opened_ms", sa.BigInteger(), nullable=False),
        sa.Column("closed_ms", sa.BigInteger(), nullable=True),
        sa.Column("acknowledged_ms", sa.BigInteger(), nullable=True),
        sa.Column("acknowledged_by", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_alerts")),
        sa.UniqueConstraint("open_key", name=op.f("uq_alerts_open_key")),
    )
    op.create_table(
        "board_sums",
        sa.Column("place_id", sa.BigInteger(), nullable=False),
        sa.Column("span_ms", sa.BigInteger(), nullable=False),
        sa.Column("since_ms", sa.BigInteger(), nullable=False),
        sa.Column("lot_id", sa.BigInteger(), nullable=False),
        sa.Column("rules", sa.Text(), nullable=False),
        sa.Column("grade", sa.Text(), nullable=False),
        sa.Column("deciding", sa.Text(), nullable=False),
        sa.Column("boards", sa.BigInteger(), nullable=False),
        sa.Column("review", sa.BigInteger(), nullable=False),
        sa.Column("face_missing", sa.BigInteger(), nullable=False),
        sa.Column("unmeasured", sa.BigInteger(), nullable=False),
        sa.Column("area_mm2", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint(
            "place_id", "span_ms", "since_ms", "lot_id", "rules", "grade", "deciding", name=op.f("pk_board_sums")
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "changes",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("at_ms", sa.BigInteger(), nullable=False),
        sa.Column("made_by", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=True),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_changes")),
    )
    op.create_index(op.f("ix_changes_made_by"), "changes", ["made_by"], unique=False)
    op.create_table(
        "models",
        sa.Column("sha256", sa.LargeBinary(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("created_ms", sa.BigInteger(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("sha256", name=op.f("pk_models")),
    )
    op.create_table(
        "places",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_ms", sa.BigInteger(), nullable=False),
        sa.Column("cut_ms", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_places")),
        sa.UniqueConstraint("subject", "name", name=op.f("uq_places_subject_name")),
    )
    op.create_table(
        "recipients",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("shown", sa.Text(), nullable=False),
        sa.Column("failures", sa.BigInteger(), nullable=False),
        sa.Column("retry_ms", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_recipients")),
        sa.UniqueConstraint("url", name=op.f("uq_recipients_url")),
    )
    op.create_table(
        "rule_sets",
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("created_ms", sa.BigInteger(), nullable=False),
        sa.Column("loaded_ms", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("version", name=op.f("pk_rule_sets")),
    )
    op.create_table(
        "site",
        sa.Column("epoch", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("network", sa.JSON(), nullable=False),
        sa.Column("secret", sa.LargeBinary(), nullable=False),
        sa.Column("share_group", sa.BigInteger(), nullable=False),
        sa.Column("authority", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("credentials", sa.BigInteger(), nullable=False),
        sa.Column("retention", sa.JSON(), nullable=False),
        sa.Column("unattributed_messages", sa.BigInteger(), nullable=False),
        sa.Column("assumptions", sa.JSON(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("rules", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("epoch", name=op.f("pk_site")),
    )
    op.create_table(
        "span_packs",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("since_ms", sa.BigInteger(), nullable=False),
        sa.Column("until_ms", sa.BigInteger(), nullable=False),
        sa.Column("edges", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_span_packs")),
    )
    op.create_index(
        op.f("ix_span_packs_state_owner_id_until_ms"), "span_packs", ["state", "owner_id", "until_ms"], unique=False
    )
    op.create_table(
        "spans",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("since_ms", sa.BigInteger(), nullable=False),
        sa.Column("until_ms", sa.BigInteger(), nullable=False),
        sa.Column("latest", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_spans")),
    )
    op.create_index(
        op.f("ix_spans_owner_id"),
        "spans",
        ["owner_id"],
        unique=False,
        sqlite_where=sa.text("latest = 1"),
        postgresql_where=sa.text("latest"),
    )
    op.create_index(op.f("ix_spans_state_owner_id_until_ms"), "spans", ["state", "owner_id", "until_ms"], unique=False)
    op.create_table(
        "tokens",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("password", sa.LargeBinary(), nullable=True),
        sa.Column("created_ms", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tokens")),
        sa.UniqueConstraint("digest", name=op.f("uq_tokens_digest")),
        sa.UniqueConstraint("name", name=op.f("uq_tokens_name")),
    )
    op.create_table(
        "lines",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["places.id"], name=op.f("fk_lines_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_lines")),
    )
    op.create_table(
        "model_parts",
        sa.Column("sha256", sa.LargeBinary(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["sha256"], ["models.sha256"], name=op.f("fk_model_parts_sha256"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("sha256", "number", name=op.f("pk_model_parts")),
    )
    op.create_table(
        "nodes",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("next_key", sa.LargeBinary(), nullable=True),
        sa.Column("revoked_ms", sa.BigInteger(), nullable=True),
        sa.Column("orders_id", sa.BigInteger(), nullable=False),
        sa.Column("stream", sa.BigInteger(), nullable=False),
        sa.Column("place_id", ROW_ID, nullable=False),
        sa.Column("x_mm", sa.Float(), nullable=True),
        sa.Column("y_mm", sa.Float(), nullable=True),
        sa.Column("face", sa.Text(), nullable=False),
        sa.Column("created_ms", sa.BigInteger(), nullable=False),
        sa.Column("rejected_messages", sa.BigInteger(), nullable=False),
        sa.Column("heartbeat", sa.LargeBinary(), nullable=False),
        sa.Column("first_heard_ms", sa.BigInteger(), nullable=True),
        sa.Column("heard_ms", sa.BigInteger(), nullable=True),
        sa.Column("online_until_ms", sa.BigInteger(), nullable=False),
        sa.Column("blindness", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["place_id"], ["places.id"], name=op.f("fk_nodes_place_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_nodes")),
        sa.UniqueConstraint("name", name=op.f("uq_nodes_name")),
    )
    op.create_index(op.f("ix_nodes_place_id"), "nodes", ["place_id"], unique=False)
    op.create_table(
        "notices",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("recipient_id", ROW_ID, nullable=False),
        sa.Column("alert_id", ROW_ID, nullable=False),
        sa.Column("closing", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["alert_id"], ["alerts.id"], name=op.f("fk_notices_alert_id")),
        sa.ForeignKeyConstraint(
            ["recipient_id"], ["recipients.id"], name=op.f("fk_notices_recipient_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_notices")),
    )
    op.create_index(op.f("ix_notices_recipient_id"), "notices", ["recipient_id"], unique=False)
    op.create_table(
        "piles",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("dated_ms", sa.JSON(), nullable=False),
        sa.Column("sawn_until_ms", sa.BigInteger(), nullable=False),
        sa.Column("due_ms", sa.BigInteger(), nullable=True),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["places.id"], name=op.f("fk_piles_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_piles")),
    )
    op.create_index(op.f("ix_piles_due_ms"), "piles", ["due_ms"], unique=False)
    op.create_table(
        "sessions",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("token_id", ROW_ID, nullable=False),
        sa.Column("expires_ms", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["token_id"], ["tokens.id"], name=op.f("fk_sessions_token_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_sessions")),
    )
    op.create_table(
        "sorters",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("place_id", ROW_ID, nullable=False),
        sa.ForeignKeyConstraint(["place_id"], ["places.id"], name=op.f("fk_sorters_place_id")),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_sorters")),
    )
    op.create_index(op.f("ix_sorters_place_id"), "sorters", ["place_id"], unique=False)
    op.create_table(
        "boots",
        sa.Column("node_id", ROW_ID, nullable=False),
        sa.Column("boot_id", sa.BigInteger(), nullable=False),
        sa.Column("monotonic_ms", sa.BigInteger(), nullable=False),
        sa.Column("booted_ms", sa.BigInteger(), nullable=False),
        sa.Column("implied_ms", sa.BigInteger(), nullable=False),
        sa.Column("offset_ms", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["node_id"], ["nodes.id"], name=op.f("fk_boots_node_id")),
        sa.PrimaryKeyConstraint("node_id", "boot_id", name=op.f("pk_boots")),
    )
    op.create_table(
        "checkpoints",
        sa.Column("pile_id", ROW_ID, nullable=False),
        sa.Column("at_ms", sa.BigInteger(), nullable=False),
        sa.Column("state", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["pile_id"], ["piles.id"], name=op.f("fk_checkpoints_pile_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("pile_id", "at_ms", name=op.f("pk_checkpoints")),
    )
    op.create_table(
        "corrections",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("pile_id", ROW_ID, nullable=False),
        sa.Column("at_ms", sa.BigInteger(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("change", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["pile_id"], ["piles.id"], name=op.f("fk_corrections_pile_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_corrections")),
    )
    op.create_index(op.f("ix_corrections_pile_id_at_ms"), "corrections", ["pile_id", "at_ms"], unique=False)
    op.create_table(
        "gaps",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("node_id", ROW_ID, nullable=False),
        sa.Column("stream", sa.BigInteger(), nullable=False),
        sa.Column("first", sa.BigInteger(), nullable=False),
        sa.Column("last", sa.BigInteger(), nullable=False),
        sa.Column("since_ms", sa.BigInteger(), nullable=False),
        sa.Column("until_ms", sa.BigInteger(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=True),
        sa.Column("open_ended", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["node_id"], ["nodes.id"], name=op.f("fk_gaps_node_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_gaps")),
    )
    op.create_index(op.f("ix_gaps_node_id_stream"), "gaps", ["node_id", "stream"], unique=False)
    op.create_table(
        "log_events",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("pile_id", ROW_ID, nullable=False),
        sa.Column("log", sa.BigInteger(), nullable=False),
        sa.Column("at_ms", sa.BigInteger(), nullable=False),
        sa.Column("what", sa.Text(), nullable=False),
        sa.Column("movement", sa.BigInteger(), nullable=True),
        sa.Column("condition", sa.JSON(), nullable=False),
        sa.Column("state", sa.Text(), nullable=True),
        sa.Column("made_by", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["pile_id"], ["piles.id"], name=op.f("fk_log_events_pile_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_log_events")),
    )
    op.create_index(op.f("ix_log_events_pile_id_at_ms"), "log_events", ["pile_id", "at_ms"], unique=False)
    op.create_index(op.f("ix_log_events_pile_id_log"), "log_events", ["pile_id", "log"], unique=False)
    op.create_table(
        "lots",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("place_id", ROW_ID, nullable=False),
        sa.Column("since_ms", sa.BigInteger(), nullable=False),
        sa.Column("until_ms", sa.BigInteger(), nullable=True),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("pile_id", ROW_ID, nullable=True),
        sa.Column("rules", sa.Text(), nullable=True),
        sa.Column("regrading", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["pile_id"], ["piles.id"], name=op.f("fk_lots_pile_id")),
        sa.ForeignKeyConstraint(["place_id"], ["places.id"], name=op.f("fk_lots_place_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["rules"], ["rule_sets.version"], name=op.f("fk_lots_rules")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_lots")),
    )
    op.create_index(op.f("ix_lots_place_id_since_ms"), "lots", ["place_id", "since_ms"], unique=False)
    op.create_index(op.f("ix_lots_place_id_until_ms"), "lots", ["place_id", "until_ms"], unique=False)
    op.create_table(
        "movements",
        sa.Column("pile_id", ROW_ID, nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("change", sa.BigInteger(), nullable=False),
        sa.Column("since_ms", sa.BigInteger(), nullable=False),
        sa.Column("at_ms", sa.BigInteger(), nullable=False),
        sa.Column("known_ms", sa.BigInteger(), nullable=False),
        sa.Column("withdrawn_ms", sa.BigInteger(), nullable=True),
        sa.Column("logs", sa.JSON(), nullable=False),
        sa.Column("diameters", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["pile_id"], ["piles.id"], name=op.f("fk_movements_pile_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("pile_id", "number", name=op.f("pk_movements")),
    )
    op.create_index(op.f("ix_movements_known_ms"), "movements", ["known_ms"], unique=False)
    op.create_table(
        "orders",
        sa.Column("node_id", ROW_ID, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("untold", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["node_id"], ["nodes.id"], name=op.f("fk_orders_node_id")),
        sa.PrimaryKeyConstraint("node_id", name=op.f("pk_orders")),
    )
    op.create_index(op.f("ix_orders_untold"), "orders", ["untold"], unique=False)
    op.create_table(
        "origins",
        sa.Column("origin", sa.BigInteger(), nullable=False),
        sa.Column("node_id", ROW_ID, nullable=False),
        sa.ForeignKeyConstraint(["node_id"], ["nodes.id"], name=op.f("fk_origins_node_id")),
        sa.PrimaryKeyConstraint("origin", "node_id", name=op.f("pk_origins")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "pile_days",
        sa.Column("pile_id", ROW_ID, nullable=False),
        sa.Column("day", sa.BigInteger(), nullable=False),
        sa.Column("at_ms", sa.BigInteger(), nullable=False),
        sa.Column("counted_ms", sa.BigInteger(), nullable=False),
        sa.Column("logs", sa.JSON(), nullable=False),
        sa.Column("darkening", sa.Float(), nullable=True),
        sa.Column("available_volume", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["pile_id"], ["piles.id"], name=op.f("fk_pile_days_pile_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("pile_id", "day", name=op.f("pk_pile_days")),
    )
    op.create_table(
        "pile_scenes",
        sa.Column("pile_id", ROW_ID, nullable=False),
        sa.Column("day", sa.BigInteger(), nullable=False),
        sa.Column("at_ms", sa.BigInteger(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["pile_id"], ["piles.id"], name=op.f("fk_pile_scenes_pile_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("pile_id", "day", name=op.f("pk_pile_scenes")),
    )
    op.create_table(
        "pile_spots",
        sa.Column("pile_id", ROW_ID, nullable=False),
        sa.Column("across", sa.BigInteger(), nullable=False),
        sa.Column("down", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["pile_id"], ["piles.id"], name=op.f("fk_pile_spots_pile_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("pile_id", name=op.f("pk_pile_spots")),
    )
    op.create_table(
        "quarantine",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("node_id", ROW_ID, nullable=False),
        sa.Column("stream", sa.BigInteger(), nullable=False),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
        sa.Column("stored_ms", sa.BigInteger(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["node_id"], ["nodes.id"], name=op.f("fk_quarantine_node_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_quarantine")),
        sa.UniqueConstraint("node_id", "stream", "sequence", name=op.f("uq_quarantine_node_id_stream_sequence")),
    )
    op.create_table(
        "reports",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("node_id", ROW_ID, nullable=False),
        sa.Column("stream", sa.BigInteger(), nullable=False),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
        sa.Column("captured_ms", sa.BigInteger(), nullable=False),
        sa.Column("time_uncertain", sa.Boolean(), nullable=False),
        sa.Column("stored_ms", sa.BigInteger(), nullable=False),
        sa.Column("x_mm", sa.Float(), nullable=True),
        sa.Column("y_mm", sa.Float(), nullable=True),
        sa.Column("idle", sa.Boolean(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["node_id"], ["nodes.id"], name=op.f("fk_reports_node_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_reports")),
        sa.UniqueConstraint("node_id", "stream", "sequence", name=op.f("uq_reports_node_id_stream_sequence")),
    )
    op.create_index(
        op.f("ix_reports_stored_ms"),
        "reports",
        ["stored_ms"],
        unique=False,
        sqlite_where=sa.text("idle = 1"),
        postgresql_where=sa.text("idle"),
    )
    op.create_table(
        "setups",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("node_id", ROW_ID, nullable=False),
        sa.Column("view_id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("given", sa.JSON(), nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.Column("created_ms", sa.BigInteger(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["node_id"], ["nodes.id"], name=op.f("fk_setups_node_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_setups")),
    )
    op.create_index(op.f("ix_setups_node_id"), "setups", ["node_id"], unique=False)
    op.create_table(
        "snapshots",
        sa.Column("node_id", ROW_ID, nullable=False),
        sa.Column("captured_ms", sa.BigInteger(), nullable=False),
        sa.Column("width", sa.BigInteger(), nullable=False),
        sa.Column("height", sa.BigInteger(), nullable=False),
        sa.Column("jpeg", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["node_id"], ["nodes.id"], name=op.f("fk_snapshots_node_id")),
        sa.PrimaryKeyConstraint("node_id", name=op.f("pk_snapshots")),
    )
    op.create_table(
        "streams",
        sa.Column("node_id", ROW_ID, nullable=False),
        sa.Column("stream", sa.BigInteger(), nullable=False),
        sa.Column("highest", sa.BigInteger(), nullable=False),
        sa.Column("captured_ms", sa.BigInteger(), nullable=False),
        sa.Column("awaited_from", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(["node_id"], ["nodes.id"], name=op.f("fk_streams_node_id")),
        sa.PrimaryKeyConstraint("node_id", "stream", name=op.f("pk_streams")),
    )
    op.create_table(
        "board_counts",
        sa.Column("lot_id", ROW_ID, nullable=False),
        sa.Column("rules", sa.Text(), nullable=False),
        sa.Column("grade", sa.Text(), nullable=False),
        sa.Column("boards", sa.BigInteger(), nullable=False),
        sa.Column("review", sa.BigInteger(), nullable=False),
        sa.Column("face_missing", sa.BigInteger(), nullable=False),
        sa.Column("unmeasured", sa.BigInteger(), nullable=False),
        sa.Column("area_mm2", sa.BigInteger(), nullable=False),
        sa.Column("pruned", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("pruned_review", sa.BigInteger(), server_default="0", nullable=False),
        sa.ForeignKeyConstraint(["lot_id"], ["lots.id"], name=op.f("fk_board_counts_lot_id")),
        sa.ForeignKeyConstraint(["rules"], ["rule_sets.version"], name=op.f("fk_board_counts_rules")),
        sa.PrimaryKeyConstraint("lot_id", "rules", "grade", name=op.f("pk_board_counts")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "boards",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("top_id", ROW_ID, nullable=True),
        sa.Column("bottom_id", ROW_ID, nullable=True),
        sa.Column("two_faced", sa.Boolean(), nullable=False),
        sa.Column("mark", sa.Text(), nullable=True),
        sa.Column("encoder", sa.BigInteger(), nullable=True),
        sa.Column("place_id", ROW_ID, nullable=False),
        sa.Column("lot_id", sa.BigInteger(), nullable=False),
        sa.Column("captured_ms", sa.BigInteger(), nullable=False),
        sa.Column("grade", sa.Text(), nullable=False),
        sa.Column("at_best", sa.Boolean(), nullable=False),
        sa.Column("deciding", sa.Text(), nullable=False),
        sa.Column("rules", sa.Text(), nullable=False),
        sa.Column("review", sa.Boolean(), nullable=False),
        sa.Column("face_missing", sa.Boolean(), nullable=False),
        sa.Column("area_mm2", sa.BigInteger(), nullable=True),
        sa.Column("first_grade", sa.Text(), nullable=True),
        sa.Column("first_rules", sa.Text(), nullable=True),
        sa.Column("lane", sa.BigInteger(), nullable=True),
        sa.Column("reviewed", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["id"], ["reports.id"], name=op.f("fk_boards_id")),
        sa.ForeignKeyConstraint(["place_id"], ["places.id"], name=op.f("fk_boards_place_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_boards")),
    )
    op.create_index("ix_boards_by_grade", "boards", ["grade", "captured_ms", "place_id"], unique=False)
    op.create_index(op.f("ix_boards_captured_ms"), "boards", ["captured_ms"], unique=False)
    op.create_index(
        "ix_boards_for_review",
        "boards",
        ["review", "captured_ms", "grade", "place_id"],
        unique=False,
        sqlite_where=sa.text("review = 1"),
        postgresql_where=sa.text("review"),
    )
    op.create_index(op.f("ix_boards_place_id_captured_ms"), "boards", ["place_id", "captured_ms"], unique=False)
    op.create_index(
        op.f("ix_boards_place_id_encoder"),
        "boards",
        ["place_id", "encoder"],
        unique=False,
        sqlite_where=sa.text("encoder IS NOT NULL"),
        postgresql_where=sa.text("encoder IS NOT NULL"),
    )
    op.create_index(
        op.f("ix_boards_place_id_mark"),
        "boards",
        ["place_id", "mark"],
        unique=False,
        sqlite_where=sa.text("mark IS NOT NULL"),
        postgresql_where=sa.text("mark IS NOT NULL"),
    )
    op.create_index(
        "ix_boards_reviewed",
        "boards",
        ["captured_ms", "grade", "place_id", "review"],
        unique=False,
        sqlite_where=sa.text("reviewed IS NOT NULL"),
        postgresql_where=sa.text("reviewed IS NOT NULL"),
    )
    op.create_index(
        "ix_boards_sampled",
        "boards",
        ["place_id", "captured_ms"],
        unique=False,
        sqlite_where=sa.text("id / 61 * 61 = id"),
        postgresql_where=sa.text("id / 61 * 61 = id"),
    )
    op.create_table(
        "lot_states",
        sa.Column("lot_id", ROW_ID, nullable=False),
        sa.Column("grade", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("at_ms", sa.BigInteger(), nullable=False),
        sa.Column("moved_by", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["lot_id"], ["lots.id"], name=op.f("fk_lot_states_lot_id")),
        sa.PrimaryKeyConstraint("lot_id", "grade", name=op.f("pk_lot_states")),
    )
    op.create_table(
        "pile_looks",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("place_id", ROW_ID, nullable=False),
        sa.Column("node_id", ROW_ID, nullable=False),
        sa.Column("captured_ms", sa.BigInteger(), nullable=False),
        sa.Column("usable", sa.Boolean(), nullable=False),
        sa.Column("view_id", sa.BigInteger(), nullable=False),
        sa.Column("base_sequence", sa.BigInteger(), nullable=True),
        sa.Column("has_marker", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["reports.id"], name=op.f("fk_pile_looks_id")),
        sa.ForeignKeyConstraint(["node_id"], ["nodes.id"], name=op.f("fk_pile_looks_node_id")),
        sa.ForeignKeyConstraint(["place_id"], ["places.id"], name=op.f("fk_pile_looks_place_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_pile_looks")),
    )
    op.create_index(op.f("ix_pile_looks_node_id_captured_ms"), "pile_looks", ["node_id", "captured_ms"], unique=False)
    op.create_index(op.f("ix_pile_looks_place_id_captured_ms"), "pile_looks", ["place_id", "captured_ms"], unique=False)
    op.create_table(
        "previews",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("node_id", ROW_ID, nullable=False),
        sa.Column("jpeg", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["reports.id"], name=op.f("fk_previews_id")),
        sa.ForeignKeyConstraint(["node_id"], ["nodes.id"], name=op.f("fk_previews_node_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_previews")),
    )
    op.create_index(op.f("ix_previews_node_id_id"), "previews", ["node_id", "id"], unique=False)
    op.create_table(
        "sorter_waits",
        sa.Column("board_id", ROW_ID, nullable=False),
        sa.Column("due_ms", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["board_id"], ["boards.id"], name=op.f("fk_sorter_waits_board_id")),
        sa.PrimaryKeyConstraint("board_id", name=op.f("pk_sorter_waits")),
    )
    op.create_index(op.f("ix_sorter_waits_due_ms"), "sorter_waits", ["due_ms"], unique=False)
    op.create_table(
        "quality_models",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("created_ms", sa.BigInteger(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_quality_models")),
    )
    op.create_table(
        "quality_results",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("lot_id", ROW_ID, nullable=True),
        sa.Column("created_ms", sa.BigInteger(), nullable=False),
        sa.Column("summary", sa.JSON(), nullable=False),
        sa.Column("pieces", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["lot_id"], ["lots.id"], name=op.f("fk_quality_results_lot_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_quality_results")),
    )
    op.create_index(op.f("ix_quality_results_lot_id"), "quality_results", ["lot_id"], unique=False)
    op.create_table(
        "policies",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("created_ms", sa.BigInteger(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_policies")),
    )
    op.create_table(
        "crops",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("report_id", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("board_id", sa.BigInteger(), nullable=False),
        sa.Column("node_id", ROW_ID, nullable=False),
        sa.Column("captured_ms", sa.BigInteger(), nullable=False),
        sa.Column("stored_ms", sa.BigInteger(), nullable=False),
        sa.Column("model_version", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("set_aside", sa.Boolean(), nullable=False),
        sa.Column("likeness", sa.LargeBinary(), nullable=False),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column("labelled_by", sa.Text(), nullable=True),
        sa.Column("labelled_ms", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(["node_id"], ["nodes.id"], name=op.f("fk_crops_node_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_crops")),
        sa.UniqueConstraint("report_id", "number", name=op.f("uq_crops_report_id_number")),
    )
    op.create_index(op.f("ix_crops_board_id"), "crops", ["board_id"], unique=False)
    op.create_index(op.f("ix_crops_label_node_id_id"), "crops", ["label", "node_id", "id"], unique=False)
    op.create_table(
        "crop_bodies",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["crops.id"], name=op.f("fk_crop_bodies_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_crop_bodies")),
    )
    op.create_table(
        "lessons",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("started_ms", sa.BigInteger(), nullable=False),
        sa.Column("started_by", sa.Text(), nullable=False),
        sa.Column("heard_ms", sa.BigInteger(), nullable=False),
        sa.Column("done_share", sa.Float(), nullable=False),
        sa.Column("fault", sa.Text(), nullable=True),
        sa.Column("outcome", sa.JSON(), nullable=True),
        sa.Column("content", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_lessons")),
    )
