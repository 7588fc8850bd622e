"""Three daily AML models' rows, seeded and plainly synthetic, with incidents planted.

Each generator makes one day. Weekends and paydays move some features over their thresholds, which
should raise nothing.
"""

from collections.abc import Callable, Mapping
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from psi_jobs.demo.calendar import Day, days_of
from psi_jobs.demo.reviews import snapshots
from psi_jobs.domain.periods import DAY, Period

SEED = 20260101
FIRST_NIGHT = 41  # days before the last
BASELINE_DAYS = 70
DAYS_AHEAD = 30  # so that a scheduler left running keeps finding rows

Columns = dict[str, Any]


def _pick(random: Generator, rows: int, weights: Mapping[Any, float]) -> NDArray[Any]:
    shares = np.array(list(weights.values()))
    return random.choice(list(weights), rows, p=shares / shares.sum())


def _rows(random: Generator, day: Day, usual: float) -> int:
    return int(random.poisson(usual * (0.6 if day.is_weekend else 1) * (1 + day.shock / 2)))


def transactions(random: Generator, day: Day) -> Columns:
    ago, is_partial_load = day.ago, day.ago == 20
    rows = _rows(
        random, day, 8_000 * (1.5 if day.is_payday else 1) * (0.3 if is_partial_load else 1)
    )
    is_firm = random.random(rows) < (0.04 if day.is_weekend else 0.45 if day.is_payday else 0.28)
    # A few customers pay many times a day, so the rows are not independent.
    customer = (30_000 * random.random(rows) ** 3).astype(int)
    habit = np.random.default_rng(SEED).gamma(4, 0.75, 30_000)[customer]

    def some(share: float) -> NDArray[np.bool_]:
        return random.random(rows) < share

    region = _pick(random, rows, {"north": 15, "south": 35, "east": 25, "west": 25})
    score = 100 * random.beta(2 + 0.3 * is_firm + day.shock, 3.2)
    amount = random.lognormal(4.9 + 2.6 * is_firm + day.shock, 1.4)
    cash = random.beta(1.5 + day.shock, 6, rows)
    countries = {"GB": 62, "US": 10, "DE": 8, "FR": 6, "AE": 5, "CN": 5, "NA": 2, "PA": 2}
    device_age, ip_risk = random.exponential(300, rows).round(), random.beta(1, 8, rows)
    unmatched = some(0.002)
    if ago <= 9:  # payments gather just under the reporting threshold
        amount = np.where(some(0.012), random.uniform(9_000, 9_999, rows), amount)
    if ago <= 6:  # one region's cash feed changes
        cash = np.where(region == "north", random.beta(2.5, 5, rows), cash)
    if ago <= 3:  # the score's tail thickens while its bands hardly move
        score = np.where(some(0.016), random.uniform(85, 97, rows), score)
    if ago <= 0:  # the join to device data breaks, and a new country code appears
        unmatched, countries["XZ"] = some(0.31), 2
    return {
        "txn_id": [f"T{day.date:%y%m%d}{number:05}" for number in range(rows)],
        "customer_name": [f"Synthetic Customer {n}" for n in customer],
        "scored_at": datetime.combine(day.date, time())
        + pd.to_timedelta(random.integers(86_400, size=rows), "s"),
        "risk_score": score.round(1),
        "amount": amount.round(2),
        "cash_ratio_30d": cash.round(4),
        "txn_count_24h": random.poisson(habit * (1 + is_firm)),
        "high_risk_wires_7d": random.poisson(0.03 + 0.1 * is_firm),
        "is_round_amount": some(0.07),
        "counterparty_country": _pick(random, rows, countries),
        "device_age_days": np.where(unmatched, np.nan, device_age),
        "ip_risk": np.where(unmatched, np.nan, ip_risk.round(4)),
        "region": region,
        "is_sar": _outcomes(day, score),
    }


def _outcomes(day: Day, score: NDArray[np.float64]) -> NDArray[Any]:
    """Every case from 60 up is investigated, and a sample of the rest."""
    random = np.random.default_rng([SEED, day.date.toordinal()])
    is_investigated = (score >= 60) | (random.random(len(score)) < 0.05)
    is_sar = random.random(len(score)) < 0.45 * (score / 100) ** 4
    return np.select([~is_investigated, is_sar], [np.array(None), "Y"], "N")


