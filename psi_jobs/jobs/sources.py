"""Open the rows that the configuration points at."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.config.warehouse import WarehouseAddress
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.names import find_name
from psi_jobs.domain.periods import Period
from psi_jobs.errors import PsiError
from psi_jobs.warehouse.engines import engine_for
from psi_jobs.warehouse.files import SUFFIXES, file_query
from psi_jobs.warehouse.keeper import WarehouseKeeper
from psi_jobs.warehouse.layouts import for_any_day, open_source, with_settings
from psi_jobs.warehouse.opening import open_warehouse
from psi_jobs.warehouse.source import Source, SourceSettings


@contextmanager
def model_source(
    project: Project,
    model: Model,
    keeper: WarehouseKeeper | None = None,
    recent: Period | None = None,
) -> Iterator[Source]:
    """Open the model's own rows. With `recent`, opening them reads no row of any other day."""
    settings = SourceSettings(
        model.name,
        model.table,
        model.query,
        model.time_column,
        project.timezone,
        model.time_column_zone,
        model.long,
        recent,
        model.cadence,
        model.weight,
    )
    connect = keeper.open if keeper else open_warehouse
    with connect(
        project.warehouse_of(model), project.folder, project.query_timeout_seconds
    ) as warehouse:
        source = open_source(warehouse, settings, lambda k, why: project.mistake(model, [k], why))
        if model.weight:
            source.find(model.weight, "weight")
        yield source


@contextmanager
def baseline_source(
    project: Project, model: Model, live: Source, features: dict[str, ColumnType]
) -> Iterator[Source]:
    """Open the baseline's rows. A file is read with the types of the model's `features`."""
    baseline, live = model.baseline, for_any_day(live)
    settings = live.settings._replace(
        time_column=baseline.time_column or model.time_column,
        stored_zone=baseline.time_column_zone or model.time_column_zone,
    )
    if not baseline.is_separate and settings == live.settings:
        yield live
        return
    settings = settings._replace(recent=None)

    def config_error_for(key: str, why: str) -> PsiError:
        path = [key] if key == "weight" else ["baseline", key]
        return project.mistake(model, path, f"in the baseline, {why}")

    address, file = baseline.own_warehouse or project.warehouse_of(model), baseline.file
    if (
        engine_for(address.url).reads_files_as_tables
        and baseline.table
        and baseline.table.lower().endswith(SUFFIXES)
    ):
        file = baseline.table
    if baseline.table or baseline.query:
        settings = settings._replace(table=baseline.table, query=baseline.query)
    address = WarehouseAddress("duckdb:///:memory:") if file else address
    timeout = project.query_timeout_seconds
    with open_warehouse(address, project.folder, timeout) as warehouse, ExitStack() as stack:
        if file:
            layout_columns = filter(None, dict(model.long).values()) if model.long else ()
            names = {*model.segments, *model.side_columns.values(), *layout_columns}
            types = {n: kind for n, kind in live.columns.items() if find_name(n, names)}
            types |= model.monitored(features)
            if live.weight_column:
                types[live.weight_column] = ColumnType.INTEGER  # so that 1.000 is not taken for 1
            time_column = settings.time_column if baseline.period else None
            decimal = baseline.stated_decimal
            reading = file_query(warehouse, project.path(file), types, time_column, decimal)
            settings = settings._replace(table=None, query=stack.enter_context(reading))
        settings = settings._replace(long=None, weight=None)
        source = open_source(warehouse, settings, config_error_for)
        # A development sample may be wide although the model's log is long, or have a row a case.
        layout = baseline.long or model.long
        if layout and (baseline.long or find_name(layout.feature_column, source.columns)):
            settings = settings._replace(long=layout)
        if model.weight and find_name(model.weight, source.columns):
            settings = settings._replace(weight=model.weight)
        yield with_settings(source, settings)
