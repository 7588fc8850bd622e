"""Models as banks have them. Each is timed beside a plain daily model on the same rows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from benchmarks import tables
from benchmarks.harness import PSI_JOBS, Cost, Project, cost_of, day, header, row, seconds
from benchmarks.targets import MILLION, NewProject
from tests.support.databases import Database

FEATURES = 50
SMALL = 1_000
PLAIN = "A plain daily model"
OUTCOME = "CASE WHEN f0 > 20 THEN f1 < f0 / 2 END AS is_sar"
WEIGHT = "CAST(ceil(f1 / 40) AS INTEGER) AS cases"
SCORED = {"score": "f0", "cutoffs": {"f0": [300]}}


def run(new_project: NewProject, duckdb: Database, postgres: Database) -> None:
    cells: dict[str, list[str]] = {}
    for database in (duckdb, postgres):
        for rows in (SMALL, MILLION):
            tables.create(database, "plain_days", [tables.DOUBLE] * FEATURES, rows)
            times = {name: cost.seconds for name, cost in _costs(new_project, database)}
            for name, taken in times.items():
                ratio = "" if name == PLAIN else f", {taken / times[PLAIN]:.1f}×"
                cells.setdefault(name, []).append(seconds(taken) + ratio)
            database.execute("DROP TABLE plain_days")
    sizes = [f"{name}, {rows:,}" for name in ("DuckDB", "PostgreSQL") for rows in (SMALL, MILLION)]
    header("Kinds of model", "Work", *sizes)
    for name, of_work in cells.items():
        row(name, *of_work)


def _costs(new_project: NewProject, database: Database) -> Iterator[tuple[str, Cost]]:
    def model(**settings: Any) -> Project:
        project = new_project(database.url, {"table": "kinds"} | settings)
        project.freeze()
        return project

    load = partial(_load, database)
    load()
    plain = model()
    yield PLAIN, plain.night()
    yield "`closed: right` and `round: 2`", model(closed="right", round=2).night()
    yield "Alert volumes", model(**SCORED).night()
    bins = plain.folder / "bins.csv"
    yield "`baseline show --bins`", plain.time("baseline", "show", "m0", "--bins", bins)
    yield "A baseline from a file of bins", model(baseline={"bins": str(bins)}).night()
    plain.call("run", "--date", day(1))
    yield "`explain`", plain.time("explain", "m0", "f0")
    yield "`init`, adding a model", _adding_a_model(plain, database)

    # Day 1 is in the baseline's week, so its rows move to the end of February.
    load(time="CASE WHEN day > DATE '2026-01-31' THEN DATE '2026-02-28' ELSE day END")
    yield "A weekly snapshot", model(cadence="weekly").night(29)
    load(time="CASE WHEN day > DATE '2026-01-31' THEN 202602 ELSE 202601 END")
    monthly = model(cadence="monthly")
    yield "A first monthly snapshot, which counts the month before too", monthly.night(28)
    monthly.call("run", "--date", day(28))
    yield "The night after it", monthly.night(29)
    yield "A night in mid-month", monthly.night(43)

    load(time="CAST(extract(epoch FROM day) AS BIGINT) * 1000")
    yield "Time in milliseconds since 1970", model().night()
    load(extra=WEIGHT)
    yield "`weight`", model(weight="cases").night()
    load(extra=OUTCOME)
    reviewed = model(**SCORED, outcome={"column": "is_sar", "matures_days": 0})
    yield "Outcomes, on the night that counts the baseline's too", reviewed.night()
    database.execute("DROP TABLE kinds")


def _load(database: Database, time: str = "day", extra: str | None = None) -> None:
    columns = [f"{time} AS day", *(f"f{at}" for at in range(FEATURES)), *filter(None, [extra])]
    database.execute("DROP TABLE IF EXISTS kinds")
    database.execute(f"CREATE TABLE kinds AS SELECT {', '.join(columns)} FROM plain_days")
    tables.settle(database, "kinds")


def _adding_a_model(project: Project, database: Database) -> Cost:
    text = project.config.read_text()
    options = "--warehouse", database.url, "--table", "kinds", "--config", project.config
    cost = cost_of([PSI_JOBS, "init", *options], before=partial(project.config.write_text, text))
    project.config.write_text(text)
    return cost
