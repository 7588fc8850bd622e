"""A seeded bank in which nothing is wrong, but whose days differ as real ones do.

The same customers come back, a few of them very often. Firms rest at weekends and on holidays, pay
wages on a month's last two working days, and collect rent on its first. Each day also has a shock
of its own, which fades. Only `tenure_days` really drifts.
"""

from collections import deque

import numpy as np
import pandas as pd

HOLIDAYS = ("01-01", "04-18", "04-21", "05-05", "05-26", "08-25", "12-25", "12-26")
CHANNELS = ("card", "transfer", "direct_debit", "cash", "cheque", "wire")
CHANNEL_MIX = np.array([[60, 17, 10, 10, 2, 1], [20, 45, 12, 7, 6, 10]])  # people, then firms
CHANNEL_ON_A_DAY_OFF = np.array([1, 0.7, 0.02, 1, 0.05, 0.1])
CHANNEL_LOG_AMOUNT = np.array([0, 0.8, 0.6, 0.4, 1.2, 2.2])
COUNTRIES = {"GB": 86, "IE": 3.5, "US": 3, "DE": 2.5, "FR": 2, "AE": 1.2, "CN": 1, "NG": 0.8}
REGIONS = {"south": 0.40, "north": 0.25, "midlands": 0.18, "scotland": 0.11, "wales": 0.06}
PEOPLE_BY_WEEKDAY = (0.95, 0.9, 0.95, 1.0, 1.2, 1.1, 0.7)
SHOCK = 0.03
WARM_UP_DAYS = 7


def choose(random, weights):
    """Pick a column for each row of `weights`."""
    totals = np.cumsum(weights, axis=1)
    return (totals < random.random((len(totals), 1)) * totals[:, -1:]).sum(axis=1)


def customers(random, rows_a_day):
    size = 4 * rows_a_day
    is_firm = random.random(size) < 0.08
    activity = random.lognormal(0, 1.1, size) * (1 + 4 * is_firm)
    log_amount = random.normal(3.5 + 2 * is_firm, 0.7)
    return pd.DataFrame(
        {
            "is_firm": is_firm,
            "activity": rows_a_day * activity / activity.sum(),
            "log_amount": log_amount,
            "log_balance": random.normal(log_amount + 4, 1),
            "region": random.choice(len(REGIONS), size, p=list(REGIONS.values())),
            "kyc": choose(random, np.array([[78, 18, 4], [55, 33, 12]])[is_firm.astype(int)]),
            "age": random.normal(45, 15, size).clip(18, 95).round(),
            "is_pep": (random.random(size) < 0.01).astype(int),
            "tenure": random.gamma(1.5, 1_200, size).round(),
            "reviewed": np.where(
                random.random(size) < 0.04, np.nan, random.integers(365, size=size)
            ),
        }
    )


def is_working(day):
    return day.weekday() < 5 and f"{day:%m-%d}" not in HOLIDAYS


def simulated_bank(seed, days, rows_a_day=10_000, start="2025-01-01"):
    """Return a row for each payment."""
    random = np.random.default_rng(seed)
    everyone = customers(random, rows_a_day)
    last_week, shocks = deque([np.zeros(len(everyone))], maxlen=7), np.zeros(3 + len(CHANNELS))
    first = pd.Timestamp(start) - pd.Timedelta(days=WARM_UP_DAYS)
    frames = []
    for number, day in enumerate(pd.date_range(first, periods=WARM_UP_DAYS + days)):
        shocks = shocks / 2 + SHOCK * 0.75**0.5 * random.standard_t(5, len(shocks))
        month = pd.date_range(day.replace(day=1), periods=day.days_in_month)
        working = list(filter(is_working, month))
        is_payday = day in working[-2:]
        firms = (1 + is_payday if day in working else 0.2) * np.exp(shocks[0])
        people = PEOPLE_BY_WEEKDAY[day.weekday()] if day in working or day.weekday() > 4 else 0.6
        rate = everyone.activity * np.where(everyone.is_firm, firms, people)
        payments = random.poisson(rate * random.gamma(0.5, 2, len(rate)))  # they come in bursts
        payers = everyone.assign(last_week=sum(last_week)).loc[everyone.index.repeat(payments)]
        last_week.append(payments)
        mix = CHANNEL_MIX * np.exp(shocks[3:]) * (1 if day in working else CHANNEL_ON_A_DAY_OFF)
        mix[1, CHANNELS.index("transfer")] *= 3 if is_payday else 1
        mix[:, CHANNELS.index("direct_debit")] *= 4 if day == working[0] else 1
        frames.append(_payments(random, day, number, payers, mix, shocks, is_payday))
    return pd.concat(frames[WARM_UP_DAYS:], ignore_index=True)


def _payments(random, day, number, payers, channel_mix, shocks, is_payday):
    who = {name: column.to_numpy() for name, column in payers.items()}
    is_firm, rows = who["is_firm"], len(payers)
    channel = choose(random, channel_mix[is_firm.astype(int)])
    mean = who["log_amount"] + CHANNEL_LOG_AMOUNT[channel] + shocks[1] + 0.5 * is_payday * is_firm
    log_amount = random.normal(mean, 0.9)
    countries = np.tile(list(COUNTRIES.values()), (rows, 1))
    countries[:, 1:] *= np.exp(shocks[2]) * np.where(channel == 5, 6, 1)[:, np.newaxis]
    country = choose(random, countries)
    risk = 0.45 * (log_amount - 4.5) + 0.5 * who["kyc"] + 0.25 * np.log1p(who["last_week"])
    risk += (
        1.2 * who["is_pep"] + 0.9 * (channel == 3) + (country > 4) + random.normal(-2.2, 0.4, rows)
    )
    hour = random.normal(13.5 + (not is_working(day)), np.where(is_firm, 2.5, 4.2)) % 24
    return pd.DataFrame(
        {
            "day": day,
            "score": (100 / (1 + np.exp(-risk))).round(1),
            "amount": np.exp(log_amount).round(2),
            "balance": np.exp(
                random.normal(who["log_balance"] - (day.day - 15) / 100, 0.3)
            ).round(),
            "txn_count_7d": who["last_week"],
            "hour": hour.astype(int),
            "age": who["age"],
            "days_since_review": (who["reviewed"] + number) % 365,
            "tenure_days": who["tenure"] + number,
            "is_pep": who["is_pep"],
            "channel": pd.Categorical.from_codes(channel, CHANNELS),
            "country": pd.Categorical.from_codes(country, list(COUNTRIES)),
            "kyc_risk": pd.Categorical.from_codes(who["kyc"], ["low", "medium", "high"]),
            "region": pd.Categorical.from_codes(who["region"], list(REGIONS)),
        }
    )
