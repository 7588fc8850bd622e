"""Tables and JSON for standard output; everything else for standard error."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from psi_jobs.domain.problems import Kind
from psi_jobs.phrases import one_line

COLOURS = {"critical": "bold red", "warning": "yellow", "error": "magenta", "no_data": "magenta"}
PIPED_WIDTH = 10_000  # lines that go to a file or a pipe are never wrapped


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
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        if isinstance(header, Figures):
            table.add_column(header.title, justify="right", overflow="fold")
        else:
            table.add_column(header, overflow="fold")
    for row in rows:
        cells = map(_cell_text, row)
        table.add_row(*(Text(one_line(cell), COLOURS.get(cell, "")) for cell in cells))
    console = Console(width=None if sys.stdout.isatty() else PIPED_WIDTH)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def decimals(value: float | None, places: int = 4) -> str:
    return "" if value is None else f"{value:.{places}f}"


def _cell_text(value: Any) -> str:
    if value is None:
        return ""
    return f"{value:,}" if isinstance(value, int) else str(value)
