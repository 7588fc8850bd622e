"""Release 1.0, and a small history that it wrote, for testing the upgrade from format 0001.

`python -m tests.support.released` writes the files in format_0001/ again. It takes that release's
code from git, and lives through NIGHTS with it on SQLite and on PostgreSQL.
"""

import gzip
import io
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import psycopg

from tests.support import databases, servers
from tests.support.bank import Bank, day
from tests.support.postbox import Postbox

COMMIT = "6f4f29d"
SAVED = Path(__file__).with_name("format_0001")
NIGHTS = range(1, 7)
ODD_LEVEL = 'K"P\\ 中'


def released_environment(folder):
    """Unpack the release, and return the variables under which `psi_jobs` is that release."""
    command = ["git", "-C", Path(__file__).parents[2], "archive", COMMIT]
    archive = subprocess.run(command, check=True, capture_output=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    for name in ("dags", "templates"):
        (folder / name).rename(folder / "psi_jobs" / name)
    # It read DuckDB through this dialect, which is now given the DuckDB that is installed.
    install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--system-certs"]
    subprocess.run(
        [*install, "--no-deps", "--target", folder, "duckdb-sqlalchemy==1.5.6.5"], check=True
    )
    return {"PYTHONPATH": str(folder), "PYTHONSAFEPATH": "1"}


def load_day(bank, number, rows=900):
    """`amount` breaks on day 2, `country` on day 4 and `score` on day 6. Nothing is random."""

    def spread(step):
        return (np.arange(rows) * step + number * 0.137) % 1

    countries = np.array(["GB", "US", "NA", "rare", None], object)
    country = countries[np.searchsorted([0.6, 0.88, 0.97, 0.985], spread(0.7548776662))]
    columns = {
        "day": [day(number)] * rows,
        "score": (100 * spread(0.6180339887) / (2 if number >= 6 else 1)).round(1),
        "amount": (100 * spread(0.4142135624) + 40 * (number >= 2)).round(2),
        "country": np.where((number >= 4) & (spread(0.2360679775) < 0.2), ODD_LEVEL, country),
        "region": np.where(spread(0.7320508076) < 0.4, "north", "south"),
    }
    bank.store(columns)


def set_up(bank):
    """Configure two models, which between them use every rule for empty bins."""
    bank.model["table"] = "scores"
    columns = "day DATE, score DOUBLE, amount DOUBLE, country TEXT, region TEXT"
    bank.sql(f"CREATE TABLE scores ({columns})")
    rules = {"amount": "additive", "score": "merge", "country": "floor"}
    overrides = {name: {"empty_bins": rule} for name, rule in rules.items()}
    bank.add_model("cards", overrides=overrides, exclude=["region"])
    bank.model |= {"score": "score", "segments": ["region"], "cutoffs": {"score": [85]}}
    for number in range(-6, 1):
        load_day(bank, number)


def load_for_night(bank, number):
    """Day 3 is late, so that its first measurement is superseded."""
    for loaded in {3: [], 4: [3, 4]}.get(number, [number]):
        load_day(bank, loaded)


def restore(bank):
    """Give an empty project the warehouse and the history that the release left behind."""
    set_up(bank)
    for number in NIGHTS:
        load_for_night(bank, number)
    restore_history(bank)


def restore_history(bank):
    if "history" in bank.settings:
        script = gzip.decompress((SAVED / "postgresql.sql.gz").read_bytes())
        with psycopg.connect(bank.settings["history"]) as connection:
            connection.execute(script)
    else:
        (bank.folder / "history.db").write_bytes(
            gzip.decompress((SAVED / "sqlite.db.gz").read_bytes())
        )


def restore_templates(folder):
    with tarfile.open(SAVED / "templates.tar.gz") as files:
        files.extractall(folder, filter="data")


def _live_through(bank, environment):
    def released(*arguments, exits=0):
        bank.write()
        command = [sys.executable, "-m", "psi_jobs", *map(str, arguments), "-c", bank.config]
        assert subprocess.run(command, env=os.environ | environment).returncode == exits

    bank.mail_through(Postbox().start())
    set_up(bank)
    for number in NIGHTS:
        load_for_night(bank, number)
        if number == NIGHTS[-1]:
            bank.postbox.stop()  # which leaves that night's email in the outbox
        released("run", "--date", day(number), exits=int(number in (3, NIGHTS[-1])))
        if number == 2:
            released("acknowledge", 1, "--until", day(30), "--reason", "A new product")
    assert bank.history("SELECT version_num FROM psi_schema_version") == [("0001",)]


def _save():
    SAVED.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as top, servers.postgres() as port:
        folders = [Path(tempfile.mkdtemp(dir=top)) for _ in range(3)]
        environment = released_environment(folders.pop())
        on_sqlite, on_postgres = (Bank(folder, databases.DuckDb(folder)) for folder in folders)
        url = on_postgres.settings["history"] = databases.Postgres(port).url
        _live_through(on_sqlite, environment)
        _live_through(on_postgres, environment)
        command = [servers.program("pg_dump"), "--inserts", "--no-owner", url]
        dump = subprocess.run(command, check=True, capture_output=True).stdout
        # Lines that start with a backslash are for psql alone.
        script = b"\n".join(line for line in dump.split(b"\n") if not line.startswith(b"\\"))
        database = (on_sqlite.folder / "history.db").read_bytes()
    (SAVED / "postgresql.sql.gz").write_bytes(gzip.compress(script, mtime=0))
    (SAVED / "sqlite.db.gz").write_bytes(gzip.compress(database, mtime=0))
    command = ["git", "archive", "--output", SAVED / "templates.tar.gz", COMMIT, "templates"]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[2])


if __name__ == "__main__":
    _save()
