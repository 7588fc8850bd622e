"""What the review site needs: decisions, issued packs, signatures, and an index."""

import sqlalchemy as sa
from alembic import op


def add_review() -> None:
    _add_decisions()
    _add_packs()
    is_whole = sa.text("segment IS NULL")
    op.create_index(
        "psi_results_feature",
        "psi_results",
        ["measurement_id", "feature"],
        sqlite_where=is_whole,
        postgresql_where=is_whole,
    )


def _add_decisions() -> None:
    op.create_table(
        "psi_decisions",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("alert_id", sa.Integer(), sa.ForeignKey("psi_alerts.id"), nullable=False),
        sa.Column("night", sa.Date(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("recorded_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("until", sa.Date()),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("ticket", sa.Text(), nullable=False),
        sa.Column("diagnosis", sa.Text()),
    )
    op.create_index("psi_decisions_alert", "psi_decisions", ["alert_id"])
    # Each acknowledgement so far was a decision.
    op.execute("""
        INSERT INTO psi_decisions (alert_id, night, actor, recorded_at, until, note, ticket)
        SELECT alert_id, night, actor, recorded_at, until, reason, ''
        FROM psi_events
        WHERE kind = 'acknowledged' AND actor IS NOT NULL AND alert_id IS NOT NULL
        ORDER BY id
    """)


def _add_packs() -> None:
    op.create_table(
        "psi_packs",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("period_start", sa.Date(), nullable=False),
        sa.Column("period_end", sa.Date(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("figures", sa.JSON(), nullable=False),
        sa.Column("restated", sa.JSON(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("issued_by", sa.Text(), nullable=False),
        sa.Column("issued_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("product_version", sa.Text(), nullable=False),
    )
    op.create_index(
        "psi_packs_version", "psi_packs", ["period_start", "period_end", "version"], unique=True
    )
    op.create_table(
        "psi_signatures",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("pack_id", sa.Integer(), sa.ForeignKey("psi_packs.id"), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("signed_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("conclusion", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
    )
    op.create_index("psi_signatures_pack", "psi_signatures", ["pack_id"])
