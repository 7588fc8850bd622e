"""Work out, from some days' counts, how many cases each of the score's cut-offs raised."""

from collections.abc import Mapping
from datetime import date
from statistics import fmean
from typing import cast

from psi_jobs.domain.alert_volumes import AlertVolume
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.bins import Cells
from psi_jobs.domain.calendar import Calendar
from psi_jobs.domain.counts import Counts, add_feature_counts, counts_of, rows_in
from psi_jobs.domain.names import find_name
from psi_jobs.stats.volume import rows_by_step


def alert_volumes(
    baseline: Baseline, score: str | None, calendar: Calendar, days: Mapping[date, Counts]
) -> list[AlertVolume]:
    """There are none unless the score has a cut-off, and rows on some of the days."""
    name = find_name(score or "", baseline.features)
    bins = baseline.features[name].bins if name else None
    if not (name and bins and bins.cutoffs):
        return []
    found = {day: counts_of(counts, name) for day, counts in days.items()}
    scored = {day: cells for day, cells in found.items() if cells and rows_in(cells)}
    if not scored:
        return []
    before = cast(Cells, counts_of(baseline.counts, name))
    after = cast(Cells, add_feature_counts(list(scored.values())))
    # A baseline keeps its table's rows by day. In a log, only some of those are the score's.
    baseline_steps = rows_by_step(calendar, baseline.daily_rows).values()
    step_share = fmean(baseline_steps) / baseline.rows if baseline_steps else None
    return [
        AlertVolume(
            score=name,
            cutoff=cutoff,
            cadence=calendar.cadence,
            cases=bins.rows_between(after, cutoff),
            rows=sum(after),
            steps=len(set(map(calendar.step, scored))),
            baseline_cases=bins.rows_between(before, cutoff),
            baseline_rows=sum(before),
            baseline_rate=step_share and step_share * bins.rows_between(before, cutoff),
        )
        for cutoff, upper_bound in bins.cutoffs
        if upper_bound is None
    ]
