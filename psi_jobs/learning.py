"""Learn what is usual for a model from a run of its days. Nothing here reads or writes."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np

from psi_jobs.checks import cutoffs, logging_rate, out_of_range, rare_flags
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.counts import (
    WHOLE,
    Counts,
    FeatureCounts,
    add_feature_counts,
    counts_of,
    rows_in,
)
from psi_jobs.domain.periods import Period
from psi_jobs.domain.usual import LearntFrom, Usual, UsualPsi, UsualShare
from psi_jobs.stats.grid import grids
from psi_jobs.stats.limits import learn_limits
from psi_jobs.stats.repeats import Part, learn_chances
from psi_jobs.stats.share_limits import learn_share_limits

RESTING_SHARE = 0.25  # of a weekday's days, on which a segment has no rows


def learn_usual(
    baseline: Baseline, counted: Mapping[date, Counts], source: LearntFrom, window_days: int
) -> Usual:
    scored = [day for day, counts in counted.items() if counts[WHOLE].rows]
    if not scored:
        return Usual(window_days=window_days)
    dates = Period(min(scored), max(scored)).days()
    days = [counted.get(day, {}) for day in dates]
    seen = set().union(*(counts[WHOLE].features for counts in days if counts))
    features = [name for name in baseline.features if name in seen]
    are_its_own = source is LearntFrom.BASELINE

    psi: dict[str, dict[str, UsualPsi]] = defaultdict(dict)
    aside: dict[str, dict[str, FeatureCounts]] = defaultdict(dict)
    for grid in grids(baseline, [(f, s) for f in features for s in baseline.counts], days):
        daily, whole = grid.of_days(days), grid.of(baseline.counts)
        learnt = learn_limits(grid, dates, daily, whole, are_its_own, window_days)
        for (feature, segment), limits in zip(grid.series, learnt, strict=True):
            psi[segment][feature] = limits
            if limits.set_aside and are_its_own:
                parts = [counted[day][segment].features[feature] for day in limits.set_aside]
                aside[segment][feature] = add_feature_counts(parts)
    shares = _learn_shares(baseline, features, days, window_days)
    resting = _resting_weekdays(baseline, {day: counted[day] for day in scored})
    repeats = _learn_repeats(baseline, features, counted)
    logged = logging_rate.learn_rates(baseline.counts, features, days)
    return Usual(source, window_days, dict(psi), dict(aside), shares, resting, repeats, logged)


def _learn_repeats(
    baseline: Baseline, features: Sequence[str], days: Mapping[date, Counts]
) -> dict[str, dict[str, list[float]]]:
    repeats = {segment: {"": learn_chances(Part(segment), days)} for segment in baseline.counts}
    repeats[WHOLE] |= {name: learn_chances(Part(WHOLE, name), days) for name in features}
    return repeats


def _learn_shares(
    baseline: Baseline, features: Sequence[str], days: Sequence[Counts], window_days: int
) -> dict[str, dict[str, UsualShare]]:
    keys, tallies = [], []
    for name in features:
        daily = [counts_of(counts, name) for counts in days]
        for check in (cutoffs, rare_flags, out_of_range):
            watched = check.watched_shares(
                baseline.features[name], baseline.counts[WHOLE].features[name]
            )
            for label, share_of in watched.items():
                keys.append((name, label))
                tallies.append([share_of(c) if c and rows_in(c) else (0, 0) for c in daily])
    shares: dict[str, dict[str, UsualShare]] = defaultdict(dict)
    if keys:
        learnt = learn_share_limits(np.array(tallies, float).swapaxes(0, 1), window_days)
        for (name, label), usual in zip(keys, learnt, strict=True):
            if usual:
                shares[name][label] = usual
    return dict(shares)


def _resting_weekdays(baseline: Baseline, days: Mapping[date, Counts]) -> dict[str, list[int]]:
    weekdays = Counter(day.weekday() for day in days)
    resting = {}
    for segment in baseline.counts:
        absent = Counter(day.weekday() for day, counts in days.items() if segment not in counts)
        if often := [w for w in sorted(absent) if absent[w] >= RESTING_SHARE * weekdays[w]]:
            resting[segment] = often
    return resting
