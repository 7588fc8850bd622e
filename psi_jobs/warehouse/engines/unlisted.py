"""Any engine that has no module of its own. All that is known of it comes from its dialect."""

from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.names import find_name
from psi_jobs.errors import PsiError
from psi_jobs.warehouse.columns import Column, DriverColumn, driver_columns
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.engines.base import Engine
from psi_jobs.warehouse.peek import TYPE_BY_PYTHON_TYPE
from psi_jobs.warehouse.sql import Query, Snippet, integer, split_name


class Unlisted(Engine):
    """It gets standard SQL, and is used only if it then passes the proof."""

    is_unlisted = True
    needs_from = True  # as in a UNION on Teradata

    def columns(self, warehouse: Warehouse, no_rows: Query, table: str | None) -> list[Column]:
        declared = declared_types(warehouse, table)
        single = self._code_of_single(warehouse)

        def described(one: DriverColumn) -> Column:
            if single is not None and one.type_code == single:
                return Column(one.name, ColumnType.REAL)
            return declared_column(one.name, declared)

        return list(map(described, driver_columns(warehouse, no_rows)))

    def _code_of_single(self, warehouse: Warehouse) -> Any:
        """Learn by example how the driver marks single precision, if it does."""
        casts = (Snippet(cast, integer(1)) for cast in (self.single or self.double, self.double))
        try:
            single, double = driver_columns(warehouse, warehouse.sql.constants(*casts))
        except PsiError:
            warehouse.connection.rollback()
            return None
        return None if single.type_code == double.type_code else single.type_code


def declared_types(warehouse: Warehouse, table: str | None) -> dict[str, Any]:
    """There are none for a query, nor for what the dialect cannot reflect, such as a synonym."""
    if table:
        *schema, name = split_name(table)
        with warehouse.guarded(), suppress(sa.exc.NoSuchTableError, NotImplementedError):
            found = sa.inspect(warehouse.connection).get_columns(name, ".".join(schema) or None)
            return {entry["name"]: entry["type"] for entry in found}
    return {}


def declared_column(name: str, declared_by_name: dict[str, Any]) -> Column:
    declared = declared_by_name.get(find_name(name, declared_by_name) or "")
    if declared is None or isinstance(declared, sa.types.NullType):
        return Column(name, ColumnType.EMPTY, is_in_doubt=True)
    if getattr(declared, "timezone", False):
        return Column(name, ColumnType.ZONED)
    with suppress(NotImplementedError):
        if holds := TYPE_BY_PYTHON_TYPE.get(declared.python_type):
            return Column(name, holds)
    return Column(name, ColumnType.OTHER)
