"""The services of docker-compose.yml, with its commands and settings, as plain processes."""

import json
import os
import secrets
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import yaml

from psi_jobs.demo.mailbox import free_port
from tests.conftest import skip_if_not_installed
from tests.support.databases import Postgres
from tests.support.servers import get_json, is_listening, program, running, wait_until

ROOT = Path(__file__).parents[2]
SECRETS = {"POSTGRES_PASSWORD": secrets.token_hex(16), "JWT_SECRET": secrets.token_hex(32)}


def compose_config(variables):
    with skip_if_not_installed():
        command = [
            program("docker-compose"),
            "--env-file",
            os.devnull,
            "config",
            "--format",
            "json",
        ]
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


def test_compose_is_valid_local_and_has_no_secret_of_its_own():
    assert "make .env" in compose_config({}).stderr
    services = json.loads(compose_config(SECRETS).stdout)["services"]
    assert {port["host_ip"] for own in services.values() for port in own.get("ports", [])} == {
        "127.0.0.1"
    }
    assert [name for name, own in services.items() if "healthcheck" not in own] == [
        "demo",
        "migrate",
    ]


@pytest.fixture(scope="module")
def stack(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("compose")
    api, smtp, inbox = free_port(), free_port(), free_port()
    text = compose_config(SECRETS).stdout
    # Only the addresses and the volume differ from the containers'.
    for inside, here in {
        "postgres:5432": f"127.0.0.1:{postgres.port}",
        "mailpit:1025": f"127.0.0.1:{smtp}",
        "api-server:8080": "127.0.0.1:8080",
        "0.0.0.0": "127.0.0.1",
        ":8080": f":{api}",
        '"8080"': f'"{api}"',
        '"/project': f'"{folder}',
    }.items():
        text = text.replace(inside, here)
    services = json.loads(text)["services"]
    postgres.execute(f"CREATE USER psi PASSWORD '{SECRETS['POSTGRES_PASSWORD']}'")
    postgres.execute("CREATE DATABASE psi OWNER psi")

    def settings(name):
        path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "HOME": str(folder)}
        return {"env": services[name]["environment"] | path, "cwd": folder}

    def run(name, *command):
        command = command or services[name]["command"]
        return subprocess.run(command, capture_output=True, text=True, **settings(name))

    def wait_for_health(name):
        wait_until(
            lambda: run(name, *services[name]["healthcheck"]["test"][1:]).returncode == 0, name
        )

    with ExitStack() as started:
        with skip_if_not_installed():
            mailpit = [
                program("mailpit"),
                "--smtp",
                f"127.0.0.1:{smtp}",
                "--listen",
                f"127.0.0.1:{inbox}",
            ]
        started.enter_context(
            running(mailpit, folder / "mailpit.log", signal.SIGTERM, **settings("mailpit"))
        )
        wait_until(lambda: is_listening(smtp), "Mailpit")
        for name in ("migrate", "demo"):
            done = run(name)
            assert done.returncode == 0, done.stderr
        for name in ("api-server", "dag-processor", "scheduler"):
            started.enter_context(
                running(
                    services[name]["command"],
                    folder / f"{name}.log",
                    signal.SIGTERM,
                    **settings(name),
                )
            )
            wait_for_health(name)

        database = Postgres(postgres.port, "psi")

        def finished(condition, runs=1):
            query = (
                f"SELECT state FROM dag_run WHERE {condition} AND state IN ('success', 'failed')"
            )
            wait_until(lambda: len(database.execute(query)) >= runs, condition, 400)
            return {state for (state,) in database.execute(query)}

        def reconfigure(change):
            config = Path(services["scheduler"]["environment"]["PSI_JOBS_CONFIG"])
            values = yaml.safe_load(config.read_text())
            change(values)
            config.write_text(yaml.safe_dump(values))
            at_once = "AIRFLOW__CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL=0"
            done = run("dag-processor", "env", at_once, "airflow", "dags", "reserialize")
            assert done.returncode == 0, done.stderr

        (passwords,) = (folder / "airflow").glob("simple_auth_manager_passwords*")
        login = {"username": "admin", "password": json.loads(passwords.read_text())["admin"]}
        token = get_json(f"http://127.0.0.1:{api}/auth/token", login)["access_token"]
        yield SimpleNamespace(
            first_run=finished("dag_id = 'psi_nightly' AND run_type = 'scheduled'"),
            finished=finished,
            reconfigure=reconfigure,
            dags=Path(services["scheduler"]["environment"]["AIRFLOW__CORE__DAGS_FOLDER"]),
            database=database,
            post=lambda path, body: get_json(f"http://127.0.0.1:{api}/api/v2/{path}", body, token),
            site=lambda path: httpx.get(
                f"http://127.0.0.1:{api}/psi/{path}",
                headers={"Cookie": f"_token={token}"},
                timeout=60,
            ),
            latest_email=lambda: get_json(f"http://127.0.0.1:{inbox}/api/v1/message/latest")[
                "Text"
            ],
            subjects=lambda: [
                m["Subject"]
                for m in get_json(f"http://127.0.0.1:{inbox}/api/v1/messages")["messages"]
            ],
        )


