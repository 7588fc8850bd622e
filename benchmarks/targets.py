"""The stated targets, each as a ratio to a peer or a floor that is timed in the same run."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

import pandas as pd
import sqlalchemy as sa

import psi_jobs
from benchmarks import peers, tables
from benchmarks.harness import Project, cost_of, day, header, output_of, peer_command, row, seconds
from psi_jobs.config.load import load_project
from psi_jobs.domain.periods import Period
from psi_jobs.history import baselines
from psi_jobs.history.opening import open_history
from psi_jobs.jobs.sources import model_source
from psi_jobs.warehouse.counting import count_days
from psi_jobs.warehouse.source import Source
from psi_jobs.warehouse.wanted import Counting
from tests.support.databases import Database

MILLION = 1_000_000
NewProject = Callable[..., Project]


def faster(work: str, ours: float, other: str, theirs: float, target: float | None) -> None:
    ratio = theirs / ours
    goal = f"{target:g}×: {'met' if ratio >= target else 'missed'}" if target else ""
    row(work, seconds(ours), f"{other}, {seconds(theirs)}", f"{ratio:.1f}× faster", goal)


def within(work: str, ours: float, other: str, theirs: float, target: float) -> None:
    ratio = ours / theirs
    goal = f"under {target:g}×: {'met' if ratio < target else 'missed'}"
    row(work, seconds(ours), f"{other}, {seconds(theirs)}", f"{ratio:.1f}× as long", goal)


def counting_step(project: Project, repeats: int = 5) -> tuple[float, float]:
    """Seconds to count day 1, and to sum its columns. Each starts on a new connection."""
    config, period = load_project(project.config), Period(day(1), day(1))
    with open_history(config) as history:
        baseline = baselines.latest(history, "m0")

    def count(source: Source) -> Any:
        return count_days(source, Counting.on(baseline, baseline.features), period)

    def add_up(source: Source) -> Any:
        sums = (sa.func.sum(sa.column(name)) for name in baseline.features)
        return source.warehouse.rows(source.select(period, *sums))

    def timed(work: Callable[[Source], Any]) -> float:
        with model_source(config, config.models[0]) as source:
            started = time.perf_counter()
            work(source)
            return time.perf_counter() - started

    return tuple(median(timed(work) for _ in range(repeats)) for work in (count, add_up))


def run(new_project: NewProject, duckdb: Database, postgres: Database) -> None:
    header("Targets", "Work", "psi-jobs", "Against", "Ratio", "Target")
    memory = []
    for database, name, target in ((duckdb, "DuckDB", 4), (postgres, "PostgreSQL", 3)):
        table = tables.create(database, "plain", [tables.DOUBLE] * 50, MILLION)
        project = new_project(database.url, {"table": table})
        first = project.night()
        project.freeze()
        night = project.night(repeats=5)
        peer = cost_of(peer_command("polars_ds", database.url, table), repeats=5)
        faster(f"A night, {name}", night.seconds, "polars-ds", peer.seconds, target)
        others = {"feature_engine": "feature-engine", "evidently": "Evidently"}
        for tool, shown in (
            others if database is duckdb else {"numpy": "`read_sql` + NumPy"}
        ).items():
            other = cost_of(peer_command(tool, database.url, table), repeats=1)
            faster(f"A night, {name}", night.seconds, shown, other.seconds, 10 * (tool == "numpy"))
        faster(f"The first night, {name}", first.seconds, "polars-ds", peer.seconds, 1)
        count, floor = counting_step(project)
        within(f"The counting step, {name}", count, "a bare `sum`", floor, 3)

        rest = ", ".join(peers.FEATURES[1:])
        copies = (f"SELECT day, f0 + {at}e-3 AS f0, {rest} FROM {table}" for at in range(10))
        tenfold = " UNION ALL ".join(copies)
        larger = new_project(database.url, {"query": tenfold})
        costs = night, first, larger.freeze(), larger.night(repeats=1), peer
        memory.append((name, *(f"{costs[at].megabytes:,.0f} MB" for at in (0, 3, 1, 2, 4))))

    for rows, target in ((MILLION, 8), (20_000, 3)):
        frames = list(map(pd.DataFrame, peers.random_frames(rows)))
        ours = peers.seconds_in_memory(psi_jobs.compare, frames, 9)
        for tool in ("polars_ds", "feature_engine", "evidently"):
            theirs = float(output_of(*peer_command(tool, rows)))
            shown = tool.replace("_", "-").replace("evid", "Evid")
            faster(
                f"`compare`, {rows:,} rows a side",
                ours,
                shown,
                theirs,
                target * (tool == "polars_ds"),
            )

    table = tables.create(duckdb, "quarter", [tables.DOUBLE] * 50, 30_000, days=91)
    nights = {}
    for window in (1, 30):
        project = new_project(duckdb.url, {"table": table, "window_days": window})
        project.freeze()
        if window == 1:
            filled = project.time("backfill", "--start", day(1), "--end", day(90))
        project.call("run", "--date", day(89))
        project.call("run", "--date", day(90))
        nights[window] = project.night(91, repeats=5).seconds
    within("A night with a 30-day window", nights[30], "a one-day window", nights[1], 1.5)
    within("A backfill of 90 days", filled.seconds, "one night", nights[1], 5)

    header(
        "Peak memory",
        "Engine",
        "A night",
        "With 10× the rows",
        "Fitting",
        "With 10× the rows",
        "polars-ds",
    )
    for cells in memory:
        row(*cells)
