"""`run` and `backfill`."""

import sys
from contextlib import redirect_stdout
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any

import typer

from psi_jobs.cli.options import Config, Json, Models, day_option, project_from
from psi_jobs.cli.output import decimals, exit_status, print_json, print_table, say, warn
from psi_jobs.domain.periods import Period, yesterday
from psi_jobs.errors import ConfigError
from psi_jobs.phrases import plural

if TYPE_CHECKING:
    from psi_jobs.jobs.run import Run

TABLE_ROWS = 100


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
    from psi_jobs.config.load import load_valid_sections
    from psi_jobs.jobs.run import report_broken_configuration, run_night

    # Airflow's libraries, if a connection calls for them, log to standard output.
    with redirect_stdout(sys.stderr):
        try:
            project = project_from(config)
        except ConfigError as error:
            night = day or yesterday(load_valid_sections(config)[0].timezone)
            outcome = report_broken_configuration(config, night, error, only_if_established=True)
        else:
            outcome = run_night(project, project.select(model), day or yesterday(project.timezone))
    problems = outcome.problems
    if as_json:
        print_json(_as_json(outcome))
    else:
        _print_results(outcome)
    for name, _, problem in problems[:TABLE_ROWS]:
        where = " ".join(filter(None, (name, problem.key.feature)))
        warn(f"{where}: {problem.key.kind}: {problem.message}" if name else problem.message)
    if outcome.notified.report:
        warn(f"Report: {outcome.notified.report}. {plural(outcome.notified.sent, 'email')} sent.")
    if outcome.notified.is_past:
        warn("A later night has already run, so this one changed no alert and sent nothing.")
    kinds = [problem.key.kind for _, _, problem in problems]
    raise typer.Exit(0 if outcome.is_complete else max(1, exit_status(kinds)))


def _as_json(outcome: "Run") -> dict[str, Any]:
    results = [
        {
            "model": measurement.model,
            "feature": feature,
            "segment": segment or None,
            "period_start": measurement.period.start,
            "period_end": measurement.period.end,
            "psi": verdict.psi,
            "status": verdict.status,
            "baseline_rows": verdict.baseline_rows,
            "current_rows": verdict.current_rows,
            "noise_bound": verdict.bound,
            "note": verdict.note,
            "likely_cause": lead and lead.cause,
            "what_moved": lead and lead.sentence,
            "bins": [row._asdict() for row in verdict.bins],
        }
        for measurement in outcome.measurements
        for feature, segment, _, verdict, lead in measurement.results
    ]
    problems = [
        {
            "model": model or None,
            "feature": problem.key.feature or None,
            "segment": problem.key.segment or None,
            "date": day,
            "kind": problem.key.kind,
            "message": problem.message,
        }
        for model, day, problem in outcome.problems
    ]
    return {"date": outcome.night, "results": results, "problems": problems}


def _print_results(outcome: "Run") -> None:
    shown = [
        (measurement.model, result)
        for measurement in outcome.measurements
        for result in measurement.results
        if not result.segment or result.verdict.status.is_breach
    ]
    shown.sort(key=lambda pair: pair[1].verdict.rank)
    if shown:
        print_table(
            ("Model", "Feature", "Segment", "Status", " PSI", " Rows"),
            [
                (
                    name,
                    r.feature,
                    r.segment,
                    r.verdict.status,
                    decimals(r.verdict.psi),
                    r.verdict.current_rows,
                )
                for name, r in shown[:TABLE_ROWS]
            ],
        )
    if len(shown) > TABLE_ROWS:
        say(f"{len(shown) - TABLE_ROWS:,} more, none of them worse, are in the report.")


def backfill(
    start: Annotated[date, day_option("--start", "The first day.")],
    end: Annotated[date, day_option("--end", "The last day, included.")],
    config: Config = None,
    model: Models = None,
    recount: Annotated[
        bool, typer.Option("--recount", help="Count days again even if history has them.")
    ] = False,
) -> None:
    """Fill history for a range of days. It changes no alert and sends nothing.

    After an interruption, run it again: it carries on where it stopped.
    """
    from psi_jobs.jobs import backfill as job

    project = project_from(config)
    outcomes = job.backfill(project, project.select(model), Period(start, end), recount)
    print_table(
        ("Model", " Days measured", " Already there", " Incomplete", " Critical", " Warning"),
        [
            (
                o.model,
                o.measured,
                o.already_there,
                o.incomplete,
                o.statuses["critical"],
                o.statuses["warning"],
            )
            for o in outcomes
        ],
    )
    failures = []
    for outcome in outcomes:
        if outcome.failure:
            warn(f"{outcome.model}: {outcome.failure.message}")
            failures.append(outcome.failure.key.kind)
    raise typer.Exit(exit_status(failures) or int(any(o.incomplete for o in outcomes)))
