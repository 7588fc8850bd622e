import logging
import os
import threading
from contextlib import contextmanager

import pytest

from tests.support import databases, servers
from tests.support.bank import Bank
from tests.support.postbox import Postbox

ENGINES = ("duckdb", "sqlite", "postgres", "mariadb", "trino", "spark", "databricks", "clickhouse")


@contextmanager
def skip_if_not_installed():
    try:
        yield
    except servers.NotInstalled as absent:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(absent))


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    """No test may reach the project or the Airflow of whoever runs it."""
    for name in [name for name in os.environ if name.startswith(("AIRFLOW", "PSI_JOBS"))]:
        monkeypatch.delenv(name)
    yield
    logging.getLogger("psi_jobs").handlers.clear()


@pytest.fixture
def duckdb(tmp_path):
    return databases.DuckDb(tmp_path)


@pytest.fixture
def sqlite(tmp_path):
    return databases.Sqlite(tmp_path)


@pytest.fixture(scope="session")
def postgres():
    with skip_if_not_installed(), servers.postgres() as port:
        yield databases.Postgres(port)


@pytest.fixture(scope="session")
def mariadb():
    with skip_if_not_installed(), servers.mariadb() as port:
        yield databases.MariaDb(port)


@pytest.fixture(scope="session")
def trino(postgres):
    with skip_if_not_installed(), servers.trino(postgres.port) as port:
        yield databases.Trino(port, postgres)


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    with skip_if_not_installed(), servers.spark() as port:
        yield databases.Spark(port, tmp_path_factory.mktemp("spark"))


@pytest.fixture
def databricks(spark, monkeypatch):
    """Databricks' own dialect, whose driver is replaced by one that talks to Spark."""
    from tests.support.databricks_driver import Connection

    monkeypatch.setattr("databricks.sql.connect", lambda **_: Connection(spark))
    return databases.Databricks(spark.port, spark.folder)


@pytest.fixture(scope="session")
def clickhouse(tmp_path_factory):
    with skip_if_not_installed(), servers.clickhouse() as port:
        yield databases.ClickHouse(port, tmp_path_factory.mktemp("clickhouse"))


@pytest.fixture(params=ENGINES)
def each(request, tmp_path):
    """An empty project, on each engine in turn."""
    return Bank(tmp_path, request.getfixturevalue(request.param))


@pytest.fixture(scope="module")  # Playwright's event loop would be in the way of other tests
def browser():
    from tests.support.browser import chromium

    with skip_if_not_installed(), chromium() as started:
        yield started


@pytest.fixture
def new_page(browser):
    """Each call gives a page for another person: it shares no cookie with the others."""
    from tests.support.browser import PATIENCE_MS

    def opened():
        context = browser.new_context()
        context.set_default_timeout(PATIENCE_MS)
        return context.new_page()

    yield opened
    for context in browser.contexts:
        context.close()


@pytest.fixture
def postbox():
    box = Postbox().start()
    yield box
    box.stop()


@pytest.fixture
def empty(tmp_path, duckdb, postbox):
    project = Bank(tmp_path, duckdb)
    project.mail_through(postbox)
    return project


@pytest.fixture
def bank(empty):
    """One model, with two weeks of baseline at 2,000 rows a day."""
    empty.model["score"] = "score"
    empty.load(range(-13, 1))
    return empty


@pytest.fixture
def running_bank(bank):
    """Its first night, day 1, has run, and that night's email has been taken."""
    assert bank.night(1) == ["Stable: checked 3 of 3"]
    return bank


@pytest.fixture(params=["sqlite", "postgres"])
def each_history(request, bank):
    if request.param == "postgres":
        bank.settings["history"] = request.getfixturevalue("postgres").new_database().url
    return bank


@pytest.fixture
def queries(monkeypatch):
    """Every statement sent to a warehouse. Set `before` to act ahead of each."""
    from psi_jobs.warehouse.connection import Warehouse

    class Seen(list):
        def before(self, statement):
            pass

    seen, render, one_thread = Seen(), Warehouse.render, threading.RLock()

    def record(warehouse, query):
        with one_thread:
            seen.append(render(warehouse, query))
            seen.before(seen[-1])
            return seen[-1]

    monkeypatch.setattr(Warehouse, "render", record)
    return seen
