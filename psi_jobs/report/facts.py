"""What a night's report is made from."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple

from psi_jobs.alerts.records import Alert, Event
from psi_jobs.config.model import Model
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.results import Result, Status

TREND_DAYS = 14
TrendPoint = tuple[date, Status | None, float | None]


class Evidence(NamedTuple):
    """Looked up only for the alerts that are shown."""

    breach: Callable[[Alert], Result | None] = lambda _: None
    trend: Callable[[Alert], list[TrendPoint]] = lambda _: []


@dataclass
class ModelNight:
    model: Model
    measurement: Measurement | None = None
    baseline: Baseline | None = None
    is_idle: bool = False


@dataclass
class ReportData:
    site: RuntimeSettings
    night: date
    models: list[ModelNight]
    alerts: list[Alert]  # those that are open
    events: Sequence[Event]  # those to tell
    acknowledgements: Mapping[int, Event] = field(default_factory=dict)
    evidence: Evidence = field(default_factory=Evidence)

    def about(self, names: Collection[str]) -> "ReportData":
        return replace(
            self,
            models=[own for own in self.models if own.model.name in names],
            alerts=[alert for alert in self.alerts if alert.model in names],
            events=[event for event in self.events if event.model in names],
        )
