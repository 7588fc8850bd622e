"""A night in the order that it is read: the verdict, then what needs a look, then the rest."""

from collections import Counter
from collections.abc import Hashable, Iterable
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from psi_jobs.alerts.records import Alert, Event, State
from psi_jobs.domain.problems import Scope
from psi_jobs.phrases import plural
from psi_jobs.report.data import ReportData
from psi_jobs.report.findings import Finding, Tone, arrange
from psi_jobs.report.model_line import ModelLine


class Headline(NamedTuple):
    """The worst state of a night in a word or two, and the tone to show it in."""

    words: str
    tone: Tone


class _Section(Enum):
    UNCHECKED = auto()
    FRESH = auto()
    ONGOING = auto()
    ACKNOWLEDGED = auto()


class NightlyView:
    """What the nightly templates show. They know it as `digest`."""

    def __init__(self, data: ReportData) -> None:
        self.night, self._airflow_url = data.night, data.settings.airflow_url
        self.models = [ModelLine(night) for night in data.models]
        self.checked = sum(line.checked for line in self.models)
        self.total = sum(len(line.results) for line in self.models)
        self.not_judged = sum(len(line.not_judged) for line in self.models)
        self.not_run = sum(not line.was_run for line in self.models)
        configured = {night.model.name: night.model for night in data.models}

        def finding(alert: Alert, event: Event | None) -> Finding:
            return Finding(data, alert, configured.get(alert.model), event)

        def closed_as(state: State) -> list[Finding]:
            return [finding(e.alert, e) for e in data.events if e.alert and e.kind is state]

        raised_by = _raising_events(data.events)
        self._open = [finding(alert, raised_by.get(_identity(alert))) for alert in data.alerts]
        self.unchecked = self._arranged(_Section.UNCHECKED)
        self.fresh = self._arranged(_Section.FRESH)
        self.ongoing = self._arranged(_Section.ONGOING)
        self.acknowledged = self._arranged(_Section.ACKNOWLEDGED)
        self.resolved = closed_as(State.RESOLVED)
        self.superseded = closed_as(State.SUPERSEDED)
        self.changes = [event for event in data.events if not event.alert]
        self._came_and_went = any(_identity(one.alert) in raised_by for one in self.resolved)
        self._active = [
            one for one in self._open if not (one.alert.acknowledged_until or one.is_recovering)
        ]

    def _arranged(self, section: _Section) -> list[Finding]:
        return arrange(finding for finding in self._open if _section_of(finding) is section)

    @cached_property
    def verdict(self) -> Headline:
        policies = [finding.alert.key.kind.policy for finding in self._active]
        has_gaps = any(p.scope is not Scope.VALUES and not p.only_casts_doubt for p in policies)
        is_due = any(not line.night.is_idle for line in self.models)
        if any(finding.tone is Tone.CRITICAL for finding in self._active):
            return Headline("Critical", Tone.CRITICAL)
        if has_gaps or self.not_run:
            return Headline("Not fully checked" if self.checked else "Not checked", Tone.UNCHECKED)
        if self._active:
            return Headline("Warning", Tone.WARNING)
        if any(finding.alert.acknowledged_until for finding in self._open):
            return Headline("Acknowledged", Tone.NEUTRAL)
        if is_due and not self.checked:
            return Headline("Not checked", Tone.UNCHECKED)
        if self._open:
            return Headline("Recovering", Tone.NEUTRAL)
        if self.not_judged:
            return Headline("Partly inconclusive", Tone.NEUTRAL)
        return Headline("Stable", Tone.STABLE) if is_due else Headline("No scoring", Tone.NEUTRAL)

    @cached_property
    def counts(self) -> list[str]:
        """How many alerts are in each state, such as "2 new"."""
        states = Counter(finding.state for finding in self._open)
        states[State.RESOLVED] = len(self.resolved)
        return [f"{states[state]:,} {state}" for state in State if states[state]]

    @property
    def has_alerts(self) -> bool:
        """Whether any open alert has a number, and so could be acknowledged."""
        return any(finding.alert.id for finding in self._open)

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
        return self._airflow_url and f"{self._airflow_url}/dags/psi_acknowledge"

    @property
    def coverage(self) -> str:
        absent = sum(not line.results and not line.night.is_idle for line in self.models)
        if not self.total:
            return "checked nothing"
        text = f"checked {self.checked:,} of {self.total:,}"
        return f"{text}, {plural(absent, 'model')} not checked" if absent else text

    @property
    def subject(self) -> str:
        is_partial = (
            self.checked < self.total or self.verdict.tone is Tone.UNCHECKED or self.not_run
        )
        parts = [*self.counts, *([self.coverage] if is_partial or not self.counts else [])]
        return f"[PSI] {self.verdict.words}: {', '.join(parts)} ({self.night})"

    @cached_property
    def news(self) -> list[Finding]:
        return [f for f in (*self.unchecked, *self.fresh) if any(one.event for one in f.everything)]

    @property
    def headlines(self) -> list[Finding]:
        """A few of the news, with room for both what failed and what moved."""
        failed = [finding for finding in self.news if not finding.is_about_values]
        moved = [finding for finding in self.news if finding.is_about_values]
        return [*failed[:2], *moved, *failed[2:]][:4]

    @property
    def call_to_action(self) -> str:
        if self.news:
            return f"Action needed: {plural(len(self.news), 'finding')} to look at."
        if self._active:
            still_open = plural(len(self._active), "alert")
            return f"Nothing new. {still_open} still open and unacknowledged."
        if self.verdict.tone is Tone.UNCHECKED:
            return "Nothing here says that the unchecked features are stable."
        if self._came_and_went:
            return "An alert came and went since the last run. See Resolved."
        return "No action needed."


def _identity(alert: Alert) -> Hashable:
    """The alerts in an old date's report are not stored, and so have no number."""
    return alert.id or (alert.model, alert.key)


def _raising_events(events: Iterable[Event]) -> dict[Hashable, Event]:
    """An alert that began and then escalated since the last message is new to its reader."""
    first: dict[Hashable, Event] = {}
    for event in events:
        if event.alert and State(event.kind).asks_for_action:
            first.setdefault(_identity(event.alert), event)
    return first


def _section_of(finding: Finding) -> _Section:
    if finding.alert.acknowledged_until:
        return _Section.ACKNOWLEDGED
    if finding.is_recovering:
        return _Section.ONGOING
    if not finding.is_about_values:
        return _Section.UNCHECKED
    return _Section.FRESH if finding.event else _Section.ONGOING
