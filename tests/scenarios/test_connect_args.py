"""Options that no URL can hold reach the driver, and their secrets reach nothing else."""

import pytest

from tests.conftest import skip_if_not_installed
from tests.support import tls_servers
from tests.support.bank import Bank, day, psi_jobs


def test_a_client_certificate_works_from_init_to_a_night(tmp_path, monkeypatch):
    files = tls_servers.Certificates(tmp_path)
    with skip_if_not_installed(), tls_servers.postgres(files) as database:
        bank = Bank(tmp_path, database)
        bank.load(range(4))
        url = database.url.replace("postgres@", f"{tls_servers.USER}@")
        options = {"password": tls_servers.PASSWORD, "sslcert": files.client}
        options |= {"sslkey": files.client_key, "sslrootcert": files.ca, "sslmode": "verify-ca"}
        place = "--warehouse", url, "--table", bank.model["table"], "--config", bank.config
        psi_jobs("init", *place, exits=1)
        given = (f"--connect-arg={name}={value}" for name, value in options.items())
        assert "Export it as DWH_PASSWORD" in psi_jobs("init", *place, *given).out
        monkeypatch.setenv("DWH_PASSWORD", tls_servers.PASSWORD)
        done = psi_jobs("run", "--json", "--date", day(3), "--config", bank.config)
    assert set(done.statuses.values()) == {"stable"}
    assert tls_servers.PASSWORD not in bank.config.read_text() + bank.everything_stored()
    monkeypatch.delenv("DWH_PASSWORD")
    psi_jobs("verify", "--config", bank.config)


def test_snowflakes_driver_is_given_the_key_file(empty, monkeypatch):
    def refuse(**options):
        raise ConnectionError(
            f"no {options['private_key_file']}, {options['private_key_file_pwd']}"
        )

    monkeypatch.setattr("snowflake.connector.connect", refuse)
    key = {"private_key_file": "/keys/psi.p8", "private_key_file_pwd": "hunter2"}
    empty.model |= {"table": "t", "warehouse": "snowflake://psi@bank/aml", "connect_args": key}
    assert "no /keys/psi.p8, ***" in empty.run(exits=1).message("warehouse_unreachable")
    assert "hunter2" not in empty.everything_stored()


@pytest.mark.parametrize(
    ("warehouse", "why"), [(None, "needs a `warehouse`"), ("airflow:dwh", "its extras")]
)
def test_they_are_refused_where_they_would_be_dropped(bank, warehouse, why):
    bank.model |= {"warehouse": warehouse, "connect_args": {"sslmode": "require"}}
    assert why in bank.cli("check", exits=2).err
