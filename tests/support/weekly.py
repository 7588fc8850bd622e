"""Counts of one feature, `c`, on made-up days. The baseline ends on day 0, a Saturday."""

from dataclasses import replace

import numpy as np

from psi_jobs.checks.evidence import Observations
from psi_jobs.domain.counts import WHOLE, add_counts
from psi_jobs.domain.usual import LearntFrom
from psi_jobs.evaluation import evaluate_period
from psi_jobs.learning import learn_usual
from tests.support.bank import day
from tests.support.builders import baseline, counts, levels, model

ROWS = 20_000


def is_weekend(number):
    return day(number).weekday() >= 5


def with_share(share):
    """Return a day on which level `b` has this share of the rows."""
    return counts(c=levels(a=ROWS - round(share * ROWS), b=round(share * ROWS)))


def steady(number):
    return 0.3 + np.random.default_rng(1_000 + number).normal(0, 0.004)


def weekly(number):
    """Each weekend is a warning, with a PSI near 0.16."""
    return steady(number) + 0.28 * is_weekend(number)


def learnt(day_of, days=91, window_days=1):
    own = {day(number): day_of(number) for number in range(1 - days, 1)}
    rows = {when: counted[WHOLE].rows for when, counted in own.items()}
    frozen = baseline(add_counts(own.values()), daily_rows=rows)
    return replace(frozen, usual=learn_usual(frozen, own, LearntFrom.BASELINE, window_days))


def nights(frozen, days, **settings):
    """Evaluate each of `days`, which are the counts of day 1, day 2 and so on."""
    by_day = {day(number): counted for number, counted in enumerate(days, 1)}
    observed = Observations(by_day, {when: found[WHOLE].rows for when, found in by_day.items()})
    settled = model(**settings)
    ends = list(by_day)[settled.window_days - 1 :]
    return [evaluate_period(settled, frozen, observed, end) for end in ends]
