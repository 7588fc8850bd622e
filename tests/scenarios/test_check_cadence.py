"""`check` and the limits count in a model's own periods."""

import pytest

from psi_jobs.domain.periods import DAY, last_complete_month, yesterday
from tests.support.bank import day


@pytest.mark.parametrize(
    ("cadence", "periods", "period_days"), [("weekly", "12 weeks", 7), ("monthly", "2 months", 28)]
)
def test_a_baseline_is_tried_on_its_whole_periods(empty, cadence, periods, period_days):
    # From Sunday 2 November to Saturday 31 January: neither end is a whole week.
    empty.model |= {"cadence": cadence, "baseline": {"start": str(day(-90)), "end": str(day(0))}}
    empty.load(range(-90, 29), rows=200)
    said = empty.cli("check").out
    assert f"On the baseline's own {periods}, 0 had news" in said
    empty.run(28)
    assert empty.history("SELECT window_days FROM psi_limits") == [(period_days,)]
    empty.cli("verify")


def test_check_accepts_a_baseline_that_ends_with_the_latest_month(empty):
    last = last_complete_month(yesterday("UTC") - DAY).end
    empty.load((last - day(0)).days)
    baseline = {"start": str(last.replace(day=1)), "end": str(last)}
    empty.model |= {"cadence": "monthly", "lag_days": 1, "baseline": baseline}
    assert "Nothing is due until a month after the baseline" in empty.cli("check").out
