"""Check that the period has enough rows for a breach to stand out from chance."""

import math
from collections.abc import Iterator

from psi_jobs.checks.evidence import Evidence
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.domain.problems import ASK_ENGINEER, AlertKey, Kind, Policy, Problem, Scope
from psi_jobs.domain.results import Result
from psi_jobs.phrases import listing, plural
from psi_jobs.stats.noise import rows_needed

CLEARS_AFTER_DAYS = 7  # any sooner, and quiet weekends would reopen the alert every week


class Kinds(Kind):
    """The problems that this check finds."""

    TOO_SMALL = (
        "too_small",
        Policy("Too few rows", Scope.COVERAGE, f"{ASK_ENGINEER} widen the window."),
    )


def find_problems(evidence: Evidence) -> Iterator[Problem]:
    judged = [result for result in evidence.results if not result.segment and result.verdict.bound]
    if not judged:
        return
    noisiest = max(judged, key=lambda result: (result.verdict.bound or 0) / result.rules.critical)
    least_rows = _rows_needed(noisiest, noisiest.rules.critical)
    key = AlertKey(Kinds.TOO_SMALL)
    if noisiest.verdict.current_rows < least_rows:
        too_noisy = [r.feature for r in judged if (r.verdict.bound or 0) >= r.rules.critical]
        rows = plural(noisiest.verdict.current_rows, "row")
        remedy = _remedy(noisiest, least_rows, evidence)
        message = f"{rows}: too few to judge {listing(too_noisy)}. {remedy}"
        yield Problem(key, message, is_certain=not evidence.model.is_idle(evidence.period.end))
    elif evidence.period.length == 1 and _had_a_small_day_lately(evidence, noisiest, least_rows):
        yield Problem(key, "A recent night was too small to judge.", is_certain=False)


def _rows_needed(result: Result, bound: float) -> float:
    verdict, alpha = result.verdict, result.rules.significance or 1.0
    return rows_needed(verdict.baseline_rows, len(verdict.bins), alpha, bound) or math.inf


def _remedy(result: Result, least_rows: float, evidence: Evidence) -> str:
    if math.isinf(least_rows):
        return f"The baseline's {result.verdict.baseline_rows:,} rows are too few for any window."
    to_see_a_warning = _rows_needed(result, result.rules.warning)
    enough = least_rows if math.isinf(to_see_a_warning) else to_see_a_warning
    if not evidence.model.calendar.is_daily:
        return f"About {enough:,.0f} rows would be enough. Fewer bins would need fewer rows."
    window = math.ceil(enough * evidence.period.length / result.verdict.current_rows)
    return f"About {enough:,.0f} rows would be enough: set window_days: {window}."


def _had_a_small_day_lately(evidence: Evidence, result: Result, least_rows: float) -> bool:
    # In the long layout, only some of a day's rows belong to any one feature.
    features_share = result.verdict.current_rows / evidence.rows
    rows = evidence.observed.rows
    days = Period.ending(evidence.period.end - DAY, CLEARS_AFTER_DAYS - 1).days()
    scored = [day for day in days if rows.get(day) and not evidence.model.is_idle(day)]
    return any(rows[day] * features_share < least_rows for day in scored)
