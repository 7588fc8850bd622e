"""Check that the day has rows, and about as many as usual."""

import math
from collections.abc import Iterator, Mapping
from datetime import date
from statistics import median
from typing import NamedTuple

from psi_jobs.checks.evidence import Evidence
from psi_jobs.domain.problems import AlertKey, Gap, Kind, Policy, Problem, Scope
from psi_jobs.phrases import percent, plural

FACTOR = 2  # half or twice the usual rows is a problem
USUAL_WEEKS = 4
USUAL_DAYS = 7 * USUAL_WEEKS
ENOUGH_WEEKS = 3  # with this many recent weeks, the baseline's days are no longer used


class Kinds(Kind):
    """The problems that this check finds."""

    NO_DATA = (
        "no_data",
        Policy(
            "No rows",
            Scope.ROWS,
            "Check that the model ran and that its load finished.",
            gap=Gap.DAY,
            is_transient=True,
        ),
    )
    VOLUME = (
        "volume",
        Policy(
            "Unusual volume",
            Scope.ROWS,
            "Check for a partial or doubled load. PSI cannot see rows that are lost evenly.",
            only_casts_doubt=True,
        ),
    )


class UsualRows(NamedTuple):
    """The rows to expect on a day, and the words for what that rests on."""

    rows: float
    basis: str


def find_problems(evidence: Evidence) -> Iterator[Problem]:
    day = evidence.period.end
    if not evidence.rows:
        yield Problem(AlertKey(Kinds.NO_DATA), f"There are no rows for {evidence.period}.")
    elif not evidence.observed.rows[day]:
        # A window full of earlier days must not hide that the newest one is missing.
        if _scores_on_most_days(evidence):
            message = f"There are no rows for {day}. PSI covers the window's earlier days only."
            yield Problem(AlertKey(Kinds.NO_DATA), message)
    elif not evidence.model.is_idle(day):
        yield from _unusual_volume(evidence)


def usual_rows(
    day: date, measured: Mapping[date, int], baseline: Mapping[date, int]
) -> UsualRows | None:
    """Take the median of the days most like this one. Empty days set no expectation."""
    recent = {d: n for d, n in measured.items() if n and 0 < (day - d).days <= USUAL_DAYS}
    known = {d: n for d, n in baseline.items() if n and d != day} | recent
    same_weekday = sorted(d for d in known if d.weekday() == day.weekday())[-USUAL_WEEKS:]
    if len(lately := [d for d in same_weekday if d in recent]) >= ENOUGH_WEEKS:
        days, basis = lately, f"on recent {day:%A}s"
    elif len(same_weekday) >= 2:
        days, basis = same_weekday, f"on {day:%A}s"
    elif known:
        days, basis = sorted(known)[-USUAL_DAYS:], "a day"
    else:
        return None
    return UsualRows(median(known[d] for d in days), basis)


def _scores_on_most_days(evidence: Evidence) -> bool:
    daily = evidence.baseline.daily_rows or evidence.observed.rows
    has_rows = [
        bool(rows)
        for day, rows in daily.items()
        if day != evidence.period.end and not evidence.model.is_idle(day)
    ]
    return sum(has_rows) * 2 >= len(has_rows)


def _unusual_volume(evidence: Evidence) -> Iterator[Problem]:
    day, measured = evidence.period.end, evidence.observed.rows
    rows, usual = measured[day], usual_rows(day, measured, evidence.baseline.daily_rows)
    if usual is None or usual.rows / FACTOR <= rows <= usual.rows * FACTOR:
        return
    ratio = rows / usual.rows
    compared = f"{percent(ratio)} of" if ratio < 1 else f"{ratio:.1f} times"
    message = (
        f"{plural(rows, 'row')} on {day}: {compared} the usual {usual.rows:,.0f} {usual.basis}."
    )
    # Four rows against a usual nine is chance.
    is_certain = abs(rows - usual.rows) > 3 * math.sqrt(usual.rows)
    yield Problem(AlertKey(Kinds.VOLUME), message, is_certain)
