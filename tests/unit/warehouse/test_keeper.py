import pytest
import sqlalchemy as sa

from psi_jobs.config.warehouse import WarehouseAddress
from psi_jobs.errors import PsiError
from psi_jobs.warehouse.keeper import WarehouseKeeper
from psi_jobs.warehouse.sql import column

DUCKDB = WarehouseAddress("duckdb:///:memory:")


def used(keeper, folder, url=DUCKDB):
    with keeper.open(url, folder, timeout=60) as warehouse:
        return warehouse


def memory_limit(warehouse):
    return warehouse.rows(sa.select(sa.func.current_setting("memory_limit")))


def test_duckdb_stays_open_with_its_usual_memory_until_the_end(tmp_path):
    with WarehouseKeeper() as keeper:
        with keeper.open(DUCKDB, tmp_path, timeout=60) as first:
            usual = memory_limit(first)
        assert used(keeper, tmp_path) is first
        assert memory_limit(first) == usual
    assert first.connection.closed


def test_another_warehouse_or_a_failure_closes_it(tmp_path):
    with WarehouseKeeper() as keeper:
        first = used(keeper, tmp_path)
        assert used(keeper, tmp_path, WarehouseAddress("sqlite://")).connection.closed
        assert first.connection.closed
        with pytest.raises(PsiError), keeper.open(DUCKDB, tmp_path, timeout=60) as failed:
            failed.rows(sa.select(column("absent")))
        assert failed.connection.closed
