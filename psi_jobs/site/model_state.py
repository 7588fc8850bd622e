"""How a model stands now, in the email's own words."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from psi_jobs.alerts.records import Alert
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.signals import SignalLevel
from psi_jobs.history import measurements, nights, results
from psi_jobs.history.database import History
from psi_jobs.history.nights import NightOutcome
from psi_jobs.jobs.review.models import is_removed
from psi_jobs.report.data import ModelNight, ReportData
from psi_jobs.report.findings import Finding, Tone
from psi_jobs.report.headline import CRITICAL, Headline, state_of
from psi_jobs.report.model_line import ModelLine

OVERDUE = Headline("Overdue", Tone.UNCHECKED)
REMOVED = Headline("No longer monitored", Tone.NEUTRAL)


@dataclass
class ModelState:
    """One model after its latest night."""

    model: Model
    headline: Headline
    line: ModelLine
    alerts: Sequence[Alert]  # its open ones
    night: date | None  # its latest
    is_overdue: bool

    @property
    def has_gap(self) -> bool:
        """Whether something went unchecked. A critical alert would hide that in the headline."""
        has_cause = any(alert.key.kind.policy.means_unchecked for alert in self.alerts)
        return self.is_overdue or has_cause or self.headline.tone is Tone.UNCHECKED

    @property
    def unacknowledged(self) -> int:
        return sum(not alert.acknowledged_until for alert in self.alerts)


def model_state(
    project: Project, history: History, model: Model, open_alerts: Sequence[Alert], due: date
) -> ModelState:
    """`due` is the latest night that should have run. An older "Stable" says nothing of today."""
    last = nights.latest(history, model.name)
    night = ModelNight(model)
    with history.skipping_damage(f"A result of {model.name}"):
        night = _last_night(history, model, last) if last else night
    own = [alert for alert in open_alerts if alert.model == model.name]
    line = ModelLine(night, own)
    data = ReportData(project, last.night if last else due, [night], own, [])
    headline = state_of([line], [Finding(data, alert, line) for alert in own])
    is_overdue = bool(last and last.night < due)
    if is_removed(project, model):
        headline, is_overdue = REMOVED, False
    elif is_overdue and headline is not CRITICAL:
        headline = OVERDUE
    return ModelState(model, headline, line, own, last and last.night, is_overdue)


def _last_night(history: History, model: Model, last: nights.NightRecord) -> ModelNight:
    """Stable features are only counted, as a page may show ten thousand of them in all."""
    header = measurements.header_on(history, model.name, last.day)
    is_idle = last.outcome is NightOutcome.IDLE
    if header is None or (is_idle and model.calendar.is_daily):
        return ModelNight(model, is_idle=is_idle)
    wanted = results.worth_a_remark()
    if model.score:
        wanted |= results.of_whole_population() & results.of_feature_in_any_case(model.score)
    measured = measurements.load(history, header, wanted, with_bins=False)
    if any(problem.policy.hides_change for problem in measured.certain_problems):
        # Then a stable feature may not count as checked.
        wanted |= results.of_whole_population()
        measured = measurements.load(history, header, wanted, with_bins=False)
    return ModelNight(
        model,
        measured,
        header.id,
        early=[
            (last.day, r) for r in measured.whole if r.verdict.signal_level is SignalLevel.EARLY
        ],
        only_counted=results.count_features(history, header.id) - len(measured.whole),
    )
