"""Tables and JSON for standard output; everything else for standard error."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from psi_jobs.domain.problems import Kind
from psi_jobs.domain.results import Verdict
from psi_jobs.phrases import one_line, psi_text

COLOURS = {"critical": "bold red", "warning": "yellow", "error": "magenta", "no_data": "magenta"}


class Figures(NamedTuple):
    """The header of a column of numbers, which is aligned to the right."""

    title: str


def say(text: str = "") -> None:
    print(one_line(text))


def warn(text: str) -> None:
    print("\n".join(map(one_line, text.splitlines())), file=sys.stderr)


def exit_status(failures: Iterable[Kind]) -> int:
    """Return the highest exit status that any of these kinds asks for, or 0 if there are none."""
    return max((kind.policy.exit_status for kind in failures), default=0)


def ascii_json(value: Any) -> str:
    from pydantic_core import to_json

    return to_json(value, ensure_ascii=True).decode()


def print_table(headers: Sequence[str | Figures], rows: Iterable[Sequence[Any]]) -> None:
    cells = [[one_line(_cell_text(value)) for value in row] for row in rows]
    lines = _for_a_terminal(headers, cells) if sys.stdout.isatty() else _padded(headers, cells)
    print("\n".join(line.rstrip() for line in lines))


def _for_a_terminal(headers: Sequence[str | Figures], rows: list[list[str]]) -> list[str]:
    """Colour the statuses, and fold long cells to fit the window."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        is_figures = isinstance(header, Figures)
        table.add_column(_title(header), justify="right" if is_figures else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell, COLOURS.get(cell, "")) for cell in row))
    console = Console()
    with console.capture() as captured:
        console.print(table)
    return captured.get().splitlines()


def _padded(headers: Sequence[str | Figures], rows: list[list[str]]) -> Iterator[str]:
    """A file or a pipe needs only padding, which spares a tenth of a small night's time."""
    from rich.cells import cell_len

    lines = [list(map(_title, headers)), *rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def pad(header: str | Figures, cell: str, width: int) -> str:
        spaces = " " * (width - cell_len(cell))
        return spaces + cell if isinstance(header, Figures) else cell + spaces

    return ("  ".join(map(pad, headers, line, widths, strict=True)) for line in lines)


def _title(header: str | Figures) -> str:
    return header.title if isinstance(header, Figures) else header


def decimals(value: float | None, places: int = 4) -> str:
    return "" if value is None else f"{value:.{places}f}"


def psi_cell(value: float | None, places: int = 4) -> str:
    return "" if value is None else psi_text(value, places)


def signal_cell(verdict: Verdict) -> str:
    if verdict.signal:
        return verdict.signal.level or f"none: {verdict.signal.rule}"
    return "none: constant" if verdict.bins.is_constant else ""


def _cell_text(value: Any) -> str:
    if value is None:
        return ""
    return f"{value:,}" if isinstance(value, int) else str(value)
