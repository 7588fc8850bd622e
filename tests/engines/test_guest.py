"""Be a good guest: read little, ask for no more than is needed, and leave nothing running."""

import re
import signal
from contextlib import closing

import pytest
from TCLIService.ttypes import TOperationState

from psi_jobs.warehouse import sampling
from tests.support import databases, servers
from tests.support.bank import Bank, day

READS_NO_ROWS = r"pg_attribute|^SHOW|^EXPLAIN|system\.columns|1 = 0"


def load_features(bank, features, days, rows=60):
    """Half are numbers and half are text. The day is text too, so its spelling must be found."""
    keys = [f"{day(number):%Y%m%d}" for number in days for _ in range(rows)]
    columns = {"day": keys, "always_null": [None] * len(keys)}
    for at in range(features // 2):
        columns[f"x{at}"] = bank.random.normal(size=len(keys))
        columns[f"c{at}"] = bank.random.choice(["a", "b"], len(keys))
    bank.store(columns)


def test_a_nights_queries_are_bounded_and_do_not_grow_with_the_features(each, queries):
    sent = []
    for features in (4, 40):
        each.model.pop("table", None)
        load_features(each, features, [0, 1, 2], rows=120)
        each.model["query"] = f"SELECT * FROM {each.model.pop('table')}"
        each.start_another_history(f"with{features}")
        each.run(1)
        queries.clear()
        each.run(2)
        sent.append(len([query for query in queries if not query.startswith("EXPLAIN")]))
        for query in queries:
            assert re.search(rf"{READS_NO_ROWS}|WHERE .*day. (>=|IS NULL OR)", query), query
    assert sent[0] == sent[1] <= 10


def test_a_date_in_sqlite_that_is_lately_null_is_no_new_column(tmp_path, sqlite):
    bank = Bank(tmp_path, sqlite)
    days = [day(0)] * 200 + [day(90)] * 200
    bank.store({"day": days, "x": [1, 2] * 200, "closed": [day(-5)] * 200 + [None] * 200})
    bank.store({"day": [day(91)] * 200, "x": [1, 2] * 100, "closed": [None] * 200})
    for night in (90, 91):
        done = bank.run(night)
        assert (done.statuses, done.problems) == ({"x": "stable"}, set())


@pytest.mark.parametrize("engine", ["postgres", "mariadb"])
def test_grants_on_some_columns_are_enough(engine, request, tmp_path, monkeypatch, queries):
    monkeypatch.setattr(sampling, "EXACT_ROWS", 1_000)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 900)
    bank = Bank(tmp_path, request.getfixturevalue(engine))
    bank.generate = lambda random, rows: {n: random.random(rows) for n in ("pin", "ref", "x", "y")}
    bank.load([0, 1, 2])
    user = f"guest_{bank.model['table']}"
    bank.sql(f"CREATE SCHEMA {user}")  # MariaDB lets anyone read its `test`
    bank.sql(f"CREATE TABLE {user}.scores AS SELECT * FROM {{table}}")
    bank.model["table"] = f"{user}.scores"
    login = f"{user} PASSWORD 'pw'" if engine == "postgres" else f"{user} IDENTIFIED BY 'pw'"
    bank.sql(f"CREATE USER {login}")
    bank.sql(f"GRANT SELECT (day, ref, x, y) ON {{table}} TO {user}")
    if engine == "postgres":
        bank.sql(f"GRANT USAGE ON SCHEMA {user} TO {user}")
    url = bank.warehouse.url.replace("/test", f"/{user}")
    bank.settings["warehouse"] = re.sub(r"//\w+@", f"//{user}:pw@", url)
    bank.model["exclude"] = ["ref"]
    assert bank.run(1).statuses == {"x": "stable", "y": "stable"}
    assert not [query for query in queries if re.search(r"\bref\b", query) and "1 = 0" not in query]
    bank.sql(f"REVOKE SELECT (y) ON {{table}} FROM {user}")
    assert bank.run(2, exits=1).statuses == {"x": "stable", "y": "error"}


