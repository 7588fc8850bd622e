"""What it takes to show that each edit, restatement and alert was told to someone."""

import sqlalchemy as sa
from alembic import op


def add_accountability() -> None:
    project = op.create_table(
        "psi_project",
        sa.Column("id", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("models", sa.JSON(), nullable=False),
        sa.Column("readers", sa.JSON(), nullable=False),
        sa.Column("warehouses", sa.JSON(), nullable=False),
        sa.Column("email", sa.JSON()),
        sa.Column("last_report", sa.Date()),
    )
    _describe_the_last_night(project)
    for table, column in (
        ("psi_nights", sa.Column("undated_rows", sa.BigInteger())),
        ("psi_nights", sa.Column("reported_at", sa.DateTime(timezone=True))),
        ("psi_alerts", sa.Column("seen", sa.JSON(), nullable=False, server_default="{}")),
        ("psi_alerts", sa.Column("edited_on", sa.Date())),
        ("psi_events", sa.Column("day", sa.Date())),
        ("psi_events", sa.Column("details", sa.JSON())),
        (
            "psi_events",
            sa.Column("is_owed", sa.Boolean(), nullable=False, server_default=sa.false()),
        ),
        ("psi_messages", sa.Column("event_ids", sa.JSON(), nullable=False, server_default="[]")),
        ("psi_deliveries", sa.Column("copies", sa.Integer(), nullable=False, server_default="0")),
    ):
        op.add_column(table, column)
    op.create_index("psi_events_owed", "psi_events", ["is_owed"])
    op.create_index("psi_events_day", "psi_events", ["day"])
    op.execute("UPDATE psi_nights SET reported_at = finished_at")
    op.execute("UPDATE psi_events SET is_owed = TRUE WHERE reported_on IS NULL")


def _describe_the_last_night(project: sa.Table) -> None:
    """So that the next night notices a model that has gone, and takes no report for a lost one."""
    nights = sa.table("psi_nights", sa.column("model"), sa.column("night", sa.Date))
    connection = op.get_bind()
    if last := connection.scalar(sa.select(sa.func.max(nights.c.night))):
        models = connection.scalars(sa.select(nights.c.model).where(nights.c.night == last)).all()
        known = {"id": 1, "models": list(models), "last_report": last}
        connection.execute(project.insert(), known | {"file": "", "readers": [], "warehouses": []})
