"""Describe a real table as a model: in a first `psi.yml`, or in one that is there already."""

import json
import textwrap
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from psi_jobs.config.document import VARIABLE, Document
from psi_jobs.config.load import load_project, load_valid_sections
from psi_jobs.config.project import Project
from psi_jobs.config.schedule import ScheduleSettings
from psi_jobs.config.schema import json_schema
from psi_jobs.config.secrets import conceal_in_options
from psi_jobs.config.urls import check_database_url
from psi_jobs.config.warehouse import WarehouseAddress, refuse_unusable_connect_args
from psi_jobs.domain.periods import yesterday
from psi_jobs.errors import PsiError, UsageError
from psi_jobs.jobs.setup import places
from psi_jobs.jobs.setup.add_model import Indentation, add_model
from psi_jobs.jobs.setup.airflow_files import (
    DAG_FILE,
    ENVIRONMENT_FILE,
    dag_file,
    environment_script,
)
from psi_jobs.jobs.setup.propose import Proposal, Stated, propose
from psi_jobs.report.environment import render_builtin
from psi_jobs.warehouse.layouts import open_source
from psi_jobs.warehouse.opening import open_warehouse
from psi_jobs.warehouse.source import SourceSettings

SCHEMA_FILE = Path("psi.schema.json")
_ADDRESS_KEYS = ("warehouse", "connect_args")


class NewModel(NamedTuple):
    """What `init` proposed, and the files that it made. Adding to a project makes none."""

    name: str
    proposal: Proposal
    written: list[Path]
    variables: list[str]  # they stand for the secrets that were typed in


def start_project(
    config: Path, typed: WarehouseAddress | None, stated: Stated, in_virtualenv: bool
) -> NewModel:
    if typed is None:
        raise UsageError(f"--warehouse is needed, as there is no {config} to take it from.")
    folder, timezone = config.absolute().parent, stated.timezone or "UTC"
    proposal = _study_table(_with_values(config, typed), Path.cwd(), stated, timezone)
    shown, variables = _for_the_file(folder, typed, taken=[])
    model = _model_lines(folder, stated, proposal, None, Indentation())
    text = render_builtin(
        "psi.yml.j2", table=stated.table, address=shown, timezone=timezone, model=model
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
    return NewModel(_name(stated), proposal, written, variables)


def add_to_project(config: Path, typed: WarehouseAddress | None, stated: Stated) -> NewModel:
    document = Document(config, offline=True)
    folder, text, name = document.folder, document.read(), _name(stated)
    values = document.parse(text)
    if not (isinstance(values, dict) and isinstance(values.get("warehouse"), str)):
        raise UsageError(
            f"{config} names no `warehouse`. Move it, or name another file with --config."
        )
    models = load_project(config, offline=True).models if values.get("models") else []
    if any(model.name == name for model in models):
        raise UsageError(f"{config} already has a model {name!r}. Give another with --name.")
    timezone = load_valid_sections(config)[0].timezone
    if stated.timezone not in (None, timezone):
        raise UsageError(f"--timezone: all the models of {config} have its zone, {timezone}.")

    own_warehouse, variables = None, list[str]()
    address = typed and _with_values(config, typed)
    if typed and address and not places.is_same_warehouse(address, _address_in(values), folder):
        own_warehouse, variables = _for_the_file(folder, typed, taken=VARIABLE.findall(text))
    if address and (own_warehouse or address.connect_args or not values.get("connect_args")):
        proposal = _study_table(address, Path.cwd(), stated, timezone)
    else:
        sections = Document(config).parse_sections(text)
        configured = _address_in({key: read() for key, read in sections if key in _ADDRESS_KEYS})
        proposal = _study_table(_checked(configured, "warehouse"), folder, stated, timezone)
    add_model(config, partial(_model_lines, folder, stated, proposal, own_warehouse))
    return NewModel(name, proposal, [], variables)


def _name(stated: Stated) -> str:
    return stated.name or places.name_for(stated.table)


def _address_in(values: dict[str, Any]) -> WarehouseAddress:
    return WarehouseAddress(values["warehouse"], values.get("connect_args") or {})


def _with_values(config: Path, typed: WarehouseAddress) -> WarehouseAddress:
    """Read its variables from the environment, as they would be in the file."""
    url, connect_args = Document(config).parse(json.dumps(typed, ensure_ascii=False))
    return _checked(WarehouseAddress(url, connect_args), "--warehouse")


def _checked(address: WarehouseAddress, setting: str) -> WarehouseAddress:
    try:
        check_database_url(address.url)
        refuse_unusable_connect_args(address.url, conceal_in_options(dict(address.connect_args)))
    except ValueError as error:
        raise UsageError(f"{setting}: {error}") from None
    return address


def _for_the_file(
    folder: Path, typed: WarehouseAddress, taken: list[str]
) -> tuple[WarehouseAddress, list[str]]:
    shown, variables = places.with_variables(typed, taken)
    return shown._replace(url=places.url_seen_from(folder, shown.url)), variables


def _study_table(
    address: WarehouseAddress, folder: Path, stated: Stated, timezone: str
) -> Proposal:
    def config_error_for(_: str, why: str) -> PsiError:
        return UsageError(f"{stated.table}: {why}")

    table = places.table_seen_from(folder, stated.table)
    settings = SourceSettings(stated.table, table, query=None, time_column="", timezone=timezone)
    timeout = Project.model_fields["query_timeout_seconds"].default
    with open_warehouse(address, folder, timeout) as warehouse:
        untimed = open_source(warehouse, settings, config_error_for)
        return propose(untimed, stated, yesterday(timezone))


def _model_lines(
    folder: Path,
    stated: Stated,
    proposal: Proposal,
    own_warehouse: WarehouseAddress | None,
    indentation: Indentation,
) -> str:
    text = render_builtin(
        "model.yml.j2",
        name=_name(stated),
        table=places.table_seen_from(folder, stated.table),
        address=own_warehouse,
        proposal=proposal,
        timing=proposal.timing,
        nested=indentation.nested,
        listed=indentation.listed,
    )
    return indentation.dash + textwrap.indent(text, " " * len(indentation.dash)).lstrip()
