"""Format 0002: messages name their channel."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column(
        "psi_messages", sa.Column("channel", sa.Text(), nullable=False, server_default="email")
    )
