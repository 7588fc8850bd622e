"""Format 0002: what repeats is stored once, results have signals, and news is followed up.

Everything here runs in the caller's one transaction.
"""

import sqlalchemy as sa
from alembic import context, op

from psi_jobs.history.database import History
from psi_jobs.history.migrations.format_0002 import (
    accountability,
    convert,
    impact,
    postgresql,
    proofs,
    review,
    signals,
    views,
)

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    history: History = context.config.attributes["history"]
    if history.connection.dialect.name == "sqlite":
        _upgrade_sqlite(history)
    else:
        _upgrade_postgresql(history)


def _upgrade_sqlite(history: History) -> None:
    _change_tables()
    # With this setting, a team's own views keep the old name, and so read the new view.
    op.execute("PRAGMA legacy_alter_table = ON")
    op.rename_table("psi_day_counts", "psi_days")
    op.execute("PRAGMA legacy_alter_table = OFF")
    convert.convert_rows(history)
    op.execute("DROP VIEW psi_bin_history")
    op.execute("DROP VIEW psi_history")
    views.create_views(views.SQLITE)


def _upgrade_postgresql(history: History) -> None:
    """No table or view is dropped, so that grants and a team's own views survive."""
    team_views = postgresql.views_that_read_day_counts(history)
    _change_tables()
    op.rename_table("psi_day_counts", "psi_days")
    convert.convert_rows(history)
    postgresql.shrink("psi_results", "bin_set", "INTEGER")
    postgresql.shrink("psi_days", "is_packed", "BOOLEAN")
    views.create_views(views.POSTGRESQL)
    postgresql.define_again(history, team_views)
    postgresql.copy_grants(
        history, "psi_days", ["psi_day_counts", "psi_baseline_day_counts", "psi_levels"]
    )
    postgresql.copy_grants(history, "psi_results", ["psi_result_bins", "psi_bin_sets"])
    postgresql.copy_grants(history, "psi_nights", ["psi_project", "psi_proofs"])
    learnt = ["psi_limits", "psi_outcome_days", "psi_outcome_baselines"]
    postgresql.copy_grants(history, "psi_baselines", learnt)
    postgresql.copy_grants(history, "psi_baselines_id_seq", [f"{name}_id_seq" for name in learnt])
    reviewed = ["psi_decisions", "psi_packs", "psi_signatures"]
    postgresql.copy_grants(history, "psi_events", reviewed)
    postgresql.copy_grants(history, "psi_events_id_seq", [f"{name}_id_seq" for name in reviewed])


def _change_tables() -> None:
    op.execute("ALTER TABLE psi_results RENAME COLUMN bins TO bin_counts")
    op.add_column("psi_results", sa.Column("bin_set", sa.Integer()))
    op.add_column(
        "psi_day_counts",
        sa.Column("is_packed", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.add_column(
        "psi_messages", sa.Column("channel", sa.Text(), nullable=False, server_default="email")
    )
    op.create_table(
        "psi_bin_sets",
        sa.Column("baseline_id", sa.Integer(), sa.ForeignKey("psi_baselines.id"), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("labels", sa.Text(), nullable=False),
        sa.Column("kinds", sa.Text(), nullable=False),
        sa.Column("baseline_counts", sa.Text(), nullable=False),
    )
    op.create_index("psi_bin_sets_digest", "psi_bin_sets", ["baseline_id", "digest", "number"])
    op.create_table(
        "psi_levels",
        sa.Column("baseline_id", sa.Integer(), sa.ForeignKey("psi_baselines.id"), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("name", sa.Text()),
    )
    op.create_index("psi_levels_fingerprint", "psi_levels", ["baseline_id", "fingerprint"])
    signals.add_signals()
    accountability.add_accountability()
    proofs.add_proofs()
    impact.add_impact()
    review.add_review()
