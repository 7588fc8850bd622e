"""Alerts as a reader meets them: in order, with those that belong together shown as one."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from psi_jobs.alerts.records import Alert, Event, Severity, State
from psi_jobs.config.model import Model
from psi_jobs.domain.problems import DRIFT, Scope
from psi_jobs.domain.results import Result
from psi_jobs.report.charts import Bar, Column, distribution, trend
from psi_jobs.report.facts import ReportData


@dataclass(eq=False)
class Finding:
    facts: ReportData
    alert: Alert
    model: Model | None
    event: Event | None = None  # what happened to it tonight
    companions: list["Finding"] = field(default_factory=list)  # the rest of its incident
    side_effects: list["Finding"] = field(default_factory=list)  # other alerts on its feature

    @property
    def is_drift(self) -> bool:
        return self.alert.key.kind == DRIFT

    @property
    def is_score(self) -> bool:
        return bool(self.model and self.model.is_score(self.alert.key.feature))

    @property
    def is_about_values(self) -> bool:
        return self.alert.key.kind.policy.scope is Scope.VALUES

    @property
    def name(self) -> str:
        _, feature, segment, _ = self.alert.key
        return " in ".join(filter(None, (feature, segment))) or self.alert.model or "All models"

    @property
    def label(self) -> str:
        return self.alert.severity.title() if self.is_drift else self.alert.key.kind.policy.title

    @property
    def state(self) -> str:
        """As this reader meets it tonight."""
        if self.alert.acknowledged_until:
            return State.ACKNOWLEDGED
        return self.event.kind if self.event else State.ONGOING

    @property
    def tone(self) -> str:
        if self.alert.severity is not Severity.PROBLEM:
            return self.alert.severity
        return "warning" if self.is_about_values else "unchecked"

    @property
    def everything(self) -> list["Finding"]:
        return [one for own in (self, *self.companions) for one in (own, *own.side_effects)]

    @cached_property
    def result(self) -> Result | None:
        return self.facts.evidence.breach(self.alert) if self.is_drift else None

    @property
    def psi(self) -> float | None:
        return self.result.verdict.psi if self.result else None

    @property
    def age(self) -> int:
        today = self.model.day_of(self.facts.night) if self.model else self.facts.night
        return (today - self.alert.since).days + 1

    @property
    def cause(self) -> str | None:
        return self.alert.cause.wording if self.alert.cause else None

    @property
    def advice(self) -> str:
        return self.alert.cause.advice if self.alert.cause else self.alert.key.kind.policy.advice

    @property
    def acknowledgement(self) -> Event | None:
        return self.facts.acknowledgements.get(self.alert.id)

    @property
    def numbers(self) -> list[str]:
        return list(map(str, sorted(one.alert.id for one in self.everything if one.alert.id)))

    @property
    def bars(self) -> list[Bar]:
        return distribution(self.result.verdict) if self.result else []

    @property
    def trend(self) -> list[Column]:
        return (
            trend(self.facts.evidence.trend(self.alert), self.result.rules) if self.result else []
        )

    @property
    def order(self) -> tuple[bool, int, bool, float, float]:
        """The score, then the worst level, then the most important, then the largest PSI."""
        is_feature, importance = (
            self.model.rank(self.alert.key.feature) if self.model else (True, 0)
        )
        severity = (
            self.alert.severity.rank
            if self.is_about_values
            else -self.alert.key.kind.policy.scope.value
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
    alert = finding.alert
    if not (alert.key.feature or alert.key.segment):
        return alert.key.kind, alert.message, alert.since  # one outage, seen by several models
    if finding.is_score or alert.pace == "gradual":
        return alert.model, alert.key
    segment = alert.key.segment if finding.is_drift else ""
    return alert.model, alert.key.kind, segment, alert.since, alert.cause
