"""The product as it is installed: outside the checkout, with its `bin` not on PATH."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from psi_jobs.alerts.records import State
from tests.conftest import skip_if_not_installed
from tests.support.airflows import OLDEST, ROOT, WITH_PROVIDERS, python_of
from tests.support.bank import day, psi_jobs
from tests.support.browser import served

SOURCES = ("psi_jobs", "dags", "templates", "pyproject.toml", "README.md", "LICENSE")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_runs_once_installed(origin, tmp_path):
    source, environment, work = tmp_path / "source", tmp_path / "environment", tmp_path / "my work"
    for folder in (source, work):
        folder.mkdir()
    for name in SOURCES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    uv = [sys.executable, "-m", "uv", "--system-certs"]
    if origin == "wheel":
        run(*uv, "build", "--out-dir", tmp_path, source)  # by way of the sdist
        (package,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@bank.example"]
        for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
            run(*git, *arguments)
        package = f"git+file://{source}"
    run(*uv, "venv", "--python", sys.executable, environment)
    run(
        *uv,
        "pip",
        "install",
        "--python",
        environment,
        "--constraint",
        ROOT / "constraints.txt",
        package,
    )
    shutil.rmtree(source)

    shown = run(
        environment / "bin" / "psi-jobs",
        "demo",
        cwd=work,
        env={"PATH": os.defpath, "HOME": str(work)},
    )
    assert f"{environment}/bin/psi-jobs serve --config '{work}/demo/psi.yml'" in shown
    report, email, pack = (
        Path(line.split(maxsplit=1)[1]) for line in shown.splitlines() if line.startswith("  ")
    )
    assert b"Subject: [PSI] Critical" in email.read_bytes()
    assert "Missing rose from" in report.read_text()
    assert "Sign-off" in pack.read_text()
    with sqlite3.connect(work / "demo" / "history.db") as history:
        states = history.execute("SELECT state FROM psi_alerts UNION SELECT kind FROM psi_events")
        assert {state for (state,) in states} >= set(State)
        found = history.execute(
            "SELECT kind FROM psi_alerts UNION SELECT cause FROM psi_alerts "
            "UNION SELECT pace FROM psi_alerts"
        )
        assert {kind for (kind,) in found} >= {
            *(
                "cutoff",
                "rare_flag",
                "out_of_range",
                "volume",
                "outcomes_fell",
                "sudden",
                "gradual",
            ),
            *("missing_surge", "new_level", "takeover", "shift_up", "segment_mix", "one_segment"),
        }
        # Its days differ enough to breach thresholds, but only what was planted raises an alert.
        usual = "SELECT count(*) FROM psi_history WHERE status = 'warning' AND signal IS NULL"
        assert history.execute(usual).fetchone()[0] > 10
        alerted = history.execute("SELECT feature FROM psi_alerts WHERE kind = 'drift'")
        assert not {feature for (feature,) in alerted} & {"amount", "txn_count_24h", "channel"}
    assert psi_jobs("verify", "--recount", "--config", work / "demo" / "psi.yml").status == 0

    with served([environment / "bin" / "psi-jobs"], work / "demo" / "psi.yml") as site:
        assert "Financial Crime Analytics" in httpx.get(site.address).text
        assert httpx.get(f"{site.address}/packs/1/file").content == pack.read_bytes()
    home = {"PATH": os.defpath, "HOME": str(work)}  # an Airflow that knows of no psi.yml
    plugins = run(environment / "bin" / "airflow", "plugins", "--output", "json", env=home)
    assert "psi_jobs.airflow.plugin.LazySite" in plugins


def test_the_demo_leaves_other_peoples_folders_alone(tmp_path):
    (tmp_path / "psi.yml").write_text("mine")
    assert psi_jobs("demo", "--dir", tmp_path, exits=2).status == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_night_imports_only_what_it_uses(running_bank):
    running_bank.load(2)
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    process = running_bank.process("run", "--date", day(2), before=listing)
    imported = set(process.communicate()[0].split())
    assert process.returncode == 0
    assert imported & {"airflow", "pandas", "alembic", "fastapi", "duckdb"} == {"duckdb"}


@pytest.mark.parametrize("version", [OLDEST, WITH_PROVIDERS])
def test_it_is_installed_beside_other_airflows_without_a_conflict(version):
    with skip_if_not_installed():
        python = python_of(version)
    run(sys.executable, "-m", "uv", "pip", "check", "--python", python)
    assert run(python, "-c", "import airflow; print(airflow.__version__)").startswith(version)


@pytest.mark.parametrize(
    "pins",
    [
        "apache-airflow==3.2.1 sqlalchemy==2.0.49 pandas==2.3.3 numpy==2.4.4",
        "apache-airflow==3.4.1",
    ],
)
def test_the_oldest_and_newest_airflow_could_have_those_providers_too(pins, tmp_path):
    with skip_if_not_installed():
        python = python_of(WITH_PROVIDERS)
    uv = [sys.executable, "-m", "uv", "--system-certs", "pip"]
    installed = run(*uv, "freeze", "--python", python)
    providers = re.findall(
        r"apache-airflow-providers-(?:databricks|fab|google|snowflake)==.*", installed
    )
    assert len(providers) == 4
    (tmp_path / "wanted.txt").write_text("\n".join([*pins.split(), *providers]))
    wanted = [tmp_path / "wanted.txt", ROOT / "pyproject.toml"]
    assert providers[0] in run(*uv, "compile", "--python", sys.executable, *wanted)
