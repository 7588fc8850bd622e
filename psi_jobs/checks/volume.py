"""Check that the day has rows, and about as many as usual."""

import math
from collections.abc import Iterator
from datetime import date
from statistics import median

from psi_jobs.checks.evidence import Evidence
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.domain.problems import AlertKey, Gap, Kind, Policy, Problem, Scope
from psi_jobs.domain.signals import WEEK_DAYS
from psi_jobs.phrases import percent, plural
from psi_jobs.stats.repeats import are_varied, nonzero_counts
from psi_jobs.stats.volume import (
    DAYS_FOR_A_RHYTHM,
    LEAST_TOLERANCE,
    USUAL_DAYS,
    USUAL_STEPS,
    DailyRows,
    crept_to,
    factor_between,
    is_beyond_chance,
    learn_rhythm,
    places_in_month,
    rows_by_step,
    share_of_working_days,
    shares_of_reference,
    tolerance_of_steps,
    usual_rows,
)

DAYS_NEEDED = 371  # of rows: with no days in the baseline, the oldest of these stand in for it
REFERENCE_DAYS = 91
# A slide begins at the first share of the baseline's rows, and lasts while under the second.
SLIDE_SHARE, RECOVERED_SHARE = 0.6, 0.7
SLIDE_MEMORY_DAYS = 14
_REPEATED = "Every row seems to be there twice or more."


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


def find_problems(evidence: Evidence) -> Iterator[Problem]:
    day = evidence.period.end
    if not evidence.model.calendar.is_daily:
        yield from _of_a_week_or_month(evidence)
    elif not evidence.rows:
        yield Problem(AlertKey(Kinds.NO_DATA), f"There are no rows for {evidence.period}.")
    elif not evidence.observed.rows[day]:
        # A window full of earlier days must not hide that the newest one is missing.
        if _scores_on_most_days(evidence):
            message = f"There are no rows for {day}. PSI covers the window's earlier days only."
            yield Problem(AlertKey(Kinds.NO_DATA), message)
    else:
        yield from _unusual_volume(evidence)


def _of_a_week_or_month(evidence: Evidence) -> Iterator[Problem]:
    """Its rows may be one snapshot or come on every day, so only its total is judged."""
    model, period, rows = evidence.model, evidence.period, evidence.rows
    calendar = model.calendar
    if not rows:
        message = (
            f"There are no rows for {calendar.name(period.end)}, which was due on "
            f"{calendar.first_night(period.end) + DAY}. Each night will look for them again."
        )
        yield Problem(AlertKey(Kinds.NO_DATA), message)
        return
    baseline = rows_by_step(calendar, evidence.baseline.daily_rows)
    known = baseline | rows_by_step(calendar, evidence.observed.rows)
    recent = [known[end] for end in sorted(known) if end < period.end][-USUAL_STEPS:]
    opening = f"{plural(rows, 'row')} {evidence.when}"
    working_share = share_of_working_days(period, model.is_holiday)
    if recent:
        usual = median(recent)
        message = f"{opening}: {_compared(rows / usual)} the usual {usual:,.0f} a {calendar.noun}."
        tolerance = model.volume_tolerance or tolerance_of_steps(list(baseline.values()))
        if rows > LEAST_TOLERANCE * usual and _is_repeated(evidence):
            yield Problem(AlertKey(Kinds.VOLUME), f"{message} {_REPEATED}")
        elif not usual * working_share / tolerance <= rows <= usual * tolerance:
            message += f" The tolerance is a factor of {tolerance:.3g}."
            is_certain = is_beyond_chance(rows, usual) and not model.is_idle(period.end)
            yield Problem(AlertKey(Kinds.VOLUME), message, is_certain)
    # Like a week of days, it takes more than one period to show a slide.
    if baseline and recent:
        before = median(baseline.values())
        if max(rows, recent[-1]) <= SLIDE_SHARE * before and is_beyond_chance(rows, before):
            message = f"{opening}: {percent(rows / before)} of a {calendar.noun} of the baseline."
            yield Problem(AlertKey(Kinds.VOLUME, detail="slide"), message)


def _compared(ratio: float) -> str:
    return f"{percent(ratio)} of" if ratio < 1 else f"{ratio:.1f} times"


def _scores_on_most_days(evidence: Evidence) -> bool:
    daily = evidence.baseline.daily_rows or evidence.observed.rows
    has_rows = [
        bool(rows)
        for day, rows in daily.items()
        if day != evidence.period.end and not evidence.model.is_idle(day)
    ]
    return sum(has_rows) * 2 >= len(has_rows)


