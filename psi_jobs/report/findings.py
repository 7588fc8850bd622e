"""An alert as a reader meets it."""

import math
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum

from psi_jobs.alerts.corrections import EARLIER
from psi_jobs.alerts.decisions import Standing
from psi_jobs.alerts.records import Alert, Event, Severity, State
from psi_jobs.config.model import Model
from psi_jobs.domain.calendar import DAILY, Calendar
from psi_jobs.domain.counts import WHOLE
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import DRIFT, Scope
from psi_jobs.domain.results import Result
from psi_jobs.domain.signals import WEEK_DAYS, Signal, SignalRule
from psi_jobs.phrases import one_line, short_day
from psi_jobs.report.charts import ShareBar, TrendBar, share_bars, trend_bars
from psi_jobs.report.data import DriftDetail, ReportData
from psi_jobs.report.model_line import ModelLine

LONGEST_NOTE, LONGEST_DECIDED = 200, 1_000  # in an email


class Tone(StrEnum):
    """The colour in which the templates show something."""

    CRITICAL = "critical"
    WARNING = "warning"
    UNCHECKED = "unchecked"
    STABLE = "stable"
    NEUTRAL = "neutral"

    @property
    def rank(self) -> int:
        """A sort key that puts the worst first."""
        return [Tone.CRITICAL, Tone.UNCHECKED, Tone.WARNING, Tone.NEUTRAL, Tone.STABLE].index(self)


