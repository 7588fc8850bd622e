"""The review site's pages on a large bank's history, and a night while they are being read."""

import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median
from urllib.request import ProxyHandler, build_opener

from benchmarks import long_history
from benchmarks.harness import PSI_JOBS, Project, header, row, seconds
from benchmarks.long_history import MEASURED
from psi_jobs.domain.periods import Period
from tests.support.databases import Database, Postgres

REPEATS = 7
MONTH = Period.month_of(MEASURED.end).previous().slug
PAGES = {
    "All models": "",
    "A model": "model?model=m0",
    "A feature": "feature?model=m0&feature=f7",
    "A feature in a segment": "feature?model=m0&feature=f7&segment=f0%3Dlevel+3",
    "A feature, with a month's bins": f"feature?model=m0&feature=f7&month={MONTH}",
    "A feature's history as CSV": "history.csv?model=m0&feature=f7",
    "Open alerts": "alerts",
    "A model's alerts, with the closed": "alerts?model=m0",
    "An alert": "alerts/1",
    "Packs": "packs",
    "A pack's page": "packs/1",
    "A pack's file": "packs/1/file",
}


@contextmanager
def served(project: Project) -> Iterator[Callable[[str], float]]:
    """Give a function that fetches a page, and returns the seconds that it took."""
    command = [PSI_JOBS, "serve", "--port", "0", "--config", project.config]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        home, direct = server.stdout.readline().partition("?")[0], build_opener(ProxyHandler({}))

        def fetch(path: str) -> float:
            started = time.perf_counter()
            with direct.open(home + path) as answer:
                answer.read()
            return time.perf_counter() - started

        try:
            fetch("packs")  # this waits for the server to start
            yield fetch
        finally:
            server.terminate()


def measure(project: Project) -> dict[str, str]:
    issued = project.call("report", "--month", MONTH, "--issue")
    figures = {}
    with served(project) as fetch:
        for name, path in PAGES.items():
            times = [fetch(path) for _ in range(REPEATS)]
            figures[name] = f"{1000 * median(times):.0f} ms; {1000 * max(times):.0f} ms"
        night = ("run", "--date", MEASURED.end)
        alone, is_over = project.call(*night), threading.Event()

        def read_on() -> None:
            while not is_over.is_set():
                for path in PAGES.values():
                    fetch(path)

        reader = threading.Thread(target=read_on)
        reader.start()
        beside_reader = project.call(*night)
        is_over.set()
        reader.join()
    ratio = beside_reader.seconds / alone.seconds
    return figures | {
        "Issuing a month's pack": f"{seconds(issued.seconds)}, {issued.megabytes:,.0f} MB",
        "A night again": seconds(alone.seconds),
        "The same while pages are read": f"{seconds(beside_reader.seconds)}, {ratio:.1f}×",
    }


def run(new_project: Callable[..., Project], duckdb: Database, postgres: Postgres) -> None:
    long_history.create_tables(duckdb)
    on_sqlite, on_postgres = (
        measure(long_history.build(new_project, duckdb, history))
        for history in (None, postgres.new_database().url)
    )
    header("The site: median and slowest", "Work", "SQLite", "PostgreSQL")
    for name, figure in on_sqlite.items():
        row(name, figure, on_postgres[name])
