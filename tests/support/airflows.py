"""Each Airflow that the tests run, with a home of its own. `make airflows` installs the others."""

import json
import os
import secrets
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.bank import Done
from tests.support.servers import NotInstalled, get_json, running, wait_until

ROOT = Path(__file__).parents[2]
NEWEST, OLDEST, WITH_PROVIDERS, WITHOUT_US = "3.4", "3.2", "3.3", "2.11"
FAB = "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager"
SEVERAL_COMMANDS = """
import json, sys
from airflow.cli.cli_parser import get_parser
for command in json.loads(sys.argv[1]):
    arguments = get_parser().parse_args(command)
    arguments.func(arguments)
"""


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

    def add_users(self, roles, password):
        """Migrate its database, and add a user for each login. Under FAB, all are namesakes."""
        commands = [["db", "migrate"]]
        if self.version == WITH_PROVIDERS:
            self.environment["AIRFLOW__CORE__AUTH_MANAGER"] = FAB
            self.environment["AIRFLOW__FAB__AUTH_RATE_LIMITED"] = "False"
            create = ["users", "create", "-f", "Sam", "-l", "Lee", "-p", password]
            commands += [
                [*create, "-u", login, "-e", f"{login}@bank.example", "-r", role]
                for login, role in roles.items()
            ]
            commands.append(["roles", "add-perms", "Viewer", "-a", "can_read", "-r", "Plugins"])
        else:
            users = ",".join(f"{login}:{role}" for login, role in roles.items())
            self.environment["AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS"] = users
            passwords = self.home / "simple_auth_manager_passwords.json.generated"
            passwords.write_text(json.dumps(dict.fromkeys(roles, password)))
        done = self.python("-c", SEVERAL_COMMANDS, json.dumps(commands))
        assert done.returncode == 0, done.stdout + done.stderr

    @contextmanager
    def api_server(self, url):
        environment = self.environment | {
            "AIRFLOW__API__BASE_URL": url,
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(32),
        }
        command = [self.interpreter, "-m", "airflow", "api-server", "--apps", "core"]
        command += ["--host", "127.0.0.1", "--port", str(urlsplit(url).port)]
        log = self.home / "api-server.log"
        with running(command, log, signal.SIGTERM, env=environment, cwd=self.home):
            wait_until(lambda: get_json(f"{url}/api/v2/version"), "Airflow's API server")
            yield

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
