"""The DAGs in `dags/`, each run by Airflow in a process of its own."""

import json
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.bank import CRITICAL, Bank, day

DAGS = Path(__file__).parents[2] / "dags"


@pytest.fixture(scope="module")
def airflow_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("airflow")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("AIRFLOW", "PSI_JOBS"))}
    environment |= {"AIRFLOW_HOME": str(home), "AIRFLOW__CORE__DAGS_FOLDER": str(DAGS)}
    environment["AIRFLOW__CORE__LOAD_EXAMPLES"] = "False"
    subprocess.run(
        [sys.executable, "-m", "airflow", "db", "migrate"],
        env=environment,
        check=True,
        capture_output=True,
    )
    return home, environment


class Airflow:
    def __init__(self, home, environment, bank):
        self.home, self.bank = home, bank
        self.environment = environment | {"PSI_JOBS_CONFIG": str(bank.config)}
        bank.settings |= {"retries": 1, "retry_minutes": 0}

    def python(self, *arguments):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, capture_output=True, text=True, timeout=300
        )

    def run(self, dag, *arguments, **conf):
        """The run's state, and each task's state and tries by its name."""
        self.log = self.python(
            "-m",
            "airflow",
            "dags",
            "test",
            dag,
            *arguments,
            "--conf",
            json.dumps(conf, default=str),
        )
        with sqlite3.connect(self.home / "airflow.db") as database:
            run, state = database.execute(
                "SELECT run_id, state FROM dag_run ORDER BY id DESC"
            ).fetchone()
            name = "coalesce(rendered_map_index, task_id)"
            tasks = database.execute(
                f"SELECT {name}, state, try_number FROM task_instance WHERE run_id = ?", [run]
            )
            assert (self.log.returncode == 0) == (state == "success"), self.log.stderr
            return state, {name: (state, tries) for name, state, tries in tasks}


@pytest.fixture
def airflow(airflow_home, bank):
    return Airflow(*airflow_home, bank)


def test_parsing_loads_no_database_code(airflow):
    airflow.bank.settings |= {
        "timezone": "Asia/Tokyo",
        "schedule": "30 1 * * *",
        "history": "airflow:absent",
    }
    airflow.bank.write()
    done = airflow.python(
        "-c",
        "import sys; from psi_jobs.dags.psi_nightly import psi_nightly as dag\n"
        "import psi_jobs.dags.psi_monthly, psi_jobs.dags.psi_acknowledge\n"
        "print(dag.timetable.expression, dag.timetable.timezone, dag.is_paused_upon_creation,"
        "  all(task.execution_timeout for task in dag.tasks),"
        "  list(sys.modules.keys() & {'psi_jobs.history', 'psi_jobs.warehouse'}))",
    )
    assert done.stdout.splitlines()[-1] == "30 1 * * * Asia/Tokyo False True []", done.stderr


def test_drift_is_no_failure_and_the_date_follows_the_time_zone(airflow):
    bank = airflow.bank
    bank.load(1, **CRITICAL)
    bank.settings["timezone"] = "Asia/Tokyo"
    bank.write()
    state, tasks = airflow.run("psi_nightly", f"{day(1)}T17:00:00+00:00")
    assert (state, tasks["txn"]) == ("success", ("success", 1))
    assert [mail.subject for mail in bank.postbox.take()] == [
        f"[PSI] Critical: txn, 1 new ({day(1)})"
    ]


def test_one_model_failing_stops_neither_the_others_nor_the_email(airflow):
    bank = airflow.bank
    bank.load(1)
    bank.add_model("gone", table="absent")
    bank.add_model(
        "late", table=None, query=f"SELECT * FROM {bank.model['table']} WHERE day <= '{day(0)}'"
    )
    bank.write()
    state, tasks = airflow.run("psi_nightly", date=day(1))
    assert state == "failed"
    assert [tasks[name] for name in ("txn", "gone", "late", "notify")] == [
        ("success", 1),
        ("failed", 1),
        ("failed", 2),
        ("success", 1),
    ]
    assert bank.subjects() == [
        "Not fully checked: 2 models, 2 new, checked 3 of 6, 1 model not checked"
    ]


def test_a_broken_configuration_fails_the_run_and_is_mailed(airflow):
    airflow.bank.model["treshold"] = 1
    airflow.bank.write()
    assert airflow.run("psi_nightly", date=day(1))[0] == "failed"
    (mail,) = airflow.bank.postbox.take()
    assert "Did you mean 'thresholds'" in mail.text


def test_each_server_can_be_an_airflow_connection(airflow_home, tmp_path, postgres, postbox):
    bank = Bank(tmp_path, postgres)
    airflow = Airflow(*airflow_home, bank)
    bank.load([0, 1, 2])
    bank.mail_through(postbox)
    login = {
        "conn_type": "postgres",
        "host": "127.0.0.1",
        "port": postgres.port,
        "login": "postgres",
        "password": "hunter2",
    }
    connections = {
        "dwh": login
        | {"schema": "postgres", "extra": {"sslmode": "disable", "cursor": "dictcursor"}},
        "psi": login | {"schema": postgres.new_database().url.rpartition("/")[2]},
        "relay": {
            "conn_type": "smtp",
            "host": "127.0.0.1",
            "port": postbox.port,
            "extra": {"disable_tls": "true", "disable_ssl": True},
        },
        "strict": login | {"schema": "postgres", "extra": {"sslmode": "require"}},
    }
    (tmp_path / "connections.json").write_text(json.dumps(connections))
    assert (
        airflow.python(
            "-m", "airflow", "connections", "import", tmp_path / "connections.json"
        ).returncode
        == 0
    )
    bank.settings |= {"warehouse": "airflow:dwh", "history": "airflow:psi"}
    bank.settings["email"] |= {"smtp": "airflow:relay", "every_night": True}
    bank.write()
    assert airflow.run("psi_nightly", date=day(1))[0] == "success"
    assert "hunter2" not in airflow.log.stdout + airflow.log.stderr
    bank.add_model("strict", warehouse="airflow:strict")
    bank.write()
    done = airflow.python("-m", "psi_jobs", "run", "--json", "--date", day(2))
    assert done.returncode == 1
    assert [
        "SSL was required" in problem["message"] for problem in json.loads(done.stdout)["problems"]
    ] == [True]
    assert len(postbox.take()) == 2


def test_the_monthly_dag_mails_last_months_pack(airflow):
    airflow.bank.night(1)
    assert airflow.run("psi_monthly", "2026-02-03T08:00:00+00:00")[0] == "success"
    assert airflow.bank.postbox.take() == []
    assert airflow.run("psi_monthly", "2026-03-03T08:00:00+00:00")[0] == "success"
    (mail,) = airflow.bank.postbox.take()
    assert (mail.subject, b"Sign-off" in mail.attachment) == (
        "[PSI] Monitoring pack: February 2026",
        True,
    )


def test_a_month_that_does_not_exist_fails_at_once(airflow):
    airflow.bank.night(1)
    assert airflow.run("psi_monthly", month="2026-13") == ("failed", {"send_pack": ("failed", 1)})
    assert "'2026-13' is not a month" in airflow.log.stdout + airflow.log.stderr
