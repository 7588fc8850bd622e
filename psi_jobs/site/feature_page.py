"""One feature: its whole history, and its bins and segments in any night or month."""

from datetime import date
from itertools import groupby
from statistics import median
from typing import NamedTuple

from fastapi import APIRouter, HTTPException, Response

from psi_jobs.config.model import Model
from psi_jobs.domain.bin_table import Bin
from psi_jobs.domain.names import find_name
from psi_jobs.domain.periods import Period
from psi_jobs.domain.results import Status
from psi_jobs.history import alerts, baselines, series
from psi_jobs.history.database import History
from psi_jobs.history.series import PeriodPsi
from psi_jobs.phrases import suggestion
from psi_jobs.site.charts import ALL_TIME, full_chart, last_due, usual_limits
from psi_jobs.site.listed_alerts import listed, most_pressing_first
from psi_jobs.site.paging import Paged
from psi_jobs.site.visit import Text, Visit, csv_download
from psi_jobs.site.withheld import NO_LONGER_SHOWN, Withheld
from psi_jobs.site.working import Working, chosen_working

router = APIRouter()
ALERTS_READ, ALERTS_SHOWN = 500, 10
RANGES = {92: "3 months", 366: "1 year"}


class MonthLine(NamedTuple):
    """A month of the chart, in figures."""

    month: date
    measured: int
    median: float | None
    highest: PeriodPsi | None
    warnings: int
    criticals: int


@router.get("/feature")
def one_feature(
    visit: Visit,
    model: Text,
    feature: Text,
    segment: Text = "",
    night: Text = "",
    month: Text = "",
    days: int = 0,
    page: int = 1,
) -> Response:
    with visit.history() as history:
        chosen, feature, found = _read_series(visit, history, model, feature, segment)
        calendar = chosen.calendar
        last = last_due(visit.project, chosen, found[-1].period_end)
        whole_span = Period(calendar.step(found[0].period_end).start, last)
        ranges = {length: name for length, name in RANGES.items() if length < whole_span.length}
        span = Period.ending(last, days) if days in ranges else whole_span
        shown = [one for one in found if one.period_end >= span.start]
        working = chosen_working(
            visit.project, history, chosen, feature, segment, found, night, month
        )
        its_alerts = alerts.of_model(history, model, feature, ALERTS_READ)
        return visit.page(
            history,
            "feature",
            400 if working.mistakes else 200,
            model=chosen,
            feature=feature,
            segment=segment,
            typed={"night": night, "month": month, "days": days if days in ranges else ""},
            latest=found[-1],
            whole_span=whole_span,
            ranges=ranges,
            chart=full_chart(history, chosen, feature, segment, shown, last),
            months=_by_month(shown),
            working=working,
            segments=Paged(working.segments, page),
            alerts=listed(
                visit.project, history, sorted(its_alerts, key=most_pressing_first)[:ALERTS_SHOWN]
            ),
        )


@router.get("/history.csv")
def history_csv(visit: Visit, model: Text, feature: Text, segment: Text = "") -> Response:
    with visit.history() as history:
        _, feature, found = _read_series(visit, history, model, feature, segment)
        limits = usual_limits(history, found, feature, segment)
        versions = baselines.versions(history, model)
    own = (
        *("period_start", "period_end", "status", "signal", "psi", "noise_bound"),
        *("warning_threshold", "critical_threshold", "current_rows"),
    )
    lines = (
        (
            *(model, feature, segment, *(getattr(one, name) for name in own)),
            *(limits.get(one.limits_id) or None, versions[one.baseline_id]),
        )
        for one in found
    )
    header = ("model", "feature", "segment", *own, "usual_limit", "baseline_version")
    return csv_download(f"{model}-{feature}", header, lines)


@router.get("/bins.csv")
def bins_csv(
    visit: Visit, model: Text, feature: Text, segment: Text = "", night: Text = "", month: Text = ""
) -> Response:
    working = _working_to_download(visit, model, feature, segment, night, month)
    lines = (
        (*part.period, part.baseline_version, *row)
        for part in working.parts
        if not part.is_withheld
        for row in part.result.verdict.bins
    )
    header = ("period_start", "period_end", "baseline_version", *Bin._fields)
    return csv_download(f"{model}-{feature}-bins", header, lines)


@router.get("/segments.csv")
def segments_csv(
    visit: Visit, model: Text, feature: Text, night: Text = "", month: Text = ""
) -> Response:
    working = _working_to_download(visit, model, feature, "", night, month)
    lines = (
        (
            *(*working.parts[-1].period, segment, verdict.status, verdict.signal_level),
            *(verdict.psi, verdict.bound, verdict.baseline_rows, verdict.current_rows),
        )
        for _, segment, _, verdict, _ in working.segments
    )
    header = (
        "period_start period_end segment status signal psi noise_bound baseline_rows current_rows"
    )
    return csv_download(f"{model}-{feature}-segments", header.split(), lines)


def _working_to_download(
    visit: Visit, model: str, feature: str, segment: str, night: str, month: str
) -> Working:
    with visit.history() as history:
        chosen, feature, found = _read_series(visit, history, model, feature, segment)
        working = chosen_working(
            visit.project, history, chosen, feature, segment, found, night, month
        )
    if working.mistakes:
        raise HTTPException(400, " ".join(working.mistakes.values()))
    return working


def _read_series(
    visit: Visit, history: History, name: str, feature: str, segment: str
) -> tuple[Model, str, list[PeriodPsi]]:
    """Return the model, the feature as history spells it, and all its results."""
    model = visit.model(history, name)
    if not (found := series.of_feature(history, name, feature, ALL_TIME, segment)):
        baseline = baselines.latest(history, name)
        known = baseline.features if baseline else {}
        feature = find_name(feature, known) or feature
        found = series.of_feature(history, name, feature, ALL_TIME, segment)
        if not found:
            subject = f"{feature!r} in {segment!r}" if segment else repr(feature)
            hint = suggestion(feature, known) if known and feature not in known else ""
            raise HTTPException(404, f"{name} has no results for {subject}. {hint}")
    if Withheld(visit.project, history).hides(found[-1].baseline_id, "", segment):
        raise HTTPException(404, NO_LONGER_SHOWN)
    return model, feature, found


def _by_month(found: list[PeriodPsi]) -> list[MonthLine]:
    """Return the latest first."""
    lines = []
    for month, run in groupby(reversed(found), lambda one: one.period_end.replace(day=1)):
        measured = [one for one in run if one.psi is not None]
        statuses = [one.status for one in measured]
        lines.append(
            MonthLine(
                month=month,
                measured=len(measured),
                median=median(one.psi or 0 for one in measured) if measured else None,
                highest=max(measured, key=lambda one: one.psi or 0, default=None),
                warnings=statuses.count(Status.WARNING),
                criticals=statuses.count(Status.CRITICAL),
            )
        )
    return lines
