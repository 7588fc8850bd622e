"""Which days' outcomes are judged, and whether they fell. docs/outcomes.md has the rules."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import partial
from statistics import fmean, variance
from typing import NamedTuple

from psi_jobs.domain.bins import NumericBins
from psi_jobs.domain.calendar import Calendar
from psi_jobs.domain.outcomes import (
    Fall,
    OutcomeBaseline,
    OutcomeBasis,
    OutcomeCounts,
    OutcomeReview,
    add_outcomes,
)
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.domain.signals import MONTH_DAYS, WEEK_DAYS
from psi_jobs.stats.noise import chi2_critical
from psi_jobs.stats.performance import Estimate, conversion, performance, ranking

GINI, KS = "Gini", "KS"
LEAST_CASES = 10  # for a figure to be judged. For Gini and KS, so many of each outcome
LEAST_RUNS = 3  # of the baseline's weeks or months, to show how much those differ
USUAL_DEVIATIONS = 3


class _Allowance(NamedTuple):
    """Two shares of the baseline's figure."""

    least: float  # a smaller drop is never a fall, however many cases there are
    most: float  # no more is excused, however much the baseline's weeks differ


IN_CONVERSION, IN_RANKING = _Allowance(0.2, 1 / 3), _Allowance(0.1, 0.2)


def matured_days(calendar: Calendar, matures_days: int, end: date, after: date) -> Period | None:
    """Return the days to judge with the period that ends on `end`. They all come `after` a day."""

    def last_matured(day: date) -> date:
        return calendar.last_end(day - matures_days * DAY)

    last = last_matured(end)
    first = calendar.step(last - (MONTH_DAYS - 1) * DAY).start
    # Two months can mature within one, and neither may be passed over.
    first = min(first, last_matured(calendar.step(end).start - DAY) + DAY)
    return Period(max(first, after + DAY), last) if last > after else None


def review_outcomes(
    bins: NumericBins,
    days: Mapping[date, OutcomeCounts],
    baseline: OutcomeBaseline,
    basis: OutcomeBasis,
) -> OutcomeReview:
    period, current = Period(min(days), max(days)), add_outcomes(days.values())
    if not baseline.days:
        alone = performance(bins, current)
        return OutcomeReview(period, alone, None, baseline.source, False, [], basis)
    before = add_outcomes(baseline.days.values())
    is_reversed = is_reversed_in(bins, before)
    figures_of = partial(_figures, bins, is_reversed, _riskiest_band(bins, before, is_reversed))
    old, new = figures_of(before), figures_of(current)
    runs = _runs(baseline.days, Calendar(basis.cadence), period)
    of_runs = list(map(figures_of, runs))
    judged = [name for name in old if name in new and old[name].value > 0]
    alpha = basis.significance and basis.significance / max(len(judged), 1)
    falls = []
    for name in judged:
        is_share, usual = name not in (GINI, KS), [run[name] for run in of_runs if name in run]
        least, most = (
            part * old[name].value for part in (IN_CONVERSION if is_share else IN_RANKING)
        )
        chance = _drop_by_chance(old[name], new[name], alpha)
        drop = max(least, math.hypot(chance, min(_spread(usual), most)))
        if new[name].value < (floor := old[name].value - drop):
            falls.append(Fall(name, is_share, old[name].value, new[name].value, floor))
    now, then = (performance(bins, counts, is_reversed) for counts in (current, before))
    return OutcomeReview(period, now, then, baseline.source, bool(judged), falls, basis)


def is_reversed_in(bins: NumericBins, baseline: OutcomeCounts) -> bool:
    """Say whether low scores were the risky ones, as on a credit scorecard."""
    ranked = ranking(bins, baseline)
    return ranked is not None and ranked.gini.value < 0


def _riskiest_band(bins: NumericBins, baseline: OutcomeCounts, is_reversed: bool) -> int:
    """Return its position. The outermost bands may be empty, as over a score's greatest value."""
    bands = performance(bins, baseline).bands[: bins.range_count]
    in_use = [at for at, band in enumerate(bands) if band.investigated >= LEAST_CASES] or [0]
    return in_use[0 if is_reversed else -1]


def _figures(
    bins: NumericBins, is_reversed: bool, riskiest: int, counts: OutcomeCounts
) -> dict[str, Estimate]:
    """Return the figures that are watched and have enough cases, by the words for them."""
    found = performance(bins, counts, is_reversed)
    figures = {f"Conversion {band.label}": conversion(band) for band in found.cutoffs}
    if is_reversed or not found.cutoffs:
        band = found.bands[riskiest]
        figures[f"Conversion in the riskiest band ({band.label})"] = conversion(band)
    figures["Conversion of all cases"] = conversion(found.whole)
    if ranked := ranking(bins, counts, is_reversed):
        figures |= {GINI: ranked.gini, KS: ranked.ks}
    return {name: one for name, one in figures.items() if one and one.cases >= LEAST_CASES}


def _runs(
    days: Mapping[date, OutcomeCounts], calendar: Calendar, judged: Period
) -> Iterator[OutcomeCounts]:
    """Yield the baseline's months or weeks, or runs as short as the days that are judged."""
    length, last = min(WEEK_DAYS, judged.length), max(days)
    runs = defaultdict(list)
    for day, counts in days.items():
        run = (last - day).days // length if calendar.is_daily else calendar.step(day)
        runs[run].append(counts)
    return map(add_outcomes, runs.values())


def _drop_by_chance(old: Estimate, new: Estimate, alpha: float | None) -> float:
    # A figure that has fallen to 0 has no variance of its own, so the baseline's is scaled to it.
    of_both = old.variance + max(new.variance, old.variance * old.cases / new.cases)
    return math.sqrt(chi2_critical(alpha, 1) * of_both) if alpha else 0.0


def _spread(runs: Sequence[Estimate]) -> float:
    """Return how far the baseline's weeks or months stray, beyond what chance explains."""
    if len(runs) < LEAST_RUNS:
        return 0.0
    beyond_chance = variance(run.value for run in runs) - fmean(run.variance for run in runs)
    return USUAL_DEVIATIONS * math.sqrt(max(beyond_chance, 0))
