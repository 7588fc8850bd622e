"""Write a first `psi.yml` from a real table, and what Airflow needs to run it."""

import json
import os
import re
import secrets
import shlex
import sys
from datetime import date
from pathlib import Path
from typing import NamedTuple

from psi_jobs.config.document import Document
from psi_jobs.config.project import Project
from psi_jobs.config.schema import json_schema
from psi_jobs.config.urls import check_database_url
from psi_jobs.errors import PsiError, UsageError
from psi_jobs.jobs.propose import Proposal, is_usable_time, propose, time_candidates
from psi_jobs.report.environment import render_builtin
from psi_jobs.warehouse.connection import open_warehouse
from psi_jobs.warehouse.engines import engine_for
from psi_jobs.warehouse.layouts import open_source, with_settings
from psi_jobs.warehouse.source import Source, SourceSettings
from psi_jobs.warehouse.sql import split_name

PASSWORD_VARIABLE = "DWH_PASSWORD"
DAGS = Path("dags", "psi_jobs_dags.py")
SCHEMA = Path("psi.schema.json")
ENVIRONMENT = Path("airflow.env")


class Initialised(NamedTuple):
    proposal: Proposal
    written: list[Path]
    hides_password: bool


def init(
    config: Path,
    warehouse: str,
    table: str,
    time_column: str | None,
    timezone: str,
    yesterday: date,
) -> Initialised:
    folder = config.absolute().parent
    if config.exists():
        raise UsageError(f"{config} already exists. Move it, or name another with --config.")
    try:
        url = check_database_url(Document(config).parse(json.dumps(warehouse, ensure_ascii=False)))
    except ValueError as error:
        raise UsageError(f"--warehouse: {error}") from None

    def config_error_for(_: str, why: str) -> PsiError:
        return UsageError(f"{table}: {why}")

    timeout = Project.model_fields["query_timeout_seconds"].default
    with open_warehouse(url, Path.cwd(), timeout) as connected:
        first = open_source(
            connected, SourceSettings(table, table, None, "", timezone), config_error_for
        )

        def timed_by(name: str) -> Source:
            settings = first.settings._replace(time_column=first.find(name, "time_column"))
            return with_settings(first, settings)

        usable = [name for name in time_candidates(first.columns) if is_usable_time(timed_by(name))]
        if not (time_column or usable):
            raise UsageError(
                f"No column of {table} looks like a time. Name one with --time-column."
            )
        source = timed_by(time_column or usable[0])
        proposal = propose(
            source, [name for name in usable if name != source.settings.time_column], yesterday
        )

    # The file is meant for version control, so a password that was typed in is left out of it.
    shown = re.sub(r"(://[^:/@]*:)(?!\$\{\w+\}@)[^@]+@", rf"\1${{{PASSWORD_VARIABLE}}}@", warehouse)
    hides_password = shown != warehouse
    scheme, _, file = shown.partition(":///")
    if engine_for(scheme).is_file and file and not Path(file).is_absolute():
        shown = f"{scheme}:///{os.path.relpath(file, folder)}"
    context = {
        "warehouse": shown,
        "table": table,
        "name": split_name(table)[-1],
        "timezone": timezone,
    }
    files = {
        config: render_builtin("psi.yml.j2", proposal=proposal, **context),
        config.parent / SCHEMA: json_schema(),
        config.parent / DAGS: render_builtin("dags.py.j2"),
        config.parent / ENVIRONMENT: "".join(
            f"export {name}={shlex.quote(value)}\n"
            for name, value in airflow_environment(config.absolute()).items()
        )
        + f'export PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"\n',
    }
    written = [path for path in files if not path.exists()]
    for path in written:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600 if path.name == ENVIRONMENT.name else 0o666)
        path.write_text(files[path], encoding="utf-8")
    return Initialised(proposal, written, hides_password)


def airflow_environment(config: Path, port: int = 8080) -> dict[str, str]:
    """Settings for an Airflow of the project's own, on this machine and on loopback only."""
    return {
        "PSI_JOBS_CONFIG": str(config),
        "AIRFLOW_HOME": str(config.parent / "airflow"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(config.parent / DAGS.parent),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__PARALLELISM": "4",
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{port}/execution/",
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": f"http://127.0.0.1:{port}",
        "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(32),
    }
