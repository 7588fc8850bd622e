"""Other shapes of data, and every command at a bank's size."""

import sys

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import psi_jobs
from benchmarks import tables
from benchmarks.harness import PSI_JOBS, cost_of, day, header, output_of, row, seconds
from benchmarks.peers import seconds_in_memory
from benchmarks.tables import DOUBLE, MIXED, SPARSE, level
from benchmarks.targets import MILLION, NewProject
from psi_jobs.jobs.setup.airflow_files import airflow_environment
from tests.support.databases import Database

SHAPES = {
    "Mixed number types": ([*MIXED] * 10, {}),
    "70% NULL": ([SPARSE] * 50, {}),
    "Half categorical": ([DOUBLE, level(20)] * 25, {}),
    "One column with a million levels": ([*[DOUBLE] * 49, "md5(CAST(n AS TEXT))"], {}),
    "Segments, 8 × 4": ([level(8), level(4), *[DOUBLE] * 48], {"segments": ["f0", "f1"]}),
}
LIBRARIES = {
    "pandas": pd.DataFrame,
    "Polars": pl.from_pandas,
    "Arrow": lambda frame: nw.from_native(pa.table(frame)),  # which gives it a `head`, to warm up
}


def shapes(new_project: NewProject, duckdb: Database, postgres: Database) -> None:
    header(
        "Other shapes",
        "Shape",
        "DuckDB: a night",
        "First night",
        "PostgreSQL: a night",
        "First night",
    )

    def measure(name: str, columns: list[str], rows: int, settings: dict[str, object]) -> None:
        cells = []
        for database in (duckdb, postgres):
            project = new_project(
                database.url, {"table": tables.create(database, "shape", columns, rows)} | settings
            )
            first = project.night(repeats=1)
            project.freeze()
            cells += [seconds(project.night(repeats=1).seconds), seconds(first.seconds)]
            database.execute("DROP TABLE shape")
        row(name, *cells)

    for name, (columns, settings) in SHAPES.items():
        measure(name, columns, MILLION, settings)
    measure("1,000 rows a side", [*MIXED, level(20)] * 8, 1_000, {})
    measure("1,000 features, 50,000 rows", [DOUBLE] * 1_000, 50_000, {})
    log = {"long": {"feature_column": "f0", "value_column": "f1"}}
    measure("Long layout, 50 features, 5M rows", [level(50), DOUBLE], 5 * MILLION, log)


def frames() -> None:
    header("`compare` on other shapes, with 50 columns", "Shape", "Rows a side", *LIBRARIES)
    random = np.random.default_rng(0)

    def text(levels: int) -> pd.Series:
        return pd.Series(random.integers(levels, size=MILLION)).astype(str)

    def number() -> pd.Series:
        return pd.Series(random.lognormal(size=MILLION))

    for name, makers in {
        "Mixed number types": [
            number,
            lambda: number().astype("f4"),
            lambda: number().round().astype("Int64"),
        ],
        "70% NULL": [lambda: number().where(random.random(MILLION) < 0.3)],
        "Half categorical": [number, lambda: text(20)],
        "One column with a level a row": [lambda: text(10**12), *[number] * 49],
    }.items():
        sides = [
            pd.DataFrame({f"f{at}": makers[at % len(makers)]() for at in range(50)})
            for _ in range(2)
        ]
        for rows in (20_000, MILLION):
            held = ([hold(side[:rows]) for side in sides] for hold in LIBRARIES.values())
            times = [seconds_in_memory(psi_jobs.compare, pair, 3) for pair in held]
            row(name, f"{rows:,}", *map(seconds, times))


def commands(new_project: NewProject, duckdb: Database) -> None:
    columns = [*MIXED, level(20)] * 50
    header(
        "Commands",
        "Command",
        "30 models × 300 features, a month",
        "1 model × 300 features, 3 years",
    )
    month = tables.create(duckdb, "month", columns, 10_000, days=32)
    # Shifted back, so that three years after its baseline have ended.
    tables.create(duckdb, "years", columns, 1_000, days=1_097)
    shifted = "SELECT * REPLACE (day - 1200 AS day) FROM years"
    duckdb.execute(f"CREATE TABLE past AS {shifted}; DROP TABLE years")
    early = {"start": str(day(-1200)), "end": str(day(-1200))}
    cases = [
        (new_project(duckdb.url, *[{"table": month}] * 30), month, 1, 30),
        (new_project(duckdb.url, {"table": "past", "baseline": early}), "past", -1199, -105),
    ]
    costs: dict[str, list[str]] = {}
    for project, table, first, last in cases:
        recent = "--start", day(last - 29), "--end", day(last)
        calls = {
            "init": ("init", "--warehouse", duckdb.url, "--table", table),
            "check --quick": ("check", "--quick"),
            "backfill, all of it": ("backfill", "--start", day(first), "--end", day(last - 1)),
            "run": ("run", "--date", day(last)),
            "run, the next night": ("run", "--date", day(last + 1), "--json"),
            "status": ("status",),
            "explain": ("explain", "m0", "f0"),
            "explain --sensitivity": ("explain", "m0", "f0", "--sensitivity"),
            "baseline list": ("baseline", "list"),
            "report, 30 days": ("report", *recent),
            "replay, all of it": ("replay", "--warning", 0.05),
            "verify, all of it": ("verify",),
        }
        for name, arguments in calls.items():
            config = project.folder / "new" / "psi.yml" if name == "init" else project.config
            # `status` must exit 1: these nights are long overdue.
            expecting_1 = ("sh", "-c", '"$@"; [ $? -eq 1 ]', "sh") if name == "status" else ()
            cost = cost_of([*expecting_1, PSI_JOBS, *arguments, "--config", config], repeats=1)
            costs.setdefault(name, []).append(f"{seconds(cost.seconds)}, {cost.megabytes:,.0f} MB")
        environment = airflow_environment(project.config)
        environment["AIRFLOW__CORE__DAGS_FOLDER"] = str(project.folder / "new" / "dags")
        airflow = sys.executable, "-m", "airflow"
        output_of(*airflow, "db", "migrate", **environment)
        dag = *airflow, "dags", "test", "psi_nightly", "--conf", f'{{"date": "{day(last + 2)}"}}'
        costs.setdefault("psi_nightly, by `airflow dags test`", []).append(
            seconds(cost_of(dag, 1, **environment).seconds)
        )
        size = (project.folder / "history.db").stat().st_size
        costs.setdefault("Size of history", []).append(f"{size / 2**20:,.0f} MB")
    for name, cells in costs.items():
        row(name, *cells)
