"""`explain`, `report` and `verify`."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from psi_jobs.cli import options
from psi_jobs.cli.options import Config, End, ModelName, Models, Start, day_option, project_from
from psi_jobs.cli.output import Figures, decimals, exit_status, print_table, psi_cell, say, warn
from psi_jobs.domain.periods import Period, last_complete_month, yesterday
from psi_jobs.domain.results import Verdict
from psi_jobs.errors import UsageError
from psi_jobs.phrases import plural

if TYPE_CHECKING:
    from psi_jobs.jobs.review.explain import Explanation


def explain(
    model: ModelName,
    feature: Annotated[str, typer.Argument(help="The feature's name.")],
    day: Annotated[
        date | None, day_option("--date", "The period's last day. Default: the latest.")
    ] = None,
    segment: Annotated[str, typer.Option(help="One segment, such as region=north.")] = "",
    sql: Annotated[
        bool, typer.Option("--sql", help="Show SQL that gives the current counts.")
    ] = False,
    sensitivity: Annotated[
        bool,
        typer.Option(
            "--sensitivity", help="Show PSI with 5, 10, 20 and 50 bins and each strategy."
        ),
    ] = False,
    config: Config = None,
) -> None:
    """Print the working behind a result. Only --sql and --sensitivity need the warehouse."""
    from psi_jobs.jobs.review import explain as job

    project = project_from(config, offline=not (sql or sensitivity))
    found = job.explain(project, project.model(model), feature, day, segment)
    _print_working(found)
    if sql:
        print(f"\n{job.sql_for(project, found)};")
    if sensitivity:
        say()
        print_table(
            (
                "Strategy",
                Figures("Bins asked"),
                Figures("Bins used"),
                Figures("PSI"),
                Figures("Noise bound"),
                "Status",
            ),
            [
                (strategy, bins, len(v.bins), psi_cell(v.psi), decimals(v.bound), v.status)
                for strategy, bins, v in job.sensitivity(project, found)
            ],
        )


def _print_working(found: "Explanation") -> None:
    feature, segment, rules, verdict, lead = found.result
    say(f"{found.model.name}, {feature}{f' in {segment}' if segment else ''}, {found.period}")
    say(f"Baseline {found.baseline}")
    if verdict.bins:
        say()
        _print_bins(verdict)
    say()
    say(f"Status: {verdict.status}{f' ({verdict.note})' if verdict.note else ''}")
    if verdict.psi is not None:
        say(
            f"PSI {psi_cell(verdict.psi, 6)}; warning {rules.warning:g}, critical {rules.critical:g}"
        )
        epsilon = f", epsilon {rules.epsilon:g}" if rules.epsilon else ""
        say(f"Empty bins: {rules.empty_bins}{epsilon}")
    if verdict.bound is not None:
        sizes = f"(1/{verdict.baseline_rows} + 1/{verdict.current_rows})"
        quantile = f"χ²(1 − {rules.significance:.3g}, {len(verdict.bins) - 1})"
        say(f"Noise bound {verdict.bound:.6f} = {sizes} × {quantile}")
    if lead:
        say(f"{lead.sentence} Likely cause: {lead.cause.wording}.")
    for problem in found.problems:
        say(f"{problem.key.kind}: {problem.message}")
    if found.segments:
        say()
        print_table(
            ("Segment", "Status", Figures("PSI"), Figures("Noise bound"), Figures("Rows")),
            [
                (
                    r.segment,
                    r.verdict.status,
                    psi_cell(r.verdict.psi),
                    decimals(r.verdict.bound),
                    r.verdict.current_rows,
                )
                for r in found.segments
            ],
        )


def _print_bins(verdict: Verdict) -> None:
    rows: list[tuple[Any, ...]] = []
    for row in verdict.bins:
        working = row.baseline_share, row.current_share, row.log_ratio, row.contribution
        figures = (decimals(value, 6) for value in working)
        rows.append((row.label, row.baseline_count, row.current_count, *figures))
    psi = psi_cell(verdict.psi, 6)
    rows.append(("Total", verdict.baseline_rows, verdict.current_rows, "", "", "", psi))
    headers = "Baseline", "Current", "Share P", "Share Q", "Log ratio", "Contribution"
    print_table(("Bin", *map(Figures, headers)), rows)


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
    send: Annotated[bool, typer.Option("--send", help="Also mail it to the readers.")] = False,
    config: Config = None,
) -> None:
    """Build the monitoring pack for a month or a range: one HTML file, from history alone."""
    from psi_jobs.jobs.review.pack import write_pack

    project = project_from(config, offline=not send)
    if bool(start) != bool(end) or (month and start):
        raise UsageError("Give --month, or both --start and --end.")
    if start and end:
        period = Period(start, end)
    elif month:
        try:
            period = Period.month_of(options.parse_day(f"{month}-01"))
        except typer.BadParameter:
            raise UsageError(f"{month!r} is not a month. Write it as YYYY-MM.") from None
    else:
        period = last_complete_month(yesterday(project.timezone))
    outcome = write_pack(project, project.select(model), period, output, send)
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
    """Recompute every stored PSI and status from the stored counts. Exits 1 if any differs."""
    from psi_jobs.jobs.review import verify as job

    project = project_from(config, offline=not recount)
    names = [known.name for known in project.select(model)] if model else []
    verified = job.verify(project, names, options.open_range(start, end), recount)
    for difference in verified.differences:
        say(difference)
    if not (verified.results or verified.differences):
        raise UsageError("History has no results in that range, so nothing was verified.")
    recounted = f", {plural(verified.recounted_days, 'day')} recounted" if recount else ""
    differences = plural(len(verified.differences), "difference")
    say(f"{plural(verified.results, 'result')} recomputed{recounted}: {differences}.")
    raise typer.Exit(1 if verified.differences else 0)
