"""A project in a temporary folder, driven through the command as a user would."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from datetime import date, timedelta
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import sqlalchemy as sa
import yaml

from psi_jobs.cli.app import run_app
from psi_jobs.history.opening import history_url
from psi_jobs.history.tables import metadata

BASELINE = {"start": "2026-01-01", "end": "2026-01-31"}
TABLES = [*metadata.tables, "psi_day_counts", "psi_baseline_day_counts"]
READER = "risk@bank.example"


def day(number):
    """Day 1 is Sunday 1 February 2026. Day 0 and the 30 before it are the baseline."""
    return date(2026, 1, 31) + timedelta(days=number)


def usual(random, rows):
    return {
        "score": random.uniform(0, 100, rows),
        "amount": random.normal(100, 10, rows),
        "country": random.choice(["GB", "US", "NA"], rows, p=[0.6, 0.3, 0.1]),
    }


def shifted(deviations):
    """For `amount`: 0.42 is a warning, and 1 is critical."""
    return lambda values: values + 10 * deviations


WARNING, CRITICAL = {"amount": shifted(0.42)}, {"amount": shifted(1)}


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def results(self):
        return {r["feature"]: r for r in self.json["results"] if r["segment"] is None}

    @property
    def statuses(self):
        return {feature: result["status"] for feature, result in self.results.items()}

    @property
    def problems(self):
        return {(problem["kind"], problem["feature"]) for problem in self.json["problems"]}

    def segments(self, feature):
        found = self.json["results"]
        return {r["segment"]: r for r in found if r["feature"] == feature and r["segment"]}

    def message(self, kind):
        return next(p["message"] for p in self.json["problems"] if p["kind"] == kind)


def psi_jobs(*arguments, exits=0):
    """Run the command in this process. Any other exit status than `exits` fails the test."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    argv = ["psi-jobs", *map(str, arguments)]
    with patch.object(sys, "argv", argv), redirect_stdout(out), redirect_stderr(err):
        try:
            run_app()
        except SystemExit as stop:
            status = stop.code
    allowed = exits if isinstance(exits, tuple) else (exits,)
    assert status in allowed, f"exit status {status}, not {exits}:\n{err.getvalue()}"
    return Done(status, out.getvalue(), err.getvalue())


def counts(result):
    return {b["label"]: (b["baseline_count"], b["current_count"]) for b in result["bins"]}


