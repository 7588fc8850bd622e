"""`airflow:<conn_id>` from the command line: through each hook, to servers that insist on TLS."""

import json

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.conftest import skip_if_not_installed
from tests.support import tls_servers
from tests.support.airflows import NEWEST, OLDEST, ROOT, WITH_PROVIDERS, Airflow
from tests.support.bank import CRITICAL, Bank, day, usual
from tests.support.tls_servers import PASSWORD, USER


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return tls_servers.Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="module")
def tls_postgres(certificates):
    with skip_if_not_installed(), tls_servers.postgres(certificates) as database:
        yield database


@pytest.fixture(scope="module")
def tls_mariadb(certificates):
    with skip_if_not_installed(), tls_servers.mariadb(certificates) as database:
        yield database


@pytest.fixture
def airflow(request, tmp_path):
    with skip_if_not_installed():
        return Airflow(getattr(request, "param", NEWEST), tmp_path / "airflow")


def on(*versions):
    return pytest.mark.parametrize("airflow", versions, indirect=True)


def server(conn_type, port, schema, **extra):
    login = {"host": "127.0.0.1", "port": port, "login": USER, "password": PASSWORD}
    return {"conn_type": conn_type, "schema": schema, "extra": extra} | login


def drifting_bank(folder, database):
    """It has enough columns for fitting to use several connections, and text beyond Latin-1."""

    def generate(random, rows):
        many = {f"x{number}": random.random(rows) for number in range(24)}
        return usual(random, rows) | many | {"市": random.choice(["東京", "Zürich"], rows)}

    bank = Bank(folder, database)
    bank.generate = generate
    bank.load([-1, 0], rows=500)
    bank.load(1, rows=500, **CRITICAL)
    return bank


def run_through(airflow, bank, refused, history="sqlite:///through-hooks.db", exits=1):
    """Run a model on `dwh`, and one on each connection that must fail. Return those failures."""
    by_url = bank.run(1).results
    assert by_url["amount"]["status"] == "critical"
    bank.settings |= {"warehouse": "airflow:dwh", "history": history, "reports": "through-hooks"}
    for conn_id in refused:
        bank.add_model(conn_id, warehouse=f"airflow:{conn_id}")
    done = airflow.psi_jobs(bank, "run", "--json", "--date", day(1), exits=exits)
    assert {r["feature"]: r for r in done.json["results"] if r["model"] == "txn"} == by_url
    assert PASSWORD not in done.out + done.err
    failures = {p["model"]: p["message"] for p in done.json["problems"]}
    assert failures.keys() == set(refused)
    return failures


@on(NEWEST, OLDEST)  # the hook gives psycopg on one, and psycopg2 on the other
def test_postgresql_keeps_tls_and_key_files(airflow, tmp_path, tls_postgres, certificates):
    keys = {"sslcert": certificates.client, "sslkey": certificates.client_key}
    checked = {"sslmode": "verify-full", "sslrootcert": certificates.ca}
    history = tls_postgres.new_database()
    for conn_id, extra in {
        "dwh": keys | checked | {"cursor": "dictcursor"},
        "plain": {"sslmode": "disable"},
        "keyless": checked,
        "stranger": keys | checked | {"sslrootcert": certificates.other_ca},
        "nested": keys | {"sqlalchemy_query": checked | {"sslrootcert": certificates.other_ca}},
    }.items():
        airflow.define(conn_id, **server("postgres", tls_postgres.port, "postgres", **extra))
    name = history.url.rpartition("/")[2]
    airflow.define("psi", **server("postgres", history.port, name, **keys, **checked))
    bank = drifting_bank(tmp_path, tls_postgres)
    refused = ["plain", "keyless", "stranger", "nested"]
    failures = run_through(airflow, bank, refused, history="airflow:psi")
    assert "no encryption" in failures["plain"]
    assert "client certificate" in failures["keyless"]
    assert "certificate verify failed" in failures["stranger"]
    assert "certificate verify failed" in failures["nested"]
    assert ": 0 differences" in airflow.psi_jobs(bank, "verify", "--model", "txn").out
    ((settings,),) = history.execute("SELECT settings FROM psi_nights WHERE model = 'txn'")
    assert settings["model"]["warehouse"] == f"postgresql://127.0.0.1:{history.port}/postgres"


