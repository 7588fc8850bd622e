"""What a night's report is made from. These are plain values, so no template reads history."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

from psi_jobs.alerts.decisions import Decision
from psi_jobs.alerts.records import Alert, Event
from psi_jobs.config.model import Model
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.alert_volumes import AlertVolume
from psi_jobs.domain.baseline import BaselineSummary
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.problems import AlertKey
from psi_jobs.domain.results import Result, Status, Verdict
from psi_jobs.report.links import Links, links_for_readers

TREND_PERIODS = 14


class TrendPoint(NamedTuple):
    """A feature's status and PSI in one period. Both are None if that was not measured."""

    day: date
    status: Status | None
    psi: float | None


class DriftDetail(NamedTuple):
    """The figures behind a drift alert: its latest signal, and its PSI over the last days."""

    breach: Result
    trend: Sequence[TrendPoint]
    week: Verdict | None = None  # the last 7 days together, if a pooled signal is news


@dataclass(frozen=True)
class ModelNight:
    """One model on the night of the report."""

    model: Model
    measurement: Measurement | None = None  # it may leave out segments that are calm
    measurement_id: int | None = None
    baseline: BaselineSummary | None = None
    is_idle: bool = False
    early: Sequence[tuple[date, Result]] = ()  # each feature's latest early signal in the last week
    constant: Collection[str] = ()  # the features that have one value, now and in the baseline
    recent_volumes: Mapping[date, Sequence[AlertVolume]] = field(default_factory=dict)
    only_counted: int = 0  # features that were checked and stable, and are not in `measurement`


@dataclass(frozen=True)
class ReportData:
    """Everything that the report or a message about one night can show."""

    settings: RuntimeSettings
    night: date
    models: Sequence[ModelNight]
    alerts: Sequence[Alert]  # those that are open
    events: Sequence[Event]  # those to tell
    acknowledgements: Mapping[int, Event] = field(default_factory=dict)  # by the alert's number
    drift: Mapping[tuple[str, AlertKey], DriftDetail] = field(default_factory=dict)  # by model too
    decisions: Mapping[int, Sequence[Decision]] = field(default_factory=dict)  # by number too
    is_rerun: bool = False  # of an old date

    @cached_property
    def links(self) -> Links | None:
        """The site needs a sound configuration and history. Without history, no alert has an id."""
        has_history = self.is_rerun or all(alert.id for alert in self.alerts)
        can_open = self.settings.knows_models and has_history
        return links_for_readers(self.settings) if can_open else None

    def about(self, names: Collection[str]) -> ReportData:
        """Narrow it to some models, for readers who may not see the others."""
        return replace(
            self,
            models=[night for night in self.models if night.model.name in names],
            alerts=[alert for alert in self.alerts if alert.model in names],
            events=[event for event in self.events if event.model in names],
        )
