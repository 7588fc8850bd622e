"""`run` and `backfill`."""

import sys
from contextlib import redirect_stdout
from datetime import date
from typing import Annotated

import typer

from psi_jobs.cli.options import Config, Json, Models, day_option, project_from
from psi_jobs.cli.output import Figures, exit_status, print_table, warn
from psi_jobs.domain.periods import Period, yesterday
from psi_jobs.domain.results import BREACHES
from psi_jobs.errors import ConfigError
from psi_jobs.phrases import listing, plural

MOST_PROBLEMS_SHOWN = 100


def run(
    config: Config = None,
    day: Annotated[
        date | None, day_option("--date", "The period's last day. Default: yesterday.")
    ] = None,
    model: Models = None,
    as_json: Json = False,
) -> None:
    """Run one night without Airflow: measure, store, write the report, and mail any news.

    It is safe to repeat. A date before the latest night stores results, changes no alert and sends
    nothing.
    """
    from psi_jobs.cli.night_output import ResultsJson, ResultsTable
    from psi_jobs.config.load import load_valid_sections
    from psi_jobs.jobs.night.run import report_broken_configuration, run_night

    results = ResultsJson() if as_json else ResultsTable()
    # Airflow's libraries, if a connection calls for them, log to standard output.
    with redirect_stdout(sys.stderr):
        try:
            project = project_from(config)
        except ConfigError as error:
            settings, _ = load_valid_sections(config)
            night = day or yesterday(settings.timezone)
            summary = report_broken_configuration(config, night, error, only_if_established=True)
        else:
            night = day or yesterday(project.timezone)
            summary = run_night(project, project.select(model), night, results.add)
    results.print(summary)
    for name, _, problem in summary.problems[:MOST_PROBLEMS_SHOWN]:
        where = " ".join(filter(None, (name, problem.key.feature)))
        warn(f"{where}: {problem.key.kind}: {problem.message}" if name else problem.message)
    if summary.not_due:
        warn(f"Nothing to do for {listing(summary.not_due)}: no new week or month is due.")
    if summary.delivery.report:
        warn(f"Report: {summary.delivery.report}. {plural(summary.delivery.sent, 'message')} sent.")
    if summary.delivery.is_past:
        warn("A later night has already run, so this one changed no alert and sent nothing.")
    kinds = [dated.problem.key.kind for dated in summary.problems]
    raise typer.Exit(0 if summary.is_complete else max(1, exit_status(kinds)))


def backfill(
    start: Annotated[date, day_option("--start", "The first day.")],
    end: Annotated[date, day_option("--end", "The last day, included.")],
    config: Config = None,
    model: Models = None,
    recount: Annotated[
        bool, typer.Option("--recount", help="Count days again even if history has them.")
    ] = False,
    restate: Annotated[
        bool,
        typer.Option("--restate", help="Also judge them by today's baseline and settings."),
    ] = False,
) -> None:
    """Fill history for a range of days. It changes no alert and sends nothing.

    A day that has a result keeps the baseline and settings that it had, unless you --restate it.

    After an interruption, run it again: it carries on where it stopped.
    """
    from psi_jobs.jobs.night import backfill as job

    project = project_from(config)
    mode = job.Mode.RESTATE if restate else job.Mode.RECOUNT if recount else job.Mode.FILL
    models = project.select(model)
    outcomes = job.backfill(project, models, Period(start, end), mode)
    nouns = {one.calendar.noun for one in models}
    noun = nouns.pop() if len(nouns) == 1 else "period"
    counts = f"{noun.capitalize()}s measured", "Already there", "Incomplete", "Critical", "Warning"
    rows = [
        (o.model, o.measured, o.already_there, o.incomplete, *(o.statuses[s] for s in BREACHES))
        for o in outcomes
    ]
    print_table(("Model", *map(Figures, counts)), rows)
    failures = {outcome.model: outcome.failure for outcome in outcomes if outcome.failure}
    for name, failure in failures.items():
        warn(f"{name}: {failure.message}")
    status = exit_status(failure.key.kind for failure in failures.values())
    raise typer.Exit(status or int(any(outcome.incomplete for outcome in outcomes)))
