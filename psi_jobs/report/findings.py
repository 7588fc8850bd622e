"""Alerts as a reader meets them: in order, with those that belong together shown as one."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from psi_jobs.alerts.records import Alert, Event, Severity, State
from psi_jobs.config.model import Model
from psi_jobs.domain.causes import Pace
from psi_jobs.domain.problems import DRIFT, Scope
from psi_jobs.domain.results import Result
from psi_jobs.report.charts import ShareBar, TrendBar, share_bars, trend_bars
from psi_jobs.report.data import DriftDetail, ReportData


class Tone(StrEnum):
    """The colour in which the templates show something."""

    CRITICAL = "critical"
    WARNING = "warning"
    UNCHECKED = "unchecked"
    STABLE = "stable"
    NEUTRAL = "neutral"


@dataclass(eq=False)
class Finding:
    """One alert as a report shows it, with the others that are shown as part of it."""

    data: ReportData
    alert: Alert
    model: Model | None
    event: Event | None = None  # what happened to it tonight
    companions: list["Finding"] = field(default_factory=list)  # the rest of its incident
    side_effects: list["Finding"] = field(default_factory=list)  # other alerts on its feature

    @property
    def is_drift(self) -> bool:
        return self.alert.key.kind is DRIFT

    @property
    def is_score(self) -> bool:
        return bool(self.model and self.model.is_score(self.alert.key.feature))

    @property
    def is_about_values(self) -> bool:
        return self.alert.key.kind.policy.scope is Scope.VALUES

    @property
    def name(self) -> str:
        key = self.alert.key
        return (
            " in ".join(filter(None, (key.feature, key.segment)))
            or self.alert.model
            or "All models"
        )

    @property
    def label(self) -> str:
        return self.alert.severity.title() if self.is_drift else self.alert.key.kind.policy.title

    @property
    def state(self) -> str:
        """The alert's state as this reader meets it tonight."""
        if self.alert.acknowledged_until:
            return State.ACKNOWLEDGED
        return self.event.kind if self.event else State.ONGOING

    @property
    def is_recovering(self) -> bool:
        """Whether it was normal last night, and nothing else has happened to it."""
        return bool(self.alert.clear_days) and not self.event

    @property
    def tone(self) -> Tone:
        if self.alert.severity is not Severity.PROBLEM:
            return Tone(self.alert.severity)
        return Tone.WARNING if self.is_about_values else Tone.UNCHECKED

    @property
    def everything(self) -> list["Finding"]:
        """This finding, and all those that are shown as part of it."""
        return [one for host in (self, *self.companions) for one in (host, *host.side_effects)]

    @property
    def _drift(self) -> DriftDetail | None:
        return self.data.drift.get((self.alert.model, self.alert.key))

    @property
    def result(self) -> Result | None:
        return self._drift.breach if self._drift else None

    @property
    def psi(self) -> float | None:
        return self.result.verdict.psi if self.result else None

    @property
    def age(self) -> int:
        today = self.model.day_of(self.data.night) if self.model else self.data.night
        return (today - self.alert.since).days + 1

    @property
    def cause(self) -> str | None:
        return self.alert.cause.wording if self.alert.cause else None

    @property
    def advice(self) -> str:
        return self.alert.cause.advice if self.alert.cause else self.alert.key.kind.policy.advice

    @property
    def acknowledgement(self) -> Event | None:
        return self.data.acknowledgements.get(self.alert.id)

    @property
    def numbers(self) -> list[str]:
        return list(map(str, sorted(one.alert.id for one in self.everything if one.alert.id)))

    @property
    def bars(self) -> list[ShareBar]:
        return share_bars(self.result.verdict) if self.result else []

    @property
    def trend(self) -> list[TrendBar]:
        return trend_bars(self._drift.trend, self._drift.breach.rules) if self._drift else []

    @property
    def order(self) -> tuple[bool, int, bool, float, float]:
        """A sort key: the score, then the most severe, the most important, and the largest PSI."""
        is_feature, importance = (
            self.model.rank(self.alert.key.feature) if self.model else (True, 0)
        )
        severity = (
            self.alert.severity.rank if self.is_about_values else -self.alert.key.kind.policy.scope
        )
        return is_feature, -severity, bool(self.alert.key.segment), importance, -(self.psi or 0)


def arrange(findings: Iterable[Finding]) -> list[Finding]:
    """Sort, and fold each incident into its first finding."""
    ordered = sorted(findings, key=lambda finding: finding.order)
    drifting = {
        (f.alert.model, f.alert.key.feature): f
        for f in ordered
        if f.is_drift and not f.alert.key.segment
    }
    incidents: dict[Hashable, Finding] = {}
    for finding in ordered:
        host = drifting.get((finding.alert.model, finding.alert.key.feature))
        if host and host is not finding and not finding.is_drift and finding.is_about_values:
            host.side_effects.append(finding)
        elif (first := incidents.setdefault(_incident(finding), finding)) is not finding:
            first.companions.append(finding)
    return list(incidents.values())


def _incident(finding: Finding) -> Hashable:
    """Return a key that findings share if they look like one event."""
    alert = finding.alert
    if not (alert.key.feature or alert.key.segment):
        return alert.key.kind, alert.message, alert.since  # one outage, seen by several models
    if finding.is_score or alert.pace is Pace.GRADUAL:
        return alert.model, alert.key
    segment = alert.key.segment if finding.is_drift else ""
    return alert.model, alert.key.kind, segment, alert.since, alert.cause
