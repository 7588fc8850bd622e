"""What a check is given to look at."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple, cast

from psi_jobs.config.model import Model
from psi_jobs.domain.baseline import Baseline, Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import WHOLE, Counts, FeatureCounts, counts_of, rows_in
from psi_jobs.domain.outcomes import OutcomeBaseline, OutcomeDay, OutcomeReview
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import Problem
from psi_jobs.domain.results import Result
from psi_jobs.domain.signals import SignalBasis
from psi_jobs.domain.usual import UsualShare


class UndatedRows(NamedTuple):
    """How many of the table's rows are in no day, and how many were on the night before."""

    rows: int
    before: int | None


class ObservedOutcomes(NamedTuple):
    """The matured days that are needed tonight, and the outcomes to compare them with."""

    days: Mapping[date, OutcomeDay]
    baseline: OutcomeBaseline
    failure: str | None = None  # why they could not be counted


@dataclass(frozen=True)
class Observations:
    """What is known of a model's recent days, from the warehouse and from history."""

    counts: Mapping[date, Counts]  # on the bins of the baseline in use
    rows: Mapping[date, int]  # under any baseline
    # What could be a feature in the warehouse now. It is empty if a long layout has no rows.
    columns: Mapping[str, ColumnType] = field(default_factory=dict)
    # Trouble that stopped part of a day from being counted.
    counting_problems: Mapping[date, Problem] = field(default_factory=dict)
    undated: Mapping[date, UndatedRows] = field(default_factory=dict)  # on tonight's day only
    # The baseline's own last days, while they are recent enough to have been copied.
    baseline_days: Mapping[date, Counts] = field(default_factory=dict)
    outcomes: ObservedOutcomes | None = None

    @property
    def known_days(self) -> Mapping[date, Counts]:
        """The counts of the nights and of the baseline's last days. Each is read when asked for."""
        return ChainMap(*cast(list[dict[date, Counts]], [self.counts, self.baseline_days]))

    def rows_during(self, period: Period) -> int:
        return sum(self.rows[day] for day in period.days())

    def known_during(self, period: Period) -> dict[date, Counts]:
        known = self.known_days
        return {day: known[day] for day in period.days() if day in known}

    def days_of(self, feature: str, segment: str, period: Period) -> dict[date, FeatureCounts]:
        """Return a feature's counts on each day of the period that had any, oldest first."""
        found = {
            day: counts_of(self.counts[day], feature, segment)
            for day in period.days()
            if day in self.counts
        }
        return {day: counts for day, counts in found.items() if counts and rows_in(counts)}


@dataclass(frozen=True)
class Evidence:
    """One model's period, counted and judged."""

    model: Model
    baseline: Baseline
    period: Period
    current: Counts  # the sum of the period's days
    results: Sequence[Result]
    features: Sequence[str]  # those that are monitored, and that no check has found unmeasured
    observed: Observations
    basis: SignalBasis
    outcomes: OutcomeReview | None = None

    @property
    def rows(self) -> int:
        return self.current[WHOLE].rows

    @property
    def newest(self) -> Counts:
        """What the period before did not have: a window's last day, or a whole week or month."""
        return (
            self.observed.counts[self.period.end] if self.model.calendar.is_daily else self.current
        )

    @property
    def when(self) -> str:
        """The words for `newest`, such as "on 2026-03-31" or "in March 2026"."""
        return self.model.calendar.when(self.period.end)

    def usual_share(self, feature: str, name: str) -> UsualShare | None:
        """Return the limits of a share that a check's `watched_shares` names."""
        return self.baseline.usual.shares.get(feature, {}).get(name)

    def counted_features(self) -> Iterator[tuple[Feature, FeatureCounts, FeatureCounts]]:
        """Yield each feature that has rows, with its counts in the baseline and in the period."""
        before, after = self.baseline.counts[WHOLE].features, self.current[WHOLE].features
        for name in self.features:
            if rows_in(after.get(name)):
                yield self.baseline.features[name], before[name], after[name]
