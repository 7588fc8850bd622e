"""The tables as they are now. A change here needs a migration, and a test compares the two."""

from datetime import UTC, datetime

import sqlalchemy as sa
from sqlalchemy import Column, Date, Double, ForeignKey, Index, Table, Text

REVISION = "0002"
VERSION_TABLE = "psi_schema_version"  # Airflow owns alembic_version


class Instant(sa.TypeDecorator[datetime]):
    """SQLite forgets the zone, so every time is written in UTC and read back as such."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def now() -> datetime:
    return datetime.now(UTC)


metadata = sa.MetaData()

project = Table(
    "psi_project",
    metadata,
    Column("id", sa.Integer, primary_key=True, autoincrement=False),  # there is one row
    Column("file", Text, nullable=False),
    Column("models", sa.JSON, nullable=False),
    Column("readers", sa.JSON, nullable=False),
    Column("warehouses", sa.JSON, nullable=False),
    Column("email", sa.JSON(none_as_null=True)),
    Column("last_report", Date),
)

proofs = Table(
    "psi_proofs",
    metadata,
    Column("model", Text, primary_key=True),
    Column("warehouse", Text, primary_key=True),
    Column("product_version", Text, primary_key=True),
    Column("proved_at", Instant, nullable=False),
)

baselines = Table(
    "psi_baselines",
    metadata,
    Column("id", sa.Integer, primary_key=True),
    Column("model", Text, nullable=False),
    Column("version", sa.Integer, nullable=False),
    Column("period_start", Date),
    Column("period_end", Date),
    Column("row_count", sa.BigInteger, nullable=False),
    Column("definition", sa.JSON, nullable=False),
    Column("features", sa.JSON, nullable=False),
    Column("layout", sa.JSON, nullable=False),
    Column("counts", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("fitted_by", Text, nullable=False),
    Column("fitted_at", Instant, nullable=False),
    Column("product_version", Text, nullable=False),
    Index("psi_baselines_version", "model", "version", unique=True),
)

day_counts = Table(
    "psi_days",
    metadata,
    Column("id", sa.Integer, primary_key=True),
    Column("baseline_id", ForeignKey("psi_baselines.id"), nullable=False),
    Column("model", Text, nullable=False),
    Column("day", Date, nullable=False),
    Column("row_count", sa.BigInteger, nullable=False),
    Column("digest", Text, nullable=False),
    Column("counted_at", Instant, nullable=False),
    Column("superseded_at", Instant),
    Column("counts", Text, nullable=False),
    # False only for a damaged row of format 0001, which the migration left as it was.
    Column("is_packed", sa.Boolean, nullable=False, server_default=sa.false()),
    # A day of the baseline itself, which was counted only to learn from.
    Column("is_baseline", sa.Boolean, nullable=False, server_default=sa.false()),
    Index("psi_day_counts_day", "model", "day"),
)

limits = Table(
    "psi_limits",
    metadata,
    Column("id", sa.Integer, primary_key=True),
    Column("baseline_id", ForeignKey("psi_baselines.id"), nullable=False),
    Column("learnt_from", Text, nullable=False),
    Column("window_days", sa.Integer, nullable=False),
    Column("day_ids", sa.JSON, nullable=False),
    Column("learnt_at", Instant, nullable=False),
    Column("product_version", Text, nullable=False),
    Column("limits", Text, nullable=False),
    Index("psi_limits_baseline", "baseline_id"),
)


def _outcome_table(name: str, *parts: sa.schema.SchemaItem) -> Table:
    return Table(
        name,
        metadata,
        Column("id", sa.Integer, primary_key=True),
        Column("baseline_id", ForeignKey("psi_baselines.id"), nullable=False),
        Column("score", Text, nullable=False),
        Column("outcome_column", Text, nullable=False),
        Column("matures_days", sa.Integer, nullable=False),
        *parts,
    )


outcome_days = _outcome_table(
    "psi_outcome_days",
    Column("day", Date, nullable=False),
    Column("counts", sa.JSON, nullable=False),
    Column("counted_at", Instant, nullable=False),
    Column("superseded_at", Instant),
    Index("psi_outcome_days_day", "baseline_id", "day"),
)

outcome_baselines = _outcome_table(
    "psi_outcome_baselines",
    Column("learnt_from", Text, nullable=False),
    Column("days", sa.JSON, nullable=False),
    Column("learnt_at", Instant, nullable=False),
    Index("psi_outcome_baselines_baseline", "baseline_id"),
)

levels = Table(
    "psi_levels",
    metadata,
    Column("baseline_id", ForeignKey("psi_baselines.id"), primary_key=True),
    Column("number", sa.Integer, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("name", Text),
    Index("psi_levels_fingerprint", "baseline_id", "fingerprint"),
)

bin_sets = Table(
    "psi_bin_sets",
    metadata,
    Column("baseline_id", ForeignKey("psi_baselines.id"), primary_key=True),
    Column("number", sa.Integer, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("labels", Text, nullable=False),
    Column("kinds", Text, nullable=False),
    Column("baseline_counts", Text, nullable=False),
    Index("psi_bin_sets_digest", "baseline_id", "digest", "number"),
)

measurements = Table(
    "psi_measurements",
    metadata,
    Column("id", sa.Integer, primary_key=True),
    Column("model", Text, nullable=False),
    Column("period_start", Date, nullable=False),
    Column("period_end", Date, nullable=False),
    Column("baseline_id", ForeignKey("psi_baselines.id")),
    Column("row_count", sa.BigInteger),
    Column("is_complete", sa.Boolean, nullable=False),
    Column("count_ids", sa.JSON, nullable=False),
    Column("result_count", sa.Integer, nullable=False),
    Column("digest", Text, nullable=False),
    Column("product_version", Text, nullable=False),
    Column("measured_at", Instant, nullable=False),
    Column("superseded_at", Instant),
    Column("signal_basis", sa.JSON(none_as_null=True)),  # NULL if every breach was a signal
    Column("alert_volumes", sa.JSON(none_as_null=True)),
    Column("outcomes", sa.JSON(none_as_null=True)),
    Index("psi_measurements_day", "model", "period_end"),
    # It covers only the rows that are not superseded. The migration says so; saying it here too
    # would load PostgreSQL's dialect into every command.
    Index("psi_measurements_current", "model", "period_end", "period_start", unique=True),
)

results = Table(
    "psi_results",
    metadata,
    Column("measurement_id", ForeignKey("psi_measurements.id"), primary_key=True),
    Column("position", sa.Integer, primary_key=True),
    Column("feature", Text, nullable=False),
    Column("segment", Text),
    Column("warning_threshold", Double, nullable=False),
    Column("critical_threshold", Double, nullable=False),
    Column("empty_bins", Text, nullable=False),
    Column("epsilon", Double),
    Column("significance", Double),
    Column("status", Text, nullable=False),
    Column("psi", Double),
    Column("noise_bound", Double),
    Column("baseline_rows", sa.BigInteger, nullable=False),
    Column("current_rows", sa.BigInteger, nullable=False),
    Column("note", Text),
    Column("likely_cause", Text),
    Column("what_moved", Text),
    Column("bin_counts", Text, nullable=False),  # the period's rows in each bin of the set
    Column("bin_set", sa.Integer),  # its number among the baseline's; NULL if there are no bins
    Column("signal", Text),
    Column("signal_working", Text),
    Index("psi_results_signal", "measurement_id", "signal"),  # of the rows that have one
    Index("psi_results_feature", "measurement_id", "feature"),  # of those with no segment
)

problems = Table(
    "psi_problems",
    metadata,
    Column("measurement_id", ForeignKey("psi_measurements.id"), primary_key=True),
    Column("position", sa.Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("feature", Text),
    Column("segment", Text),
    Column("detail", Text),
    Column("message", Text, nullable=False),
    Column("is_certain", sa.Boolean, nullable=False),
    Column("is_usual", sa.Boolean, nullable=False, server_default=sa.false()),
    Column("is_critical", sa.Boolean, nullable=False, server_default=sa.false()),
)

nights = Table(
    "psi_nights",
    metadata,
    Column("model", Text, primary_key=True),
    Column("night", Date, primary_key=True),
    Column("day", Date, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("settings", sa.JSON),
    Column("finished_at", Instant, nullable=False),
    Column("undated_rows", sa.BigInteger),  # NULL if that night did not look for them
    Column("reported_at", Instant),  # NULL until the night's report has taken in this run
    Index("psi_nights_night", "night"),
)

alerts = Table(
    "psi_alerts",
    metadata,
    Column("id", sa.Integer, primary_key=True),
    Column("model", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("feature", Text),
    Column("segment", Text),
    Column("detail", Text),
    Column("state", Text, nullable=False),
    Column("level", Text, nullable=False),
    Column("peak", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("cause", Text, nullable=False),
    Column("pace", Text, nullable=False),
    Column("baseline_id", ForeignKey("psi_baselines.id")),
    Column("since", Date, nullable=False),
    Column("last_seen", Date, nullable=False),
    Column("changed_on", Date, nullable=False),
    Column("clear_days", sa.JSON, nullable=False),
    Column("acknowledged_until", Date),
    Column("closed_on", Date),
    Column("quiet_days", sa.JSON, nullable=False, server_default="[]"),
    Column("folded", sa.JSON, nullable=False, server_default="{}"),
    Column("returned_on", Date),
    Column("seen", sa.JSON, nullable=False, server_default="{}"),
    Column("edited_on", Date),
    Index("psi_alerts_open", "closed_on", "model"),
)

events = Table(
    "psi_events",
    metadata,
    Column("id", sa.Integer, primary_key=True),
    Column("model", Text, nullable=False),
    Column("night", Date, nullable=False),
    Column("kind", Text, nullable=False),
    Column("alert_id", ForeignKey("psi_alerts.id")),
    Column("level", Text),
    Column("reason", Text, nullable=False),
    Column("actor", Text),
    Column("until", Date),
    Column("recorded_at", Instant, nullable=False),
    Column("reported_on", Date),
    Column("reported_at", Instant),
    Column("day", Date),
    Column("details", sa.JSON(none_as_null=True)),
    Column("is_owed", sa.Boolean, nullable=False, server_default=sa.false()),
    Index("psi_events_owed", "is_owed"),
    Index("psi_events_day", "day"),
    Index("psi_events_reported", "reported_on"),
    Index("psi_events_alert", "alert_id"),
    Index("psi_events_kind", "kind", "night"),
)

decisions = Table(
    "psi_decisions",
    metadata,
    Column("id", sa.Integer, primary_key=True),
    Column("alert_id", ForeignKey("psi_alerts.id"), nullable=False),
    Column("night", Date, nullable=False),  # the latest that had run
    Column("actor", Text, nullable=False),
    Column("recorded_at", Instant, nullable=False),
    Column("until", Date),  # it acknowledges the alert, which is also an event
    Column("note", Text, nullable=False),
    Column("ticket", Text, nullable=False),
    Column("diagnosis", Text),
    Index("psi_decisions_alert", "alert_id"),
)

packs = Table(
    "psi_packs",
    metadata,
    Column("id", sa.Integer, primary_key=True),
    Column("period_start", Date, nullable=False),
    Column("period_end", Date, nullable=False),
    Column("version", sa.Integer, nullable=False),
    Column("figures", sa.JSON, nullable=False),  # what a later version is compared with
    Column("restated", sa.JSON, nullable=False),  # how it differs from the version before
    Column("content", sa.LargeBinary, nullable=False),  # the HTML file, gzipped
    Column("digest", Text, nullable=False),  # the file's SHA-256
    Column("issued_by", Text, nullable=False),
    Column("issued_at", Instant, nullable=False),
    Column("product_version", Text, nullable=False),
    Index("psi_packs_version", "period_start", "period_end", "version", unique=True),
)

signatures = Table(
    "psi_signatures",
    metadata,
    Column("id", sa.Integer, primary_key=True),
    Column("pack_id", ForeignKey("psi_packs.id"), nullable=False),
    Column("role", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("signed_at", Instant, nullable=False),
    Column("conclusion", Text, nullable=False),
    Column("digest", Text, nullable=False),  # of the file that was signed
    Index("psi_signatures_pack", "pack_id"),
)

messages = Table(
    "psi_messages",
    metadata,
    Column("id", sa.Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("night", Date, nullable=False),
    Column("message_id", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("queued_at", Instant, nullable=False),
    Column("content", sa.LargeBinary, nullable=False),
    Column("channel", Text, nullable=False, server_default="email"),
    Column("event_ids", sa.JSON, nullable=False, server_default="[]"),  # the owed ones in it
    Index("psi_messages_night", "kind", "night"),
)

deliveries = Table(
    "psi_deliveries",
    metadata,
    Column("message", ForeignKey("psi_messages.id"), primary_key=True),
    Column("recipient", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("attempts", sa.Integer, nullable=False),
    Column("last_error", Text),
    Column("sent_at", Instant),
    Column("copies", sa.Integer, nullable=False, server_default="0"),  # sent, but not confirmed
    Index("psi_deliveries_state", "state"),
    Index("psi_deliveries_recipient", "recipient", "message"),
)
