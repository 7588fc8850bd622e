"""The DAGs, run by each Airflow. Airflow 2 calls the job in its own virtualenv."""

import json
import signal
from copy import deepcopy
from functools import cache

import pytest
from duckdb import connect

from psi_jobs.domain.periods import yesterday
from tests.conftest import skip_if_not_installed
from tests.support.airflows import NEWEST, OLDEST, WITHOUT_US, Airflow
from tests.support.bank import CRITICAL, Bank, day
from tests.support.servers import running, wait_until

AWKWARD_NAME = "a'b\"; touch pwned $(touch pwned) {{ 6 * 7 }}"


@pytest.fixture
def duckdb(duckdb):
    """Beside Airflow 3.2 is the oldest DuckDB that we allow, so the file is in its format."""
    with connect() as connection:
        connection.execute(f"ATTACH '{duckdb.path}' (STORAGE_VERSION 'v1.5.0')")
    return duckdb


@pytest.fixture(scope="module")
def migrated(tmp_path_factory):
    @cache
    def of_version(version):
        with skip_if_not_installed():
            airflow = Airflow(version, tmp_path_factory.mktemp("airflow"))
        airflow.command("db", "migrate")
        return airflow

    return of_version


@pytest.fixture
def airflow(request, migrated, bank):
    airflow = deepcopy(migrated(getattr(request, "param", NEWEST)))
    airflow.serve(bank)
    return airflow


def on(*versions):
    return pytest.mark.parametrize("airflow", versions, indirect=True)


on_each = on(NEWEST, OLDEST, WITHOUT_US)


@on(NEWEST, OLDEST)
def test_parsing_loads_no_database_code(airflow, bank):
    bank.settings |= {
        "timezone": "Asia/Tokyo",
        "schedule": "30 1 * * *",
        "history": "airflow:absent",
        "assets": ["scores", "postgres://no-table"],
        "pool": "dwh",
    }
    bank.write()
    done = airflow.python(
        "-c",
        "import sys; from psi_jobs.dags.psi_nightly import psi_nightly as dag\n"
        "import psi_jobs.dags.psi_monthly, psi_jobs.dags.psi_acknowledge\n"
        "dag.validate(); deadline = dag.timetable.timetable\n"
        "print(deadline.expression, deadline.timezone, dag.is_paused_upon_creation,"
        "  all(task.execution_timeout for task in dag.tasks),"
        "  [task.task_id for task in dag.tasks if task.pool == 'dwh'],"
        "  list(sys.modules.keys() & {'psi_jobs.history', 'psi_jobs.warehouse'}))",
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1] == "30 1 * * * Asia/Tokyo False True ['measure'] []"


@on(NEWEST, WITHOUT_US)
def test_drift_is_no_failure_and_the_logical_date_is_the_day_measured(airflow, bank):
    bank.load(1, **CRITICAL)
    bank.settings["timezone"] = "Asia/Tokyo"
    bank.write()
    state, tasks = airflow.run("psi_nightly", f"{day(0)}T17:00:00+00:00")
    assert (state, tasks["txn"]) == ("success", ("success", 1))
    assert [mail.subject for mail in bank.postbox.take()] == [
        f"[PSI] Critical: txn, 1 new ({day(1)})"
    ]


@on_each
def test_one_model_failing_stops_neither_the_others_nor_the_email(airflow, bank):
    bank.load(1)
    bank.add_model(AWKWARD_NAME, table="absent")
    bank.add_model(
        "late", table=None, query=f"SELECT * FROM {bank.model['table']} WHERE day <= '{day(0)}'"
    )
    bank.write()
    state, tasks = airflow.run("psi_nightly", date=day(1))
    assert state == "failed"
    assert [tasks[name] for name in ("txn", AWKWARD_NAME, "late", "notify")] == [
        ("success", 1),
        ("failed", 1),
        ("failed", 2),
        ("success", 1),
    ]
    assert bank.subjects() == [
        "Not fully checked: 2 models, 2 new, checked 3 of 6, 1 model not checked"
    ]
    assert bank.history("SELECT count(*) FROM psi_nights WHERE model LIKE '%6 * 7%'") == [(1,)]


@on(NEWEST, WITHOUT_US)
def test_a_broken_configuration_fails_the_run_and_is_mailed(airflow, bank):
    bank.model["treshold"] = 1
    bank.write()
    assert airflow.run("psi_nightly", date=day(1))[0] == "failed"
    (mail,) = bank.postbox.take()
    assert "Did you mean 'thresholds'" in mail.text


