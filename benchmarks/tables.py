"""Synthetic tables, generated inside the engine. The SQL suits DuckDB and PostgreSQL alike."""

from collections.abc import Sequence

from tests.support.databases import Database

DOUBLE = "exp(random() * 6)"
MIXED = (
    DOUBLE,
    "CAST(floor(random() * 1000) AS INTEGER)",
    "CAST(random() * 100000 AS DECIMAL(18, 2))",
    "CAST(random() AS REAL)",
    "CASE WHEN random() < 0.9 THEN 0 ELSE CAST(random() * 20 AS INTEGER) END",
)
SPARSE = f"CASE WHEN random() < 0.3 THEN {DOUBLE} END"


def level(levels: int) -> str:
    return f"'level ' || CAST(floor(random() * {levels}) AS INTEGER)"


def create(
    database: Database,
    name: str,
    columns: Sequence[str],
    rows: int,
    days: int = 1,
    baseline_days: int = 1,
) -> str:
    """`rows` a day on the baseline's last days and the `days` after it. Columns are f0, f1…"""
    listed = ", ".join(f"{value} AS f{at}" for at, value in enumerate(columns))
    database.execute(
        f"SELECT setseed(0.5); CREATE TABLE {name} AS "
        f"SELECT DATE '2026-02-01' + CAST(floor(n / {rows}) AS INTEGER) - {baseline_days} AS day, "
        f"{listed} "
        f"FROM generate_series(0, {rows * (days + baseline_days) - 1}) AS numbers(n)"
    )
    settle(database, name)
    return name


def settle(database: Database, name: str) -> None:
    """Index a new table, and leave the server no work to do while it is being timed."""
    if database.name == "postgresql":
        database.execute(f"CREATE INDEX ON {name} (day)")
        database.execute(f"VACUUM ANALYZE {name}")
        database.execute("CHECKPOINT")
