"""Find out what each column of a table or query holds, without reading its rows."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import sqlalchemy as sa

from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError
from psi_jobs.warehouse.sql import Query, column, integer

if TYPE_CHECKING:
    from psi_jobs.warehouse.connection import Warehouse

# Patterns for the names of types, in lower case. The first that matches decides.
TypeNames = tuple[tuple[str, ColumnType], ...]

_USUAL_TYPE_NAMES: TypeNames = (
    (r".*[\])]\]|.*\[\d*\]|(array|map|row|struct|union)\b.*", ColumnType.OTHER),
    (r"u?(tiny|small|big|huge)?int(eger)?", ColumnType.INTEGER),
    (r"real|float", ColumnType.REAL),
    (r"double|(decimal|numeric).*", ColumnType.DOUBLE),
    (r"(n?varchar|n?char|string|enum)\b.*", ColumnType.TEXT),
    (r"interval( day to second)?", ColumnType.DURATION),
    (r"boolean", ColumnType.BOOLEAN),
    (r"date", ColumnType.DATE),
    (r"timestamp.* with time zone", ColumnType.ZONED),
    (r"timestamp.*|datetime", ColumnType.TIMESTAMP),
    (r'void|unknown|"null"', ColumnType.EMPTY),
)


class Column(NamedTuple):
    """What a warehouse says of one column."""

    name: str
    holds: ColumnType
    decimals: int | None = None  # how many it keeps, if it rounds to any
    is_in_doubt: bool = False  # only its values can show what it holds


class DriverColumn(NamedTuple):
    """One column as the driver's cursor describes it."""

    name: str
    type_code: Any
    size: Any
    precision: int | None
    scale: int | None


def describe(warehouse: Warehouse, relation: sa.FromClause, table: str | None) -> list[Column]:
    """`table` is the relation's name, unless it is a query."""
    engine = warehouse.engine
    grants = engine.column_grants(warehouse, table) if table else {}
    readable = [name for name, is_granted in grants.items() if is_granted]
    # Where a grant covers only some columns, even a query for no rows must name them.
    entries = list(map(column, readable)) or [sa.literal_column("*")]
    columns = engine.columns(warehouse, no_rows_of(relation, *entries), table)
    names = [one.name for one in columns]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise PsiError(Failure.QUERY_FAILED, f"The query gives two columns called {repeated!r}.")
    withheld = (name for name, is_granted in grants.items() if readable and not is_granted)
    return [*columns, *(Column(name, ColumnType.NOT_GRANTED) for name in withheld)]


def driver_columns(warehouse: Warehouse, query: Query) -> list[DriverColumn]:
    with warehouse.result(query) as result:
        return [
            DriverColumn(name, type_code, size, precision, scale)
            for name, type_code, _, size, precision, scale, *_ in result.cursor.description
        ]


def no_rows_of(relation: sa.FromClause, *entries: Any) -> Query:
    return sa.select(*entries).select_from(relation).where(integer(1) == integer(0))


def fixed_point(name: str, scale: int | None) -> Column:
    """Describe a NUMBER, on an engine where that is also the type of whole numbers."""
    return Column(name, ColumnType.DOUBLE, scale) if scale else Column(name, ColumnType.INTEGER)


def typed_by_name(name: str, type_name: str, own_names: TypeNames) -> Column:
    """Read a type such as DECIMAL(18, 2). An engine's `own_names` come before the usual ones."""
    return Column(name, *_type_named(type_name.lower(), own_names))


@cache
def _type_named(name: str, own_names: TypeNames) -> tuple[ColumnType, int | None]:
    for pattern, holds in (*own_names, *_USUAL_TYPE_NAMES):
        if re.fullmatch(pattern, name, re.DOTALL):
            scale = re.fullmatch(r"(?:decimal|numeric)\(\d+, ?(\d+)\)", name)
            return holds, int(scale[1]) if scale else None
    return ColumnType.OTHER, None
