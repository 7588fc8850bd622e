"""Fitting a baseline takes few reads, in flat memory."""

import numpy as np
import pytest

from psi_jobs.warehouse import census, sampling, spill
from tests.support import servers
from tests.support.bank import Bank

OTHER_SESSIONS = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"


@pytest.mark.parametrize("features", [8, 240])
@pytest.mark.parametrize("segments", [[], ["c0"]])
def test_fitting_reads_a_large_baseline_four_times(
    tmp_path, postgres, monkeypatch, features, segments
):
    monkeypatch.setattr(sampling, "EXACT_ROWS", 2_900)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 1_500)
    monkeypatch.setattr("psi_jobs.jobs.baseline.fit.SAMPLE_TOLERANCE", 0.06)  # as for that size
    monkeypatch.setattr(spill, "VALUES_IN_MEMORY", 1_000)
    monkeypatch.setattr(census, "FIRST_ROWS", 50)
    bank = Bank(tmp_path, postgres)
    bank.generate = lambda random, rows: {
        name: values
        for at in range(features // 2)
        for name, values in (
            (f"x{at}", random.random(rows)),
            (f"c{at}", random.choice(["a", "b"], rows)),
        )
    }
    bank.load(range(-29, 1), rows=100)
    bank.model["segments"] = segments
    bank.cli("baseline", "refit", "txn", "--reason", "count its reads")
    assert bank.history("SELECT learnt_from FROM psi_limits") == [("baseline",)]
    servers.wait_until(lambda: postgres.execute(OTHER_SESSIONS) == [(0,)], "its statistics")
    ((read,),) = bank.sql("SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = '{table}'")
    assert read == 4 * 3_000 + 50 * len(segments)


def test_levels_that_memory_cannot_hold_by_day_give_the_same_baseline(empty, monkeypatch):
    empty.generate = lambda random, rows: {
        "x": random.random(rows),
        "few": random.choice(["a", "b", "c"], rows),
        "many": np.char.add("m", random.zipf(1.5, rows).astype(str)),
    }
    empty.load(range(-9, 2), rows=500)
    empty.model["segments"] = ["few"]
    stored = []
    for most in (4_000_000, 500, 0):
        monkeypatch.setattr(census, "MOST_COUNTS_HELD", most)
        empty.start_another_history(f"held{most}")
        empty.run()
        tables = (
            "counts FROM psi_baselines",
            "day, counts FROM psi_baseline_day_counts",
            "limits FROM psi_limits",
        )
        stored.append([empty.history(f"SELECT {table}") for table in tables])
    assert stored[0] == stored[1] == stored[2]
