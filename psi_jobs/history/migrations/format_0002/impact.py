"""The tables and columns for alert volumes and outcomes."""

import sqlalchemy as sa
from alembic import op


def add_impact() -> None:
    op.add_column("psi_measurements", sa.Column("alert_volumes", sa.JSON()))
    op.add_column(
        "psi_problems",
        sa.Column("is_critical", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
