"""The first page: a row for each model."""

from datetime import UTC, date, datetime
from typing import NamedTuple

from fastapi import APIRouter, Response

from psi_jobs.alerts.records import Alert
from psi_jobs.config.project import Project
from psi_jobs.domain.measurement import PROJECT
from psi_jobs.domain.names import find_name
from psi_jobs.history import alerts, series
from psi_jobs.history.database import History
from psi_jobs.jobs.review.models import reviewable
from psi_jobs.jobs.review.status import due_night
from psi_jobs.report.psi_chart import PsiChart
from psi_jobs.site.charts import psi_chart
from psi_jobs.site.model_state import REMOVED, ModelState, model_state
from psi_jobs.site.visit import Visit, csv_download, see_other

router = APIRouter()
TREND_PERIODS = {"daily": 30, "weekly": 26, "monthly": 12}


class ModelRow(NamedTuple):
    """A model's state, and the trend of its score or else of its most important feature."""

    state: ModelState
    feature: str | None
    trend: PsiChart | None


@router.get("/")
def models(visit: Visit, alert: int | None = None) -> Response:
    if alert is not None:
        return see_other(visit.links.alert(alert))
    due = due_night(visit.project, datetime.now(UTC))
    with visit.history() as history:
        rows, about_the_job = _read(visit.project, history, due)
    monitored = [row for row in rows if row.state.headline is not REMOVED]
    removed = [row.state.model for row in rows if row.state.headline is REMOVED]
    return visit.page(
        history, "models", rows=monitored, removed=removed, about_the_job=about_the_job, due=due
    )


@router.get("/models.csv")
def models_csv(visit: Visit) -> Response:
    with visit.history() as history:
        rows, _ = _read(visit.project, history, due_night(visit.project, datetime.now(UTC)))
    header = "model owner tier state open_alerts unacknowledged last_night score_psi"
    lines = (
        (
            *(one.model.name, one.model.owner, one.model.tier, one.headline.words),
            *(len(one.alerts), one.unacknowledged, one.night, one.line.score_psi),
        )
        for one, _, _ in rows
    )
    return csv_download("models", header.split(), lines)


def _read(project: Project, history: History, due: date) -> tuple[list[ModelRow], list[Alert]]:
    open_alerts = alerts.open_alerts(history)
    states = [
        model_state(project, history, model, open_alerts, due)
        for model in reviewable(project, history, None)
    ]
    states.sort(key=_worst_first)
    rows = [_with_trend(history, state, due) for state in states]
    return rows, [alert for alert in open_alerts if alert.model == PROJECT]


def _worst_first(state: ModelState) -> tuple[int, bool, int, int]:
    tier = state.model.tier
    return state.headline.tone.rank, tier is None, tier or 0, -state.unacknowledged


def _with_trend(history: History, state: ModelState, due: date) -> ModelRow:
    model = state.model
    wanted = model.score or max(model.importance, key=model.importance_of, default=None)
    at_hand = wanted and find_name(wanted, [result.feature for result in state.line.results])
    feature = at_hand or series.latest_name(history, model.name, wanted)
    if feature is None:
        return ModelRow(state, None, None)
    last = model.day_of(max(due, state.night or due))
    span = model.calendar.last_steps(last, TREND_PERIODS[model.cadence])
    found = series.of_feature(history, model.name, feature, span)
    return ModelRow(state, feature, psi_chart(model, found, span, {}, {}))
