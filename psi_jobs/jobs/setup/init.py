"""Write a first `psi.yml` from a real table, and what Airflow needs to run it."""

import json
import os
import re
from datetime import date
from pathlib import Path
from typing import NamedTuple

from psi_jobs.config.document import Document
from psi_jobs.config.project import Project
from psi_jobs.config.schedule import ScheduleSettings
from psi_jobs.config.schema import json_schema
from psi_jobs.config.secrets import IN_LOGIN, IN_OPTION, SECRET_NAME, conceal_in_options
from psi_jobs.config.urls import check_database_url
from psi_jobs.config.warehouse import WarehouseAddress, refuse_unusable_connect_args
from psi_jobs.errors import PsiError, UsageError
from psi_jobs.jobs.setup.airflow_files import (
    DAG_FILE,
    ENVIRONMENT_FILE,
    dag_file,
    environment_script,
)
from psi_jobs.jobs.setup.propose import Proposal, is_usable_time, propose, time_candidates
from psi_jobs.report.environment import render_builtin
from psi_jobs.warehouse.engines import engine_for
from psi_jobs.warehouse.layouts import open_source, with_settings
from psi_jobs.warehouse.opening import open_warehouse
from psi_jobs.warehouse.source import Source, SourceSettings
from psi_jobs.warehouse.sql import split_name

SCHEMA_FILE = Path("psi.schema.json")


class NewProject(NamedTuple):
    """What `init` proposed, and the files that it wrote."""

    proposal: Proposal
    written: list[Path]
    variables: list[str]  # they stand for the secrets that were typed in


def init(
    config: Path,
    typed: WarehouseAddress,
    table: str,
    time_column: str | None,
    timezone: str,
    yesterday: date,
    in_virtualenv: bool = False,
) -> NewProject:
    if config.exists():
        raise UsageError(f"{config} already exists. Move it, or name another with --config.")
    try:
        url, connect_args = Document(config).parse(json.dumps(typed, ensure_ascii=False))
        address = WarehouseAddress(check_database_url(url), conceal_in_options(connect_args))
        refuse_unusable_connect_args(*address)
    except ValueError as error:
        raise UsageError(f"--warehouse: {error}") from None
    proposal = _study_table(address, table, time_column, timezone, yesterday)

    shown, variables = _with_variables(typed)
    text = render_builtin(
        "psi.yml.j2",
        proposal=proposal,
        warehouse=_as_seen_from(config.absolute().parent, shown.url),
        connect_args=shown.connect_args,
        table=table,
        name=split_name(table)[-1],
        timezone=timezone,
    )
    schedule = ScheduleSettings.model_validate({"timezone": timezone})
    files = {
        config: text,
        config.parent / SCHEMA_FILE: json_schema(),
        config.parent / DAG_FILE: dag_file(config, schedule, in_virtualenv),
    }
    if not in_virtualenv:
        files[config.parent / ENVIRONMENT_FILE] = environment_script(config.absolute())
    written = [path for path in files if not path.exists()]
    for path in written:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600 if path.name == ENVIRONMENT_FILE.name else 0o666)
        path.write_text(files[path], encoding="utf-8")
    return NewProject(proposal, written, variables)


def _with_variables(typed: WarehouseAddress) -> tuple[WarehouseAddress, list[str]]:
    """The file is meant for version control, so each secret becomes a variable."""
    variables: list[str] = []

    def variable_for(option: str, secret: str) -> str:
        if re.fullmatch(r"(\$\{\w+\})?", secret):
            return secret
        variables.append("DWH_" + re.sub(r"\W", "", option).upper())
        return f"${{{variables[-1]}}}"

    def in_url(match: re.Match[str]) -> str:
        return match[1] + variable_for("password" if match.re is IN_LOGIN else match[1], match[2])

    url = IN_OPTION.sub(in_url, IN_LOGIN.sub(in_url, typed.url))
    connect_args = {
        name: variable_for(name, value) if SECRET_NAME.search(name) else value
        for name, value in typed.connect_args.items()
    }
    return WarehouseAddress(url, connect_args), variables


def _study_table(
    address: WarehouseAddress, table: str, time_column: str | None, timezone: str, yesterday: date
) -> Proposal:
    def config_error_for(_: str, why: str) -> PsiError:
        return UsageError(f"{table}: {why}")

    timeout = Project.model_fields["query_timeout_seconds"].default
    with open_warehouse(address, Path.cwd(), timeout) as warehouse:
        settings = SourceSettings(table, table, query=None, time_column="", timezone=timezone)
        untimed = open_source(warehouse, settings, config_error_for)

        def timed_by(name: str) -> Source:
            found = untimed.find(name, "time_column")
            return with_settings(untimed, settings._replace(time_column=found))

        usable = [
            name for name in time_candidates(untimed.columns) if is_usable_time(timed_by(name))
        ]
        if not (time_column or usable):
            raise UsageError(
                f"No column of {table} looks like a time. Name one with --time-column."
            )
        source = timed_by(time_column or usable[0])
        other_times = [name for name in usable if name != source.settings.time_column]
        return propose(source, other_times, yesterday)


def _as_seen_from(folder: Path, url: str) -> str:
    """A database file's path was typed from here, but will be read from the project's folder."""
    scheme, _, file = url.partition(":///")
    if engine_for(scheme).is_file and file and not Path(file).is_absolute():
        return f"{scheme}:///{os.path.relpath(file, folder)}"
    return url
