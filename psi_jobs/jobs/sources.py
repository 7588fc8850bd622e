"""Open the rows that the configuration points at."""

from collections.abc import Iterator
from contextlib import contextmanager

from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.names import find_name
from psi_jobs.errors import PsiError
from psi_jobs.warehouse.connection import open_warehouse
from psi_jobs.warehouse.files import SUFFIXES, file_query
from psi_jobs.warehouse.source import LongSource, Source, Spec, open_source


@contextmanager
def model_source(project: Project, model: Model) -> Iterator[Source]:
    spec = Spec(
        model.name,
        model.table,
        model.query,
        model.time_column,
        project.timezone,
        model.time_column_zone,
        model.long,
    )
    url = model.warehouse or project.warehouse
    with open_warehouse(url, project.folder, project.query_timeout_seconds) as warehouse:
        yield open_source(warehouse, spec, lambda key, why: project.mistake(model, [key], why))


@contextmanager
def baseline_source(
    project: Project, model: Model, live: Source, features: dict[str, ColumnType]
) -> Iterator[Source]:
    """`features` are those of the model's own rows, whose types a file is read with."""
    own = model.baseline
    spec = live.spec._replace(
        time_column=own.time_column or model.time_column,
        stored_zone=own.time_column_zone or model.time_column_zone,
    )
    if not own.is_separate and spec == live.spec:
        yield live
        return

    def config_error_for(key: str, why: str) -> PsiError:
        return project.mistake(model, ["baseline", key], f"in the baseline, {why}")

    url, file = own.warehouse or model.warehouse or project.warehouse, own.file
    if url.startswith("duckdb") and own.table and own.table.lower().endswith(SUFFIXES):
        file = own.table
    if own.table or own.query:
        spec = spec._replace(table=own.table, query=own.query)
    url = "duckdb:///:memory:" if file else url
    with open_warehouse(url, project.folder, project.query_timeout_seconds) as warehouse:
        if file:
            layout_columns = filter(None, dict(model.long).values()) if model.long else ()
            names = {*model.segments, *layout_columns}
            types = {n: kind for n, kind in live.columns.items() if find_name(n, names)}
            types |= {name: kind for name, kind in features.items() if model.wants(name)}
            time_column = spec.time_column if own.period else None
            query = file_query(warehouse, project.path(file), types, time_column, own.decimal)
            spec = spec._replace(table=None, query=query)
        source = open_source(warehouse, spec._replace(long=None), config_error_for)
        # A development sample may be wide although the model's log is long.
        layout = own.long or model.long
        if layout and (own.long or find_name(layout.feature_column, source.columns)):
            spec = spec._replace(long=layout)
            source = LongSource(warehouse, spec, source.relation, source.columns, config_error_for)
        yield source
