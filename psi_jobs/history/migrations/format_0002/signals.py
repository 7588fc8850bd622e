"""The tables and columns for signals, and for alerts that recur."""

import sqlalchemy as sa
from alembic import op


def add_signals() -> None:
    op.create_table(
        "psi_limits",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("baseline_id", sa.Integer(), sa.ForeignKey("psi_baselines.id"), nullable=False),
        sa.Column("learnt_from", sa.Text(), nullable=False),
        sa.Column("window_days", sa.Integer(), nullable=False),
        sa.Column("day_ids", sa.JSON(), nullable=False),
        sa.Column("learnt_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("product_version", sa.Text(), nullable=False),
        sa.Column("limits", sa.Text(), nullable=False),
    )
    op.create_index("psi_limits_baseline", "psi_limits", ["baseline_id"])
    for table, column in (
        ("psi_day_counts", _flag("is_baseline")),
        ("psi_measurements", sa.Column("signal_basis", sa.JSON())),
        ("psi_results", sa.Column("signal", sa.Text())),
        ("psi_results", sa.Column("signal_working", sa.Text())),
        ("psi_problems", _flag("is_usual")),
        ("psi_alerts", sa.Column("quiet_days", sa.JSON(), nullable=False, server_default="[]")),
        ("psi_alerts", sa.Column("folded", sa.JSON(), nullable=False, server_default="{}")),
        ("psi_alerts", sa.Column("returned_on", sa.Date())),
    ):
        op.add_column(table, column)
    # Until now every breach raised an alert, so that is the signal which each one had.
    op.execute("UPDATE psi_results SET signal = status WHERE status IN ('critical', 'warning')")
    op.execute("UPDATE psi_alerts SET quiet_days = clear_days")
    op.create_index("psi_events_kind", "psi_events", ["kind", "night"])
    has_signal = sa.text("signal IS NOT NULL")
    op.create_index(
        "psi_results_signal",
        "psi_results",
        ["measurement_id", "signal"],
        sqlite_where=has_signal,
        postgresql_where=has_signal,
    )


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
