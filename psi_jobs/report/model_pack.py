"""One model's part of the monitoring pack."""

import math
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
from psi_jobs.domain.ratings import Rating
from psi_jobs.domain.results import BREACHES, Result, Status, worst
from psi_jobs.phrases import listing
from psi_jobs.report.alert_volumes import VolumeLine, VolumesByPeriod
from psi_jobs.report.outcomes import OutcomeView
from psi_jobs.report.ratings import Assessment

STABLE_ROWS = 60  # beyond these, features that were stable every day are only named
LEAST_HEAT_ROWS, MOST_HEAT_ROWS = 8, 30
MOST_BIN_TABLES = 2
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
    previous: ModelPack | None = None  # the same for the period before
    # These two are by feature: every night's status and PSI, and the night of its worst breach.
    daily: dict[str, dict[date, tuple[Status, float | None]]] = field(default_factory=dict)
    worst_nights: dict[str, tuple[date, Result]] = field(default_factory=dict)
    signals: list[Status] = field(
        default_factory=list
    )  # on its own nights, in any segment or check
    not_yet_due: list[date] = field(default_factory=list)  # when the pack was made
    recent_volumes: VolumesByPeriod = field(default_factory=dict)
    outcomes: OutcomeView | None = None
    measurement_ids: dict[date, int] = field(default_factory=dict)
    assessment: Assessment = field(default_factory=Assessment)
    earlier_ratings: dict[Period, Rating | None] = field(default_factory=dict)  # by month
    is_damaged: bool = False

    @property
    def rating(self) -> Rating:
        return self.assessment.rating

    @property
    def reason(self) -> str:
        """A breach of the sum that raised no signal earns no points, but it must not go unsaid."""
        if self.is_damaged:
            return "Its history cannot be read. Run psi-jobs verify."
        if self.not_yet_due and not self.parts:
            return f"Not yet due: {self.model.calendar.name(self.not_yet_due[0])}."
        found = {finding.subject.feature for finding in self.assessment.findings}
        summed = (name for name, one in self.results.items() if one.verdict.status.is_breach)
        unsaid = [name for name in summed if name not in found]
        note = f" In breach on summed counts: {listing(unsaid, 2)}." if unsaid else ""
        return self.assessment.reason + note

    @property
    def rank(self) -> tuple[int, int, float, int, str]:
        """A sort key that puts the worst first, and among equals the lowest tier."""
        assessment, tier = self.assessment, self.model.tier
        by_tier = math.inf if tier is None else tier
        findings = len(assessment.findings)
        return self.rating.rank, -assessment.points, by_tier, -findings, self.model.name

    @cached_property
    def heat_rows(self) -> list[str]:
        """The score, the findings and the other breaches, filled up with calm features."""
        found = (finding.subject.feature for finding in self.assessment.findings)
        notable = dict.fromkeys([self.score or "", *found, *self.worst_nights])
        rows = [name for name in notable | dict.fromkeys(self.features) if name in self.daily]
        return rows[: min(MOST_HEAT_ROWS, max(LEAST_HEAT_ROWS, len(notable)))]

    @property
    def other_results(self) -> list[Result]:
        """The summed results of the features that have no row, the worst first."""
        others = (result for name, result in self.results.items() if name not in self.heat_rows)
        return sorted(others, key=lambda result: result.verdict.rank)

    @property
    def workings(self) -> list[Breach]:
        """The breaches whose bins are shown: those of the worst findings, or else of the sum."""
        breaches = {breach.result.feature: breach for breach in self.breaches}
        found = (finding.subject.feature for finding in self.assessment.findings)
        summed = (name for name, one in self.results.items() if one.verdict.status.is_breach)
        names = dict.fromkeys([*found, *summed])
        return [breaches[name] for name in names if name in breaches][:MOST_BIN_TABLES]

    def summed(self, feature: str, segment: str) -> Result | None:
        return self._summed.get((feature, segment))

    @cached_property
    def _summed(self) -> dict[tuple[str, str], Result]:
        return {(r.feature, r.segment): r for part in self.parts[-1:] for r in part.results}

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
        """The rows of the heat map in release 1.0's template, of which teams have copies."""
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