def make_the_query_endless(bank):
    bank.load([0, 1], rows=3_000)
    table = bank.model.pop("table")
    joined = f"{table} a, {table} b, {table} c WHERE a.amount + b.amount > c.amount + c.score"
    if bank.warehouse.name == "spark":  # it hears of a cancellation only between batches of rows
        joined = f"range(0, 1000000000000, 1, 2), {table} a WHERE id % 1000 < a.amount"
    bank.model["query"] = f"SELECT a.day AS day, a.amount AS amount FROM {joined}"


def is_running(database):
    """Say whether the server is at work on the endless query."""
    if database.name == "spark":  # it then has no core left for another
        with closing(database.connect()) as connection, closing(connection.cursor()) as cursor:
            cursor.execute("SET spark.sql.thriftServer.queryTimeout = 3")
            cursor.execute("SELECT count(*) FROM range(0, 9, 1, 2) WHERE id > 1")
            return cursor.poll().operationState != TOperationState.FINISHED_STATE
    queries = {
        "postgresql": "query FROM pg_stat_activity WHERE state = 'active'",
        "mariadb": "info FROM information_schema.processlist",
        "trino": "query FROM system.runtime.queries WHERE state = 'RUNNING'",
        "clickhouse": "query FROM system.processes",
    }[database.name]
    found = database.execute(f"SELECT {queries}")
    return any("psi_rows" in (text or "") and "psi_x" not in text for (text,) in found)


SERVERS = ["postgres", "mariadb", "trino", "spark", "clickhouse"]


@pytest.mark.parametrize(
    ("engine", "stop"), [*((e, "SIGTERM") for e in SERVERS), ("mariadb", "SIGINT")]
)
def test_a_killed_task_leaves_no_query_running(engine, stop, request, tmp_path):
    bank = Bank(tmp_path, request.getfixturevalue(engine))
    make_the_query_endless(bank)
    bank.write()
    process = bank.process("run", "--date", day(1))
    try:
        servers.wait_until(lambda: is_running(bank.warehouse), "the query to start", 60)
        process.send_signal(signal.Signals[stop])
        assert process.wait(20) == 128 + signal.Signals[stop]
    finally:
        process.kill()
        process.communicate()
    servers.wait_until(lambda: not is_running(bank.warehouse), "the query to end", 15)
    assert bank.history("SELECT count(*) FROM psi_measurements") == [(0,)]


def test_a_query_past_its_time_limit(each):
    make_the_query_endless(each)
    each.settings["query_timeout_seconds"] = 2
    # This login may set no limit on the server, so only our own cancelling can end it.
    each.settings["warehouse"] = each.warehouse.url.replace("psi:secret", "reader:secret")
    done = each.run(exits=1)
    assert (done.status, done.problems) == (1, {("timeout", None)})
    if each.warehouse.name not in ("duckdb", "sqlite"):
        servers.wait_until(lambda: not is_running(each.warehouse), "the query to end", 15)


def test_a_replicas_conflict_with_recovery_is_tried_again(tmp_path, postgres, queries):
    bank = Bank(tmp_path, postgres)
    bank.load([0, 1], rows=500)
    expected, conflicts = bank.run().results, []

    def lock_the_table_once(statement):
        if "psi_levels" in statement and not conflicts:
            bank.sql("BEGIN; LOCK {table}; COMMIT; CREATE TABLE {table}_later ()")
            later = f"SELECT to_regclass('{bank.model['table']}_later')"
            servers.wait_until(lambda: replica.execute(later)[0][0], "the replica")
            conflicts.append(statement)

    with servers.postgres(replica_of=postgres.port) as port:
        replica = databases.Postgres(port)
        bank.settings["warehouse"] = replica.url
        bank.run()
        queries.before = lock_the_table_once
        assert bank.run().results == expected
        assert replica.execute("SELECT sum(confl_lock) FROM pg_stat_database_conflicts") == [(1,)]
