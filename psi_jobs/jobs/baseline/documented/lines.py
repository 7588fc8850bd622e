"""Read a bins file into its lines, each with the number that an editor shows for it."""

import csv
import tempfile
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError
from psi_jobs.warehouse.saved_files import TITLE_LINES, WORKBOOKS, write_plain_copy

# What each column may be called. Scorecard tools print the later names.
_HEADINGS = {
    "feature": ("feature", "variable", "characteristic"),
    "bin": ("bin",),
    "count": ("count",),
    "share": ("share", "share (%)", "percent", "percentage", "%", "count (%)", "count_distr"),
    "rows": ("rows",),
}
_ALL_HEADINGS = [heading for names in _HEADINGS.values() for heading in names]
_NEEDED = "the columns feature, bin, and count or share"


class Line(NamedTuple):
    """One line of the table. A cell that the file lacks is empty."""

    file: str
    number: int
    feature: str
    bin: str
    rows_in_bin: str
    share: str
    rows: str

    def mistake(self, why: str) -> PsiError:
        return PsiError(Failure.BASELINE, f"{self.file}, line {self.number}: {why}")


def read_lines(path: Path) -> list[Line]:
    (first, headings), *rows = _numbered_rows(path)
    heading_line = Line(path.name, first, "", "", "", "", "")
    places = _places(heading_line, [heading.strip().casefold() for heading in headings])
    lines: list[Line] = []
    for number, cells in rows:
        texts = [cells[at].strip() if at is not None and at < len(cells) else "" for at in places]
        line = Line(path.name, number, *texts)
        if "".join(cells[len(headings) :]).strip():
            raise line.mistake("it has too many cells. Put quotes around any that has a comma.")
        if not any(texts):
            continue
        if not (line.feature or lines):
            raise line.mistake("it names no feature.")
        # A spreadsheet often names a feature on its first line alone.
        lines.append(line if line.feature else line._replace(feature=lines[-1].feature))
    if not lines:
        raise heading_line.mistake("there are no bins under it.")
    return lines


def _places(line: Line, headings: Sequence[str]) -> list[int | None]:
    places = {}
    for column, names in _HEADINGS.items():
        name = next((name for name in names if name in headings), None)
        if name and headings.count(name) > 1:
            raise line.mistake(f"two columns are called {name}.")
        places[column] = headings.index(name) if name else None
    if None in (places["feature"], places["bin"]) or places["count"] is places["share"] is None:
        raise line.mistake(f"it must name {_NEEDED}.")
    return list(places.values())


def _numbered_rows(path: Path) -> list[tuple[int, list[str]]]:
    if not path.is_file():
        raise PsiError(Failure.BASELINE, f"The bins file {path.name} is not in {path.parent}.")
    try:
        with tempfile.TemporaryDirectory() as folder:
            separator = write_plain_copy(path, copy := Path(folder, "copy.csv"), _ALL_HEADINGS)
            with copy.open(encoding="utf-8") as file:
                texts = list(file)
        reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
        rows = [(cells, reader.line_num) for cells in reader]
    except PsiError as error:
        raise PsiError(error.kind, str(error).replace("the model's columns", _NEEDED)) from None
    except (OSError, csv.Error) as error:
        raise PsiError(Failure.BASELINE, f"{path.name} cannot be read: {error}.") from None
    if path.suffix.lower() in WORKBOOKS:
        return list(zip(count(_row_in_workbook(path, rows[0][0])), (cells for cells, _ in rows)))
    numbers = list(_numbers_in_text(path, texts))
    starts = [0, *(lines_read for _, lines_read in rows)]
    return [(numbers[start], cells) for (cells, _), start in zip(rows, starts, strict=False)]


def _numbers_in_text(path: Path, kept: Sequence[str]) -> Iterator[int]:
    """The copy lacks the title and the blank lines, so each of its lines is found again."""
    with path.open(encoding="utf-8-sig") as file:
        numbered = enumerate(file, 1)
        for text in kept:
            yield next(number for number, original in numbered if original == text)


def _row_in_workbook(path: Path, headings: Sequence[str]) -> int:
    from openpyxl import load_workbook  # it is slow to import

    known = {heading.strip().casefold() for heading in headings}.intersection(_ALL_HEADINGS)
    with path.open("rb") as file:
        return next(
            number
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets
            for number, row in enumerate(sheet.iter_rows(max_row=TITLE_LINES, values_only=True), 1)
            if known <= {str(cell).strip().casefold() for cell in row}
        )
