"""Translate the connections that Airflow stores into our own settings."""

from typing import Any

from sqlalchemy import URL

from psi_jobs.errors import ConfigError, summarise

# Extras that steer Airflow's own hooks, and that a driver would reject.
_HOOK_EXTRAS = {"cursor", "client", "iam", "redshift", "aws_conn_id", "sqlalchemy_scheme", "auth"}
# Airflow's types of connection that keep a file's path where the others keep a host.
_FILE_CONNECTIONS = ("sqlite", "duckdb")


def airflow_connection(conn_id: str) -> Any:
    from airflow.sdk import Connection
    from airflow.sdk.execution_time import task_runner

    try:
        if hasattr(task_runner, "SUPERVISOR_COMMS"):
            return Connection.get(conn_id)
        # Outside a task the SDK does not look in Airflow's own database.
        from airflow.models.connection import Connection as StoredConnection

        return StoredConnection.get_connection_from_secrets(conn_id)
    except Exception as error:
        raise ConfigError(
            f"Airflow connection {conn_id!r} cannot be read: {summarise(error)} "
            "Create it with `airflow connections add`."
        ) from None


def connection_url(conn_id: str) -> URL:
    connection = airflow_connection(conn_id)
    # Built from the parts: Airflow's own URI uses a scheme that SQLAlchemy rejects.
    extra = connection.extra_dejson
    scheme = extra.get("sqlalchemy_scheme") or connection.conn_type
    if scheme in _FILE_CONNECTIONS:
        return URL.create(scheme, database=connection.host or connection.schema)
    options = {
        key: str(value)
        for key, value in extra.items()
        if key not in _HOOK_EXTRAS and not isinstance(value, dict | list)
    } | extra.get("sqlalchemy_query", {})
    database = connection.schema or None
    if scheme == "trino":
        database = "/".join(filter(None, [options.pop("catalog", "hive"), database]))
        options["http_scheme"] = options.pop("protocol", "http")
    login, password = connection.login or None, connection.password or None
    return URL.create(scheme, login, password, connection.host, connection.port, database, options)
