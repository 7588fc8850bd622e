"""Tables and JSON for standard output; everything else for standard error."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from psi_jobs.domain.problems import Kind
from psi_jobs.phrases import one_line

COLOURS = {"critical": "bold red", "warning": "yellow", "error": "magenta", "no_data": "magenta"}
PIPED_WIDTH = 10_000  # lines that go to a file or a pipe are never wrapped


def say(text: str = "") -> None:
    print(one_line(text))


def warn(text: str) -> None:
    print("\n".join(map(one_line, text.splitlines())), file=sys.stderr)


def exit_status(failures: Iterable[Kind]) -> int:
    """Return the highest exit status that any of these kinds asks for, or 0 if there are none."""
    return max((kind.policy.exit_status for kind in failures), default=0)


def print_json(value: Any) -> None:
    from pydantic_core import to_json

    print(to_json(value, ensure_ascii=True).decode())


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A column whose header starts with a space is set to the right."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        justify: Any = "right" if header.startswith(" ") else "left"
        table.add_column(header.strip(), justify=justify, overflow="fold")
    for row in rows:
        cells = ("" if c is None else f"{c:,}" if isinstance(c, int) else str(c) for c in row)
        table.add_row(*(Text(one_line(cell), COLOURS.get(cell, "")) for cell in cells))
    console = Console(width=None if sys.stdout.isatty() else PIPED_WIDTH)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def decimals(value: float | None, places: int = 4) -> str:
    return "" if value is None else f"{value:.{places}f}"
