"""Each row is counted once."""

import pytest

from psi_jobs.history import database
from psi_jobs.warehouse import counting
from tests.support.bank import CRITICAL, day

RESULTS = "SELECT feature, segment, period_start, period_end, psi, status FROM psi_history"
RESULTS += " ORDER BY 4, 1, 2"


def backfill(bank, first, last, *arguments, exits=0):
    return bank.cli("backfill", "--start", day(first), "--end", day(last), *arguments, exits=exits)


def test_a_backfill_equals_the_nights_and_sends_nothing(bank, queries):
    bank.model["segments"] = ["country"]
    bank.load(range(1, 21), **CRITICAL)
    done = backfill(bank, 1, 20)
    assert (done.status, "20 of 20 days done" in done.err) == (0, True)
    assert len([query for query in queries if str(day(21)) in query]) <= 3
    assert (bank.subjects(), bank.row_counts()["psi_alerts"]) == ([], 0)
    filled = bank.history(RESULTS)
    bank.settings["history"] = "sqlite:///nightly.db"
    for number in range(1, 21):
        bank.run(number)
    assert bank.history(RESULTS) == filled


def test_a_backfill_resumes_and_recounts_only_on_request(bank, monkeypatch, queries):
    monkeypatch.setattr(counting, "DAYS_A_SCAN", 5)
    bank.load(range(1, 16))

    def interrupt(statement):
        if str(day(11)) in statement:
            raise KeyboardInterrupt

    queries.before = interrupt
    assert backfill(bank, 1, 15, exits=130).status == 130
    assert bank.row_counts()["psi_measurements"] == 5
    queries.before = lambda _: None
    queries.clear()
    assert backfill(bank, 1, 15).status == 0
    assert not any(str(day(3)) in query for query in queries)
    bank.sql(f"UPDATE {{table}} SET amount = 0 WHERE day = '{day(3)}'")
    backfill(bank, 1, 15)
    assert bank.row_counts()["psi_measurements"] == 15
    backfill(bank, 1, 15, "--recount")
    assert bank.row_counts()["psi_measurements"] == 16
    assert bank.history("SELECT period_end FROM psi_history WHERE status = 'critical'") == [
        (str(day(3)),)
    ]


def test_a_backfill_says_when_a_day_has_no_rows_or_overlaps(bank):
    bank.load([1, 3])
    assert backfill(bank, 1, 3, exits=1).status == 1
    bank.load(2)
    assert backfill(bank, 1, 3).status == 0
    assert "overlaps the baseline" in backfill(bank, -1, 3, exits=1).err


def test_a_window_is_a_sum_of_stored_days_and_equals_a_direct_count(bank, queries):
    bank.model["window_days"] = 30
    bank.load(range(1, 32), rows=300)
    bank.run(30)
    queries.clear()
    summed = bank.run(31).results
    assert not any(str(day(20)) in query for query in queries)
    bank.sql(f"UPDATE {{table}} SET day = '{day(40)}' WHERE day > '{day(1)}'")
    bank.model["window_days"] = 1
    bank.start_another_history("direct")
    direct = bank.run(40).results
    assert {n: (r["psi"], r["bins"]) for n, r in summed.items()} == {
        n: (r["psi"], r["bins"]) for n, r in direct.items()
    }


@pytest.mark.parametrize("change", [{}, CRITICAL])
def test_a_night_reads_history_through_indexes_only(running_bank, monkeypatch, change):
    """So its cost does not grow with the years stored."""
    scans, connect = [], database.History.__init__

    def watch(history, connection):
        connect(history, connection)
        connection.connection.driver_connection.set_trace_callback(scans.append)

    monkeypatch.setattr(database.History, "__init__", watch)
    running_bank.night(2, **change)
    reads = [
        s.replace(":", "\\:")
        for s in scans
        if s.startswith(("SELECT", "UPDATE", "DELETE")) and "psi_" in s
    ]
    plans = [row[3] for read in reads for row in running_bank.history(f"EXPLAIN QUERY PLAN {read}")]
    assert len(reads) > 15
    assert [
        plan for plan in plans if plan.startswith("SCAN psi_") and "schema_version" not in plan
    ] == []
