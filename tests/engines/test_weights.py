"""A row of weight w must give all that w rows would."""

import math
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from psi_jobs.config.load import load_project
from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.method import Binning
from psi_jobs.domain.periods import Period
from psi_jobs.errors import PsiError
from psi_jobs.jobs.sources import model_source
from psi_jobs.stats.fit import fit_bins
from psi_jobs.warehouse import proof, sampling
from psi_jobs.warehouse.counting import rows_by_day, rows_outside, tally
from psi_jobs.warehouse.engines.duckdb import DuckDb
from psi_jobs.warehouse.grouping import Grouping
from tests.engines.test_engines import LONG, READS_FEW_ROWS
from tests.support.bank import Bank, counts, day

FEATURES = ("amount", "country")
STORED = (
    "features, counts, row_count FROM psi_baselines",
    "day, counts FROM psi_baseline_day_counts",
    "limits FROM psi_limits",
    "undated_rows FROM psi_nights",
)


def counted_rows():
    """Nine days of 40 rows each, and then the rows that a weight makes a difference to."""
    random, size = np.random.default_rng(11), 360
    rows = zip(
        [day(number) for number in range(-7, 2) for _ in range(40)],
        random.choice([None, -999.0, *random.lognormal(size=200).tolist()], size).tolist(),
        random.choice(["GB", "US", "gb", None], size).tolist(),
        random.choice(["a", "b"], size).tolist(),
        random.integers(0, 12, size).tolist(),
        strict=True,
    )
    return [
        *rows,
        (day(0), 1e9, "never", "never", 0),
        (day(1), -1e9, "never", "never", 0),
        (day(0), 0.5, "FR", "c", 600),  # a value with a bin, a level and a segment, from one row
        (day(1), 0.6, "Tenland", "d", 10),  # just enough to be named
        (day(1), 0.6, "Nineland", "a", 9),
        (None, 1.0, "GB", "a", 7),
    ]


def table_of(rows, layout):
    names = ("day", *FEATURES, "half", "cases")
    if layout == "long":
        names = ("day", "model", "feature", "value", "label", "half", "cases")
        rows = [
            (when, "txn", *logged, half, cases)
            for when, amount, country, half, cases in rows
            for logged in (("amount", amount, None), ("country", None, country))
        ]
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def everything_from(bank):
    results = bank.run().json["results"]
    varied = bank.cli("explain", "txn", "amount", "--sensitivity").out
    varied = varied.replace(bank.model["table"], "the table")
    bank.cli("verify", "--recount")
    return results, varied, [bank.history(f"SELECT {stored}") for stored in STORED]


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_counted_rows_give_what_they_give_when_written_out(each, layout, tmp_path_factory, duckdb):
    rows = counted_rows()
    plain = Bank(tmp_path_factory.mktemp("plain"), duckdb)
    plain.store(table_of([row for row in rows for _ in range(row[-1])], layout))
    plain.model["exclude"] = ["cases"] * (layout == "wide")
    each.store(table_of(rows, layout))
    each.model["weight"] = "CASES"
    for bank in (plain, each):
        bank.model |= {"segments": ["half"], "special_values": [-999]}
        bank.model |= {"long": LONG} if layout == "long" else {}
    found = everything_from(each)
    assert found == everything_from(plain)
    assert found[2][-1] == [(14 if layout == "long" else 7,)]
    stored = each.everything_stored()
    names = "half=d", "Tenland", "Nineland", "half=never"
    assert [name in stored for name in names] == [True, True, False, False]

    whole = {r["feature"]: r for r in found[0] if r["segment"] is None}
    shown = each.cli("explain", "txn", "amount", "--sql").out
    by_hand = dict(each.warehouse.execute(shown[shown.index("SELECT") :].strip("; \n")))
    assert by_hand == {label: now for label, (_, now) in counts(whole["amount"]).items() if now}


def test_a_psi_worked_by_hand_from_billions_of_cases(each):
    # Shares of 1/4 and 3/4 become 1/2 each: PSI = ¼ ln 2 − ¼ ln ⅔ = ¼ ln 3.
    # Each weight fits 32 bits, and their sums do not.
    cases = 2**31 - 1
    each.load_sides(
        {
            "x": ([1.5, 2.5, 2.5, 2.5], [1.5, 1.5, 2.5, 2.5]),
            "kind": (list("abbb"), list("aabb")),
            "cases": ([cases] * 4, [cases] * 4),
        },
        {"cases": "INTEGER"},
    )
    each.model["weight"] = "cases"
    results = each.run().results
    assert results.keys() == {"x", "kind"}
    for result in results.values():
        assert result["psi"] == pytest.approx(math.log(3) / 4)
        assert list(counts(result).values()).count((3 * cases, 2 * cases)) == 1


