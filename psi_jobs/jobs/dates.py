"""Refuse the dates and ranges that a job cannot work with."""

from datetime import date

from psi_jobs.config import limits
from psi_jobs.config.model import Model
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.periods import FIRST_DAY, Period, read_day, yesterday
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError, UsageError


def refuse_unfinished(settings: RuntimeSettings, day: date) -> None:
    """Refuse a day that has not ended.

    A date in the future would make every real night look old, and so silence it.
    """
    latest = yesterday(settings.timezone)
    if day > latest:
        raise UsageError(f"{day} has not ended in {settings.timezone}. The latest day is {latest}.")


def refuse_bad_range(period: Period) -> None:
    if period.start < FIRST_DAY:
        raise UsageError(f"{period.start} is before {FIRST_DAY.year}.")
    if period.length < 1:
        raise UsageError(f"The end, {period.end}, is before the start, {period.start}.")
    if period.length > limits.RANGE_DAYS:
        raise UsageError(f"A range spans at most {limits.RANGE_DAYS:,} days.")


def refuse_overlap(model: Model, period: Period) -> None:
    if overlaps_baseline(model, period):
        raise PsiError(
            Failure.BASELINE,
            f"The period {period} overlaps the baseline, {model.baseline.period}, so it would be "
            "compared with itself. Use a later date, a shorter window or an earlier baseline.",
        )


def overlaps_baseline(model: Model, period: Period) -> bool:
    return model.baseline.period is not None and model.baseline.period.overlaps(period)


def awaits_first_period(model: Model, night: date) -> bool:
    """Say whether the baseline is over, but no week or month clear of it has fallen due yet."""
    baseline = model.baseline.period
    if model.calendar.is_daily or baseline is None:
        return False
    return night > baseline.end >= model.period(model.day_of(night)).start


def parse_month(text: str) -> Period:
    try:
        return Period.month_of(date.fromisoformat(f"{text.strip()}-01"))
    except ValueError, OverflowError:
        raise UsageError(f"{text!r} is not a month. Write it as YYYY-MM.") from None


def parse_date(text: str) -> date:
    try:
        return read_day(text)
    except ValueError as error:
        raise UsageError(str(error)) from None
