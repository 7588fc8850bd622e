"""A baseline in a file, read through DuckDB with the types of the model's own table.

Left to guess, DuckDB reads yes and no as booleans, and picks a meaning for 01/02/2026.
"""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from glob import glob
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
from psi_jobs.warehouse.saved_files import WORKBOOKS, write_plain_copy
from psi_jobs.warehouse.sql import Expression, Snippet, column

SUFFIXES = (".csv", ".csv.gz", ".tsv", ".txt", ".parquet", *WORKBOOKS)
_NO_TEXT = ["NULL", "\\N"]
_NO_VALUE = ["", "null", "\\n", "na", "n/a", "#n/a", "none"]
_SHAPE_ADVICE = "Every line must have as many cells as the line that names the columns."
_THOUSANDS_OR_DECIMALS = r"^\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*$"
_ISO_DAY = r"\d{4}[-/]\d\d?[-/]\d\d?"
_MONTH = r"^((?:19|20)\d\d)[-/]?(0[1-9]|1[0-2])(?:\.0*)?$"
_EPOCH = r"^\d{9,}(\.\d*)?$"


class ColumnReading(NamedTuple):
    """How one column's text becomes values."""

    value: Expression
    advice: str = ""  # for cells that hold something and yet give no value


@contextmanager
def file_query(
    warehouse: Warehouse,
    path: Path,
    live: Mapping[str, ColumnType],
    time_column: str | None,
    decimal: str | None,
) -> Iterator[str]:
    """Give a query for the columns in `live`, which works until the block ends.

    `time_column` is None if every row is used, and `decimal` if no decimal mark was stated.
    """
    files = sorted(map(Path, glob(str(path), recursive=True))) if "*" in str(path) else [path]  # noqa: PTH207
    if path.suffix.lower() == ".parquet":
        rows = sa.func.read_parquet(str(path))
        yield warehouse.sql.render(sa.select(sa.text("*")).select_from(rows))
        return
    if not (files and all(file.is_file() for file in files)):
        raise PsiError(Failure.BASELINE, f"The baseline file {path.name} is not in {path.parent}.")
    with tempfile.TemporaryDirectory() as folder:
        for number, file in enumerate(files):
            separator = write_plain_copy(file, Path(folder, f"{number}.csv"), live)
        options = f"header = true, all_varchar = true, delim = '{separator}', skip = 0"
        copies = sa.func.read_csv(f"{folder}/*.csv", sa.text(options)).alias("psi_file")
        decimal = "." if path.suffix.lower() in WORKBOOKS else decimal
        yield _typed_query(warehouse, path, copies, live, time_column, decimal)


def _typed_query(
    warehouse: Warehouse,
    path: Path,
    rows: sa.FromClause,
    live: Mapping[str, ColumnType],
    time_column: str | None,
    decimal: str | None,
) -> str:
    try:
        headers = [one.name for one in describe(warehouse, rows, None)]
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
        message = f"{path.name} cannot be read as CSV. {_SHAPE_ADVICE}"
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


def _typed(text: Expression, live: ColumnType, decimal: str | None) -> ColumnReading:
    if live is ColumnType.BOOLEAN:
        return ColumnReading(Snippet("TRY_CAST(trim({}) AS BOOLEAN)", text), "not true or false.")
    if live is ColumnType.DURATION:
        seconds = "coalesce(TRY_CAST({0} AS DOUBLE), epoch(TRY_CAST({0} AS INTERVAL)))"
        return ColumnReading(Snippet(seconds, text), "neither seconds nor a time such as 01:30:00.")
    if not live.is_number or live is ColumnType.NUMERIC_TEXT:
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
        if decimal is None:
            value = sa.case((~sa.func.regexp_matches(text, _THOUSANDS_OR_DECIMALS), value))
            advice += ' A number such as 1.000 could be 1 or 1000: if it is 1, set `decimal: "."`.'
    return ColumnReading(value, advice)


def _time(warehouse: Warehouse, rows: sa.FromClause, cell: Expression) -> ColumnReading:
    text = sa.func.trim(cell)
    patterns = r":.*(Z|UTC|[+-]\d\d(:?\d\d)?)$", r":\d\d", _MONTH, _EPOCH
    probes = (sa.func.bool_or(sa.func.regexp_matches(text, pattern)) for pattern in patterns)
    (found,) = warehouse.rows(sa.select(*probes).select_from(rows))
    has_zone, has_time, has_month, has_epoch = found
    # These two are then read as they would be in a table, which refuses what is in doubt.
    if has_month:
        month = sa.func.regexp_replace(text, _MONTH, r"\1\2")
        value = sa.case((sa.func.regexp_matches(text, _MONTH), month))
        return ColumnReading(value, "not a month such as 202603 or 2026-03, as other rows are.")
    if has_epoch:
        is_whole_length = sa.func.regexp_matches(text, f"{_EPOCH}|^(0|-1)(\\.0*)?$")
        value = sa.case((is_whole_length, Snippet("TRY_CAST({} AS DOUBLE)", text)))
        return ColumnReading(value, "not a time since 1970 with all its digits, as other rows are.")
    cast = "TIMESTAMPTZ" if has_zone else "TIMESTAMP" if has_time else "DATE"
    dashed = sa.func.regexp_replace(text, r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
    is_iso = sa.func.regexp_matches(dashed, f"^{_ISO_DAY}")
    value = sa.case((is_iso, Snippet(f"TRY_CAST({{}} AS {cast})", dashed)))
    return ColumnReading(value, "not a YYYY-MM-DD date. Other forms leave day and month in doubt.")
