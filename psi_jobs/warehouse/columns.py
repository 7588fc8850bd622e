"""Find out what each column of a table or query holds."""

from __future__ import annotations

import re
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import sqlalchemy as sa

from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.names import find_name
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError
from psi_jobs.warehouse.sql import Query, column, integer, split_name

if TYPE_CHECKING:
    from psi_jobs.warehouse.connection import Warehouse
    from psi_jobs.warehouse.engines.base import Engine

ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(?P<zone>Z|[+-][\d:]+)?)?")

_TYPE_BY_SQL_NAME = (
    (r".*[\])]\]|.*\[\d*\]|(array|map|row|struct|union)\b.*", ColumnType.OTHER),
    (r"u?(tiny|small|big|huge)?int(eger)?", ColumnType.INTEGER),
    (r"real|float", ColumnType.REAL),
    (r"double|decimal.*", ColumnType.DOUBLE),
    (r"(varchar|char|enum)\b.*", ColumnType.TEXT),
    (r"interval( day to second)?", ColumnType.DURATION),
    (r"boolean", ColumnType.BOOLEAN),
    (r"date", ColumnType.DATE),
    (r"timestamp.* with time zone", ColumnType.ZONED),
    (r"timestamp.*", ColumnType.TIMESTAMP),
)
_TYPE_BY_PYTHON_TYPE = {
    bool: ColumnType.BOOLEAN,
    int: ColumnType.INTEGER,
    float: ColumnType.DOUBLE,
    Decimal: ColumnType.DOUBLE,
    str: ColumnType.TEXT,
    date: ColumnType.DATE,
    datetime: ColumnType.TIMESTAMP,
    type(None): ColumnType.EMPTY,
}


class DriverColumn(NamedTuple):
    """One column as the driver's cursor describes it."""

    name: str
    type_code: Any
    size: Any
    scale: int | None


class Described(NamedTuple):
    """A table or query, and what the driver says of its columns."""

    relation: sa.FromClause
    table: str | None
    columns: list[DriverColumn]


def describe(
    warehouse: Warehouse, relation: sa.FromClause, table: str | None
) -> dict[str, ColumnType]:
    columns = driver_columns(warehouse, relation)
    names = [entry.name for entry in columns]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise PsiError(Failure.QUERY_FAILED, f"The query gives two columns called {repeated!r}.")
    types = warehouse.engine.column_types(warehouse, Described(relation, table, columns))
    return dict(zip(names, types, strict=True))


def driver_columns(warehouse: Warehouse, relation: sa.FromClause) -> list[DriverColumn]:
    with warehouse.result(no_rows_of(relation, sa.text("*"))) as result:
        return [
            DriverColumn(name, type_code, size, scale)
            for name, type_code, _, size, _, scale, *_ in result.cursor.description
        ]


def no_rows_of(relation: sa.FromClause, *entries: Any) -> Query:
    return sa.select(*entries).select_from(relation).where(integer(1) == integer(0))


def first_value(warehouse: Warehouse, relation: sa.FromClause, name: str) -> Any:
    """Return any one value of the column that is not NULL, if it has one."""
    value = column(name)
    rows = warehouse.rows(sa.select(value).select_from(relation).where(value.is_not(None)).limit(1))
    return rows[0][0] if rows else None


def types_by_sql_name(described: Described) -> list[ColumnType]:
    """Read the types from a driver whose type codes are names, such as DECIMAL(18, 2)."""
    return [_type_named(str(entry.type_code).lower()) for entry in described.columns]


@cache
def _type_named(name: str) -> ColumnType:
    for pattern, holds in _TYPE_BY_SQL_NAME:
        if re.fullmatch(pattern, name, re.DOTALL):
            return holds
    return ColumnType.OTHER


def reflected_types(warehouse: Warehouse, described: Described) -> list[ColumnType]:
    """Take a column's declared type where it has one, and otherwise the type of a value."""
    declared: dict[str, Any] = {}
    if described.table:
        *schema, table = split_name(described.table)
        with warehouse.guarded():
            found = sa.inspect(warehouse.connection).get_columns(table, ".".join(schema) or None)
        declared = {entry["name"]: entry["type"] for entry in found}
    dates_are_text = bool(warehouse.engine.text_instant)

    def type_of(name: str) -> ColumnType:
        match = find_name(name, declared)
        holds = declared_type(warehouse.engine, declared[match]) if match else None
        if holds and not (holds is ColumnType.TEXT and dates_are_text):
            return holds
        value = first_value(warehouse, described.relation, name)
        if dates_are_text and isinstance(value, str) and ISO_TIME.fullmatch(value):
            return ColumnType.DATE
        return holds or _type_of_value(value)

    return [type_of(entry.name) for entry in described.columns]


def _type_of_value(value: Any) -> ColumnType:
    if getattr(value, "tzinfo", None):
        return ColumnType.ZONED
    return _TYPE_BY_PYTHON_TYPE.get(type(value), ColumnType.OTHER)


def declared_type(engine: Engine, declared: Any) -> ColumnType | None:
    """Translate a type that SQLAlchemy has reflected. Return None if none was declared."""
    if isinstance(declared, sa.types.NullType):
        return None
    name = type(declared).__name__.upper()
    if (
        (name == "TIMESTAMP" and engine.timestamp_has_zone)
        or getattr(declared, "timezone", False)
        or name.endswith(("_TZ", "_LTZ", "OFFSET"))
    ):
        return ColumnType.ZONED
    if name.startswith("TIMESTAMP"):
        return ColumnType.TIMESTAMP
    if name.endswith("MONEY"):
        return ColumnType.DOUBLE
    try:
        return _TYPE_BY_PYTHON_TYPE.get(declared.python_type, ColumnType.OTHER)
    except NotImplementedError:
        return ColumnType.OTHER
