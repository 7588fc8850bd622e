"""Check that a log has each feature for as many of its cases as usual.

In the long layout a case without a value has no row, and so is in no bin.
"""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median_high

import numpy as np

from psi_jobs.checks.evidence import Evidence
from psi_jobs.domain.counts import WHOLE, Counts, counts_of, rows_in
from psi_jobs.domain.problems import AlertKey, Kind, Policy, Problem, Scope
from psi_jobs.domain.usual import LEAST_DAYS, Band, LearntFrom
from psi_jobs.phrases import percent
from psi_jobs.stats.noise import Share, adjusted_alpha, shares_differ
from psi_jobs.stats.share_limits import SHARE_TAIL

LEAST_TOLERANCE = 1.1
TOLERANCE_UNLEARNT = 1.5


class Kinds(Kind):
    """The problems that this check finds."""

    LOGGING_RATE = (
        "logging_rate",
        Policy(
            "Not logged as usual",
            Scope.ROWS,
            "Check why the model gets or logs this input for other cases than before.",
            hides_change=True,
        ),
    )


def find_problems(evidence: Evidence) -> Iterator[Problem]:
    if not evidence.model.long:
        return
    baseline, day = evidence.baseline, evidence.period.end
    counts, usual = evidence.newest, baseline.usual
    tolerance = TOLERANCE_UNLEARNT if usual.source is LearntFrom.NOTHING else LEAST_TOLERANCE
    alpha = adjusted_alpha(evidence.model.significance, len(evidence.features))
    before = _rows(baseline.counts, evidence.features)
    for name, rate in _rates(before, _rows(counts, evidence.features)).items():
        low, high = usual.logged.get(name, (1, 1))
        if min(low, 1 / tolerance) <= rate <= max(high, tolerance):
            continue
        rows, others = rows_in(counts_of(counts, name)), sum(before.values()) - before[name]
        others_now = round(others * rows / rate / before[name])
        shares = Share(before[name], before[name] + others), Share(rows, rows + others_now)
        is_holiday = evidence.model.calendar.is_daily and evidence.model.is_holiday(day)
        is_excused = name in usual.logged and is_holiday
        message = (
            f"Beside the other features, {name} has {percent(rate)} of its usual rows "
            f"{evidence.when}: {rows:,}, where about {rows / rate:,.0f} were expected."
        )
        is_certain = shares_differ(*shares, alpha) and not is_excused
        yield Problem(AlertKey(Kinds.LOGGING_RATE, name), message, is_certain)


def learn_rates(
    baseline: Counts, features: Sequence[str], days: Sequence[Counts]
) -> dict[str, Band]:
    """Return the limits of each feature whose rate varies. As for shares, they are twice as far."""
    before = _rows(baseline, features)
    if set(before.values()) == {baseline[WHOLE].rows} and all(map(_is_wide, days)):
        return {}
    daily = [_rates(before, _rows(counts, features)) for counts in days]
    limits = {}
    for name in features:
        rates = [of_day[name] for of_day in daily if name in of_day]
        if len(rates) >= LEAST_DAYS:
            low, high = (np.quantile(rates, [SHARE_TAIL, 1 - SHARE_TAIL]) ** 2).tolist()
            if low < 1 / LEAST_TOLERANCE or high > LEAST_TOLERANCE:
                limits[name] = low, high
    return limits


def _is_wide(counts: Counts) -> bool:
    whole = counts.get(WHOLE)
    return whole is None or rows_in(next(iter(whole.features.values()), None)) == whole.rows


def _rows(counts: Counts, features: Sequence[str]) -> dict[str, int]:
    found = {name: rows_in(counts_of(counts, name)) for name in features}
    return {name: rows for name, rows in found.items() if rows}


def _rates(before: Mapping[str, int], after: Mapping[str, int]) -> dict[str, float]:
    """Return each feature's rows as a multiple of what the typical feature's would suggest."""
    growth = {name: rows / before[name] for name, rows in after.items() if name in before}
    typical = median_high(growth.values()) if growth else 1
    return {name: factor / typical for name, factor in growth.items()}