def test_the_scheduler_starts_the_run_and_the_alert_arrives(stack):
    assert stack.first_run == {"success"}
    (night,) = stack.database.execute(
        "SELECT (logical_date AT TIME ZONE 'Europe/London')::date FROM dag_run "
        "WHERE dag_id = 'psi_nightly' ORDER BY id"
    )[0]
    assert [
        s for s in stack.subjects() if s.endswith(f"({night})") and "Critical" in s and "new" in s
    ]
    tasks = stack.database.execute(
        "SELECT rendered_map_index FROM task_instance WHERE task_id = 'measure'"
    )
    assert {name for (name,) in tasks} == {
        "txn_monitoring",
        "customer_risk",
        "screening",
        "periodic_review",
    }


def test_the_form_records_the_airflow_user(stack):
    ((number, until),) = stack.database.execute(
        "SELECT id, since + 20 FROM psi_alerts WHERE feature = 'risk_score'"
    )
    form = {"alerts": f"{number}", "reason": "Extra staff are booked", "until": str(until)}
    stack.post("dags/psi_acknowledge/dagRuns", {"logical_date": None, "conf": form})
    assert stack.finished("dag_id = 'psi_acknowledge'") == {"success"}
    kept = stack.database.execute(
        f"SELECT actor, reason, until FROM psi_events "
        f"WHERE alert_id = {number} AND kind = 'acknowledged'"
    )
    assert kept == [("admin", "Extra staff are booked", until)]


def test_the_api_server_serves_the_site_from_history_in_postgresql(stack):
    assert "Financial Crime Analytics" in stack.site("").text


def test_an_airflow_backfill_fills_history_and_sends_nothing(stack):
    stack.finished("dag_id = 'psi_monthly'")
    ((day,),) = stack.database.execute("SELECT max(night) - 5 FROM psi_nights")
    stack.database.execute(
        f"UPDATE psi_measurements SET superseded_at = now() WHERE period_end = '{day}'"
    )
    before = stack.subjects(), stack.database.execute("SELECT * FROM psi_alerts ORDER BY id")
    stack.post(
        "backfills",
        {"dag_id": "psi_nightly", "from_date": f"{day}T00:00:00Z", "to_date": f"{day}T12:00:00Z"},
    )
    assert stack.finished("run_type = 'backfill'") == {"success"}
    assert stack.database.execute(
        f"SELECT count(DISTINCT model) FROM psi_history WHERE period_end = '{day}'"
    ) == [(3,)]
    assert (
        stack.subjects(),
        stack.database.execute("SELECT * FROM psi_alerts ORDER BY id"),
    ) == before


LOAD = """
from airflow.sdk import DAG, Asset, task

with DAG("load", is_paused_upon_creation=False):
    task(outlets=[Asset(name="scores", uri="s3://dwh/scores")], task_id="load")(lambda: None)()
"""


def test_the_load_starts_the_night_in_its_pool(stack):
    stack.post("pools", {"name": "dwh", "slots": 2})
    (stack.dags / "load.py").write_text(LOAD)
    stack.reconfigure(lambda values: values.update(assets=["s3://dwh/scores"], pool="dwh"))
    stack.post("dags/load/dagRuns", {"logical_date": None})
    assert stack.finished("run_type = 'asset_triggered'") == {"success"}
    pools = stack.database.execute(
        "SELECT pool FROM task_instance WHERE task_id = 'measure' AND run_id LIKE 'asset%'"
    )
    assert pools == [("dwh",)] * 4


def test_readers_hear_of_a_model_that_never_gets_its_pool(stack):
    def mistype_the_pool(values):
        values.update(pool="dhw", overdue_hours=20 / 3600)
        values["models"].append(values["models"][0] | {"name": "waiting"})

    stack.reconfigure(mistype_the_pool)
    ((night,),) = stack.database.execute("SELECT max(night) FROM psi_nights")
    stack.post("dags/psi_nightly/dagRuns", {"logical_date": None, "conf": {"date": str(night)}})
    assert stack.finished("dag_id = 'psi_nightly' AND run_type = 'manual'") == {"failed"}
    wait_until(lambda: "waiting: JOB FAILED" in stack.latest_email(), "the email")
