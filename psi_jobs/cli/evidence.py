"""`report` and `verify`."""

from pathlib import Path
from typing import Annotated

import typer

from psi_jobs.cli import options
from psi_jobs.cli.options import Config, End, Models, Start, project_from
from psi_jobs.cli.output import exit_status, say, warn
from psi_jobs.domain.periods import Period, last_complete_month, yesterday
from psi_jobs.errors import UsageError
from psi_jobs.phrases import plural


def report(
    month: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="The month. Default: last month.")
    ] = None,
    start: Start = None,
    end: End = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Default: in the reports folder.")
    ] = None,
    model: Models = None,
    issue: Annotated[
        bool, typer.Option("--issue", help="Store it for signing. Otherwise it is a draft.")
    ] = False,
    send: Annotated[
        bool, typer.Option("--send", help="Mail it to the readers. Without --model, issue it too.")
    ] = False,
    by: options.Actor = None,
    config: Config = None,
) -> None:
    """Build the monitoring pack for a month or a range: one HTML file, from history alone."""
    from psi_jobs.jobs.dates import parse_month
    from psi_jobs.jobs.review.pack import write_pack

    project = project_from(config, offline=not send)
    if bool(start) != bool(end) or (month and start):
        raise UsageError("Give --month, or both --start and --end.")
    if start and end:
        period = Period(start, end)
    elif month:
        period = parse_month(month)
    else:
        period = last_complete_month(yesterday(project.timezone))
    outcome = write_pack(
        project, model or [], period, output, send, issue=issue, actor=options.actor(by)
    )
    say(str(outcome.report))
    for problem in outcome.problems:
        warn(problem.message)
    raise typer.Exit(exit_status([problem.key.kind for problem in outcome.problems]))


def verify(
    start: Start = None,
    end: End = None,
    model: Models = None,
    recount: Annotated[
        bool, typer.Option("--recount", help="Also count each day again in the warehouse.")
    ] = False,
    config: Config = None,
) -> None:
    """Recompute every PSI, status, signal and issued pack. Exits 1 if any differs."""
    from psi_jobs.jobs.review import verify as job

    project = project_from(config, offline=not recount)
    verified = job.verify(project, model or [], options.open_range(start, end), recount)
    for line in (*verified.differences, *verified.notes):
        say(line)
    if not (verified.results or verified.packs or verified.differences):
        raise UsageError("History has no results in that range, so nothing was verified.")
    recounted = f", {plural(verified.recounted_days, 'day')} recounted" if recount else ""
    packs = f", {plural(verified.packs, 'issued pack')} checked" if verified.packs else ""
    differences = plural(len(verified.differences), "difference")
    say(f"{plural(verified.results, 'result')} recomputed{recounted}{packs}: {differences}.")
    raise typer.Exit(1 if verified.differences else 0)
