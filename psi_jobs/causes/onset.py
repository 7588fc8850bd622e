"""Find when a breach began, and whether it came at once or grew."""

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from psi_jobs.domain.bins import NumericBins
from psi_jobs.domain.causes import Pace
from psi_jobs.domain.counts import FeatureCounts, add_feature_counts, rows_in
from psi_jobs.domain.level_bins import LevelBins
from psi_jobs.domain.method import Rules
from psi_jobs.domain.periods import Period
from psi_jobs.stats.judge import judge

SEARCHED_DAYS = 14  # how far back into a window the start of a breach is looked for
DAYS_BEFORE_A_STEP = 3  # each day is compared with this many before it
DAYS_NEEDED = SEARCHED_DAYS + DAYS_BEFORE_A_STEP


class Onset(NamedTuple):
    """How a breach came about, and its first day."""

    pace: Pace
    day: date


def find_onset(
    bins: NumericBins | LevelBins | None,
    baseline: FeatureCounts,
    days: Mapping[date, FeatureCounts],
    period: Period,
) -> Onset:
    """Date the breach in `period`, from the feature's counts on its recent `days`.

    A breach is sudden if one day's step from the days before it makes half of the drift.
    """

    def psi_beyond_noise(before: FeatureCounts, after: FeatureCounts) -> float:
        verdict = judge(bins, before, after, Rules())
        noise = (len(verdict.bins) - 1) * (1 / verdict.baseline_rows + 1 / verdict.current_rows)
        return (verdict.psi or 0.0) - noise

    scored = sorted(day for day in days if day <= period.end and rows_in(days[day]))
    earliest = max(period.start, Period.ending(period.end, SEARCHED_DAYS).start)
    steps = {}
    for at, day in enumerate(scored):
        if at and day >= earliest:
            days_before = scored[max(0, at - DAYS_BEFORE_A_STEP) : at]
            before = add_feature_counts([days[earlier] for earlier in days_before])
            steps[day] = psi_beyond_noise(before, days[day])
    if not steps:
        return Onset(Pace.UNKNOWN, period.end)
    drift = psi_beyond_noise(baseline, days[scored[-1]])
    steepest = max(steps, key=steps.__getitem__)
    if steps[steepest] >= drift / 2:
        return Onset(Pace.SUDDEN, steepest)
    # With no step, drift that is older than the stored days cannot be called gradual.
    grew = psi_beyond_noise(baseline, days[scored[0]]) < 0.8 * drift
    return Onset(Pace.GRADUAL if grew else Pace.UNKNOWN, period.end)
