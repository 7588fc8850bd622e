"""Read the chart of one feature's PSI from history."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from itertools import pairwise

from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.periods import Period
from psi_jobs.domain.signals import SignalLevel
from psi_jobs.history import baselines, series, usual
from psi_jobs.history.database import History
from psi_jobs.history.series import PeriodPsi
from psi_jobs.jobs.review.models import is_removed
from psi_jobs.jobs.review.status import due_night
from psi_jobs.report.psi_chart import PsiChart, PsiPoint

ALL_TIME = Period(date.min, date.max)


def usual_limits(
    history: History, found: Sequence[PeriodPsi], feature: str, segment: str = ""
) -> dict[int | None, float]:
    """Return the feature's limit for one period, by the id of each set of limits that was used."""
    limits: dict[int | None, float] = {}
    for limits_id in {one.limits_id for one in found}:
        if limits_id:
            with history.skipping_damage("A set of limits"):
                limits[limits_id] = usual.period_limit(history, limits_id, feature, segment)
    return limits


def last_due(project: Project, model: Model, last_measured: date) -> date:
    """A chart runs on to this day, so that nights that did not run show as a gap."""
    if is_removed(project, model):
        return last_measured
    return max(last_measured, model.day_of(due_night(project, datetime.now(UTC))))


def psi_chart(
    model: Model,
    found: Sequence[PeriodPsi],
    span: Period,
    limits: Mapping[int | None, float],
    new_baselines: Mapping[date, int],
) -> PsiChart | None:
    points = [
        PsiPoint(
            day=one.period_end,
            status=one.status,
            psi=one.psi,
            warning=one.warning_threshold,
            critical=one.critical_threshold,
            usual=limits.get(one.limits_id, 0.0),
            has_signal=one.signal in (SignalLevel.CRITICAL, SignalLevel.WARNING),
        )
        for one in found
        if one.psi is not None
    ]
    if not points:
        return None
    measured = {point.day for point in points}
    due = model.calendar.ends(Period(found[0].period_end, span.end))
    missed = [day for day in due if day not in measured and not model.is_idle(day)]
    return PsiChart(span, model.calendar, points, missed, new_baselines)


def _baseline_changes(
    history: History, model: Model, found: Sequence[PeriodPsi]
) -> dict[date, int]:
    """Return the version of each baseline that took over from another, by its first day."""
    versions = baselines.versions(history, model.name)
    return {
        model.calendar.step(after.period_end).start: versions[after.baseline_id]
        for before, after in pairwise(found)
        if before.baseline_id != after.baseline_id
    }


def chart_of(
    history: History, model: Model, feature: str, span: Period, segment: str = ""
) -> PsiChart | None:
    """Return the chart with its limits and baselines. It starts at the span's first result."""
    found = series.of_feature(history, model.name, feature, span, segment)
    return full_chart(history, model, feature, segment, found, span.end)


def full_chart(
    history: History,
    model: Model,
    feature: str,
    segment: str,
    found: Sequence[PeriodPsi],
    end: date,
) -> PsiChart | None:
    if not found:
        return None
    span = Period(model.calendar.step(found[0].period_end).start, end)
    limits = usual_limits(history, found, feature, segment)
    return psi_chart(model, found, span, limits, _baseline_changes(history, model, found))
