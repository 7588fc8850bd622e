"""One model's days: what history has, what must be counted, and the measurement of a period."""

import logging
from collections.abc import Collection, Iterable
from datetime import date
from functools import cached_property

from psi_jobs.causes.onset import DAYS_NEEDED, Onset, find_onset
from psi_jobs.checks.columns import match_columns
from psi_jobs.checks.evidence import Observations
from psi_jobs.checks.volume import USUAL_DAYS
from psi_jobs.config.model import Model
from psi_jobs.domain.baseline import Baseline, Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import WHOLE, Counts, counts_of
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.names import find_name
from psi_jobs.domain.periods import DAY, Period, consecutive
from psi_jobs.domain.problems import AlertKey, Failure, Problem
from psi_jobs.errors import PsiError
from psi_jobs.evaluation import evaluate_period, monitored_rules
from psi_jobs.history import days as stored_days
from psi_jobs.history import measurements
from psi_jobs.history.database import History
from psi_jobs.history.days import CountedDay
from psi_jobs.warehouse.counting import count_days, rows_by_day
from psi_jobs.warehouse.source import Source

log = logging.getLogger(__name__)
DAYS_A_SCAN = 92
RESULTS_A_SCAN = 100_000  # days × segments × features, which bounds memory


class Ledger:
    def __init__(
        self, model: Model, history: History, source: Source, baseline: Baseline, ends: Period
    ) -> None:
        """`ends` holds the last day of every period that may be measured."""
        self.model, self.history, self.source, self.baseline = model, history, source, baseline
        self.rules = monitored_rules(model, baseline)
        self.reach = Period(model.period(ends.start).start, ends.end)
        self.days = stored_days.during(history, baseline, self.reach)
        before = Period(self.reach.start - USUAL_DAYS * DAY, ends.end)
        self.rows = stored_days.row_counts(history, model.name, before)
        self.features: dict[str, Feature] = {}
        self.columns: dict[str, ColumnType] = {}
        self.segment_failures: dict[date, Problem] = {}

    def inspect(self, period: Period) -> None:
        """Note which features can be counted, and what is wrong with the others."""
        self.columns = self.source.features(period)
        self.features = match_columns(self.model, self.baseline, self.columns).countable

    def changed(self, period: Period) -> set[date]:
        """Stored days whose row count differs now. A day that was purged keeps its counts."""
        stored = [day for day in period.days() if day in self.days]
        if not stored:
            return set()
        now = rows_by_day(self.source, Period(stored[0], stored[-1]))
        return {day for day in stored if now[day] and now[day] != self.days[day].rows}

    def is_stale(self, day: date) -> bool:
        """Whether the day is absent, or lacks a feature that can be counted now."""
        if day not in self.days:
            return True
        whole = self.days[day].counts[WHOLE]
        return bool(whole.rows) and not self.features.keys() <= whole.features.keys()

    def count(
        self, ends: Iterable[date], again: Collection[date] = (), may_empty: Collection[date] = ()
    ) -> None:
        """Count what the periods lack, and `again`. Only `may_empty` can lose all its rows."""
        needed = {day for end in ends for day in self.model.period(end).days()}
        wanted = {day for day in needed if day in again or self.is_stale(day)}
        for period in consecutive(wanted, days_a_scan(self.baseline)):
            log.info("%s: counting %s", self.model.name, period)
            for day, counts in self.count_period(period).items():
                fresh, stored = CountedDay.counted(day, counts), self.days.get(day)
                is_purged = stored and stored.rows and not fresh.rows and day not in may_empty
                if not (is_purged or (stored and stored.digest == fresh.digest)):
                    self.days[day] = fresh
        self.rows |= {day: own.rows for day, own in self.days.items()}

    def measure(self, day: date) -> Measurement | None:
        return evaluate_period(self.model, self.baseline, self.observed, day)

    @cached_property
    def observed(self) -> Observations:
        before = Period.ending(self.reach.start - DAY, DAYS_NEEDED)
        days = stored_days.during(self.history, self.baseline, before) | self.days
        counts = {day: counted.counts for day, counted in days.items()}
        return Observations(counts, self.rows, self.columns, self.segment_failures)

    def onset(self, key: AlertKey, day: date) -> Onset:
        before = counts_of(self.baseline.counts, key.feature, key.segment)
        assert before is not None
        days = self.observed.days_of(key.feature, key.segment, Period.ending(day, DAYS_NEEDED))
        bins = self.baseline.features[key.feature].bins
        return find_onset(bins, before, days, self.model.period(day))

    def store(self, measured: Iterable[Measurement]) -> None:
        """Call inside a transaction."""
        for day in self.days.values():
            if not day.id:
                stored_days.add(self.history, self.baseline, day)
        for measurement in measured:
            count_ids = [self.days[day].id for day in measurement.period.days()]
            measurements.add(self.history, measurement, count_ids)

    def count_period(self, period: Period) -> dict[date, Counts]:
        """Trouble with a segment column must not stop the whole population from being measured."""
        segments, known = self.baseline.segments, self.baseline.counts
        gone = [name for name in segments if not find_name(name, self.source.columns)]
        try:
            if gone:
                raise PsiError(
                    Failure.SEGMENTS_FAILED, f"The segment column {gone[0]} is no longer there."
                )
            return count_days(self.source, self.features, segments, period, known)
        except PsiError as error:
            if error.kind != Failure.SEGMENTS_FAILED:
                raise
            self.segment_failures |= dict.fromkeys(period.days(), error.problem)
        return count_days(self.source, self.features, (), period, known)


def days_a_scan(baseline: Baseline) -> int:
    results = len(baseline.counts) * len(baseline.features)
    return max(1, min(DAYS_A_SCAN, RESULTS_A_SCAN // results))
