"""Time columns that hold months, or seconds since 1970, in tables and in files."""

from datetime import date

import pandas as pd
import pytest

from psi_jobs.config.load import load_project
from psi_jobs.domain.periods import Period
from psi_jobs.errors import PsiError
from psi_jobs.jobs.sources import baseline_source, model_source
from psi_jobs.warehouse.counting import count_rows, rows_by_day, rows_outside
from psi_jobs.warehouse.profile import days_spanned
from tests.support.bank import Bank

MARCH = 20_513 * 86_400  # 1 March 2026, in seconds
FEBRUARY = MARCH - 28 * 86_400
WINTER = Period(date(2026, 1, 15), date(2026, 3, 31))
# Each has a filler first, then 2 rows on 1 February and 3 on 1 March.
KEYS = {
    "month": (0, 202602, 202603),
    "digits": ("", "202602", "202603"),
    "dashed": ("-1", "2026-02", "2026-03"),
    "seconds": (-1, FEBRUARY, MARCH + 86_399),
    "far": (99991231, FEBRUARY, MARCH),
    "milliseconds": (0.0, FEBRUARY * 1e3, MARCH * 1e3),
}


def keyed(name):
    filler, february, march = KEYS[name]
    return [filler, *[february] * 2, *[march] * 3]


def configured(bank):
    bank.write()
    project = load_project(bank.config)
    return project, project.models[0]


def test_months_and_epochs_are_known_beside_a_filler(each, queries):
    each.store({f"at_{name}": keyed(name) for name in KEYS})
    for name in KEYS:
        each.model |= {"time_column": f"at_{name}", "cadence": "monthly"}
        with model_source(*configured(each)) as source:
            found = {day: rows for day, rows in rows_by_day(source, WINTER).items() if rows}
            assert found == {date(2026, 2, 1): 2, date(2026, 3, 1): 3}, name
            assert rows_outside(source, WINTER) == 1
            assert days_spanned(source) == Period(*found)
        queries.clear()
        with model_source(*configured(each), recent=WINTER) as source:
            assert count_rows(source, WINTER) == 5
        reads = [query for query in queries if f"at_{name}" in query]
        assert all(">=" in query or "1 = 0" in query for query in reads), name


def test_an_untyped_sqlite_column_of_seconds(tmp_path, sqlite):
    bank = Bank(tmp_path, sqlite)
    bank.store({"day": ["", *keyed("seconds")]}, {"day": " "})
    for recent in (None, WINTER):
        with model_source(*configured(bank), recent=recent) as source:
            assert (count_rows(source, WINTER), rows_outside(source, WINTER)) == (5, 2)


def test_a_daily_model_is_told_that_months_need_a_cadence(empty):
    empty.store({"day": keyed("month"), "x": range(6)})
    message = empty.run(exits=2).err
    assert "models[0].time_column: 'day' holds months" in message
    assert "set `cadence: monthly`" in message


def rows_in_february(bank, times, suffix="csv"):
    frame = pd.DataFrame({"day": times, "x": range(len(times))})
    save = {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}[suffix]
    save(bank.folder / f"sample.{suffix}", index=False)
    bank.store({"day": [date(2026, 3, 1)], "x": [1]})
    bank.model["baseline"] = {
        "file": f"sample.{suffix}",
        "start": "2026-02-01",
        "end": "2026-02-28",
    }
    project, model = configured(bank)
    with (
        model_source(project, model) as live,
        baseline_source(project, model, live, live.features(None)) as source,
    ):
        return count_rows(source, model.baseline.period)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("name", ["month", "dashed", "seconds", "milliseconds"])
def test_a_baseline_file_may_hold_them(empty, name, suffix):
    empty.model["cadence"] = "monthly"
    # Beside an empty cell, pandas saves 202602 as 202602.0.
    assert rows_in_february(empty, [None, *keyed(name)[1:]], suffix) == 2


@pytest.mark.parametrize(
    ("times", "cadence", "advice"),
    [
        ([202602, 202603], "daily", "in the baseline, 'day' holds months"),
        (["2026-02", "2026-02-15"], "monthly", "1 row: not a month"),
        ([FEBRUARY * 1_000, "1.77E+12"], "daily", "1 row: not a time since 1970"),
        ([2026020114, 2026020115], "daily", "holds values shaped like 9999999999"),
    ],
)
def test_a_file_whose_times_are_in_doubt_is_refused(empty, times, cadence, advice):
    empty.model["cadence"] = cadence
    with pytest.raises(PsiError, match=advice):
        rows_in_february(empty, times)
