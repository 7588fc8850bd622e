"""Each Airflow that the tests run, with a home of its own. `make airflows` installs the others."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.support.bank import Done
from tests.support.servers import NotInstalled

ROOT = Path(__file__).parents[2]
NEWEST, OLDEST, WITH_PROVIDERS, WITHOUT_US = "3.4", "3.2", "3.3", "2.11"


def python_of(version):
    if version == NEWEST:
        return Path(sys.executable)
    environment = ROOT / f".venv-airflow-{version}"
    if not (environment / "installed").exists():
        raise NotInstalled(f"Airflow {version} is not installed; `make airflows` installs it")
    return environment / "bin" / "python"


class Airflow:
    def __init__(self, version, home):
        self.version, self.home, self.interpreter = version, home, python_of(version)
        inherited = {k: v for k, v in os.environ.items() if "AIRFLOW" not in k and "PSI_" not in k}
        self.environment = inherited | {
            "PATH": f"{self.interpreter.parent}{os.pathsep}{os.environ['PATH']}",
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "False",
        }

    def python(self, *arguments):
        command = [self.interpreter, *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, capture_output=True, text=True, timeout=300
        )

    def command(self, *arguments):
        done = self.python("-m", "airflow", *arguments)
        assert done.returncode == 0, done.stdout + done.stderr

    def define(self, conn_id, **fields):
        """A connection in the environment, which needs no database."""
        self.environment[f"AIRFLOW_CONN_{conn_id.upper()}"] = json.dumps(fields)

    def psi_jobs(self, bank, *arguments, exits=0):
        bank.write()
        done = self.python("-m", "psi_jobs", *arguments, "--config", bank.config)
        assert done.returncode == exits, done.stdout + done.stderr
        return Done(done.returncode, done.stdout, done.stderr)

    def serve(self, bank):
        """Give it the DAG file that suits its version, for this project."""
        bank.settings |= {"retries": 1, "retry_minutes": 0}
        written = bank.cli("dags", *["--virtualenv"] * (self.version == WITHOUT_US))
        (self.home / "dags").mkdir(exist_ok=True)
        (self.home / "dags" / "psi_jobs_dags.py").write_text(written.out)
        self.environment["PSI_JOBS_CONFIG"] = str(bank.config)

    def query(self, statement, *values):
        with closing(sqlite3.connect(self.home / "airflow.db", timeout=60)) as database:
            return database.execute(statement, values).fetchall()

    def run(self, dag, *arguments, **conf):
        """The run's state, and each task's state and tries by its name."""
        conf = json.dumps(conf, default=str)
        done = self.python("-m", "airflow", "dags", "test", dag, *arguments, "--conf", conf)
        self.log = done.stdout + done.stderr
        runs = self.query("SELECT run_id, state FROM dag_run ORDER BY id DESC")
        assert runs, self.log
        run, state = runs[0]
        assert (done.returncode == 0) == (state == "success"), self.log
        return state, self.tasks_of(run)

    def tasks_of(self, run):
        name = "coalesce(rendered_map_index, task_id)"
        tasks = self.query(
            f"SELECT {name}, state, try_number FROM task_instance WHERE run_id = ?", run
        )
        return {name: (state, tries) for name, state, tries in tasks}