class Bank:
    def __init__(self, folder, warehouse):
        self.folder, self.warehouse = folder, warehouse
        self.config = folder / "psi.yml"
        self.model = {"name": "txn", "time_column": "day", "baseline": dict(BASELINE)}
        self.settings = {"warehouse": warehouse.url, "models": [self.model]}
        self.random, self.generate, self.postbox = np.random.default_rng(7), usual, None

    def mail_through(self, postbox, **smtp):
        self.postbox = postbox
        server = {"host": "127.0.0.1", "port": postbox.port, "security": "none"} | smtp
        self.settings["email"] = {"from": "psi@bank.example", "to": [READER], "smtp": server}

    def store(self, columns, types=None):
        if "table" in self.model:
            self.warehouse.append(self.model["table"], columns)
        else:
            self.model["table"] = self.warehouse.create(columns, types)

    def load(self, numbers, rows=2_000, **changes):
        """Rows for one day or several. A change is a function of a column's usual values."""
        numbers = [numbers] if isinstance(numbers, int) else list(numbers)
        columns = self.generate(self.random, rows * len(numbers))
        columns |= {name: change(columns[name]) for name, change in changes.items()}
        days = np.repeat(np.array([day(n) for n in numbers], "datetime64[D]"), rows)
        self.store({"day": days} | columns)

    def load_sides(self, pairs, types=None):
        """For each column, its values in the baseline and on day 1."""
        before, after = (len(side) for side in next(iter(pairs.values())))

        def joined(old, new):
            return np.concatenate([old, new]) if isinstance(old, np.ndarray) else [*old, *new]

        columns = {name: joined(*sides) for name, sides in pairs.items()}
        self.store({"day": [day(0)] * before + [day(1)] * after} | columns, types)

    def add_model(self, name, **settings):
        self.settings["models"].append(
            added := json.loads(json.dumps(self.model)) | {"name": name} | settings
        )
        return added

    def start_another_history(self, name):
        """With the old reports beside it, it would look like a history that was lost."""
        self.settings |= {"history": f"sqlite:///{name}.db", "reports": f"reports-{name}"}

    def sql(self, statement):
        return self.warehouse.execute(statement.format(table=self.model.get("table")))

    def write(self):
        text = yaml.safe_dump(self.settings, sort_keys=False, allow_unicode=True)
        self.config.write_text(text, encoding="utf-8")

    def cli(self, *arguments, exits=0):
        self.write()
        return psi_jobs(*arguments, "--config", self.config, exits=exits)

    def run(self, number=1, *arguments, exits=0):
        return self.cli("run", "--json", "--date", day(number), *arguments, exits=exits)

    def night(self, number, exits=0, **changes):
        """Load a day, run it, and give the subjects of the mail that it sent."""
        self.load(number, **changes)
        self.run(number, exits=exits)
        return self.subjects()

    def only_mail(self, number, exits=0, **changes):
        """Like `night`, for a night that must send one message, which it gives."""
        self.load(number, **changes)
        self.run(number, exits=exits)
        (mail,) = self.postbox.take()
        return mail

    def is_healthy(self):
        """What `status` says, but for these tests' nights being long overdue."""
        return self.cli("status", exits=1).err.count("\n") == 1

    def subjects(self):
        """Of the mail since the last call, each without its date and the usual model's name."""
        subjects = (mail.subject.removeprefix("[PSI] ") for mail in self.postbox.take())
        return [subject.rpartition(" (")[0].replace(": txn, ", ": ") for subject in subjects]

    def process(self, *arguments, before=""):
        """A real process. `before` is Python that it runs first."""
        code = f"{before}\nfrom psi_jobs.cli import main; main()"
        command = [sys.executable, "-c", code, *map(str, arguments), "--config", self.config]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def _history_engine(self):
        url = history_url(self.settings.get("history", "sqlite:///history.db"), self.folder)
        return sa.create_engine(url, poolclass=sa.NullPool)

    def columns(self, table):
        with self._history_engine().connect() as connection:
            return list(connection.exec_driver_sql(f"SELECT * FROM {table} LIMIT 0").keys())

    def history(self, statement):
        with self._history_engine().begin() as connection:
            result = connection.execute(sa.text(statement))
            return [tuple(row) for row in result] if result.returns_rows else None

    def row_counts(self):
        return {name: self.history(f"SELECT count(*) FROM {name}")[0][0] for name in TABLES}

    def history_bytes(self, table="psi_%"):
        """The size of the tables with names like this, and of their indexes."""
        if "history" not in self.settings:
            ((size,),) = self.history(
                "SELECT sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) "
                f"WHERE tbl_name LIKE '{table}'"
            )
            return size
        ((size,),) = self.history(
            "SELECT sum(pg_total_relation_size(oid)) FROM pg_class "
            f"WHERE relkind = 'r' AND relname LIKE '{table}'"
        )
        return int(size)

    def everything_stored(self):
        """All of history and of the reports folder, as text."""
        tables = [self.history(f"SELECT * FROM {name}") for name in TABLES]
        reports = [path.read_text(encoding="utf-8") for path in (self.folder / "reports").iterdir()]
        return f"{tables} {reports}"

    def alerts(self):
        """The open alerts. `status` exits 1, because the nights of these tests are long past."""
        found = self.cli("status", "--json", exits=1).json["alerts"]
        return {(a["key"]["kind"], a["key"]["feature"], a["key"]["segment"]): a for a in found}
