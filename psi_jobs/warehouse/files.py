"""A CSV or Parquet baseline, read through DuckDB with the types of the model's own table.

Left to guess, DuckDB reads yes and no as booleans, and picks a meaning for 01/02/2026.
"""

from collections.abc import Mapping
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.names import find_name
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError
from psi_jobs.phrases import plural
from psi_jobs.warehouse.columns import describe
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.sql import Expression, Snippet, column

SUFFIXES = (".csv", ".csv.gz", ".tsv", ".txt", ".parquet")
_NO_TEXT = ["NULL", "\\N"]
_NO_VALUE = ["", "null", "\\n", "na", "n/a", "#n/a", "none"]
_SHAPE_ADVICE = (
    "Its first line must name the columns, with no title above it. Every other line must have as "
    "many cells, and end in the same way."
)
_ISO_DAY = r"\d{4}[-/]\d\d?[-/]\d\d?"


class ColumnReading(NamedTuple):
    """How one column's text becomes values."""

    value: Expression
    advice: str = ""  # for cells that hold something and yet give no value


def file_query(
    warehouse: Warehouse,
    path: Path,
    live: Mapping[str, ColumnType],
    time_column: str | None,
    decimal: str,
) -> str:
    """Return a query for the columns in `live`. `time_column` is None if every row is used."""
    name = sa.literal(str(path))
    if path.suffix.lower() == ".parquet":
        return warehouse.sql.render(sa.select(sa.text("*")).select_from(sa.func.read_parquet(name)))
    if not path.is_file() and "*" not in path.name:
        raise PsiError(Failure.BASELINE, f"The baseline file {path.name} is not in {path.parent}.")
    rows = sa.func.read_csv(name, sa.text("header = true, all_varchar = true")).alias("psi_file")
    try:
        headers = list(describe(warehouse, rows, None))
        cells, readings = _cells(warehouse, rows, headers), {}
        for header, cell in cells.items():
            if time_column and find_name(header, [time_column]):
                readings[header] = _time(warehouse, rows, cell)
            elif match := find_name(header, live):
                readings[header] = _typed(cell, live[match], decimal)
        failures = [
            sa.func.count(sa.case((_has_value(column(header)) & reading.value.is_(None), 1)))
            for header, reading in readings.items()
        ]
        failed = warehouse.rows(sa.select(sa.func.count(), *failures).select_from(rows))[0][1:]
    except PsiError as error:
        if error.kind == Failure.TIMEOUT:
            raise
        message = f"{path.name} cannot be read as CSV. Save it as UTF-8. {_SHAPE_ADVICE}"
        raise PsiError(Failure.BASELINE, message) from None
    if not readings:
        raise PsiError(
            Failure.BASELINE, f"{path.name} has none of the model's columns. {_SHAPE_ADVICE}"
        )
    for (header, reading), count in zip(readings.items(), failed, strict=True):
        if count and reading.advice:
            where = f"{path.name}, column {header!r}, {plural(count, 'row')}"
            raise PsiError(Failure.BASELINE, f"{where}: {reading.advice}")
    query = sa.select(*(reading.value.label(header) for header, reading in readings.items()))
    if len(headers) > 1:
        # Spreadsheets save empty rows as a line of separators.
        query = query.where(sa.func.coalesce(*cells.values()).is_not(None))
    return warehouse.sql.render(query.select_from(rows))


def _cells(warehouse: Warehouse, rows: sa.FromClause, headers: list[str]) -> dict[str, Expression]:
    """Return each column's text. A space at the start of every cell is part of the separator."""
    cells = {header: column(header) for header in headers}
    probes = (sa.func.bool_and(sa.func.starts_with(cell, " ")) for cell in cells.values())
    padded = warehouse.rows(sa.select(*probes).select_from(rows))[0]
    for header in compress(headers, padded):
        cells[header] = sa.func.nullif(sa.func.substr(cells[header], 2), "")
    return cells


def _has_value(text: Expression) -> Expression:
    return sa.func.lower(sa.func.trim(text)).not_in(_NO_VALUE)


def _typed(text: Expression, live: ColumnType, decimal: str) -> ColumnReading:
    if live is ColumnType.BOOLEAN:
        return ColumnReading(Snippet("TRY_CAST(trim({}) AS BOOLEAN)", text), "not true or false.")
    if not live.is_number:
        return ColumnReading(sa.case((text.not_in(_NO_TEXT), text)))
    if decimal == ",":
        text = sa.func.translate(text, ",.", ".,")
    value: Expression = Snippet(
        f"TRY_CAST({{}} AS {'REAL' if live is ColumnType.REAL else 'DOUBLE'})", text
    )
    advice = (
        "not a plain number. Remove thousands separators and units; for decimal commas, set "
        '`decimal: ","` on the baseline.'
    )
    if live is ColumnType.INTEGER:
        value = sa.case((value == sa.func.round(value), value))
        advice = "not a plain whole number, as in the model's table. Remove separators and units."
    return ColumnReading(value, advice)


def _time(warehouse: Warehouse, rows: sa.FromClause, cell: Expression) -> ColumnReading:
    text = sa.func.trim(cell)
    patterns = r":.*(Z|UTC|[+-]\d\d(:?\d\d)?)$", r":\d\d"
    probes = (sa.func.bool_or(sa.func.regexp_matches(text, pattern)) for pattern in patterns)
    has_zone, has_time = warehouse.rows(sa.select(*probes).select_from(rows))[0]
    cast = "TIMESTAMPTZ" if has_zone else "TIMESTAMP" if has_time else "DATE"
    dashed = sa.func.regexp_replace(text, r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
    is_iso = sa.func.regexp_matches(dashed, f"^{_ISO_DAY}")
    value = sa.case((is_iso, Snippet(f"TRY_CAST({{}} AS {cast})", dashed)))
    return ColumnReading(value, "not a YYYY-MM-DD date. Other forms leave day and month in doubt.")
