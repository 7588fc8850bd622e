"""A large bank's night and the history that it leaves, beside release 1.0, and the upgrade."""

import os
from collections.abc import Callable
from pathlib import Path
from statistics import median

import sqlalchemy as sa

from benchmarks import tables
from benchmarks.harness import PSI_JOBS, Cost, Project, cost_of, day, header, row, seconds
from benchmarks.tables import DOUBLE, MIXED, level
from psi_jobs.config.load import load_project
from psi_jobs.history.opening import connect_history, sqlite_file
from tests.support.databases import Database, Postgres
from tests.support.released import released_environment

ROWS_A_DAY = 2_400
TIMED_NIGHTS = (2, 3, 4)
LAST_DAY = 6
SHAPES = {
    "numbers": [level(12), *[DOUBLE] * 299],
    "one in six categorical": [level(12), *([*MIXED, level(20)] * 50)[:299]],
}


def call(project: Project, environment: dict[str, str], *arguments: object) -> Cost:
    os.sync()
    return cost_of([PSI_JOBS, *arguments, "--config", project.config], 1, **environment)


def size_and_results(project: Project) -> tuple[int, int]:
    settings = load_project(project.config)
    with connect_history(settings) as history:
        results = history.scalar(sa.text("SELECT count(*) FROM psi_results"))
        if file := sqlite_file(settings):
            return file.stat().st_size, results
        return history.scalar(sa.text("SELECT pg_database_size(current_database())")), results


def nights(projects: list[tuple[Project, dict[str, str]]]) -> list[tuple[Cost, float]]:
    """Each project's night, and its bytes for each result. They take turns, night by night."""
    for project, environment in projects:
        call(project, environment, "run", "--date", day(1))
    before = [size_and_results(project) for project, _ in projects]
    costs = [
        [call(project, environment, "run", "--date", day(n)) for project, environment in projects]
        for n in TIMED_NIGHTS
    ]
    measured = []
    for (project, _), (old_size, old_results), of_project in zip(
        projects, before, zip(*costs, strict=True), strict=True
    ):
        size, results = size_and_results(project)
        cost = Cost(median(c.seconds for c in of_project), max(c.megabytes for c in of_project))
        measured.append((cost, (size - old_size) / (results - old_results)))
    return measured


def run(
    new_project: Callable[..., Project], work: Path, duckdb: Database, postgres: Postgres
) -> None:
    release = released_environment(work / "release")
    created = {
        shape: tables.create(duckdb, f"bank{at}", columns, ROWS_A_DAY, LAST_DAY)
        for at, (shape, columns) in enumerate(SHAPES.items())
    }

    def bank(shape: str, database: str, models: int = 30) -> Project:
        history = postgres.new_database().url if database == "PostgreSQL" else None
        model = {"table": created[shape], "segments": ["f0"]}
        return new_project(duckdb.url, *[model] * models, history=history)

    def shown(cost: Cost) -> str:
        return f"{seconds(cost.seconds)}, {cost.megabytes:,.0f} MB"

    header(
        "30 models × 300 features × 12 segments",
        *("Features", "History", "A night", "Release 1.0", "Ratio"),
        *("Bytes a result", "Release 1.0"),
    )
    written_by_release = {}
    for shape, database in (
        ("one in six categorical", "SQLite"),
        ("numbers", "SQLite"),
        ("numbers", "PostgreSQL"),
    ):
        written_by_release[database] = old = bank(shape, database)
        (now, size), (then, old_size) = nights([(bank(shape, database), {}), (old, release)])
        ratio = f"{then.seconds / now.seconds:.1f}× faster"
        row(shape, database, shown(now), shown(then), ratio, f"{size:,.0f}", f"{old_size:,.0f}")

    header("More models", "Models", "The first night, which sends mail", "The next night")
    many = bank("numbers", "SQLite", models=120)
    row(120, *(shown(call(many, {}, "run", "--date", day(number))) for number in (1, 2)))

    header("The upgrade", "History", "Results", "Upgrade", "Size before", "Size after", "`verify`")
    for database, project in written_by_release.items():
        call(project, release, "backfill", "--start", day(1), "--end", day(LAST_DAY))
        before, results = size_and_results(project)
        upgrade = call(project, {}, "explain", "m0", "f1")
        sizes = (f"{size / 2**20:,.0f} MB" for size in (before, size_and_results(project)[0]))
        row(database, f"{results:,}", shown(upgrade), *sizes, shown(call(project, {}, "verify")))
