"""`explain`."""

from datetime import date
from typing import TYPE_CHECKING, Annotated, Any

import typer

from psi_jobs.cli.options import Config, ModelName, day_option, project_from
from psi_jobs.cli.output import (
    Figures,
    decimals,
    print_table,
    psi_cell,
    say,
    signal_cell,
)
from psi_jobs.domain.bin_table import BinTable
from psi_jobs.domain.results import Status, Verdict
from psi_jobs.domain.usual import LEAST_DAYS, LearntFrom
from psi_jobs.errors import UsageError
from psi_jobs.phrases import listing, plural

if TYPE_CHECKING:
    from psi_jobs.jobs.review.explain import Explanation
    from psi_jobs.jobs.review.recent_change import RecentChange


def explain(
    model: ModelName,
    feature: Annotated[str, typer.Argument(help="The feature's name.")],
    day: Annotated[
        date | None,
        day_option(
            "--date", "The period's last day, or any day of a week or month. Default: the latest."
        ),
    ] = None,
    month: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="The month's sum, as the pack has it.")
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
    from psi_jobs.jobs.dates import parse_month
    from psi_jobs.jobs.review import explain as job

    if day and month is not None:
        raise UsageError("Give --date or --month, not both.")
    project = project_from(config, offline=not (sql or sensitivity))
    if month is None:
        found = job.explain(project, model, feature, day, segment)
    else:
        found = job.explain_month(project, model, feature, parse_month(month), segment)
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


def _print_working(found: Explanation) -> None:
    feature, segment, rules, verdict, lead = found.result
    say(f"{found.model.name}, {feature}{f' in {segment}' if segment else ''}, {found.period}")
    say(f"Baseline {found.baseline}")
    for note in found.notes:
        say(note)
    if verdict.bins:
        say()
        _print_bins(verdict)
    say()
    say(f"Status: {verdict.status}{f' ({verdict.note})' if verdict.note else ''}")
    if verdict.psi is not None:
        psi = psi_cell(verdict.psi, 6)
        say(f"PSI {psi}; warning {rules.warning:g}, critical {rules.critical:g}")
        epsilon = f", epsilon {rules.epsilon:g}" if rules.epsilon else ""
        say(f"Empty bins: {rules.empty_bins}{epsilon}")
    if verdict.bound is not None:
        sizes = f"(1/{verdict.baseline_rows} + 1/{verdict.current_rows})"
        quantile = f"χ²(1 − {rules.significance:.3g}, {len(verdict.bins) - 1})"
        say(f"Noise bound {verdict.bound:.6f} = {sizes} × {quantile}")
    if verdict.bins.is_constant:
        say("It is constant: every row has the same value, here and in the baseline.")
    if verdict.psi is not None and not found.is_sum:
        _print_signal(found)
    if lead:
        say(f"{lead.sentence} Likely cause: {lead.cause.wording}.")
    for problem in found.problems:
        say(f"{problem.key.kind}{', but usual' * problem.is_usual}: {problem.message}")
    if found.recent:
        say()
        say("For information, as these raise nothing:")
        _print_distances(verdict.bins)
        _print_recent_change(found.recent)
    if found.segments:
        say()
        print_table(
            (
                "Segment",
                "Status",
                Figures("PSI"),
                Figures("Noise bound"),
                Figures("Rows"),
                "Signal",
            ),
            [
                (
                    r.segment,
                    r.verdict.status,
                    psi_cell(r.verdict.psi),
                    decimals(r.verdict.bound),
                    r.verdict.current_rows,
                    signal_cell(r.verdict),
                )
                for r in found.segments
            ],
        )


def _print_signal(found: Explanation) -> None:
    feature, segment, _, verdict, _ = found.result
    reason = f". {verdict.signal.sentence}" if verdict.signal else ""
    say(f"Signal: {verdict.signal_level or 'none'}{reason}")
    usual = found.baseline.usual
    limits = usual.of(feature, segment)
    if limits.days < LEAST_DAYS:
        say("Limits: none were learnt, which leaves the noise bound.")
        return
    source = "days of the baseline" if usual.source is LearntFrom.BASELINE else "earlier nights"
    period = f"{limits.period:.6f} for a period, " if usual.window_days > 1 else ""
    figures = f"{limits.day:.6f} for a night, {period}{limits.week:.6f} for a week"
    if not found.model.calendar.is_daily:
        figures = f"{limits.period:.6f} for a {found.model.calendar.noun}"
    say(f"Limits: {figures}, learnt from {limits.days} {source}.")
    if limits.set_aside:
        say(f"Days set aside: {listing(list(map(str, limits.set_aside)), 20)}")


def _print_distances(bins: BinTable) -> None:
    from psi_jobs.stats.distances import jensen_shannon_distance, largest_cumulative_gap

    say(f"Jensen–Shannon distance {jensen_shannon_distance(bins):.6f} (base 2, from 0 to 1)")
    gap = largest_cumulative_gap(bins)
    if gap is None:
        is_levels = {"level", "other"} & set(bins.kinds)
        why = "levels have no order" if is_levels else "it needs two bins, and numbers on each side"
        say(f"Largest cumulative gap: none, as {why}.")
        return
    where = (
        f", up to and including the bin {gap.last_bin}: {gap.baseline_share:.2%} of the baseline "
        f"and {gap.current_share:.2%} of the period"
    )
    left_out = " Missing and special values have no order, and are left out of the shares."
    is_partial = bool({"missing", "special"} & set(bins.kinds))
    say(f"Largest cumulative gap {gap.size:.6f}{where * bool(gap.size)}.{left_out * is_partial}")


def _print_recent_change(recent: RecentChange) -> None:
    earlier, stored_days, verdict = recent
    title = f"PSI against the {earlier.length} days before, {earlier}"
    if verdict.status is Status.ERROR:
        say(f"{title}: none. {verdict.note}")
        return
    if not stored_days:
        say(f"{title}: none, as history has none of those days on this baseline's bins.")
        return
    held = f"History has {stored_days} of those days, with {plural(verdict.baseline_rows, 'row')}."
    bound = f" (noise bound {verdict.bound:.6f})" if verdict.bound else ""
    note = f" Note that {verdict.note}." if verdict.note and verdict.bins else ""
    say(f"{title}: {psi_cell(verdict.psi, 6) or 'none'}{bound}. {held}{note}")


def _print_bins(verdict: Verdict) -> None:
    rows: list[tuple[Any, ...]] = []
    for row in verdict.bins:
        figures = (
            "*" * row.is_substitute("baseline") + decimals(row.baseline_share, 6),
            "*" * row.is_substitute("current") + decimals(row.current_share, 6),
            decimals(row.log_ratio, 6),
            decimals(row.contribution, 6),
        )
        rows.append((row.label, row.baseline_count, row.current_count, *figures))
    psi = psi_cell(verdict.psi, 6)
    rows.append(("Total", verdict.baseline_rows, verdict.current_rows, "", "", "", psi))
    headers = "Baseline", "Current", "Share P", "Share Q", "Log ratio", "Contribution"
    print_table(("Bin", *map(Figures, headers)), rows)
    if verdict.bins.has_substitutes:
        say("* The bin is empty on that side. Its share comes from the rule for empty bins.")
