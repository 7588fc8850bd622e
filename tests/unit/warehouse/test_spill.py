import tracemalloc

import numpy as np

from psi_jobs.warehouse import spill


def test_columns_come_back_whole_and_memory_holds_few_of_their_values(monkeypatch):
    monkeypatch.setattr(spill, "VALUES_IN_MEMORY", 20_000)
    table = np.random.default_rng(0).normal(size=(50_500, 20)).astype(">f8")
    with spill.spill(20) as values:
        tracemalloc.start()
        for first in range(0, len(table), 500):
            values.add(list(table[first : first + 500].copy().T))
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < table.nbytes / 10
        assert all(np.array_equal(values.column(at), table[:, at]) for at in range(20))