def test_whole_weights_of_any_type_count_and_no_other_does(each):
    bad = [None, -1.0, 2.5, math.nan, math.inf, 1e12]
    days = [day(number) for number in range(len(bad) + 1) for _ in range(2)]
    each.store(
        {
            "day": [*days, None],
            "x": [1.0] * (len(days) + 1),
            "doubles": [3.0, 4.0, *(one for weight in bad for one in (5.0, weight)), None],
            "decimals": [Decimal(3), Decimal(4), *[Decimal("2.50")] * (len(days) - 1)],
        }
    )
    number = Feature("x", ColumnType.DOUBLE, Binning(), fit_bins(np.arange(3.0), Binning()))
    level = Feature("x", ColumnType.DOUBLE, Binning(kind="categorical"))
    for name, bad_days in (("doubles", range(1, len(bad) + 1)), ("decimals", [1])):
        each.model["weight"] = name
        each.write()
        project = load_project(each.config)
        with model_source(project, project.models[0]) as source:

            def rows_on(when, feature, source=source):
                grouping = Grouping(source, Period(day(when), day(when)), by_day=True)
                return tally(grouping, [feature]).cells[0,][0]

            assert rows_on(0, number) == rows_on(0, level) == 7
            for when, feature in [*((when, number) for when in bad_days), (1, level)]:
                with pytest.raises(PsiError, match=f"'{name}' is NULL, .* in a row of {day(when)}"):
                    rows_on(when, feature)
            with pytest.raises(PsiError, match="not a whole number"):  # 2.5 + 2.5 is whole
                rows_by_day(source, Period(day(0), day(1)))
            with pytest.raises(PsiError, match="a row that has no usable time"):
                rows_outside(source, Period(day(0), day(9)))


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_a_sample_misses_no_heavy_row(each, layout, monkeypatch):
    monkeypatch.setattr(sampling, "EXACT_ROWS", 10_000)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 5_000)
    monkeypatch.setattr("psi_jobs.jobs.baseline.fit.SAMPLE_TOLERANCE", 0.02)  # as for that size
    random, size = np.random.default_rng(12), 12_000
    values, cases = random.random(size), random.integers(1, 4, size)
    cases[:60] = 400  # half of the cases, and all of them above the others
    values[:60] += 1
    values[60:62], cases[60:62] = (1e9, -1e9), (1, 0)
    rows = {"day": [day(0)] * (size - 1) + [day(1)], "name": ["x"] * size, "x": values}
    each.store(rows | {"cases": cases})
    each.model["weight"] = "cases"
    if layout == "long":
        each.model["long"] = {"feature_column": "name", "value_column": "x"}
    result, total = each.run().results["x"], cases[:-1].sum()
    assert result["baseline_rows"] == total
    shares = [one["baseline_count"] / total for one in result["bins"]]
    assert shares == pytest.approx([0.1] * 10, abs=0.025)
    ((features,),) = each.history("SELECT features FROM psi_baselines")
    assert ("1000000000.0]" in features, "-1000000000.0" in features) == (True, False)


@pytest.fixture
def counted(empty):
    """A baseline of 30 and 70 cases, and a day of 50 and 50."""
    empty.load_sides({"x": ([1, 2], [1, 2]), "cases": ([30, 70], [50, 50])})
    empty.model["weight"] = "cases"
    return empty


def test_a_bad_weight_fails_the_night_until_it_is_mended(counted):
    counted.sql(f"INSERT INTO {{table}} VALUES ('{day(1)}', 1, NULL)")
    done = counted.run(exits=1)
    assert done.problems == {("query_failed", None)}
    assert "The weight 'cases' is NULL" in done.message("query_failed")
    counted.sql("UPDATE {table} SET cases = 5 WHERE cases IS NULL")
    assert counts(counted.run().results["x"]) == {"1": (30, 55), "2": (70, 50)}


@pytest.mark.parametrize("stray", ["'many'", "''", "2.5", "9e999"])
def test_sqlite_lets_anything_into_a_column_of_integers(tmp_path, sqlite, stray):
    bank = Bank(tmp_path, sqlite)
    bank.load_sides({"x": ([1, 2], [1, 2]), "cases": ([30, 70], [50, 50])})
    bank.model["weight"] = "cases"
    bank.sql(f"INSERT INTO {{table}} VALUES ('{day(1)}', 1, {stray})")
    assert "text or not a whole number" in bank.run(exits=1).message("query_failed")


