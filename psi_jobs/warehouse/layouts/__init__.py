"""The ways in which a table can hold a model's features. Each is a subclass of `Source`."""

from psi_jobs.warehouse.columns import describe
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.layouts.long import LongSource
from psi_jobs.warehouse.layouts.wide import WideSource
from psi_jobs.warehouse.source import ConfigErrorFor, Source, SourceSettings
from psi_jobs.warehouse.sql import subquery


def open_source(
    warehouse: Warehouse, settings: SourceSettings, config_error_for: ConfigErrorFor
) -> Source:
    """Find the columns of a table or query, and return it in the layout that is configured."""
    if settings.table:
        relation = warehouse.sql.table(settings.table)
    else:
        relation = subquery(warehouse.engine.own_query(settings.query or ""))
    columns = describe(warehouse, relation, settings.table)
    return with_settings(
        WideSource(warehouse, settings, relation, columns, config_error_for), settings
    )


def with_settings(source: Source, settings: SourceSettings) -> Source:
    """Return the same table or query with another time column or layout."""
    layout = LongSource if settings.long else WideSource
    return layout(
        source.warehouse, settings, source.relation, source.columns, source.config_error_for
    )
