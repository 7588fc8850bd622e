"""The ways in which a table can hold a model's features. Each is a subclass of `Source`."""

from dataclasses import fields
from typing import Any

from psi_jobs.domain.columns import ColumnType
from psi_jobs.warehouse.columns import describe
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.layouts.long import LongSource
from psi_jobs.warehouse.layouts.wide import WideSource
from psi_jobs.warehouse.peek import types_of_values
from psi_jobs.warehouse.source import ConfigErrorFor, Source, SourceSettings


def open_source(
    warehouse: Warehouse, settings: SourceSettings, config_error_for: ConfigErrorFor
) -> Source:
    """Find the columns of a table or query, and return it in the layout that is configured."""
    if settings.table:
        relation = warehouse.sql.table(settings.table)
    else:
        relation = warehouse.engine.own_query(settings.query or "")
    columns = describe(warehouse, relation, settings.table)
    types = {one.name: one.holds for one in columns}
    decimals = {one.name: one.decimals for one in columns}
    source = WideSource(warehouse, settings, relation, types, config_error_for, decimals)
    if in_doubt := [one.name for one in columns if one.is_in_doubt]:
        source.columns = types | _types_by_values(source, in_doubt)
        source.is_typed_by_values = True
    return with_settings(source, settings)


def with_settings(source: Source, settings: SourceSettings) -> Source:
    """Return the same table or query with another time column or layout."""
    layout = LongSource if settings.long else WideSource
    shared: dict[str, Any] = {field.name: getattr(source, field.name) for field in fields(source)}
    shared["settings"] = settings
    return layout(**shared)


def for_any_day(source: Source) -> Source:
    """A column that was NULL on the recent days may hold anything in the baseline."""
    if not (source.is_typed_by_values and source.settings.recent):
        return source
    settings = source.settings._replace(recent=None)
    return open_source(source.warehouse, settings, source.config_error_for)


def _types_by_values(source: Source, names: list[str]) -> dict[str, ColumnType]:
    warehouse, recent = source.warehouse, source.settings.recent
    time = source.find(source.settings.time_column, "time_column") if recent else None
    if time and time in names and not warehouse.engine.text_instant:
        # No period can be spelt until the time's own type is known.
        source.columns |= types_of_values(warehouse, source.select(None), [time])
    found = types_of_values(warehouse, source.select(recent), names)
    if not recent:
        return found
    return {name: ColumnType.EMPTY for name in names if name != time} | found
