"""Read a connection that Airflow stores, and say where it leads."""

import os
from typing import Any

from sqlalchemy import URL

from psi_jobs.config.airflow_providers import provider_for
from psi_jobs.config.secrets import PLACE_OPTIONS, conceal_in_options
from psi_jobs.errors import ConfigError, conceal, summarise

# Their hooks would open the file for writing, and create it if it is absent. We take only its path.
FILE_TYPES = ("sqlite", "duckdb")


def airflow_connection(conn_id: str) -> Any:
    from airflow.sdk import Connection
    from airflow.sdk.execution_time import task_runner

    if not hasattr(task_runner, "SUPERVISOR_COMMS"):
        # Outside a task, only this lets us and the hooks look in Airflow's own database.
        # `airflow connections test` sets it too.
        os.environ.setdefault("_AIRFLOW_PROCESS_CONTEXT", "server")
    try:
        connection = Connection.get(conn_id)
        extras = connection.extra_dejson
    except Exception as error:
        raise ConfigError(
            f"Airflow connection {conn_id!r} cannot be read: {summarise(error)} "
            "Create it with `airflow connections add`."
        ) from None
    conceal(connection.password)
    conceal_in_options(extras)
    return connection


def address_of(connection: Any) -> URL:
    """Name the kind of database, and its place. For a server, that is not enough to connect."""
    extras = connection.extra_dejson
    if connection.conn_type in FILE_TYPES:
        path = extras.get("database") or connection.host or connection.schema
        return URL.create(connection.conn_type, database=path)
    provider = provider_for(connection)
    place = {
        name.lower(): str(value)
        for name, value in provider.extras().items()
        if name.lower() in {*PLACE_OPTIONS, "dsn"}
        and value
        and "@" not in str(value)  # @ follows a login
    }
    return URL.create(
        provider.scheme,
        host=connection.host or None,
        port=connection.port,
        database=connection.schema or None,
        query=place,
    )
