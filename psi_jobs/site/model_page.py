"""One model: its features night by night, its score, its impact, and its changes."""

from collections.abc import Sequence
from datetime import UTC, datetime

from fastapi import APIRouter, Response

from psi_jobs.alerts.records import Alert
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.periods import Period, yesterday
from psi_jobs.domain.results import Status
from psi_jobs.history import alerts, baselines, measurements
from psi_jobs.history.database import History
from psi_jobs.jobs.dates import parse_month, refuse_bad_range
from psi_jobs.jobs.review.outcomes import outcomes_by_month
from psi_jobs.jobs.review.pack import model_overview
from psi_jobs.jobs.review.status import due_night
from psi_jobs.report.alert_volumes import latest_volumes
from psi_jobs.report.model_pack import ModelPack
from psi_jobs.report.psi_chart import PsiChart
from psi_jobs.site.charts import chart_of, last_due
from psi_jobs.site.listed_alerts import listed, most_pressing_first
from psi_jobs.site.model_state import model_state
from psi_jobs.site.paging import Paged
from psi_jobs.site.visit import Text, Visit, csv_download

router = APIRouter()
COLUMNS = {"daily": 31, "weekly": 26, "monthly": 12}
SCORE_PERIODS = {"daily": 92, "weekly": 52, "monthly": 36}
ALERTS_SHOWN = 8
CHANGES_SHOWN = 50


@router.get("/model")
def one_model(
    visit: Visit, model: Text, month: Text = "", find: Text = "", page: int = 1
) -> Response:
    project = visit.project
    with visit.history() as history:
        chosen = visit.model(history, model)
        due = due_night(project, datetime.now(UTC))
        state = model_state(project, history, chosen, alerts.open_alerts(history, model), due)
        span = _span(project, history, chosen, month)
        overview = model_overview(project, chosen, history, span)
        names = [
            name
            for name in _worst_first(overview, state.alerts)
            if find.strip().casefold() in name.casefold()
        ]
        pressing = sorted(state.alerts, key=most_pressing_first)[:ALERTS_SHOWN]
        return visit.page(
            history,
            "model",
            model=chosen,
            state=state,
            alerts=listed(project, history, pressing),
            month=month,
            months=_months(project, history, chosen),
            find=find,
            span=span,
            columns=list(map(chosen.calendar.step, chosen.calendar.ends(span))),
            overview=overview,
            features=Paged(names, page),
            score=_score_chart(history, overview, span),
            volumes=latest_volumes(overview.recent_volumes, chosen.calendar),
            outcomes=outcomes_by_month(history, model, span),
            baselines=[
                baselines.summary(history, one)
                for one in baselines.ids_newest_first(history, model)
            ],
            changes=alerts.changes_of(history, model, CHANGES_SHOWN),
        )


@router.get("/nights.csv")
def nights_csv(visit: Visit, model: Text, month: Text = "") -> Response:
    with visit.history() as history:
        chosen = visit.model(history, model)
        span = _span(visit.project, history, chosen, month)
        overview = model_overview(visit.project, chosen, history, span)
    lines = (
        (model, feature, day, status, psi)
        for feature in _worst_first(overview)
        for day, (status, psi) in sorted(overview.daily[feature].items())
    )
    return csv_download(
        f"{model}-{span.end}", ("model", "feature", "period_end", "status", "psi"), lines
    )


def _span(project: Project, history: History, model: Model, month: str) -> Period:
    """A month has too few weeks or months to show, so for those it is only where the span ends."""
    calendar = model.calendar
    if month:
        chosen = parse_month(month)
        refuse_bad_range(chosen)
        if calendar.is_daily:
            return chosen
        last = chosen.end
    elif latest := measurements.latest_with_rows(history, model.name):
        last = last_due(project, model, latest.period_end)
    else:
        last = yesterday(project.timezone)
    return calendar.last_steps(calendar.last_end(last), COLUMNS[model.cadence])


def _months(project: Project, history: History, model: Model) -> list[Period]:
    last = yesterday(project.timezone)
    return Period(measurements.first_day(history, model.name) or last, last).months()[::-1]


def _worst_first(overview: ModelPack, open_alerts: Sequence[Alert] = ()) -> list[str]:
    with_alerts = {alert.key.feature for alert in open_alerts}

    def order(name: str) -> tuple[bool, bool, int, int, float]:
        is_feature, importance = overview.model.rank(name)
        worst = overview.worst_daily[name] or Status.STABLE
        unstable = sum(status is not Status.STABLE for status, _ in overview.daily[name].values())
        return is_feature, name not in with_alerts, worst.rank, -unstable, importance

    return sorted(overview.daily, key=order)


def _score_chart(history: History, overview: ModelPack, shown: Period) -> PsiChart | None:
    model, score = overview.model, overview.score
    if score is None:
        return None
    span = model.calendar.last_steps(shown.end, SCORE_PERIODS[model.cadence])
    return chart_of(history, model, score, span)
