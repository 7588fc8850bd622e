"""Nights far apart, changes of cadence, late rows and backfills, mixed at random."""

import random

import pytest

from tests.scenarios.test_outcomes import cases, shuffled
from tests.support.bank import CRITICAL, day

STEPS = 30


@pytest.mark.parametrize("seed", range(3))
def test_the_job_never_fails_and_history_always_verifies(empty, seed):
    choose, today = random.Random(seed), 0
    empty.generate = cases
    empty.model |= {
        "cadence": choose.choice(["weekly", "monthly"]),
        "score": "score",
        "cutoffs": {"score": [85]},
        "outcome": {"column": "is_sar", "matures_days": choose.choice([0, 9, 30])},
    }
    empty.load(range(-30, 1), rows=200)

    def command(*arguments):
        done = empty.cli(*arguments, exits=(0, 1))
        assert "unexpected" not in done.err and "cannot be read" not in done.err, arguments

    def night():
        nonlocal today
        days = range(today + 1, today + 1 + choose.choice([1, 1, 2, 6, 15]))
        if choose.random() < 0.9:
            empty.load(days, rows=200, **choose.choice([{}, {}, CRITICAL, {"score": shuffled}]))
        today = days[-1]
        command("run", "--date", day(today))

    def old_day():
        return choose.randint(max(1, today - 40), today)

    def edit():
        key, *values = choose.choice(
            [("cadence", "daily", "weekly", "monthly"), ("lag_days", 0, 3), ("bins", 5, 10)]
        )
        empty.model[key] = choose.choice(values)

    def backfill():
        option = choose.choice([[], ["--recount"], ["--restate"]])
        command("backfill", "--start", day(old_day()), "--end", day(today), *option)

    actions = [
        *[night] * 6,
        edit,
        backfill,
        lambda: empty.load(old_day(), rows=50),
        lambda: command("run", "--date", day(old_day())),
    ]
    night()
    for action in choose.choices(actions, k=STEPS):
        action()
    command("report", "--start", day(1), "--end", day(today))
    command("replay", "--set", "cadence=weekly")
    assert "0 differences" in empty.cli("verify").out
