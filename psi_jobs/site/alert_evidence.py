"""What an alert's page shows of the figures behind it."""

from dataclasses import dataclass, field

from psi_jobs.alerts.records import Alert
from psi_jobs.checks import cutoffs, outcomes
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.periods import Period
from psi_jobs.errors import UsageError
from psi_jobs.history import alerts, measurements, nights
from psi_jobs.history.database import History
from psi_jobs.jobs.review.models import reviewable
from psi_jobs.jobs.review.outcomes import outcomes_by_month
from psi_jobs.report.alert_volumes import VolumeLine, latest_volumes
from psi_jobs.report.data import ModelNight, ReportData
from psi_jobs.report.findings import Finding
from psi_jobs.report.model_line import ModelLine
from psi_jobs.report.outcomes import OutcomeView
from psi_jobs.report.psi_chart import PsiChart
from psi_jobs.site.charts import chart_of, last_due
from psi_jobs.site.listed_alerts import ListedAlert, listed, most_pressing_first
from psi_jobs.site.withheld import Withheld
from psi_jobs.site.working import Part, of_night

PERIODS_BEFORE = 30
PERIODS_AFTER = 14
OTHERS_SHOWN = 50


@dataclass
class AlertEvidence:
    """Only an alert about a feature has figures."""

    finding: Finding
    is_withheld: bool
    model: Model | None = None
    chart: PsiChart | None = None
    last_seen: Part | None = None
    volumes: list[VolumeLine] = field(default_factory=list)
    outcomes: OutcomeView | None = None
    others: list[ListedAlert] = field(default_factory=list)  # its model's, which began that day


def evidence_for(project: Project, history: History, alert: Alert) -> AlertEvidence:
    withheld, key = Withheld(project, history), alert.key
    model = _model_of(project, history, alert)
    line = ModelLine(ModelNight(model)) if model else None
    data = ReportData(project, nights.latest_night(history) or alert.last_seen, [], [], [])
    evidence = AlertEvidence(
        Finding(data, withheld.as_shown(alert), line),
        withheld.hides(alert.baseline_id, key.feature, key.segment),
        model,
    )
    same_day = [
        other
        for other in alerts.open_alerts(history, alert.model)
        if other.since == alert.since and other.id != alert.id
    ]
    evidence.others = listed(
        project, history, sorted(same_day, key=most_pressing_first)[:OTHERS_SHOWN]
    )
    if model and key.feature and not evidence.is_withheld:
        _add_figures(evidence, project, history, model)
    return evidence


def _add_figures(evidence: AlertEvidence, project: Project, history: History, model: Model) -> None:
    alert = evidence.finding.alert
    kind, feature, segment, _ = alert.key
    span = _span(project, model, alert)
    evidence.chart = chart_of(history, model, feature, span, segment)
    if kind is outcomes.Kinds.FELL:
        evidence.outcomes = outcomes_by_month(
            history, model.name, Period(span.start, alert.last_seen)
        )
        return
    if kind is cutoffs.Kinds.CUTOFF and model.is_score(feature):
        recent = measurements.alert_volumes(history, model.name, model.calendar.ends(span))
        evidence.volumes = latest_volumes(recent, model.calendar)
    working = of_night(project, history, model, feature, segment, alert.last_seen)
    evidence.last_seen = next(iter(working.parts), None)


def _model_of(project: Project, history: History, alert: Alert) -> Model | None:
    """The alert may be about the project, or about a model that left before it had a baseline."""
    try:
        return reviewable(project, history, [alert.model])[0]
    except UsageError:
        return None


def _span(project: Project, model: Model, alert: Alert) -> Period:
    calendar = model.calendar
    last = last_due(project, model, alert.last_seen)
    if alert.closed_on:
        after = calendar.ends(Period(alert.last_seen, last))[:PERIODS_AFTER]
        last = max(after, default=alert.last_seen)
    return Period(calendar.last_steps(alert.since, PERIODS_BEFORE).start, last)
