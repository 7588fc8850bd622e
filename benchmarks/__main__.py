"""`python -m benchmarks [PART...]` prints Markdown tables. With no PART, it runs them all."""

import compileall
import os
import platform
import sys
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

from benchmarks import detection, engines, history, inventory, shapes, signals, site, targets
from benchmarks.harness import ROOT, Project
from psi_jobs.demo.mailbox import mailbox
from tests.support import databases, servers


def main(wanted: list[str]) -> None:
    # As an install does. Else every process would compile us afresh, where none may save bytecode.
    compileall.compile_dir(ROOT / "psi_jobs", quiet=1)
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "duckdb", "psycopg"))
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {libraries}")
    with (
        tempfile.TemporaryDirectory(prefix="psi-bench-") as folder,
        mailbox(Path(folder, "mail")) as smtp,
        servers.postgres() as port,
    ):
        work = Path(folder)
        new_project = partial(Project.create, work, smtp)
        duckdb, postgres = databases.DuckDb(work), databases.Postgres(port)
        parts = {
            "targets": partial(targets.run, new_project, duckdb, postgres),
            "shapes": partial(shapes.shapes, new_project, duckdb, postgres),
            "inventory": partial(inventory.run, new_project, duckdb, postgres),
            "frames": shapes.frames,
            "engines": partial(engines.run, new_project, work, duckdb, postgres),
            "commands": partial(shapes.commands, new_project, duckdb),
            "detection": detection.run,
            "signals": partial(signals.run, new_project, work, duckdb, postgres),
            "history": partial(history.run, new_project, work, duckdb, postgres),
            "site": partial(site.run, new_project, duckdb, postgres),
        }
        for name in wanted or parts:
            parts[name]()


main(sys.argv[1:])
