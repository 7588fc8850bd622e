"""For each type of Airflow connection: its provider's hook, and the dialect that suits that."""

from importlib import import_module
from typing import Any

from sqlalchemy import URL, make_url

from psi_jobs.errors import ConfigError


class Provider:
    """One connection's provider. A subclass overrides only what differs."""

    package = ""  # after apache-airflow-providers-
    hook = ""  # after airflow.providers.
    scheme = ""  # of the SQLAlchemy dialect, with the driver that the hook uses
    tls_extras: tuple[str, ...] = ("*",)  # those that the hook hands to its driver
    takes_driver_options = False  # whether our options for the driver can be given as extras

    def __init__(self, connection: Any) -> None:
        self.connection = connection

    def mistake(self, message: str) -> ConfigError:
        return ConfigError(f"Airflow connection {self.connection.conn_id!r} {message}")

    def extras(self) -> dict[str, Any]:
        """Return the extras as the hook is to see them."""
        extras = dict(self.connection.extra_dejson)
        extras.pop("cursor", None)  # it would turn rows into dictionaries
        # A hook reads these only when it builds a URL, and they may ask for TLS.
        for_urls = extras.pop("sqlalchemy_query", {})
        if not isinstance(for_urls, dict):
            raise self.mistake("has a `sqlalchemy_query` that is not a JSON object.")
        for name, value in for_urls.items():
            if extras.setdefault(name, value) != value:
                raise self.mistake(f"has another `{name}` under `sqlalchemy_query`. Keep one.")
        return extras

    def hook_class(self) -> Any:
        module, _, name = f"airflow.providers.{self.hook}".rpartition(".")
        try:
            return getattr(import_module(module), name)
        except ImportError as error:
            raise self.mistake(
                f"needs the package apache-airflow-providers-{self.package} ({error}). "
                "Install it beside psi-jobs."
            ) from None

    def dialect_url(self, hook: Any, address: URL) -> URL:
        """Return the URL that chooses and sets up the dialect. Nothing connects to it."""
        return URL.create(self.scheme, host=address.host)

    def connect(self, hook: Any) -> Any:
        return hook.get_conn()


class Postgres(Provider):
    package, hook, scheme = "postgres", "postgres.hooks.postgres.PostgresHook", "postgresql"
    takes_driver_options = True

    def dialect_url(self, hook: Any, address: URL) -> URL:
        is_psycopg3 = getattr(import_module(hook.__module__), "USE_PSYCOPG3", False)
        return URL.create("postgresql+psycopg" if is_psycopg3 else "postgresql+psycopg2")


class MySql(Provider):
    package, hook, scheme = "mysql", "mysql.hooks.mysql.MySqlHook", "mysql+mysqldb"
    tls_extras: tuple[str, ...] = ("ssl", "ssl_mode")

    def __init__(self, connection: Any) -> None:
        super().__init__(connection)
        client = connection.extra_dejson.get("client", "mysqlclient")
        if client == "mysql-connector-python":
            self.scheme, self.tls_extras = "mysql+mysqlconnector", ("ssl_*",)
        elif client != "mysqlclient":
            raise self.mistake(f"has the `client` {client}, which its hook lacks. Remove that.")

    def extras(self) -> dict[str, Any]:
        return {"charset": "utf8mb4"} | super().extras()  # some builds default to Latin-1


class Trino(Provider):
    package, hook, scheme = "trino", "trino.hooks.trino.TrinoHook", "trino"
    tls_extras = ("protocol", "verify", "certs__*", "kerberos__*")


class Snowflake(Provider):
    package, hook, scheme = "snowflake", "snowflake.hooks.snowflake.SnowflakeHook", "snowflake"

    def dialect_url(self, hook: Any, address: URL) -> URL:
        return URL.create(self.scheme)


