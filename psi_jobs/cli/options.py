"""Options that several commands take."""

import getpass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from psi_jobs.domain.periods import FIRST_DAY, LAST_DAY, Period, read_day

if TYPE_CHECKING:
    from psi_jobs.config.project import Project


def parse_day(text: str) -> date:
    try:
        day = read_day(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    if not FIRST_DAY <= day <= LAST_DAY:
        raise typer.BadParameter(f"{text} is not between {FIRST_DAY} and {LAST_DAY}.")
    return day


def day_option(name: str, help: str) -> Any:
    return typer.Option(name, parser=parse_day, metavar="YYYY-MM-DD", help=help)


Config = Annotated[
    Path | None,
    typer.Option(
        "--config", "-c", help="The configuration. Default: PSI_JOBS_CONFIG, else psi.yml."
    ),
]
Models = Annotated[
    list[str] | None, typer.Option("--model", "-m", help="Only this model. May be repeated.")
]
ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="The model's name.")]
Start = Annotated[date | None, day_option("--start", "The first day.")]
End = Annotated[date | None, day_option("--end", "The last day, included.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of tables.")]
Actor = Annotated[str | None, typer.Option("--by", help="Who is doing this. Default: your login.")]


def project_from(config: Path | None, offline: bool = False) -> Project:
    """Load the configuration. The import waits until now, so that --help starts quickly."""
    from psi_jobs.config.load import load_project

    return load_project(config, offline)


def open_range(start: date | None, end: date | None) -> Period:
    """Return the period between two options, either of which may be left out."""
    period = Period(start or FIRST_DAY, end or LAST_DAY)
    if period.length < 1:
        raise typer.BadParameter("--end is before --start.")
    return period


def actor(given: str | None) -> str:
    """Return who is acting. A name that was typed in is kept beside the login that typed it."""
    login = getpass.getuser()
    return f"{given} (as {login})" if given and given != login else login
