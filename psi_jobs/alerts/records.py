"""An alert, and the events in its life."""

from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum
from typing import Any

from psi_jobs.domain.causes import Cause, Pace
from psi_jobs.domain.problems import AlertKey


class Severity(StrEnum):
    """How serious an alert is. The members are in order, least serious first."""

    PROBLEM = "problem"  # anything but drift, unless it is critical
    WARNING = "warning"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)

    def exceeds(self, other: Severity) -> bool:
        return self.rank > other.rank


class State(StrEnum):
    """Where an alert is in its life. An event on an alert has the state that it led to."""

    NEW = "new"
    ESCALATED = "escalated"
    REOPENED = "reopened"
    RECURRING = "recurring"
    ONGOING = "ongoing"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"
    CORRECTED = "corrected"
    SUPERSEDED = "superseded"

    @property
    def asks_for_action(self) -> bool:
        return self in (State.NEW, State.ESCALATED, State.REOPENED, State.RECURRING)


class Change(StrEnum):
    """The kinds of event that are about a model's monitoring, and not about one alert."""

    BASELINE = "baseline"
    SETTINGS = "settings"
    READER_GONE = "reader_gone"
    RESTATED = "restated"  # a stored result was replaced
    UPKEEP = "upkeep"  # it cannot make the monitor quieter


@dataclass
class Alert:
    """One breach or problem, followed from the night that it appears until it closes."""

    model: str
    key: AlertKey
    severity: Severity  # when it was last seen
    peak: Severity  # the highest that was reported, since it last returned
    message: str
    cause: Cause | None  # only drift has one
    since: date
    last_seen: date
    changed_on: date  # the night of its last event
    state: State = State.NEW
    baseline_id: int | None = None
    pace: Pace = Pace.UNKNOWN
    clear_days: list[date] = field(default_factory=list)  # the latest run of stable days
    quiet_days: list[date] = field(default_factory=list)  # those judged since its last signal
    returned_on: date | None = None  # the day on which it last came back after resolving
    # The first day of each symptom that raises no alert of its own, as it is a part of this one.
    folded: dict[str, date] = field(default_factory=dict)
    # Its severity on each recent day that had it. The key date.min stands for all earlier days.
    seen: dict[date, Severity] = field(default_factory=dict)
    edited_on: date | None = None  # the night of an edit that may have silenced it
    acknowledged_until: date | None = None
    closed_on: date | None = None
    id: int = 0  # the number that readers see; history gives it one


@dataclass
class Event:
    """Something that happened to an alert, or a change to a model's baseline or settings."""

    model: str
    night: date
    kind: State | Change
    reason: str
    alert: Alert | None = None
    level: Severity | None = None  # the alert's peak, under the name that users see
    actor: str | None = None
    until: date | None = None  # the last night that an acknowledgement covers
    day: date | None = None  # the last day of the period that was restated
    details: dict[str, Any] = field(default_factory=dict)  # docs/history.md lists the keys

    @property
    def asks_for_action(self) -> bool:
        return isinstance(self.kind, State) and self.kind.asks_for_action and not self.until

    @property
    def is_news(self) -> bool:
        """Whether it causes an email. Other events wait for the next email that goes out."""
        if self.kind is State.RESOLVED and self.alert:
            return self.level is Severity.CRITICAL or self.alert.key.kind.policy.means_unchecked
        if self.kind is Change.RESTATED:
            return self.level is Severity.CRITICAL
        if isinstance(self.kind, Change):
            return self.kind is not Change.UPKEEP
        return self.asks_for_action or self.kind in (State.CORRECTED, State.SUPERSEDED)

    @property
    def is_routine(self) -> bool:
        """Whether it is a restatement that moved no breach, as late rows bring every night."""
        return self.kind is Change.RESTATED and not self.details.get("statuses")

    @property
    def origin(self) -> str:
        """Which version of the configuration made the change, if that is known."""
        file = self.details.get("file", {})
        names = {"sha256": "SHA-256", "commit": "commit"}
        parts = [f"{name} {file[key][:12]}" for key, name in names.items() if key in file]
        edited = ["not committed"] if file.get("is_committed") is False else []
        return ", ".join([file["name"], *parts, *edited]) if file else ""


@dataclass
class LoggedEvent(Event):
    """An event in history. One that is not yet reported is waiting for its email."""

    id: int = 0
    recorded_at: datetime | None = None
    reported_on: date | None = None  # the night whose report first had it
    reported_at: datetime | None = None
