"""One model's part of the monitoring pack."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import NamedTuple

from psi_jobs.alerts.records import Alert
from psi_jobs.config.model import Model
from psi_jobs.domain.alert_volumes import AlertVolume
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.method import Rules
from psi_jobs.domain.periods import Period, consecutive
from psi_jobs.domain.problems import DRIFT
from psi_jobs.domain.results import BREACHES, Result, Status, worst
from psi_jobs.report.alert_volumes import VolumeLine, VolumesByPeriod
from psi_jobs.report.outcomes import OutcomeView

STABLE_ROWS = 60  # beyond these, features that were stable every day are only named
NOT_MEASURED = "not measured"


class SummedDays(NamedTuple):
    """Results from the summed counts of the days measured against one baseline."""

    baseline: Baseline
    period: Period
    rows: int
    results: list[Result]
    alert_volumes: Sequence[AlertVolume] = ()
    day_ids: Sequence[int] = ()  # the stored days that were added up
    last_measurement: int = 0  # whose rules judged them

    @property
    def whole(self) -> dict[str, Result]:
        return {result.feature: result for result in self.results if not result.segment}

    @property
    def status(self) -> Status:
        return worst(result.verdict.status for result in self.whole.values()) or Status.NO_DATA


class Breach(NamedTuple):
    """A result whose working the pack shows, and the days that it covers."""

    result: Result
    period: Period


@dataclass
class ModelPack:
    """What the pack shows about one model."""

    model: Model
    due: list[date]  # the days that should have been measured
    done: list[date]  # those of them that were measured in full
    parts: list[SummedDays]  # one for each baseline that was used
    alerts: list[Alert]  # those seen on some day of the period
    previous: "ModelPack | None" = None  # the same for the period before
    # These two are by feature: every night's status and PSI, and the night of its worst breach.
    daily: dict[str, dict[date, tuple[Status, float | None]]] = field(default_factory=dict)
    worst_nights: dict[str, tuple[date, Result]] = field(default_factory=dict)
    signals: list[Status] = field(
        default_factory=list
    )  # on its own nights, in any segment or check
    not_yet_due: list[date] = field(default_factory=list)  # when the pack was made
    recent_volumes: VolumesByPeriod = field(default_factory=dict)
    outcomes: OutcomeView | None = None

    @property
    def summed_status(self) -> str:
        return worst(part.status for part in self.parts) or NOT_MEASURED

    @property
    def status(self) -> str:
        """A short breach, an unmonitored feature or a missed night can vanish in summed counts."""
        seen = {*self.worst_daily.values(), *(part.status for part in self.parts)}
        everything = {*seen, *self.signals}
        for status in BREACHES:
            if status in everything:
                return status
        if not self.parts:
            return NOT_MEASURED
        if self.missed:
            return "incomplete"
        has_problems = any(alert.key.kind is not DRIFT for alert in self.alerts)
        return Status.WARNING if has_problems else worst(filter(None, seen)) or NOT_MEASURED

    @cached_property
    def results(self) -> dict[str, Result]:
        return self.parts[-1].whole if self.parts else {}

    @cached_property
    def previous_results(self) -> dict[str, Result]:
        return self.previous.results if self.previous else {}

    @cached_property
    def worst_daily(self) -> dict[str, Status | None]:
        return {name: worst(s for s, _ in days.values()) for name, days in self.daily.items()}

    @property
    def missed(self) -> list[str]:
        days, calendar = set(self.due) - set(self.done), self.model.calendar
        if not calendar.is_daily:
            return list(map(calendar.name, sorted(days)))
        return list(map(str, consecutive(days, len(self.due))))

    @property
    def alert_volumes(self) -> list[VolumeLine]:
        volumes = self.parts[-1].alert_volumes if self.parts else ()
        return [VolumeLine(volume, self.recent_volumes) for volume in volumes]

    @property
    def score(self) -> str | None:
        return next(filter(self.model.is_score, self.daily), None)

    @cached_property
    def features(self) -> list[str]:
        """The score, then the worst first."""

        def order(name: str) -> tuple[bool, int, float, float]:
            is_feature, importance = self.model.rank(name)
            psi = self.results[name].verdict.psi if name in self.results else None
            breached = (
                self.worst_nights[name][1].verdict.status.rank
                if name in self.worst_nights
                else len(Status)
            )
            return is_feature, breached, importance, -(psi or 0)

        return sorted(self.daily, key=order)

    @cached_property
    def shown(self) -> list[str]:
        """The features that get a row in the heat map."""
        calm = [name for name in self.features if self.worst_daily[name] is Status.STABLE]
        hidden = set(calm[STABLE_ROWS:]) - {breach.result.feature for breach in self.breaches}
        return [name for name in self.features if name not in hidden]

    @property
    def only_named(self) -> list[str]:
        return sorted(set(self.features) - set(self.shown))

    @property
    def rules_used(self) -> list[tuple[Rules, list[str]]]:
        """Each set of rules with the features that used it, the commonest first."""
        features = defaultdict(list)
        for name, result in self.results.items():
            features[result.rules].append(name)
        return sorted(features.items(), key=lambda item: -len(item[1]))

    @cached_property
    def breaches(self) -> list[Breach]:
        """The whole range where that is in breach; otherwise the feature's worst night."""
        found = []
        for name in self.features:
            if name in self.results and self.results[name].verdict.status.is_breach:
                found.append(Breach(self.results[name], self.parts[-1].period))
            elif name in self.worst_nights:
                day, result = self.worst_nights[name]
                found.append(Breach(result, self.model.period(day)))
        return found

    @property
    def segment_breaches(self) -> list[Result]:
        results = self.parts[-1].results if self.parts else []
        return [r for r in results if r.segment and r.verdict.status.is_breach]

    def heat(self, feature: str, columns: Sequence[Period]) -> list[str]:
        """Return the worst status in each column of a feature's row in the heat map."""
        days, cells = self.daily[feature], []
        for column in columns:
            ends, due = self._ends_in(column)
            status = worst([days[day][0] for day in ends if day in days])
            is_missed = status in (None, Status.STABLE) and not days.keys() >= due
            cells.append("missed" if is_missed else status or "idle")
        return cells

    def _ends_in(self, column: Period) -> tuple[set[date], set[date]]:
        """Return the last day of each step that a column touches, and those that were due."""
        if column not in self._column_ends:
            ends = {self.model.calendar.step(day).end for day in column.days()}
            self._column_ends[column] = ends, ends.intersection(self.due)
        return self._column_ends[column]

    @cached_property
    def _column_ends(self) -> dict[Period, tuple[set[date], set[date]]]:
        return {}
