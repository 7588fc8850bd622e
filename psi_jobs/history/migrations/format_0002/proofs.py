"""The record of which warehouses have counted the test values correctly."""

import sqlalchemy as sa
from alembic import op


def add_proofs() -> None:
    op.create_table(
        "psi_proofs",
        sa.Column("model", sa.Text(), primary_key=True),
        sa.Column("warehouse", sa.Text(), primary_key=True),
        sa.Column("product_version", sa.Text(), primary_key=True),
        sa.Column("proved_at", sa.DateTime(timezone=True), nullable=False),
    )
