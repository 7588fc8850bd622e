"""Numbers mean the same on every engine, whatever type holds them."""

import numpy as np
import pandas as pd
import pytest

import psi_jobs
from tests.support.bank import Bank, counts, day
from tests.support.bank import psi_jobs as command

SCORES = np.repeat([0.1, 0.5, 0.7, 0.9], [400, 300, 200, 100])
THIRDS = np.tile([0.1, 1 / 3, 0.7, 2 / 3], 250)


@pytest.fixture(
    params=["duckdb", "postgres", "mariadb", "trino", "spark", "databricks", "clickhouse"]
)
def typed(request, tmp_path):
    """On each engine but SQLite, which holds every number as it is given."""
    return Bank(tmp_path, request.getfixturevalue(request.param))


def test_a_real_at_an_edge_and_a_cut_off_counts_as_a_double_does(typed):
    dropped = np.where(SCORES == 0.7, 0.5, SCORES)
    typed.load_sides(
        {"wide": (SCORES, dropped), "single": (SCORES.astype("f"), dropped.astype("f"))}
    )
    typed.model |= {"edges": [0.3, 0.7, 0.8], "cutoffs": {"wide": [0.7], "single": [0.7]}}
    done = typed.run()
    assert done.results["single"]["bins"] == done.results["wide"]["bins"]
    assert counts(done.results["single"])["0.7 to < 0.8"] == (200, 0)
    assert done.problems == {("cutoff", "wide"), ("cutoff", "single")}
    shown = typed.cli("explain", "txn", "single", "--sql").out
    rows = typed.warehouse.execute(shown[shown.index("SELECT") :].strip("; \n"))
    assert sorted(n for _, n in rows) == [100, 400, 500]


@pytest.mark.parametrize("declared", ["REAL", "DECIMAL(9, 6)", "DECIMAL(38, 18)"])
def test_doubles_in_a_file_equal_the_same_numbers_in_the_table(typed, declared, tmp_path):
    bank = typed
    bank.store({"day": [day(1)] * 1_000, "x": THIRDS, "y": THIRDS}, {"x": declared, "y": declared})
    pd.DataFrame({"x": THIRDS, "y": THIRDS}).to_parquet(tmp_path / "dev.parquet")
    bank.model |= {
        "baseline": {"file": "dev.parquet"},
        "overrides": {"y": {"special_values": [0.7]}},
    }
    done = bank.run()
    assert ([result["psi"] for result in done.results.values()], done.problems) == ([0, 0], set())
    assert len(done.results["x"]["bins"]) == 4


def test_small_integers_are_features_and_a_column_of_nulls_is_no_error(typed):
    typed.load_sides({"x": ([1, 2] * 99, [2] * 99)}, {"x": "SMALLINT"})
    tiny = "x" if typed.warehouse.name in ("postgresql", "mariadb") else "CAST(x AS TINYINT)"
    typed.model["query"] = f"SELECT day, {tiny} AS y, NULL AS z FROM {typed.model.pop('table')}"
    results = typed.run().results
    assert counts(results["y"]) == {"1": (99, 0), "2": (99, 99)}
    assert counts(results["z"]) == {"missing": (198, 99)}


def test_reals_in_a_file_equal_doubles_in_the_table_and_so_do_codes(empty):
    empty.store({"day": [day(1)] * 1_000, "x": THIRDS, "code": SCORES})
    singles = pd.DataFrame({"x": THIRDS, "code": SCORES}, dtype="f")
    singles.to_parquet(empty.folder / "dev.parquet")
    settings = {"overrides": {"code": {"kind": "categorical"}}}
    empty.model |= {"baseline": {"file": "dev.parquet"}} | settings
    assert [result["psi"] for result in empty.run().results.values()] == [0, 0]
    doubles = pd.DataFrame({"x": THIRDS, "code": SCORES})
    for sides in ((singles, doubles), (doubles, singles)):
        assert list(psi_jobs.compare(*sides, **settings).psi) == [0, 0]


def test_a_column_that_becomes_a_real_has_not_drifted(empty):
    empty.load_sides({"x": (THIRDS, THIRDS)})
    empty.run()
    empty.sql("ALTER TABLE {table} ALTER x TYPE REAL")
    assert empty.run().results["x"]["psi"] == 0


def amounts(factor, seed):
    random = np.random.default_rng(seed)
    return np.where(random.random(3_000) < 0.3, 0, factor * random.lognormal(4, 1, 3_000)).round(2)


def as_text(values, spelling="{:.2f}"):
    return list(map(spelling.format, values))


