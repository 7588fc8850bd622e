"""The tables and columns for alert volumes and outcomes."""

from typing import Any

import sqlalchemy as sa
from alembic import op


def add_impact() -> None:
    op.add_column("psi_measurements", sa.Column("alert_volumes", sa.JSON()))
    op.add_column(
        "psi_problems",
        sa.Column("is_critical", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.add_column("psi_measurements", sa.Column("outcomes", sa.JSON()))
    op.create_table(
        "psi_outcome_days",
        *_series_columns(),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("counts", sa.JSON(), nullable=False),
        sa.Column("counted_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("superseded_at", sa.DateTime(timezone=True)),
    )
    op.create_index("psi_outcome_days_day", "psi_outcome_days", ["baseline_id", "day"])
    op.create_table(
        "psi_outcome_baselines",
        *_series_columns(),
        sa.Column("learnt_from", sa.Text(), nullable=False),
        sa.Column("days", sa.JSON(), nullable=False),
        sa.Column("learnt_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_index("psi_outcome_baselines_baseline", "psi_outcome_baselines", ["baseline_id"])


def _series_columns() -> list[sa.Column[Any]]:
    return [
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("baseline_id", sa.Integer(), sa.ForeignKey("psi_baselines.id"), nullable=False),
        sa.Column("score", sa.Text(), nullable=False),
        sa.Column("outcome_column", sa.Text(), nullable=False),
        sa.Column("matures_days", sa.Integer(), nullable=False),
    ]
