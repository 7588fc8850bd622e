"""A night in the order that it is read: the news in a word, each model, the news, the rest."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from psi_jobs.alerts.records import Alert, Change, Event, State
from psi_jobs.domain.measurement import PROJECT
from psi_jobs.phrases import one_line, plural
from psi_jobs.report.alert_volumes import VolumeLine
from psi_jobs.report.changes import listed_changes
from psi_jobs.report.data import ReportData
from psi_jobs.report.findings import Finding, Tone
from psi_jobs.report.headline import (
    CHANGED,
    CORRECTION,
    RESOLVED,
    STILL_OPEN,
    Headline,
    level_of_news,
    state_of,
)
from psi_jobs.report.model_line import ModelLine, Remark
from psi_jobs.report.ordering import arrange, in_order

LONGEST_NAME_IN_SUBJECT = 60
_EDITS = (Change.SETTINGS, Change.BASELINE, Change.READER_GONE, State.SUPERSEDED)


class ModelRow(NamedTuple):
    """One model's row in the table that opens a report."""

    line: ModelLine
    state: Headline
    new: int  # alerts that are new, worse or back
    open: int  # those included
    url: str | None


class NightlyView:
    """What the nightly templates show. They know it as `digest`."""

    def __init__(self, data: ReportData) -> None:
        self.night, self.is_rerun = data.night, data.is_rerun
        self._airflow_url, self._links = data.settings.airflow_url, data.links
        self.site_url = self._links.home() if self._links else None
        lines = {night.model.name: ModelLine(night, data.alerts) for night in data.models}
        self.models = list(lines.values())
        self.checked = sum(line.checked for line in self.models)
        self.total = sum(line.total for line in self.models)
        self.not_judged = sum(len(line.not_judged) for line in self.models)
        self.not_run = sum(not line.was_run for line in self.models)

        def finding(alert: Alert, event: Event | None) -> Finding:
            return Finding(data, alert, lines.get(alert.model), event)

        def closed_as(state: State) -> list[Finding]:
            """One that has come back since is among the open alerts instead."""
            last = {_identity(e.alert): e for e in data.events if e.alert and e.kind is state}
            return [finding(e.alert, e) for e in last.values() if e.alert and e.alert.closed_on]

        raised_by = _raising_events(data.events)
        self._open = [finding(alert, raised_by.get(_identity(alert))) for alert in data.alerts]
        self._active = [one for one in self._open if one.is_active]
        self._raised = [one for one in self._active if one.event]
        self.unchecked = arrange(one for one in self._raised if not one.is_about_values)
        self.fresh = arrange(one for one in self._raised if one.is_about_values)
        old = in_order(one for one in self._open if not (one.is_active and one.event))
        self.ongoing = [one for one in old if not one.alert.acknowledged_until]
        self.acknowledged = [one for one in old if one.alert.acknowledged_until]
        self.resolved = in_order(closed_as(State.RESOLVED))
        self.superseded = sorted(closed_as(State.SUPERSEDED), key=lambda f: -f.alert.peak.rank)
        self.corrected = [
            finding(event.alert, event)
            for event in data.events
            if event.alert and event.kind is State.CORRECTED
        ]
        self.changes = listed_changes(data.events)
        news = [event for event in data.events if event.is_news]
        self._corrections = [e for e in news if e.kind in (State.CORRECTED, Change.RESTATED)]
        self._edits = [e for e in news if e.kind in _EDITS]
        self._came_and_went = [one for one in self.resolved if _identity(one.alert) in raised_by]
        self._good_news = [one for one in self.resolved if one.event and one.event.is_news]

    @cached_property
    def verdict(self) -> Headline:
        """The worst that holds now, old alerts included."""
        return state_of(self.models, self._open)

    @cached_property
    def headline(self) -> Headline:
        """The level of the news. An alert that readers have heard of does not set it again."""
        if self.is_rerun:
            return self.verdict
        if self._raised:
            return level_of_news(self.models, self._raised)
        if self._corrections:
            return CORRECTION
        if self._edits:
            return CHANGED
        if self._good_news or self._came_and_went:
            return RESOLVED
        is_backlog = self._active and self.verdict.tone is not Tone.UNCHECKED
        return STILL_OPEN if is_backlog else self.verdict

    @cached_property
    def rows(self) -> list[ModelRow]:
        """Those with news come first, and then the worst."""
        by_model = defaultdict(list)
        for finding in self._open:
            by_model[finding.alert.model].append(finding)
        rows = []
        for line in self.models:
            findings = by_model[line.night.model.name]
            new = sum(bool(one.is_active and one.event) for one in findings)
            url = self._links.model(line.night.model.name) if self._links else None
            rows.append(ModelRow(line, state_of([line], findings), new, len(findings), url))
        return sorted(rows, key=lambda row: (not row.new, row.state.tone.rank, -row.open))

    @cached_property
    def alert_volumes(self) -> list[tuple[str, VolumeLine]]:
        """Each with its model's name, in the order of `rows`."""
        lines = (row.line for row in self.rows)
        return [(line.night.model.name, one) for line in lines for one in line.alert_volumes]

    @cached_property
    def outcomes(self) -> list[ModelLine]:
        """The models that have something to say of outcomes, in the order of `rows`."""
        return [row.line for row in self.rows if row.line.outcome_summary]

    @cached_property
    def usual(self) -> list[Remark]:
        return [self._linked(remark) for line in self.models for remark in line.usual]

    @cached_property
    def early(self) -> list[Remark]:
        return [self._linked(remark) for line in self.models for remark in line.early]

    def _linked(self, remark: Remark) -> Remark:
        return remark._replace(url=self._links and self._links.about(remark.model, remark.key))

    @cached_property
    def counts(self) -> list[str]:
        """How many alerts are in each state, such as "2 new", and how many breaches raised none."""
        usual = [f"{len(self.usual):,} over the threshold but usual"] if self.usual else []
        return [*_counts([*self._open, *self._ended]), *usual]

    @property
    def _ended(self) -> list[Finding]:
        withdrawn = [one for one in self.corrected if one.alert.closed_on]
        return [*self.resolved, *withdrawn, *self.superseded]

    @property
    def has_alerts(self) -> bool:
        """Whether any open alert has a number, and so could be acknowledged."""
        return not self.is_rerun and any(finding.alert.id for finding in self._open)

    @property
    def breaches(self) -> list[Finding]:
        return in_order(one for one in self._open if one.result)

    def charted(self, most: int) -> list[Finding]:
        """Only news gets a chart."""
        return [one for one in self.fresh[:most] if one.result]

    @property
    def acknowledge_url(self) -> str | None:
        """The DAG's page, for teams' own templates. Ours link each finding to the site."""
        if self.is_rerun:
            return None
        return self._airflow_url and f"{self._airflow_url}/dags/psi_acknowledge"

    @property
    def coverage(self) -> str:
        absent = sum(not line.results and not line.night.is_idle for line in self.models)
        if not self.total:
            return "checked nothing"
        text = f"checked {self.checked:,} of {self.total:,}"
        if unmonitored := sum(len(line.unmonitored) for line in self.models):
            text += f", {plural(unmonitored, 'column')} not monitored"
        return f"{text}, {plural(absent, 'model')} not checked" if absent else text

    @property
    def subject(self) -> str:
        """It is about the models that have news or, if none has, about them all."""
        news = [*self._raised, *self._good_news, *self._came_and_went]
        names = {one.alert.model for one in news}
        if not self._raised:
            names |= {event.model for event in (*self._corrections, *self._edits)}
        if not names or PROJECT in names:
            names = {PROJECT, *(line.night.model.name for line in self.models)}
        parts = _counts([f for f in (*self._open, *self._ended) if f.alert.model in names])
        is_partial = (
            self.checked < self.total or self.verdict.tone is Tone.UNCHECKED or self.not_run
        )
        if is_partial or not parts:
            parts.append(self.coverage)
        if self._edits and self.headline is not CHANGED:
            parts.append(CHANGED.words.lower())
        models = sorted(names - {PROJECT})
        if len(models) == 1:
            parts.insert(0, one_line(models[0], LONGEST_NAME_IN_SUBJECT))
        elif models:
            parts.insert(0, plural(len(models), "model"))
        when = f"rerun of {self.night}" if self.is_rerun else self.night
        return f"[PSI] {self.headline.words}: {', '.join(parts)} ({when})"

    @cached_property
    def news(self) -> list[Finding]:
        return [*self.unchecked, *self.fresh]

    @property
    def headlines(self) -> list[Finding]:
        """A few of the news, with room for both what failed and what moved."""
        return [*self.unchecked[:2], *self.fresh, *self.unchecked[2:]][:4]

    @property
    def call_to_action(self) -> str:
        if self.is_rerun:
            return "This is a rerun of an old date. It changed no alert, and was sent to nobody."
        also = " The monitoring has changed too." if self._edits else ""
        if self.news:
            return f"Action needed: {plural(len(self.news), 'finding')} to look at.{also}"
        if self._corrections:
            return f"An earlier result has changed. See below.{also}"
        if self._edits:
            return "Check that the changes below were meant."
        if self._active:
            still_open = plural(len(self._active), "alert")
            return f"Nothing new. {still_open} still open and unacknowledged."
        if self.verdict.tone is Tone.UNCHECKED:
            return "Nothing here says that the unchecked features are stable."
        if self._came_and_went:
            return "An alert came and went since the last run. See Resolved."
        return "No action needed."


def _counts(findings: Sequence[Finding]) -> list[str]:
    states = Counter(finding.state for finding in findings)
    return [f"{states[state]:,} {state}" for state in State if states[state]]


def _identity(alert: Alert) -> Hashable:
    """An alert that is not stored has no number."""
    return alert.id or (alert.model, alert.key)


def _raising_events(events: Iterable[Event]) -> dict[Hashable, Event]:
    """An alert that began and then escalated since the last message is new to its reader."""
    first: dict[Hashable, Event] = {}
    for event in events:
        if event.alert and event.asks_for_action:
            first.setdefault(_identity(event.alert), event)
    return first