def customers(random: Generator, day: Day) -> Columns:
    ago, rows = day.ago, _rows(random, day, 6_000)
    channel = _pick(
        random, rows, {"branch": 15 if day.is_weekend else 45, "online": 40, "broker": 15}
    )
    creep = 0.62 if ago <= 0 else np.clip((30 - ago) / 20, 0, 1) * 0.40  # gradual, then a jump
    never_reviewed = 0.55 if 2 <= ago <= 8 else 0.03  # a default value, since mended
    products = 1 + random.poisson(np.where((channel == "online") & (ago <= 13), 3.0, 1.2))
    return {
        "customer_id": random.integers(10_000_000, 99_999_999, rows),
        "scored_on": np.full(rows, np.datetime64(day.date)),
        "risk_rating": random.beta(2 + day.shock, 5, rows).round(4),
        "expected_turnover": random.lognormal(10 + creep + day.shock / 2, 1, rows).round(),
        "days_since_review": np.where(
            random.random(rows) < never_reviewed, -999, random.integers(0, 1_096, rows)
        ),
        "pep_flag": (random.random(rows) < (0 if ago <= 5 else 0.007)).astype(int),
        "adverse_media_hits": random.poisson(0.04, rows),
        "products_held": products,
        "branch_code": random.integers(101, 121, rows),
        "channel": channel,
    }


def screening(random: Generator, day: Day) -> Columns:
    ago, rows = day.ago, _rows(random, day, 4_000)
    # A wider media search changes the mix of lists, though each list is as it was.
    source = _pick(random, rows, {"sanctions": 40, "pep": 40, "media": 90 if ago <= 16 else 20})
    similarity = random.normal(0.78 + 0.04 * (ago <= 39), 0.06, rows)  # an engine upgrade
    tokens = 2 + random.binomial(4, 0.2, rows)
    age = random.uniform(0, np.where(source == "media", 200, 3_000))
    name_length = random.integers(6, 41, rows)
    if 10 <= ago <= 12 or ago <= 3:  # addresses spill into the name field, and later again
        name_length = np.where(random.random(rows) < 0.03, name_length + 80, name_length)
    return {
        "hit_id": [f"H{day.date:%y%m%d}{number:05}" for number in range(rows)],
        "day_key": np.full(rows, int(f"{day.date:%Y%m%d}")),
        "match_score": (100 * random.beta(5 + 2 * day.shock, 3, rows)).round(1),
        "name_similarity": similarity.clip(0, 1).round(3),
        "name_length": name_length,
        "tokens_matched": tokens,
        "list_entry_age_days": age.round(),
        "script": _pick(random, rows, {"Latin": 80, "Arabic": 8, "Cyrillic": 7, "汉字": 5}),
        "list_source": source,
    }


TABLES: dict[str, Callable[[Generator, Day], Columns]] = {
    "txn_scores": transactions,
    "customer_scores": customers,
    "screening_hits": screening,
}


def baseline_period(last_night: date) -> Period:
    return Period.ending(last_night - (FIRST_NIGHT + 1) * DAY, BASELINE_DAYS)


def write_warehouse(path: Path, last_night: date) -> None:
    period = Period(baseline_period(last_night).start, last_night + DAYS_AHEAD * DAY)
    random = np.random.default_rng(SEED)
    with duckdb.connect(path) as connection:
        for table, generate in TABLES.items():
            days = days_of(period, last_night, random)
            frame = pd.concat(pd.DataFrame(generate(random, day)) for day in days)
            connection.from_df(frame).create(table)
        connection.from_df(snapshots(random, last_night, period.end)).create("customer_reviews")


def flip_signs(path: Path, day: date) -> None:
    """Break one column of a day's load in place. Doing it again mends it."""
    with duckdb.connect(path) as connection:
        connection.execute(
            "UPDATE screening_hits SET tokens_matched = -tokens_matched WHERE day_key = ?",
            [int(f"{day:%Y%m%d}")],
        )