def _unusual_volume(evidence: Evidence) -> Iterator[Problem]:
    model, day = evidence.model, evidence.period.end

    def ordinary_days(rows: DailyRows) -> dict[date, int]:
        return {d: n for d, n in rows.items() if n and d <= day and not model.is_holiday(d)}

    measured = ordinary_days(evidence.observed.rows)
    baseline = ordinary_days(evidence.baseline.daily_rows)
    reference = baseline
    if len(baseline) < DAYS_FOR_A_RHYTHM:
        reference = baseline | {
            d: measured[d] for d in sorted(measured)[:REFERENCE_DAYS] if d < day
        }
    jump = None if model.is_idle(day) else _jump(evidence, measured, baseline, reference)
    slide = _slide(day, measured, reference)
    is_day_off = model.is_idle(day) or model.is_holiday(day)
    if is_day_off and _is_repeated(evidence):
        message = f"{plural(evidence.observed.rows[day], 'row')} on {day}."
        yield Problem(AlertKey(Kinds.VOLUME), f"{message} {_REPEATED}")
        jump = None
    for problem in filter(None, (jump, slide)):
        yield problem._replace(is_certain=False) if is_day_off else problem


def _jump(
    evidence: Evidence, measured: DailyRows, baseline: DailyRows, reference: DailyRows
) -> Problem | None:
    """Compare the day with the last few like it."""
    model, day = evidence.model, evidence.period.end
    rows, usual = evidence.observed.rows[day], usual_rows(day, measured, baseline)
    if usual is None:
        return None
    ratio = rows / usual.rows
    compared = _compared(ratio)
    message = (
        f"{plural(rows, 'row')} on {day}: {compared} the usual {usual.rows:,.0f} {usual.basis}."
    )
    if ratio > LEAST_TOLERANCE and _is_repeated(evidence):
        return Problem(AlertKey(Kinds.VOLUME), f"{message} {_REPEATED}")
    if factor_between(ratio, 1) <= (model.volume_tolerance or LEAST_TOLERANCE):
        return None
    rhythm = learn_rhythm(reference, model.is_holiday)
    tolerance = model.volume_tolerance or rhythm.tolerance
    factors = rhythm.factors(places_in_month(day, model.is_holiday))
    if any(factor_between(ratio, factor) <= tolerance for factor in factors):
        return None
    # The last four weeks lag behind a slide or steady growth, so the last few days count too.
    shares = shares_of_reference(
        Period.ending(day, USUAL_DAYS), {**baseline, **measured}, reference
    )
    if day in shares and len(shares) > WEEK_DAYS:
        *earlier, tonight = shares.values()
        trend = crept_to(earlier, min(tolerance, rhythm.tolerance))
        if any(factor_between(tonight / trend, factor) <= tolerance for factor in factors):
            return None
    message += f" The tolerance is a factor of {tolerance:.3g}."
    return Problem(AlertKey(Kinds.VOLUME), message, is_beyond_chance(rows, usual.rows))


def _is_repeated(evidence: Evidence) -> bool:
    """Say whether the day's counts are all multiples of one number, as they ordinarily are not."""
    observed, day = evidence.observed, evidence.period.end
    factor = math.gcd(*nonzero_counts(evidence.newest))
    if factor == 1 or not are_varied(evidence.newest):
        return False
    # The baseline's equal bins often share a factor by themselves, so recent days are asked too.
    recent = observed.known_during(Period.ending(day, WEEK_DAYS))
    others = [evidence.baseline.counts, *recent.values()]
    return any(math.gcd(*nonzero_counts(other)) % factor for other in others)


def _slide(day: date, measured: DailyRows, reference: DailyRows) -> Problem | None:
    """Compare the last week with the baseline, as the last few weeks follow any slow change."""
    daily = shares_of_reference(
        Period.ending(day, SLIDE_MEMORY_DAYS + WEEK_DAYS), measured, reference
    )
    weekdays = len({known.weekday() for known in reference})

    def of_the_week(end: date) -> float | None:
        week = [daily[d] for d in Period.ending(end, WEEK_DAYS).days() if d in daily]
        return median(week) if 2 * len(week) > weekdays else None

    shares = list(map(of_the_week, Period.ending(day, SLIDE_MEMORY_DAYS).days()))
    share = shares[-1]
    if share is None or share >= RECOVERED_SHARE:
        return None
    weekly = weekdays * median(reference.values())
    has_slid = any(earlier is not None and earlier <= SLIDE_SHARE for earlier in shares)
    message = (
        f"Over the week to {day}, a day had {percent(share)} of the rows that it had "
        f"from {min(reference)} to {max(reference)}."
    )
    is_certain = has_slid and is_beyond_chance(share * weekly, weekly)
    return Problem(AlertKey(Kinds.VOLUME, detail="slide"), message, is_certain)
