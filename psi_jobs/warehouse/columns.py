"""Find out what each column of a table or query holds."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.names import find_name
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.engines import Engine
from psi_jobs.warehouse.sql import column, integer, split_name

Description = Sequence[Sequence[Any]]
ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(?P<zone>Z|[+-][\d:]+)?)?")

_BY_NAME = (
    (r".*[\])]\]|.*\[\d*\]|(array|map|row|struct|union)\b.*", ColumnType.OTHER),
    (r"u?(tiny|small|big|huge)?int(eger)?", ColumnType.INTEGER),
    (r"real|float", ColumnType.REAL),
    (r"double|decimal.*", ColumnType.DOUBLE),
    (r"(varchar|char|enum)\b.*", ColumnType.TEXT),
    (r"boolean", ColumnType.BOOLEAN),
    (r"date", ColumnType.DATE),
    (r"timestamp.* with time zone", ColumnType.ZONED),
    (r"timestamp.*", ColumnType.TIMESTAMP),
)
_BY_OID = {
    **dict.fromkeys((20, 21, 23), ColumnType.INTEGER),
    **dict.fromkeys((701, 1700), ColumnType.DOUBLE),
    **dict.fromkeys((18, 19, 25, 1042, 1043), ColumnType.TEXT),
    700: ColumnType.REAL,
    16: ColumnType.BOOLEAN,
    1082: ColumnType.DATE,
    1114: ColumnType.TIMESTAMP,
    1184: ColumnType.ZONED,
}
_BY_MYSQL_CODE = {
    **dict.fromkeys((1, 2, 3, 8, 9, 13, 16), ColumnType.INTEGER),
    **dict.fromkeys((0, 5, 246), ColumnType.DOUBLE),
    **dict.fromkeys((15, 247, 248, 249, 250, 251, 252, 253, 254), ColumnType.TEXT),
    **dict.fromkeys((10, 14), ColumnType.DATE),
    4: ColumnType.REAL,
    6: ColumnType.EMPTY,
    7: ColumnType.ZONED,
    12: ColumnType.TIMESTAMP,
}
_BY_PYTHON_TYPE = {
    bool: ColumnType.BOOLEAN,
    int: ColumnType.INTEGER,
    float: ColumnType.DOUBLE,
    Decimal: ColumnType.DOUBLE,
    str: ColumnType.TEXT,
    date: ColumnType.DATE,
    datetime: ColumnType.TIMESTAMP,
}


def describe(
    warehouse: Warehouse, relation: sa.FromClause, table: str | None
) -> dict[str, ColumnType]:
    nothing = sa.select(sa.text("*")).select_from(relation).where(integer(1) == integer(0))
    with warehouse.result(nothing) as result:
        description: Description = list(result.cursor.description)
    names = [entry[0] for entry in description]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise PsiError(Failure.QUERY_FAILED, f"The query gives two columns called {repeated!r}.")
    match warehouse.engine.types:
        case "named":
            types = [_named(str(entry[1])) for entry in description]
        case "postgresql":
            types = _postgresql(warehouse, description)
        case "mysql":
            types = _mysql(warehouse, relation, description)
        case "reflected":
            types = _reflected(warehouse, relation, table, names)
    return dict(zip(names, types, strict=True))


def first_value(warehouse: Warehouse, relation: sa.FromClause, name: str) -> Any:
    value = column(name)
    rows = warehouse.rows(sa.select(value).select_from(relation).where(value.is_not(None)).limit(1))
    return rows[0][0] if rows else None


def _named(name: str) -> ColumnType:
    found = (kind for pattern, kind in _BY_NAME if re.fullmatch(pattern, name.lower(), re.DOTALL))
    return next(found, ColumnType.OTHER)


def _postgresql(warehouse: Warehouse, description: Description) -> list[ColumnType]:
    known = dict(_BY_OID)
    if any(entry[1] not in known for entry in description):
        # Enums, and extension types such as citext, have a different OID in every database.
        textual = sa.select(column("oid")).select_from(sa.table("pg_type", schema="pg_catalog"))
        rows = warehouse.rows(textual.where(column("typcategory").in_(["E", "S"])))
        known |= {oid: ColumnType.TEXT for (oid,) in rows}
    return [known.get(entry[1], ColumnType.OTHER) for entry in description]


def _mysql(
    warehouse: Warehouse, relation: sa.FromClause, description: Description
) -> list[ColumnType]:
    types = [_BY_MYSQL_CODE.get(entry[1], ColumnType.OTHER) for entry in description]
    textual = [at for at, kind in enumerate(types) if kind is ColumnType.TEXT]
    if textual:
        # Text and blobs share their codes. MariaDB's JSON is a LONGTEXT with a binary collation.
        probes = [sa.func.collation(sa.func.max(column(description[at][0]))) for at in textual]
        query = sa.select(*probes).select_from(relation).where(integer(1) == integer(0))
        for at, collation in zip(textual, warehouse.rows(query)[0], strict=True):
            is_json = collation == "utf8mb4_bin" and description[at][3] > 2**28
            if collation == "binary" or is_json:
                types[at] = ColumnType.OTHER
    return types


def _reflected(
    warehouse: Warehouse, relation: sa.FromClause, table: str | None, names: list[str]
) -> list[ColumnType]:
    """Declared types where there are some; otherwise the type of a value."""
    declared: dict[str, Any] = {}
    if table:
        *schema, name = split_name(table)
        with warehouse.guarded():
            found = sa.inspect(warehouse.connection).get_columns(name, ".".join(schema) or None)
        declared = {entry["name"]: entry["type"] for entry in found}
    dates_are_text = bool(warehouse.engine.text_instant)
    types = []
    for name in names:
        match = find_name(name, declared)
        kind = declared_type(warehouse.engine, declared[match]) if match else None
        if kind is None or (kind is ColumnType.TEXT and dates_are_text):
            value = first_value(warehouse, relation, name)
            if dates_are_text and isinstance(value, str) and ISO_TIME.fullmatch(value):
                kind = ColumnType.DATE
            elif kind is None:
                kind = ColumnType.ZONED if getattr(value, "tzinfo", None) else None
                kind = kind or _BY_PYTHON_TYPE.get(type(value), ColumnType.OTHER)
                kind = ColumnType.EMPTY if value is None else kind
        types.append(kind)
    return types


def declared_type(engine: Engine, declared: Any) -> ColumnType | None:
    if isinstance(declared, sa.types.NullType):
        return None
    name = type(declared).__name__.upper()
    is_instant = name == "TIMESTAMP" and engine.timestamp_has_zone
    if (
        is_instant
        or getattr(declared, "timezone", False)
        or name.endswith(("_TZ", "_LTZ", "OFFSET"))
    ):
        return ColumnType.ZONED
    if name.startswith("TIMESTAMP"):
        return ColumnType.TIMESTAMP
    if name.endswith("MONEY"):
        return ColumnType.DOUBLE
    try:
        return _BY_PYTHON_TYPE.get(declared.python_type, ColumnType.OTHER)
    except NotImplementedError:
        return ColumnType.OTHER