class Databricks(Provider):
    package, scheme = "databricks", "databricks"
    hook = "databricks.hooks.databricks_sql.DatabricksSqlHook"  # the type's own runs jobs

    def dialect_url(self, hook: Any, address: URL) -> URL:
        return address  # the dialect takes its default catalog and schema from it


class BigQuery(Provider):
    package, hook, scheme = "google", "google.cloud.hooks.bigquery.BigQueryHook", "bigquery"

    def dialect_url(self, hook: Any, address: URL) -> URL:
        # Without the option, the dialect would look for the machine's default credentials.
        return URL.create(self.scheme, host=hook.project_id, query={"user_supplied_client": "true"})

    def connect(self, hook: Any) -> Any:
        """`get_conn` gives a class of the hook's own, which the dialect cannot use."""
        client = hook.get_client(project_id=hook.project_id, location=hook.location)
        return import_module("google.cloud.bigquery.dbapi").connect(client)


class Oracle(Provider):
    package, hook, scheme = "oracle", "oracle.hooks.oracle.OracleHook", "oracle+oracledb"
    tls_extras = ("wallet_*", "ssl_server_cert_dn", "ssl_server_dn_match")


class SqlServer(Provider):
    package, scheme = "microsoft-mssql", "mssql+pymssql"
    hook = "microsoft.mssql.hooks.mssql.MsSqlHook"


class Odbc(Provider):
    package, hook = "odbc", "odbc.hooks.odbc.OdbcHook"

    def __init__(self, connection: Any) -> None:
        super().__init__(connection)
        extras = {name.lower(): value for name, value in connection.extra_dejson.items()}
        self.scheme = extras.get("sqlalchemy_scheme") or "mssql+pyodbc"

    def dialect_url(self, hook: Any, address: URL) -> URL:
        return URL.create(self.scheme, query={"odbc_connect": "unused"})


class Hive(Provider):
    package, hook, scheme = "apache-hive", "apache.hive.hooks.hive.HiveServer2Hook", "hive"
    tls_extras = ()


class ClickHouse(Provider):
    package, scheme = "clickhousedb", "clickhousedb"
    hook = "clickhousedb.hooks.clickhouse.ClickHouseHook"
    tls_extras = ("secure", "verify")
    takes_driver_options = True

    def connect(self, hook: Any) -> Any:
        connection = hook.get_conn()
        connection.client = connection._client  # where the driver's own connection has it
        return connection


class Unlisted(Provider):
    """Any other type, whose hook Airflow has to find."""

    def __init__(self, connection: Any) -> None:
        super().__init__(connection)
        self.scheme = connection.conn_type or "unknown"

    def hook_class(self) -> Any:
        from airflow.providers.common.sql.hooks.sql import DbApiHook

        try:
            hook = self.connection.get_hook()
        except Exception:
            hook = None
        if not isinstance(hook, DbApiHook):
            raise self.mistake(
                f"has the type {self.scheme!r}, for which no installed provider has a database "
                "hook. Correct the type, or install its apache-airflow-providers package."
            )
        return type(hook)

    def dialect_url(self, hook: Any, address: URL) -> URL:
        return URL.create(make_url(hook.get_uri()).drivername, host=address.host)


PROVIDERS: dict[str, type[Provider]] = {
    "clickhouse": ClickHouse,
    "databricks": Databricks,
    "gcpbigquery": BigQuery,
    "google_cloud_platform": BigQuery,
    "hiveserver2": Hive,
    "mariadb": MySql,
    "mssql": SqlServer,
    "mysql": MySql,
    "odbc": Odbc,
    "oracle": Oracle,
    "postgres": Postgres,
    "postgresql": Postgres,
    "snowflake": Snowflake,
    "trino": Trino,
}


def provider_for(connection: Any) -> Provider:
    # A connection that was given as a SQLAlchemy URL has its driver in its type.
    conn_type = (connection.conn_type or "").partition("+")[0]
    return PROVIDERS.get(conn_type, Unlisted)(connection)
