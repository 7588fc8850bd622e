"""A result against the days just before it, which tells a new change from an old one."""

from collections.abc import Iterable
from typing import NamedTuple

from psi_jobs.config.model import Model
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.counts import (
    WHOLE,
    Counts,
    add_counts,
    counts_of,
    has_segments,
)
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.domain.results import Result, Status, Verdict
from psi_jobs.domain.signals import MONTH_DAYS
from psi_jobs.history import days, usual
from psi_jobs.history.damage import DamagedRow
from psi_jobs.history.database import History
from psi_jobs.history.measurements import MeasurementHeader
from psi_jobs.stats.judge import judge


class RecentChange(NamedTuple):
    """The verdict that a result would get if the days before it were its baseline."""

    earlier: Period
    stored_days: int  # how many of those history has for this feature and segment
    verdict: Verdict


def recent_change(
    history: History, model: Model, baseline: Baseline, header: MeasurementHeader, result: Result
) -> RecentChange:
    eve = header.period_start - DAY
    earlier = Period.month_of(eve) if model.cadence == "monthly" else Period.ending(eve, MONTH_DAYS)
    try:
        before = _read(history, _day_ids(history, baseline, earlier), result)
        after = _read(history, header.count_ids, result)
    except DamagedRow as damage:  # the result's own working does not need that row
        return RecentChange(earlier, 0, Verdict(Status.ERROR, note=str(damage)))
    old, new = (counts_of(add_counts(s), result.feature, result.segment) for s in (before, after))
    verdict = judge(baseline.features[result.feature].bins_or_levels, old, new, result.rules)
    return RecentChange(earlier, len(before), verdict)


def _day_ids(history: History, baseline: Baseline, period: Period) -> list[int]:
    """Only its limits lead to a baseline's own days."""
    limits = usual.latest(history, baseline.id)
    learnt_from = days.by_id(history, limits.day_ids if limits else ())
    stored = {header.day: header for header in learnt_from} | days.during(history, baseline, period)
    return [stored[day].id for day in period.days() if day in stored]


def _read(history: History, day_ids: Iterable[int], result: Result) -> list[Counts]:
    """Leave out the days whose rows were counted without this feature, or without segments."""

    def serves(counts: Counts) -> bool:
        is_counted = bool(counts[WHOLE].features) and (has_segments(counts) or not result.segment)
        return is_counted or not counts[WHOLE].rows

    read = (days.read_counts(history, one, result.feature) for one in day_ids)
    return list(filter(serves, read))
