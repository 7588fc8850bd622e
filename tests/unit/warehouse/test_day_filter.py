from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pytest
import sqlalchemy as sa

from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.periods import Period
from psi_jobs.warehouse.day_filter import TimeSettings, TimeSpelling, make_day_filter, time_spelling
from psi_jobs.warehouse.engines import engine_for

# 1 March 2026 is 56 years and 14 leap days, then 31 + 28 days, after 1970: 20,513 days.
MARCH = 20_513 * 86_400
SAS_MARCH = MARCH + 3_653 * 86_400  # SAS counts from 1960


@pytest.mark.parametrize(
    ("spelling", "examples"),
    [
        (TimeSpelling.DAY_KEY, [20260301, "20260301", 20260301.0, Decimal("20260301.00")]),
        (TimeSpelling.MONTH_KEY, [202603, "202603", "2026-03", 202603.0, np.int64(199912)]),
        (TimeSpelling.ISO, ["2026-03-01", "2026-03-01T14:30:00Z"]),
        (TimeSpelling.EPOCH_SECONDS, [MARCH, MARCH + 0.5, Decimal(MARCH), np.int64(MARCH)]),
        (TimeSpelling.EPOCH_MILLISECONDS, [MARCH * 1_000, MARCH * 1e3]),
        (None, [0, -1, None, True, float("nan"), float("inf"), 202613, 202600, 46_082, "03/2026"]),
        (None, [2026030114, 202603011430, 20260301143000, 20260301143000123, 2603011430]),
        (None, [MARCH * 10**6, MARCH * 10**9, str(MARCH), 9_999_999_999]),
    ],
)
def test_what_a_value_looks_like(spelling, examples):
    assert [time_spelling(example) for example in examples] == [spelling] * len(examples)


def test_seconds_since_1960_are_not_taken_for_a_time_ten_years_on():
    assert time_spelling(datetime.now(UTC).timestamp() + SAS_MARCH - MARCH) is None


def filter_for(example, holds=ColumnType.INTEGER, cadence="monthly"):
    calendar = TimeSettings("Europe/London", None, cadence)
    return make_day_filter(engine_for("duckdb"), sa.column("t"), holds, lambda: example, calendar)


@pytest.mark.parametrize(
    ("example", "start", "end", "low", "high"),
    [
        # 29 March starts 28 days after the first, and has 23 hours in London.
        (MARCH, (3, 29), (3, 29), MARCH + 28 * 86_400, MARCH + 28 * 86_400 + 23 * 3_600),
        (MARCH * 1_000, (3, 1), (3, 1), MARCH * 1_000, (MARCH + 86_400) * 1_000),
        (202603, (3, 1), (3, 31), 202603, 202604),
        (202603, (3, 2), (3, 31), 202604, 202604),  # nothing: March's rows are from its first day
        ("202603", (1, 31), (12, 1), "'202602'", "'202701'"),
        ("2026-03", (2, 1), (2, 1), "'2026-02'", "'2026-03'"),
    ],
)
def test_a_period_is_a_range_of_the_bare_column(example, start, end, low, high):
    period = Period(date(2026, *start), date(2026, *end))
    assert str(filter_for(example).during(period)) == f"t >= {low} AND t < {high}"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (202603.0, date(2026, 3, 1)),
        ("2026-03", date(2026, 3, 1)),
        (20260302, date(2026, 3, 2)),
        ((MARCH + 28 * 86_400 + 23 * 3_600) * 1_000, date(2026, 3, 30)),
    ],
)
def test_the_day_of_a_value(value, expected):
    assert filter_for(value).day_of(value) == expected


@pytest.mark.parametrize("cadence", ["daily", "weekly"])
def test_months_need_a_monthly_model(cadence):
    with pytest.raises(ValueError, match="set `cadence: monthly`"):
        filter_for(202603, cadence=cadence)


def test_single_precision_cannot_hold_seconds():
    with pytest.raises(ValueError, match="single precision"):
        filter_for(float(MARCH), ColumnType.REAL)
