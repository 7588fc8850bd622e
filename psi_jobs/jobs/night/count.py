"""Step 2: count, in the warehouse, the days that history lacks or that have changed."""

import logging
from collections import ChainMap
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import NamedTuple, cast

from psi_jobs.checks.columns import match_columns
from psi_jobs.checks.evidence import Observations, ObservedOutcomes, UndatedRows
from psi_jobs.config.model import Model
from psi_jobs.domain.baseline import Baseline, Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import WHOLE, Counts, SegmentCounts, agrees_with, has_segments
from psi_jobs.domain.names import find_name
from psi_jobs.domain.periods import DAY, FIRST_PLAUSIBLE_DAY, Period, consecutive
from psi_jobs.domain.problems import AlertKey, Failure, Gap, Problem
from psi_jobs.errors import PsiError
from psi_jobs.history import codec
from psi_jobs.jobs.night.past import StoredDays
from psi_jobs.jobs.night.purges import is_purged
from psi_jobs.warehouse.counting import count_days, days_a_scan, rows_outside
from psi_jobs.warehouse.source import Source
from psi_jobs.warehouse.wanted import Counting

log = logging.getLogger(__name__)

PLAUSIBLE_DAYS_AHEAD = 366


@dataclass(frozen=True)
class CountedDays:
    """The stored days, together with those that were counted just now."""

    stored: StoredDays
    fresh: Mapping[date, Counts]  # only those that history lacks, or has with other counts
    columns: Mapping[str, ColumnType]
    problems: Mapping[date, Problem]
    undated: Mapping[date, UndatedRows] = field(default_factory=dict)
    purged: Collection[date] = ()
    outcomes: ObservedOutcomes | None = None

    @property
    def baseline(self) -> Baseline:
        return self.stored.baseline

    @cached_property
    def observations(self) -> Observations:
        counts = ChainMap(dict(self.fresh), cast(dict[date, Counts], self.stored.counts))
        fresh_rows = {day: counts[WHOLE].rows for day, counts in self.fresh.items()}
        rows, baseline_days = {**self.stored.rows, **fresh_rows}, self.stored.baseline_days
        return Observations(
            counts, rows, self.columns, self.problems, self.undated, baseline_days, self.outcomes
        )


class Scan(NamedTuple):
    """The counts of a run of days, and the problem, if any, that left out their segments."""

    counts: dict[date, Counts]
    problem: Problem | None = None


def count_needed_days(
    source: Source,
    model: Model,
    stored: StoredDays,
    columns: Mapping[str, ColumnType],
    ends: Iterable[date],
    recount: Collection[date],
    tonight: Collection[date] = (),
    context: Collection[date] = (),
) -> CountedDays:
    """Count what the periods ending on `ends` lack, and those of their days that are in `recount`.

    Also count the `context` days, which later days are pooled with. A purged day keeps its counts.
    """
    features = match_columns(model, stored.baseline, columns).countable
    needed = {day for end in ends for day in model.period(end).days()}
    wanted = {day for day in needed if day in recount or stored.lacks(day, features)}
    fresh: dict[date, Counts] = {}
    problems: dict[date, Problem] = {}
    purged = set()
    for period in consecutive({*wanted, *context}, days_a_scan(stored.baseline)):
        log.info("%s: counting %s", model.name, period)
        scan = scan_days(source, stored.baseline, features, period)
        for day, counts in scan.counts.items():
            if is_purged(source, stored, day, counts[WHOLE].rows, day in tonight):
                log.info("%s: the warehouse has purged %s, in whole or in part", model.name, day)
                purged.add(day)
                if day in stored.headers or day not in needed:
                    continue
            if changed := _if_changed(stored, day, counts, is_past=day not in tonight):
                fresh[day] = changed
        if scan.problem:
            problems |= dict.fromkeys(period.days(), scan.problem)
    return CountedDays(stored, fresh, columns, problems, purged=purged)


def _if_changed(stored: StoredDays, day: date, counts: Counts, is_past: bool) -> Counts | None:
    """On a past day, what can no longer be counted keeps the counts that it had."""
    if day not in stored.headers:
        return counts
    if codec.digest(counts) == stored.headers[day].digest:
        return None
    if not is_past:
        return counts
    old = stored.counts[day]
    merged = {
        name: SegmentCounts(part.rows, old.get(name, SegmentCounts()).features | part.features)
        for name, part in counts.items()
    }
    has_no_more = counts[WHOLE].features.keys() <= old[WHOLE].features.keys()
    same_segments = not has_segments(counts) or counts.keys() == old.keys()
    return None if has_no_more and same_segments and agrees_with(old, counts) else merged


def count_undated(source: Source, baseline: Baseline, latest_day: date) -> int:
    """Count the rows whose time is NULL, or so far from the present that it is a filler."""
    first = min(FIRST_PLAUSIBLE_DAY, baseline.period.start if baseline.period else date.max)
    return rows_outside(source, Period(first, latest_day + PLAUSIBLE_DAYS_AHEAD * DAY))


def scan_days(
    source: Source, baseline: Baseline, features: Mapping[str, Feature], period: Period
) -> Scan:
    """Count each day of the period.

    Trouble with a segment column must not stop the whole population from being measured.
    """
    counting = Counting.on(baseline, features)
    if gone := [name for name in baseline.segments if not find_name(name, source.columns)]:
        message = f"The segment column {gone[0]} is no longer there."
        problem = Problem(AlertKey(Failure.SEGMENTS_FAILED), message)
    else:
        try:
            return Scan(count_days(source, counting, period))
        except PsiError as error:
            if error.kind.policy.gap is not Gap.SEGMENTS:
                raise
            problem = error.problem
    return Scan(count_days(source, counting._replace(segments=()), period), problem)
