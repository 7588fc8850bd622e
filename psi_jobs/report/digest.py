"""A night in the order that it is read: the verdict, then what needs a look, then the rest."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from psi_jobs.alerts.records import Alert, Event, State
from psi_jobs.domain.problems import Scope
from psi_jobs.domain.results import BREACHES, Result, Status
from psi_jobs.phrases import plural
from psi_jobs.report.facts import ModelNight, ReportData
from psi_jobs.report.findings import Finding, arrange


@dataclass
class ModelLine:
    night: ModelNight

    @cached_property
    def results(self) -> list[Result]:
        """The whole population's: the score, then the worst first."""
        measurement, model = self.night.measurement, self.night.model
        return sorted(
            measurement.whole if measurement and not self.night.is_idle else [],
            key=lambda r: (
                not model.is_score(r.feature),
                r.verdict.status.rank,
                -(r.verdict.psi or 0),
            ),
        )

    @property
    def checked(self) -> int:
        return sum(result.verdict.status.is_conclusive for result in self.results)

    @property
    def not_judged(self) -> list[str]:
        return [r.feature for r in self.results if r.verdict.status is Status.INCONCLUSIVE]

    @property
    def was_run(self) -> bool:
        return self.night.is_idle or self.night.measurement is not None

    @property
    def summary(self) -> str:
        if self.night.is_idle:
            return "does not score on this day"
        if not self.results:
            return "not checked"
        counts = Counter(result.verdict.status for result in self.results)
        return ", ".join(f"{counts[s]:,} {s.replace('_', ' ')}" for s in Status if counts[s])

    @property
    def segment_breaches(self) -> list[Result]:
        results = self.night.measurement.results if self.night.measurement else []
        return [
            result for result in results if result.segment and result.verdict.status in BREACHES
        ]

    @property
    def footnote(self) -> str:
        measurement, usual = self.night.measurement, self.night.model.rules()
        assert measurement
        own = sum(result.rules[:2] != usual[:2] for result in self.results)
        rows = "" if measurement.rows is None else f", {plural(measurement.rows, 'row')}"
        return (
            f"Period {measurement.period}{rows}. Baseline {self.night.baseline}. Thresholds "
            f"{usual.warning:g} and {usual.critical:g}{f', except for {own}' if own else ''}."
        )


