"""The product proves itself on the user's engine, and refuses one that counts wrongly."""

import pytest
from sqlalchemy.dialects import registry

from psi_jobs.warehouse import proof
from psi_jobs.warehouse.engines.duckdb import DuckDb
from psi_jobs.warehouse.engines.spark import Spark
from psi_jobs.warehouse.engines.unlisted import Unlisted
from tests.support.bank import Bank


@pytest.fixture(autouse=True)
def new_process(monkeypatch):
    monkeypatch.setattr(proof, "proved", set())


def proofs(queries):
    return [query for query in queries if proof.COLUMN in query]


def test_check_and_the_first_night_prove_it_and_later_nights_do_not(bank, queries):
    bank.load([1, 2])
    night = "run", "--date", "2026-02-01"
    for command, is_proved in (("check",), True), (night, True), (night, False):
        queries.clear()
        proof.proved.clear()
        said = " ".join(bank.cli(*command).out.split())
        assert ("counts the test values correctly" in said) == (command == ("check",))
        assert bool(proofs(queries)) == is_proved
    assert bank.history("SELECT model FROM psi_proofs") == [("txn",)]


def test_another_warehouse_is_proved_again_and_its_password_is_not_stored(bank, clickhouse):
    bank.night(1)
    moved = Bank(bank.folder, clickhouse)
    moved.load(range(-13, 3))
    bank.settings["warehouse"], bank.model["table"] = clickhouse.url, moved.model["table"]
    bank.run(2)
    assert len(bank.history("SELECT * FROM psi_proofs")) == 2
    assert "secret" not in bank.everything_stored()


@pytest.mark.parametrize(
    ("setting", "wrong", "case"),
    [
        ("double", "CAST(CAST({} AS VARCHAR)[:9] AS DOUBLE)", "Numbers: it counted"),
        ("double", "nullif(CAST({} AS DOUBLE), 0.5)", "NaN and infinity: it counted"),
        ("type_names", (("float", proof.ColumnType.DOUBLE),), "Single precision: it counted"),
        ("text", "CAST({} AS VARCHAR) COLLATE NOCASE", "trailing space: it counted {"),
        ("text", "rtrim(CAST({} AS VARCHAR))", "'CN': 3"),
        ("type_names", (("timestamp.*", proof.ColumnType.TIMESTAMP),), "clock change: it gave"),
    ],
)
def test_an_engine_that_differs_is_refused_each_night(bank, monkeypatch, setting, wrong, case):
    monkeypatch.setattr(DuckDb, setting, wrong)
    bank.load([1, 2])
    checked = bank.cli("check", "--quick", exits=1)
    assert case in " ".join((checked.out + checked.err).split())
    for night in (1, 2):
        done = bank.run(night, exits=1)
        assert case in done.message("engine_differs")
        assert "stable" not in done.statuses.values()
    assert bank.subjects()[0].startswith("Not checked")
    assert bank.history("SELECT count(*) FROM psi_baselines") == [(0,)]


def as_unlisted(bank, dialect):
    """The same server and driver, under a name that psi-jobs does not know."""
    registry.register("stranger", *dialect.rsplit(".", 1))
    bank.settings["warehouse"] = "stranger:" + bank.warehouse.url.partition(":")[2]


@pytest.mark.parametrize("key", ["table", "query"])
def test_an_unlisted_engine_that_passes_gives_the_same_counts(tmp_path, postgres, queries, key):
    bank = Bank(tmp_path, postgres)
    bank.load([0, 1, 2], score=lambda values: values.astype("f"))
    if key == "query":
        bank.model["query"] = f"SELECT * FROM {bank.model.pop('table')}"
    expected = bank.run().results
    bank.start_another_history("other")
    as_unlisted(bank, "sqlalchemy.dialects.postgresql.psycopg.PGDialect_psycopg")
    assert bank.run().results == expected
    assert "FROM (SELECT 1 AS psi_one)" in proofs(queries)[-1]


def test_an_unlisted_engine_that_ignores_case_is_refused(tmp_path, mariadb, monkeypatch):
    bank = Bank(tmp_path, mariadb)
    bank.load([0, 1], rows=50)
    as_unlisted(bank, "sqlalchemy.dialects.mysql.pymysql.MySQLDialect_pymysql")
    monkeypatch.setattr(Unlisted, "double", "CAST({} AS DOUBLE)")
    monkeypatch.setattr(Unlisted, "text", "CAST({} AS CHAR)")
    assert "'CN': 4" in bank.run(exits=1).message("engine_differs")


def test_an_engine_that_takes_instants_for_clock_times_is_refused(tmp_path, spark, monkeypatch):
    bank = Bank(tmp_path, spark)
    bank.load([0, 1], rows=50)
    monkeypatch.setattr(Spark, "type_names", ())
    message = bank.run(exits=1).message("engine_differs")
    assert message.count(": it ") == 1
    assert "Instants across a clock change: it gave three days these rows" in message
