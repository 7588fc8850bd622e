"""Stable means that the data was seen, was fresh, and could have shown a change."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import psi_jobs
from tests.support.bank import CRITICAL, Bank, day


def copy_day(bank, source, target, where="TRUE"):
    bank.sql(
        f"INSERT INTO {{table}} SELECT * REPLACE (DATE '{day(target)}' AS day) "
        f"FROM {{table}} WHERE day = '{day(source)}' AND {where}"
    )


@pytest.mark.parametrize(("source", "target"), [(0, 1), (3, 4), (1, 5)])
def test_a_copied_day_is_a_problem(bank, source, target):
    for number in range(1, target):
        bank.night(number)
    copy_day(bank, source, target)
    done = bank.run(target)
    assert done.problems == {("stale", None)}
    assert f"exactly those of {day(source)}" in done.message("stale")
    assert bank.subjects() == ["Not checked: 1 new, checked 0 of 3"]


def test_a_copied_day_is_seen_although_the_baseline_has_no_days(bank):
    bank.model["baseline"] = {"query": f"FROM {bank.model['table']} WHERE day <= '{day(0)}'"}
    for number in (1, 2, 3):
        bank.night(number)
    copy_day(bank, 3, 4)
    assert bank.run(4).problems == {("stale", None)}


def test_one_stuck_feature_is_a_problem(running_bank):
    stuck = running_bank.random.normal(100, 10, 2_000)
    running_bank.night(2, amount=lambda _: stuck)
    running_bank.load(3, amount=lambda _: stuck)
    assert running_bank.run(3).problems == {("stale", "amount")}
    assert running_bank.subjects() == ["Not fully checked: 1 new, checked 2 of 3"]


def test_one_stuck_segment_is_a_problem(bank):
    bank.model["segments"] = ["country"]
    bank.night(1)
    bank.load(2)
    bank.sql(f"DELETE FROM {{table}} WHERE day = '{day(2)}' AND country = 'US'")
    copy_day(bank, 1, 2, "country = 'US'")
    bank.run(2)
    assert list(bank.alerts()) == [("stale", "", "country=US")]


def test_copies_of_a_calm_day_resolve_nothing(running_bank):
    running_bank.night(2, **CRITICAL)
    for number in (3, 4, 5):
        copy_day(running_bank, 1, number)
        running_bank.run(number)
    assert ("drift", "amount", "") in running_bank.alerts()


def test_a_snapshot_may_rest_at_weekends_but_not_on_a_wednesday(empty):
    """Each working day, a twentieth of the customers change. `region` changes twice a month."""
    random, frozen = np.random.default_rng(3), 18
    customers = empty.generate(random, 2_000) | {"region": random.choice(["n", "s"], 2_000)}
    for number in range(-27, frozen + 1):
        if day(number).weekday() < 5 and number != frozen:
            changed, fresh = random.random(2_000) < 0.05, empty.generate(random, 2_000)
            customers |= {
                name: np.where(changed, new, customers[name]) for name, new in fresh.items()
            }
        if day(number).day in (2, 16):
            customers["region"] = random.permutation([*customers["region"][1:], "n"])
        empty.store({"day": [day(number)] * 2_000} | customers)
    found = {number: empty.run(number).problems for number in range(1, frozen + 1)}
    assert {number: one for number, one in found.items() if one} == {frozen: {("stale", None)}}


@pytest.mark.parametrize("number", range(1, 8))
def test_a_day_loaded_twice_is_a_problem_on_any_weekday_or_holiday(bank, number):
    bank.model["holidays"] = [str(day(n)) for n in (2, 5)]
    bank.load(number, rows=1_000 if number in (2, 5) else 2_000)
    copy_day(bank, number, number)
    assert ("volume", None) in bank.run(number).problems


@pytest.mark.parametrize("time", [None, date(1970, 1, 1), date(2099, 12, 31)])
def test_rows_without_a_usable_time_are_a_problem_once(each, time):
    each.load([0, 1, 2, 3], rows=300)
    assert each.run(1).problems == set()
    each.store({"day": [time] * 90 + [day(9)]} | each.generate(each.random, 91))
    for _ in range(2):
        assert (
            each.run(2).message("undated_rows").startswith("90 rows with no usable day have come")
        )
    assert each.run(3).problems == set()


@pytest.mark.parametrize(("spelling", "filler"), [(int, 0), (str, ""), (str, "n/a")])
def test_a_filler_in_a_key_of_days_is_seen_too(empty, spelling, filler):
    keys = [spelling(f"{day(number):%Y%m%d}") for number in (0, 1)] * 300 + [filler] * 90
    empty.store({"day": keys} | empty.generate(empty.random, 690))
    assert "90 rows with no usable day are in the table" in empty.run().message("undated_rows")


def test_the_search_for_them_uses_the_index(tmp_path, postgres, queries):
    bank = Bank(tmp_path, postgres)
    bank.load(range(-30, 2), rows=1_000)
    bank.sql("CREATE INDEX ON {table} (day); ANALYZE {table}")
    bank.run()
    (search,) = (statement for statement in queries if "1981-01-01" in statement)
    assert "Seq Scan" not in str(postgres.execute(f"EXPLAIN {search}"))


def branches(prefix, first_new=0):
    codes = [f"{prefix if number >= first_new else 'B'}{number}" for number in range(400)]
    return [*np.repeat(codes, 250)[1:].tolist(), None]


@pytest.mark.parametrize("first_new", [0, 300])
def test_rare_levels_that_are_replaced_raise_an_alert(empty, first_new):
    sides = branches("B"), branches("X", first_new)
    empty.load_sides({"branch": sides})
    done = empty.run()
    assert (done.statuses, done.problems) == (
        {"branch": "inconclusive"},
        {("new_levels", "branch")},
    )
    assert empty.subjects()[0].startswith("Warning: 1 new")
    assert "0 differences" in empty.cli("verify").out


def test_new_rare_levels_beside_common_ones_are_never_stable():
    before, after = ({"x": ["HQ"] * 100_000 + branches(prefix)} for prefix in "BX")
    assert list(psi_jobs.compare(pd.DataFrame(before), pd.DataFrame(after)).status) == [
        "inconclusive"
    ]
    assert list(psi_jobs.compare(pd.DataFrame(before), pd.DataFrame(before)).status) == ["stable"]


def test_a_long_tail_of_levels_that_come_and_go_raises_nothing(empty):
    def generate(random, rows):
        return {"mcc": (random.zipf(1.3, rows) % 2_500).astype(str)}

    empty.generate = generate
    empty.load(range(-13, 8))
    assert [empty.run(number).problems for number in range(1, 8)] == [set()] * 7


def log(bank, number, shares):
    for name in (f"f{at}" for at in range(20)):
        rows = bank.random.binomial(600, shares.get(name, 1))
        bank.store(
            {
                "day": [day(number)] * rows,
                "feature": [name] * rows,
                "value": bank.random.random(rows),
            }
        )


def test_a_feature_that_is_logged_for_fewer_cases_is_a_problem(tmp_path, sqlite):
    """`f1` is always sparse, and more so at weekends."""
    bank = Bank(tmp_path, sqlite)
    bank.model["long"] = {"feature_column": "feature", "value_column": "value"}
    for number in range(-13, 4):
        sparse = {"f1": 0.9 if day(number).weekday() < 5 else 0.5}
        log(bank, number, sparse | ({"f7": 0.3} if number == 3 else {}))
    assert [bank.run(number).problems for number in (1, 2)] == [set(), set()]
    done = bank.run(3)
    assert done.problems == {("logging_rate", "f7")}
    assert "where about 600 were expected" in done.message("logging_rate")
