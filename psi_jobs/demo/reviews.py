"""The demo's monthly model: each month's snapshot of the customers, and what came of it."""

from datetime import date

import numpy as np
import pandas as pd
from numpy.random import Generator

from psi_jobs.domain.calendar import Calendar
from psi_jobs.domain.periods import DAY, Period

MONTHLY = Calendar("monthly")
BASELINE_MONTHS = MEASURED_MONTHS = 6
CUSTOMERS = 20_000
REVIEWED_FROM = 30  # customers with a lower score are not investigated, but for a sample


def measured_months(last_night: date) -> Period:
    return MONTHLY.last_steps(MONTHLY.day_of(last_night), MEASURED_MONTHS)


def baseline_months(last_night: date) -> Period:
    return MONTHLY.last_steps(measured_months(last_night).start - DAY, BASELINE_MONTHS)


def snapshots(random: Generator, last_night: date, last_day: date) -> pd.DataFrame:
    """In the latest month to have matured, the scores were joined to the wrong customers."""
    misjoined = MONTHLY.step(MONTHLY.day_of(last_night)).start - DAY
    risk, turnover = random.normal(size=CUSTOMERS), random.lognormal(10, 1, CUSTOMERS)
    sector = random.choice(["retail", "trade", "property", "cash business"], CUSTOMERS)
    months = []
    for end in MONTHLY.ends(Period(baseline_months(last_night).start, last_day)):
        # Most customers are as they were a month ago.
        risk = 0.95 * risk + random.normal(0, np.sqrt(1 - 0.95**2), CUSTOMERS)
        has_moved = random.random(CUSTOMERS) < 0.05
        sector = np.where(has_moved, random.permutation(sector), sector)
        score = (100 / (1 + np.exp(1.2 - risk))).round(1)
        score = random.permutation(score) if end == misjoined else score
        is_investigated = (score >= REVIEWED_FROM) | (random.random(CUSTOMERS) < 0.1)
        is_upgraded = random.random(CUSTOMERS) < 1 / (1 + np.exp(3.6 - 1.2 * risk))
        columns = {
            "snapshot_month": int(f"{end:%Y%m}"),
            "review_score": score,
            "yearly_turnover": (turnover * random.lognormal(0, 0.1, CUSTOMERS)).round(),
            "alerts_last_year": random.poisson(np.exp(risk - 1.5)),
            "sector": sector,
            "was_upgraded": pd.Series(is_upgraded, dtype="boolean").where(is_investigated),
        }
        months.append(pd.DataFrame(columns))
    return pd.concat(months)
