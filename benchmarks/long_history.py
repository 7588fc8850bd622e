"""A large bank with three years of history.

Measuring every night would take an hour. So the last four weeks are measured, and the rows that
they left are copied back in time.
"""

from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

import sqlalchemy as sa

from benchmarks.harness import Project
from benchmarks.tables import DOUBLE, MIXED, level
from psi_jobs.config.load import load_project
from psi_jobs.domain.periods import DAY, Period, yesterday
from psi_jobs.history import tables
from psi_jobs.history.database import History
from psi_jobs.history.opening import connect_history
from tests.support.databases import Database

MODELS, FEATURES, ROWS_A_DAY = 30, 300, 1_200
MEASURED = Period.ending(yesterday("UTC"), 28)
COPIES = 39
BASELINE = Period.ending(MEASURED.start - (COPIES * MEASURED.length + 1) * DAY, 14)
# How much each table's values have grown, by the features that they are in.
_AGE = f"(DATE '{MEASURED.end}' - day)"
DRIFTS = {
    "calm": {},
    "blip": {7: f"CASE WHEN {_AGE} = 9 THEN 9 ELSE 1 END"},
    "ramp": {1: f"1 + greatest(0, 20 - {_AGE}) / 8"},
    "broken": dict.fromkeys(range(1, 200, 6), f"CASE WHEN {_AGE} < 3 THEN 20 ELSE 1 END"),
}


def create_tables(duckdb: Database) -> None:
    days = ", ".join(f"(DATE '{day}')" for day in (*BASELINE.days(), *MEASURED.days()))
    usual = [level(12), *([*MIXED, level(20)] * 50)[: FEATURES - 1]]
    for name, factors in DRIFTS.items():
        columns = (
            f"{DOUBLE} * ({factors[at]})" if at in factors else value
            for at, value in enumerate(usual)
        )
        listed = ", ".join(f"{value} AS f{at}" for at, value in enumerate(columns))
        duckdb.execute(
            f"SELECT setseed(0.5); CREATE TABLE long_{name} AS SELECT day, {listed} "
            f"FROM (VALUES {days}) AS days(day), range({ROWS_A_DAY})"
        )


def build(new_project: Callable[..., Project], duckdb: Database, history: str | None) -> Project:
    """Model m0 has the broken table and 12 segments, and so is the slowest to show."""
    kinds = ["broken", "calm", "ramp", "calm", "blip", "calm", "calm"]
    baseline = {"start": str(BASELINE.start), "end": str(BASELINE.end)}
    models: list[dict[str, Any]] = [
        {"table": f"long_{kinds[at % len(kinds)]}", "baseline": baseline, "score": "f1"}
        | {"cutoffs": {"f1": [300]}, "tier": 1 + at % 3, "owner": f"Team {at % 5}"}
        for at in range(MODELS)
    ]
    models[0]["segments"] = ["f0"]
    project = new_project(duckdb.url, *models, history=history)
    project.call("backfill", "--start", MEASURED.start, "--end", MEASURED.end - DAY)
    project.call("run", "--date", MEASURED.end)
    with connect_history(load_project(project.config)) as opened:
        _copy_back(opened)
    return project


def _copy_back(history: History) -> None:
    step = 1 + max(
        history.scalar(sa.select(sa.func.max(table.c.id)))
        for table in (tables.measurements, tables.day_counts, tables.alerts, tables.events)
    )
    results, alerts, events = tables.results, tables.alerts, tables.events
    with history.transaction():
        for copy in range(1, COPIES + 1):
            more, back = copy * step, timedelta(days=copy * MEASURED.length)
            ended = {"closed_on": _earlier(history, alerts.c.last_seen, back)}
            ended["state"] = sa.literal("resolved")
            for table, key, changed in (
                (tables.day_counts, "id", {}),
                (tables.measurements, "id", {}),
                (results, "measurement_id", {"measurement_id": results.c.measurement_id + more}),
                (alerts, "id", ended),
                (events, "id", {"alert_id": events.c.alert_id + more}),
            ):
                values = {column.name: _moved(history, column, more, back) for column in table.c}
                rows = sa.select(*(values | changed).values()).where(table.c[key] < step)
                history.run(table.insert().from_select(list(values), rows))
    if history.connection.dialect.name == "postgresql":  # as its autovacuum would have by now
        history.run(sa.text("VACUUM ANALYZE"))


def _moved(history: History, column: sa.Column[Any], more: int, back: timedelta) -> Any:
    if column.name == "id":
        return column + more
    return _earlier(history, column, back) if isinstance(column.type, sa.Date) else column


def _earlier(history: History, day: sa.Column[date], back: timedelta) -> Any:
    if history.connection.dialect.name == "sqlite":
        return sa.func.date(day, f"-{back.days} days")
    return day - sa.literal_column(str(back.days))