@on_each
def test_each_server_can_be_an_airflow_connection(airflow, tmp_path, postgres, postbox):
    bank = Bank(tmp_path, postgres)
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
    airflow.command("connections", "import", tmp_path / "connections.json")
    bank.settings |= {"warehouse": "airflow:dwh", "history": "airflow:psi"}
    bank.settings["email"] |= {"smtp": "airflow:relay", "every_night": True}
    airflow.serve(bank)
    assert airflow.run("psi_nightly", date=day(1))[0] == "success", airflow.log
    assert "hunter2" not in airflow.log
    assert len(postbox.take()) == 1
    if airflow.version != WITHOUT_US:  # the command reads them from Airflow's own database
        bank.add_model("strict", warehouse="airflow:strict")
        done = airflow.psi_jobs(bank, "run", "--json", "--date", day(2), exits=1)
        assert ["SSL was required" in p["message"] for p in done.json["problems"]] == [True]
        assert len(postbox.take()) == 1


@on(NEWEST, WITHOUT_US)
def test_the_monthly_dag_mails_last_months_pack(airflow, bank):
    bank.night(1)
    assert airflow.run("psi_monthly", "2026-03-03T08:00:00+00:00")[0] == "success"
    (mail,) = bank.postbox.take()
    assert (mail.subject, b"Sign-off" in mail.attachment) == (
        "[PSI] Monitoring pack: February 2026",
        True,
    )


def test_there_is_no_pack_from_before_monitoring_began(airflow, bank):
    bank.night(1)
    assert airflow.run("psi_monthly", "2026-02-03T08:00:00+00:00")[0] == "success"
    assert bank.postbox.take() == []


def test_a_month_that_does_not_exist_fails_at_once(airflow, bank):
    bank.night(1)
    assert airflow.run("psi_monthly", month="2026-13") == ("failed", {"send_pack": ("failed", 1)})
    assert "'2026-13' is not a month" in airflow.log


@on(WITHOUT_US)
def test_the_dags_stay_when_the_virtualenv_is_absent(airflow):
    airflow.environment["PSI_JOBS_PYTHON"] = "/absent/python"
    state, tasks = airflow.run("psi_nightly", date=day(1))
    assert (state, tasks["models"]) == ("failed", ("failed", 1))
    assert "/absent/python cannot be run" in airflow.log


@on(WITHOUT_US)
def test_a_task_that_times_out_takes_its_job_with_it(airflow, bank):
    table, endless = bank.model["table"], "(SELECT sum(hash(range)) FROM range(1000000000000))"
    bank.model |= {"table": None, "query": f"SELECT * FROM {table} WHERE {endless} > 0"}
    bank.settings |= {"retries": 0, "task_timeout_minutes": 0.2, "query_timeout_seconds": 120}
    bank.write()
    assert airflow.run("psi_nightly", date=day(1))[1]["measure"] == ("failed", 1)
    # A job that ran on would still have the warehouse open, and DuckDB would refuse to write.
    bank.model["table"] = table
    bank.load(1)
    assert bank.sql("SELECT max(day) FROM {table}") == [(day(1),)]


def test_airflow_2_schedules_the_night_follows_a_dataset_and_backfills(bank, tmp_path):
    with skip_if_not_installed():
        airflow = Airflow(WITHOUT_US, tmp_path / "airflow")
    airflow.command("db", "migrate")
    bank.settings |= {"schedule": "0 0 * * *", "assets": ["scores"], "catch_up_days": 0}
    airflow.serve(bank)
    night = (yesterday("UTC") - day(0)).days
    bank.load([1, night, night + 1], **CRITICAL)  # the test may run across midnight
    (airflow.home / "dags" / "load.py").write_text(
        "from airflow import DAG, Dataset\n"
        "from airflow.operators.bash import BashOperator\n"
        "with DAG('load', schedule=None):\n"
        "    BashOperator(task_id='load', bash_command='true', outlets=[Dataset('scores')])\n"
    )

    def tasks_after(run_type):
        query = "SELECT run_id FROM dag_run WHERE dag_id = 'psi_nightly' AND run_type = ?"
        query += " AND state IN ('success', 'failed')"
        runs = wait_until(lambda: airflow.query(query, run_type), run_type, 300)
        return airflow.tasks_of(runs[0][0])

    scheduler = [airflow.interpreter, "-m", "airflow", "scheduler", "--skip-serve-logs"]
    with running(scheduler, tmp_path / "scheduler.log", signal.SIGTERM, env=airflow.environment):
        assert tasks_after("scheduled")["txn"] == ("success", 1)
        (mail,) = [mail for mail in bank.postbox.take() if "Critical" in mail.subject]
        assert mail.subject.endswith((f"({day(night)})", f"({day(night + 1)})"))
        airflow.command("dags", "test", "load")
        assert tasks_after("dataset_triggered")["notify"] == ("success", 1)
    airflow.command("dags", "backfill", "psi_nightly", "-s", day(1), "-e", day(1))
    assert bank.history("SELECT min(period_end) FROM psi_history") == [(str(day(1)),)]
    assert [mail.subject for mail in bank.postbox.take() if "pack" not in mail.subject] == []