class NightlyView:
    def __init__(self, facts: ReportData) -> None:
        self.night, self.site = facts.night, facts.site
        self.models = [ModelLine(night) for night in facts.models]
        self.checked = sum(line.checked for line in self.models)
        self.total = sum(len(line.results) for line in self.models)
        self.not_judged = sum(len(line.not_judged) for line in self.models)
        self.not_run = sum(not line.was_run for line in self.models)
        configured = {night.model.name: night.model for night in facts.models}

        def finding(alert: Alert, event: Event | None) -> Finding:
            return Finding(facts, alert, configured.get(alert.model), event)

        raised: dict[object, Event] = {}
        for event in facts.events:
            if isinstance(event.kind, State) and event.alert and event.kind.asks_for_action:
                # One that began and escalated since the last message is new to its reader.
                raised.setdefault(event.alert.id or id(event.alert), event)
        self._open = [finding(alert, raised.get(alert.id or id(alert))) for alert in facts.alerts]
        sections: dict[str, list[Finding]] = {
            name: [] for name in ("unchecked", "fresh", "ongoing", "acknowledged")
        }
        for one in self._open:
            sections[_section(one)].append(one)
        self.unchecked, self.fresh, self.ongoing, self.acknowledged = map(
            arrange, sections.values()
        )
        self.resolved = [
            finding(e.alert, e) for e in facts.events if e.alert and e.kind == State.RESOLVED
        ]
        self._came_and_went = any(one.alert.id in raised for one in self.resolved)
        self.superseded = [
            finding(e.alert, e) for e in facts.events if e.alert and e.kind == State.SUPERSEDED
        ]
        self.changes = [event for event in facts.events if not event.alert]
        self._active = [
            one
            for one in self._open
            if not one.alert.acknowledged_until and (one.event or not one.alert.clear_days)
        ]

    @cached_property
    def verdict(self) -> tuple[str, str]:
        """The worst state in a word or two, and the tone to show it in."""
        tones = {one.tone for one in self._active}
        kinds = {
            one.alert.key.kind
            for one in self._active
            if one.alert.key.kind.policy.scope is not Scope.VALUES
        }
        is_due = any(not line.night.is_idle for line in self.models)
        if "critical" in tones:
            return "Critical", "critical"
        if not all(kind.policy.only_casts_doubt for kind in kinds) or self.not_run:
            return "Not fully checked" if self.checked else "Not checked", "unchecked"
        if tones:
            return "Warning", "warning"
        if any(one.alert.acknowledged_until for one in self._open):
            return "Acknowledged", "neutral"
        if is_due and not self.checked:
            return "Not checked", "unchecked"
        if self._open:
            return "Recovering", "neutral"
        if self.not_judged:
            return "Partly inconclusive", "neutral"
        return ("Stable", "stable") if is_due else ("No scoring", "neutral")

    @cached_property
    def counts(self) -> list[str]:
        states = Counter(one.state for one in self._open)
        states[State.RESOLVED] = len(self.resolved)
        return [f"{states[state]:,} {state}" for state in State if states[state]]

    @property
    def has_alerts(self) -> bool:
        return any(one.alert.id for one in self._open)

    @property
    def breaches(self) -> list[Finding]:
        return sorted((one for one in self._open if one.result), key=lambda one: one.order)

    def charted(self, most: int) -> list[Finding]:
        """What is new gets the charts. A night with little news has room for older alerts'."""
        fresh = [one for one in self.fresh[:most] if one.result]
        ongoing = [one for one in self.ongoing[:most] if one.result and not one.alert.clear_days]
        return fresh + ongoing[: max(0, most - 2 - len(self.fresh))]

    @property
    def acknowledge_url(self) -> str | None:
        return self.site.airflow_url and f"{self.site.airflow_url}/dags/psi_acknowledge"

    @property
    def coverage(self) -> str:
        absent = sum(not line.results and not line.night.is_idle for line in self.models)
        if not self.total:
            return "checked nothing"
        text = f"checked {self.checked:,} of {self.total:,}"
        return f"{text}, {plural(absent, 'model')} not checked" if absent else text

    @property
    def subject(self) -> str:
        is_partial = self.checked < self.total or self.verdict[1] == "unchecked" or self.not_run
        parts = [*self.counts, *([self.coverage] if is_partial or not self.counts else [])]
        return f"[PSI] {self.verdict[0]}: {', '.join(parts)} ({self.night})"

    @cached_property
    def news(self) -> list[Finding]:
        return [f for f in (*self.unchecked, *self.fresh) if any(one.event for one in f.everything)]

    @property
    def headlines(self) -> list[Finding]:
        """A few of the news, with room for both what failed and what moved."""
        failed = [one for one in self.news if not one.is_about_values]
        return [*failed[:2], *self.news[len(failed) :], *failed[2:]][:4]

    @property
    def call_to_action(self) -> str:
        if self.news:
            return f"Action needed: {plural(len(self.news), 'finding')} to look at."
        if self._active:
            return (
                f"Nothing new. {plural(len(self._active), 'alert')} still open and unacknowledged."
            )
        if self.verdict[1] == "unchecked":
            return "Nothing here says that the unchecked features are stable."
        if self._came_and_went:
            return "An alert came and went since the last run. See Resolved."
        return "No action needed."


def _section(finding: Finding) -> str:
    alert = finding.alert
    if alert.acknowledged_until:
        return "acknowledged"
    if alert.clear_days and not finding.event:
        return "ongoing"
    if not finding.is_about_values:
        return "unchecked"
    return "fresh" if finding.event else "ongoing"