@pytest.mark.parametrize("override", [{}, {"kind": "numeric"}])
def test_amounts_in_text_are_measured_as_numbers(each, override):
    sides = amounts(1, 1), amounts(10, 2)
    texts = as_text(sides[0]), [*as_text(sides[1][:-3]), "n/a", "", "2026-01-01"]
    sides[1][-3:] = np.nan
    each.load_sides({"number": sides, "paid": texts})
    each.model["overrides"] = {"paid": override}
    assert "read as with `kind: numeric`: paid" in each.cli("check").out
    results = each.run().results
    assert (results["paid"]["status"], results["paid"]["bins"]) == (
        "critical",
        results["number"]["bins"],
    )
    assert psi_jobs.psi(*texts, **override) == results["paid"]["psi"]


def test_amounts_in_a_logs_text_column_are_measured_as_numbers(each):
    for number, values in enumerate((amounts(1, 1), amounts(10, 2))):
        log = {"feature": ["paid"] * 3_000, "value": [None] * 3_000, "label": as_text(values)}
        each.store({"day": [day(number)] * 3_000} | log)
    each.model["long"] = {
        "feature_column": "feature",
        "value_column": "value",
        "text_column": "label",
    }
    assert each.run().results["paid"]["psi"] == psi_jobs.psi(amounts(1, 1), amounts(10, 2))


def test_init_proposes_to_read_amounts_in_text(empty):
    for number in range(4):
        empty.store({"day": [day(number)] * 3_000, "paid": as_text(amounts(1, number))})
    table = "--warehouse", empty.warehouse.url, "--table", empty.model["table"]
    assert "`kind: numeric` reads: paid" in command("init", *table, "--config", empty.config).out
    assert "paid: {kind: numeric}" in empty.config.read_text()
    done = command("run", "--json", "--date", day(3), "--config", empty.config)
    assert done.statuses == {"paid": "stable"}


@pytest.mark.parametrize("spelling", ["{:,.2f}", "£{:.2f}", "{:.2f} EUR"])
def test_amounts_that_cannot_be_read_are_never_stable(empty, spelling):
    paid = as_text(amounts(10, 1), spelling), as_text(amounts(100, 2), spelling)
    empty.load_sides({"number": (amounts(1, 1), amounts(1, 2)), "paid": paid})
    done = empty.run()
    assert (done.statuses, done.problems) == (
        {"number": "stable"},
        {("numbers_unreadable", "paid")},
    )
    assert empty.subjects()[0].startswith("Not fully checked")


@pytest.mark.parametrize(
    ("engine", "expression"),
    [
        ("postgres", "CAST(CAST(x AS NUMERIC) AS MONEY)"),
        ("postgres", "x * INTERVAL '1 second'"),
        ("duckdb", "to_seconds(x)"),
        ("mariadb", "SEC_TO_TIME(x)"),
        ("trino", "x * INTERVAL '1' SECOND"),
        ("spark", "x * INTERVAL '1' SECOND"),
    ],
)
def test_money_and_durations_are_measured(engine, expression, request, tmp_path):
    bank = Bank(tmp_path, request.getfixturevalue(engine))
    bank.load_sides({"x": (np.arange(1_000), 100 * np.arange(1_000))})
    bank.model["query"] = f"SELECT day, x, {expression} AS y FROM {bank.model.pop('table')}"
    results = bank.run().results
    assert (results["y"]["status"], results["y"]["bins"]) == ("critical", results["x"]["bins"])


def test_the_email_counts_the_columns_that_are_not_monitored(empty):
    empty.load_sides({"x": (SCORES, SCORES), "opened": ([day(-9)] * 1_000, [day(-8)] * 1_000)})
    empty.run()
    (mail,) = empty.postbox.take()
    assert "checked 1 of 1, 1 column not monitored" in mail.subject
    assert all("Not monitored: opened (date)." in body for body in (mail.text, mail.html))


@pytest.mark.parametrize(
    "select", ['day, "Amont" AS amount', 'day, "Amont"', "day, amount * (\"Contry\" = 'GB') AS y"]
)
def test_a_mistyped_name_in_a_sqlite_query_is_an_error(tmp_path, sqlite, select):
    bank = Bank(tmp_path, sqlite)
    bank.load([0, 1], rows=200)
    table = bank.model.pop("table")
    bank.model["query"] = f"SELECT {select} FROM {table}"
    assert "no such column" in bank.run(exits=1).message("query_failed")
    bank.model["query"] = f"""SELECT "day", "Amount" FROM "{table}" WHERE 'a "b' <> '' -- " or '"""
    assert [name.lower() for name in bank.run().statuses] == ["amount"]
