"""What signals cost: a baseline of 91 days and a month of nights, beside release 1.0."""

from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks import tables
from benchmarks.harness import Project, day, header, row, seconds
from benchmarks.history import call
from benchmarks.tables import DOUBLE, MIXED, level
from tests.support.databases import Database
from tests.support.released import released_environment

BASELINE = {"start": str(day(-90)), "end": str(day(0))}
TIMED_NIGHTS = range(29, 34)


def run(
    new_project: Callable[..., Project], work: Path, duckdb: Database, postgres: Database
) -> None:
    environments = {}, released_environment(work / "release-for-signals")
    wide = [level(12), *([*MIXED, level(20)] * 50)[:299]]
    header("Signals", "Project", "Work", "psi-jobs", "Release 1.0", "Ratio")
    for title, database, columns, rows, models in (
        ("50 features, DuckDB", duckdb, [DOUBLE] * 50, 11_000, [{}]),
        ("50 features, PostgreSQL", postgres, [DOUBLE] * 50, 11_000, [{}]),
        ("5 × 300 features × 12 segments", duckdb, wide, 2_400, [{"segments": ["f0"]}] * 5),
    ):
        name = f"days{len(columns)}"
        table = tables.create(database, name, columns, rows, TIMED_NIGHTS[-1], baseline_days=91)
        settings = [{"table": table, "baseline": BASELINE} | model for model in models]
        projects = [(new_project(database.url, *settings), found) for found in environments]
        work_to_time = {
            "`check`": [("check",)],
            "The first night": [("run", "--date", day(1))],
            "A backfill of 26 days": [("backfill", "--start", day(2), "--end", day(27))],
            None: [("run", "--date", day(28))],
            "A later night": [("run", "--date", day(number)) for number in TIMED_NIGHTS],
            "`verify`": [("verify",)],
            "`replay`": [("replay", "--warning", 0.2)],
        }
        for shown, commands in work_to_time.items():
            # The two take turns, command by command.
            costs = [[call(*project, *command) for project in projects] for command in commands]
            if shown:
                sides = list(zip(*costs, strict=True))
                now, then = (median(cost.seconds for cost in side) for side in sides)
                peaks = (max(cost.megabytes for cost in side) for side in sides)
                cells = (
                    f"{seconds(s)}, {mb:,.0f} MB" for s, mb in zip((now, then), peaks, strict=True)
                )
                row(title, shown, *cells, f"{now / then:.1f}× as long")