@dataclass(eq=False)
class Finding:
    """One alert as a report shows it, with the others that are shown as part of it."""

    data: ReportData
    alert: Alert
    line: ModelLine | None  # its model's, unless it is about the project
    event: Event | None = None  # what happened to it tonight
    companions: list[Finding] = field(default_factory=list)  # the rest of its incident
    side_effects: list[Finding] = field(default_factory=list)  # other alerts on its feature

    @property
    def model(self) -> Model | None:
        return self.line.night.model if self.line else None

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
        return self.alert.key.subject or self.alert.model or "All models"

    @property
    def label(self) -> str:
        if self.is_drift:
            return self.alert.severity.title()
        title = self.alert.key.kind.policy.title
        return f"{title} (critical)" if self.alert.severity is Severity.CRITICAL else title

    @property
    def was_worse(self) -> str:
        """News may come from an earlier day, which was caught up or whose mail did not arrive."""
        alert = self.alert
        if not (self.event and alert.peak.exceeds(alert.severity)):
            return ""
        days = [day for day, level in alert.seen.items() if level is alert.peak and day != EARLIER]
        return f", and {alert.peak} {f'on {short_day(max(days))}' if days else 'earlier'}"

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
    def is_active(self) -> bool:
        return not (self.alert.acknowledged_until or self.is_recovering)

    @property
    def means_unchecked(self) -> bool:
        return self.alert.key.kind.policy.means_unchecked

    @property
    def tone(self) -> Tone:
        if self.alert.severity is not Severity.PROBLEM:
            return Tone(self.alert.severity)
        return Tone.WARNING if self.is_about_values else Tone.UNCHECKED

    @property
    def everything(self) -> list[Finding]:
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
        """The PSI that gave its latest signal. Show `psi_when` after it."""
        if self._signal and self._signal.is_pooled:
            return self._signal.psi
        return self.result.verdict.psi if self.result else None

    @property
    def psi_when(self) -> str:
        """Empty if that PSI is tonight's own."""
        day, is_tonight = self.alert.last_seen, self.alert.last_seen == self._today
        if self._signal and self._signal.is_pooled:
            return f" over {self._signal.days} days" + (
                "" if is_tonight else f" to {short_day(day)}"
            )
        return "" if is_tonight else f" on {short_day(day)}"

    @property
    def why(self) -> str:
        """The sentence that explains its signal."""
        signal = self._signal
        if signal is None or signal.rule is SignalRule.BREACH:
            return ""
        if self.alert.last_seen == self._today:
            return signal.sentence
        return f"As of {short_day(self.alert.last_seen)}: {signal.sentence}"

    @property
    def score_remark(self) -> str:
        is_about_a_feature = self.is_about_values and not self.is_score
        segment = self.alert.key.segment if self.is_drift else WHOLE
        return self.line.score_remark(segment) if self.line and is_about_a_feature else ""

    @property
    def _signal(self) -> Signal | None:
        return self.result.verdict.signal if self.result else None

    @property
    def calendar(self) -> Calendar:
        return self.model.calendar if self.model else DAILY

    @property
    def _today(self) -> date:
        return self.calendar.day_of(self.data.night)

    @property
    def age(self) -> int:
        """In its model's days, weeks or months."""
        return len(self.calendar.ends(Period(self.alert.since, self._today)))

    @property
    def cause(self) -> str | None:
        return self.alert.cause.wording if self.alert.cause else None

    @property
    def advice(self) -> str:
        return self.alert.cause.advice if self.alert.cause else self.alert.key.kind.policy.advice

    @property
    def acknowledgement(self) -> Event | None:
        return self.data.acknowledgements.get(self.alert.id)

    def decided(self, in_full: bool = False) -> str:
        """The acknowledgement, diagnosis, ticket and note that hold, as one line of sentences."""

        def quoted(note: str) -> str:
            return f"“{one_line(note, None if in_full else LONGEST_NOTE)}”"

        _, ticket, diagnosis, note = Standing.of(self.data.decisions.get(self.alert.id, ()))
        given, said = self.acknowledgement, []
        if given and given.until:
            said.append(f"{given.actor}, until {short_day(given.until)}: {quoted(given.reason)}")
        if diagnosis and diagnosis.diagnosis:
            said.append(f"{diagnosis.actor} found it to be {diagnosis.diagnosis.wording}.")
        if ticket:
            said.append(f"Ticket {ticket.ticket}.")
        if note and not (given and given.reason == note.note):
            said.append(f"{note.actor} wrote on {short_day(note.recorded_at)}: {quoted(note.note)}")
        return one_line(" ".join(said), None if in_full else LONGEST_DECIDED)

    @property
    def url(self) -> str | None:
        """Its page. What a rerun finds may never have been an alert, and so has none of its own."""
        links, alert = self.data.links, self.alert
        if links is None:
            return None
        if alert.id:
            return links.alert(alert.id)
        if self.result:
            return links.feature(alert.model, alert.key.feature)
        return links.model(alert.model)

    @property
    def numbers(self) -> list[str]:
        return list(map(str, sorted(one.alert.id for one in self.everything if one.alert.id)))

    @property
    def bars(self) -> list[ShareBar]:
        return share_bars(self._drift.week or self._drift.breach.verdict) if self._drift else []

    @property
    def chart_title(self) -> str:
        if self._drift and self._drift.week:
            return f"{WEEK_DAYS} days"
        return "Now" if self.alert.last_seen == self._today else short_day(self.alert.last_seen)

    @property
    def trend(self) -> list[TrendBar]:
        return trend_bars(self._drift.trend, self._drift.breach.rules) if self._drift else []

    @property
    def seriousness(self) -> int:
        """What was not checked outranks what moved, as it may be the cause."""
        scope = self.alert.key.kind.policy.scope
        return (
            self.alert.severity.rank
            if self.is_about_values
            else len(Severity) + Scope.VALUES - scope
        )

    @property
    def order(self) -> tuple[bool, bool, float, int, bool, float]:
        """A sort key within one model: the score, √PSI × importance, and then the worst."""
        importance = self.model.importance_of(self.alert.key.feature) if self.model else 0.0
        impact = math.sqrt(self.psi or 0) * importance
        is_segment = bool(self.alert.key.segment)
        is_feature = self.is_about_values and not self.is_score
        return (
            self.is_about_values,
            is_feature,
            -impact,
            -self.seriousness,
            is_segment,
            -(self.psi or 0),
        )
