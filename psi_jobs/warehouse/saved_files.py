"""Copy a CSV file or a workbook, as a person saved it, to a CSV file with nothing but its table."""

import csv
import gzip
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError
from psi_jobs.phrases import listing

WORKBOOKS = (".xlsx", ".xlsm")
TITLE_LINES = 50  # the most that may stand above the columns' names
_SEPARATORS = ",;\t|"


def write_plain_copy(path: Path, copy: Path, columns: Collection[str]) -> str:
    """Return the copy's separator. The table starts at the line that names the most `columns`."""
    with copy.open("w", encoding="utf-8", newline="") as target:
        if path.suffix.lower() in WORKBOOKS:
            return _copy_workbook(path, target, columns)
        return _copy_text(path, target, columns)


def _copy_text(path: Path, target: IO[str], columns: Collection[str]) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as lines:
            top = list(islice(lines, TITLE_LINES))
            cells = (re.split(f"[{_SEPARATORS}]", line.replace('"', "")) for line in top)
            first = _header_position(cells, columns)
            if first is None:
                raise _no_header(path)
            separator = max(
                _SEPARATORS,
                key=lambda mark: _named(top[first].replace('"', "").split(mark), columns),
            )
            table = chain(top[first:], lines)
            # With one column, an empty line is a missing value.
            target.writelines(_without_blank_lines(table) if separator in top[first] else table)
    except UnicodeError, gzip.BadGzipFile, EOFError:
        message = f"{path.name} cannot be read as CSV. Save it as UTF-8, or as .xlsx."
        raise PsiError(Failure.BASELINE, message) from None
    return separator


def _without_blank_lines(lines: Iterable[str]) -> Iterator[str]:
    """One inside a quoted cell is kept."""
    is_in_quotes = False
    for line in lines:
        if is_in_quotes or not line.isspace():
            yield line
        is_in_quotes ^= line.count('"') % 2 == 1


def _copy_workbook(path: Path, target: IO[str], columns: Collection[str]) -> str:
    from openpyxl import load_workbook  # it is slow to import, and few projects need it

    with path.open("rb") as file:
        try:
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
        except BadZipFile, KeyError:
            message = (
                f"{path.name} cannot be read as a workbook. Save it as .xlsx, with no password."
            )
            raise PsiError(Failure.BASELINE, message) from None
        headers = {}
        for sheet in sheets:
            top = sheet.iter_rows(max_row=TITLE_LINES, values_only=True)
            if (first := _header_position(top, columns)) is not None:
                headers[sheet] = first
        if not headers:
            raise _no_header(path)
        if len(headers) > 1:
            titles = listing([sheet.title for sheet in headers])
            message = f"{path.name} has the model's columns on several sheets: {titles}. Keep one."
            raise PsiError(Failure.BASELINE, message)
        ((sheet, first),) = headers.items()
        sheet.reset_dimensions()  # some programs record a sheet as smaller than it is
        names, rows = None, sheet.iter_rows(min_row=first + 1, values_only=True)
        writer = csv.writer(target, lineterminator="\n")
        for row in rows:
            names = names or row
            cells = [*map(_cell_text, row), *[""] * len(names)]
            writer.writerow(cells[: len(names)])
    return ","


def _cell_text(value: Any) -> Any:
    """A workbook keeps a date as its midnight."""
    return value.date() if isinstance(value, datetime) and value.time() == time() else value


def _header_position(rows: Iterable[Sequence[Any]], columns: Collection[str]) -> int | None:
    """A title may mention one column, so the row that names the most is taken."""
    named = [_named(row, columns) for row in rows]
    return named.index(max(named)) if any(named) else None


def _named(cells: Sequence[Any], columns: Collection[str]) -> int:
    folded = {name.casefold() for name in columns}
    return len(folded.intersection(str(cell).strip().casefold() for cell in cells))


def _no_header(path: Path) -> PsiError:
    return PsiError(
        Failure.BASELINE,
        f"{path.name} has none of the model's columns. One of its first {TITLE_LINES} lines must "
        "name them, with commas, semicolons or tabs in between.",
    )