@pytest.mark.parametrize(
    ("column", "why"),
    [
        ("cases AS case_s", "there is no column 'cases'. Did you mean 'case_s'?"),
        ("CAST(cases AS TEXT) AS cases", "'cases' holds text, not whole numbers."),
    ],
)
def test_a_weight_that_is_absent_or_text_is_a_mistake_on_its_line(counted, column, why):
    counted.model["query"] = f"SELECT day, x, {column} FROM {counted.model.pop('table')}"
    message = counted.run(exits=2).err
    line = counted.config.read_text().splitlines().index("  weight: cases") + 1
    assert re.search(rf"\b{line}\b.*models\[0\]\.weight: {re.escape(why)}", message)


@pytest.mark.parametrize("kind", ["table", "csv", "xlsx", "parquet"])
@pytest.mark.parametrize("is_counted", [True, False])
def test_a_separate_baseline_has_weights_or_a_row_a_case(counted, kind, is_counted):
    sample = (
        {"x": [1, 2, 3], "Cases": [20.0, 80.0, 0.0]} if is_counted else {"x": [1] * 20 + [2] * 80}
    )
    if kind == "table":
        counted.model["baseline"] = {"table": counted.warehouse.create(sample)}
    else:
        frame = pd.DataFrame(sample)
        save = {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}[kind]
        save(counted.folder / f"sample.{kind}", index=False)
        counted.model["baseline"] = {"file": f"sample.{kind}"}
    assert counts(counted.run().results["x"]) == {"1": (20, 50), "2": (80, 50)}


@pytest.mark.parametrize(
    ("cell", "why"),
    [("", "in a row of the baseline"), ("2.5", "not a plain whole"), ("1.000", "1 or 1000")],
)
def test_a_files_weight_is_never_guessed(counted, cell, why):
    counted.sql("ALTER TABLE {table} ALTER cases TYPE DOUBLE")
    (counted.folder / "sample.csv").write_text(f"x,cases\n1,20\n2,{cell}\n")
    counted.model["baseline"] = {"file": "sample.csv"}
    assert why in counted.run(exits=1).json["problems"][0]["message"]


def test_a_weight_costs_a_night_no_further_query(counted, queries):
    def queries_of_a_second_run():
        counted.run()
        queries.clear()
        counted.run()
        return sum(not re.search(READS_FEW_ROWS, query) for query in queries)

    weighted = queries_of_a_second_run()
    counted.model["exclude"] = [counted.model.pop("weight")]
    counted.start_another_history("unweighted")
    assert weighted == queries_of_a_second_run()


def test_a_new_weight_is_proved_and_an_engine_that_loses_cases_is_refused(counted, monkeypatch):
    monkeypatch.setattr(proof, "proved", set())
    monkeypatch.setattr(DuckDb, "whole", "FLOOR(CAST({} AS REAL)) + 0e0")
    del counted.model["weight"]
    counted.run()
    counted.model["weight"] = "cases"
    assert "Weights: " in counted.run(exits=1).message("engine_differs")


def test_postgres_weighs_numbers_and_levels_on_two_workers(tmp_path, postgres, queries):
    bank = Bank(tmp_path, postgres.new_database())
    for setting in ("parallel_setup_cost", "parallel_tuple_cost"):
        bank.sql(f"ALTER DATABASE {bank.warehouse.url.rpartition('/')[2]} SET {setting} = 0")
    levels = {f"c{at}": (["a", "b"] * 450,) * 2 for at in range(9)}
    bank.load_sides(levels | {"x": ([0.5, 1.5] * 450,) * 2, "cases": ([1, 3] * 450, [5, 2] * 450)})
    bank.sql("ANALYZE {table}")
    bank.model["weight"] = "cases"
    assert counts(bank.run().results["c8"]) == {"a": (450, 2_250), "b": (1_350, 900)}
    assert [query for query in queries if "GROUPING SETS" in query and "EXPLAIN" not in query]
    numbers = [query for query in queries if "width_bucket" in query][-1]
    bank.sql("ALTER TABLE {table} SET (parallel_workers = 2)")  # small as it is
    assert "Partial Aggregate" in str(bank.warehouse.execute(f"EXPLAIN {numbers}"))