@on(WITH_PROVIDERS)
@pytest.mark.parametrize("client", ["mysqlclient", "mysql-connector-python"])
def test_mysql_keeps_tls_and_key_files(airflow, client, tmp_path, tls_mariadb, certificates):
    def tls(ca):
        files = {"ca": ca, "cert": certificates.client, "key": certificates.client_key}
        if client == "mysqlclient":
            return {"ssl": files, "ssl_mode": "VERIFY_CA"}
        return {f"ssl_{part}": file for part, file in files.items()} | {"ssl_verify_cert": True}

    for conn_id, extra in {
        "dwh": tls(certificates.ca) | {"cursor": "dictcursor"},
        "plain": {},
        "stranger": tls(certificates.other_ca),
    }.items():
        airflow.define(conn_id, **server("mysql", tls_mariadb.port, "test", client=client, **extra))
    failures = run_through(airflow, drifting_bank(tmp_path, tls_mariadb), ["plain", "stranger"])
    assert "Access denied" in failures["plain"]
    assert "certificate" in failures["stranger"]


def test_trino_keeps_https(airflow, tmp_path, postgres, certificates):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):  # the driver puts these before `verify`
        airflow.environment.pop(name, None)
    with skip_if_not_installed(), tls_servers.trino(certificates, postgres) as trino:
        for conn_id, extra in {
            "dwh": {"protocol": "https", "verify": certificates.ca},
            "stranger": {"protocol": "https", "verify": certificates.other_ca},
        }.items():
            fields = server("trino", trino.tls_port, "default", catalog="memory", **extra)
            airflow.define(conn_id, **fields | {"password": None})
        failures = run_through(airflow, drifting_bank(tmp_path, trino), ["stranger"])
    assert "CERTIFICATE_VERIFY_FAILED" in failures["stranger"]


def test_a_connection_that_cannot_work_says_why(airflow, tmp_path, sqlite):
    mistakes = {
        "snow": (server("snowflake", 1, "aml"), "apache-airflow-providers-snowflake"),
        "maria": (server("mysql", 1, "aml"), "apache-airflow-providers-mysql"),
        "web": (server("smtp", 1, None), "no installed provider has a database hook"),
        "client": (server("mysql", 1, "aml", client="pymysql"), "`client` pymysql"),
        "flat": (server("mysql", 1, "aml", ssl_ca="ca.pem"), "`ssl_ca`, which its hook would"),
        "block": (
            server("mysql", 1, "aml", client="mysql-connector-python", ssl={"ca": "ca.pem"}),
            "`ssl`, which its hook would",
        ),
        "scheme": (server("trino", 1, "aml", http_scheme="https"), "the hook reads protocol"),
        "spark": (server("hiveserver2", 1, "aml", use_ssl=True), "the hook reads none"),
        "twice": (
            server("postgres", 1, "aml", sslmode="prefer", sqlalchemy_query={"sslmode": "require"}),
            "another `sslmode`",
        ),
    }
    for conn_id, (fields, _) in mistakes.items():
        airflow.define(conn_id, **fields)
    airflow.define("dwh", conn_type="sqlite", host=sqlite.path.name)
    bank = drifting_bank(tmp_path, sqlite)
    failures = run_through(airflow, bank, [*mistakes, "absent"], exits=2)
    for conn_id, (_, expected) in mistakes.items():
        assert expected in failures[conn_id]
    assert "airflow connections add" in failures["absent"]
    bank.settings["history"] = "airflow:maria"
    assert "SQLite or PostgreSQL" in airflow.psi_jobs(bank, "status", exits=2).err


@on(WITH_PROVIDERS)
def test_cloud_hooks_hand_their_keys_to_the_driver(airflow, tmp_path):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "key.p8").write_bytes(key)
    account = {"client_email": "psi@bank.example", "token_uri": "https://127.0.0.1:1/token"}
    account |= {"type": "service_account", "project_id": "aml", "private_key": key.decode()}
    (tmp_path / "key.json").write_text(json.dumps(account))
    snowflake = {"account": "bank", "private_key_file": str(tmp_path / "key.p8")}
    airflow.define("snow", conn_type="snowflake", login=USER, schema="aml", extra=snowflake)
    databricks = server("databricks", None, None, http_path="/sql/1", catalog="aml")
    airflow.define("bricks", **databricks | {"login": None})
    google = {"key_path": str(tmp_path / "key.json")}
    airflow.define("google", conn_type="google_cloud_platform", extra=google)
    done = airflow.python(ROOT / "tests/support/cloud_drivers.py", "snow", "bricks", "google")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == {
        "snow": ["Snowflake", "bank", True],
        "bricks": ["Databricks", "/sql/1", "aml", PASSWORD],
        "google": ["BigQuery", "aml", "psi@bank.example"],
    }
