"""Turn a configured URL or Airflow connection into a SQLAlchemy URL, and connect to it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, NoSuchModuleError

from psi_jobs.config.airflow_connections import FILE_TYPES, address_of, airflow_connection
from psi_jobs.config.airflow_hooks import hook_connector
from psi_jobs.config.urls import AIRFLOW
from psi_jobs.errors import ConfigError, conceal


def parse_url(configured: str) -> URL:
    """An Airflow connection gives only its address, so connect with `create_connector`."""
    if configured.startswith(AIRFLOW):
        return address_of(airflow_connection(configured.removeprefix(AIRFLOW)))
    try:
        url = make_url(configured)
    except ArgumentError, ValueError:
        raise ConfigError("A database URL is malformed. Check its host and port.") from None
    conceal(url.password)
    return url


def create_connector(
    configured: str, url: URL, connect_args: dict[str, Any], extra: str | None, **options: Any
) -> Engine:
    """Connect to `url`, unless a hook is to do it. `extra` is the one that installs the driver."""
    if configured.startswith(AIRFLOW):
        connection = airflow_connection(configured.removeprefix(AIRFLOW))
        if connection.conn_type not in FILE_TYPES:
            return hook_connector(connection, connect_args, poolclass=NullPool, **options)
    try:
        return create_engine(url, connect_args=connect_args, poolclass=NullPool, **options)
    except ImportError, NoSuchModuleError:
        raise missing_driver(url, extra) from None


def with_driver(url: URL, default: str | None) -> URL:
    """Use the `default` scheme, such as postgresql+psycopg, if the URL names no driver."""
    return url.set(drivername=default) if default and "+" not in url.drivername else url


def in_folder(url: URL, folder: Path) -> URL:
    """Make the path of a database file start at `folder`, if it is a relative one."""
    if is_in_memory(url):
        return url
    return url.set(database=str(folder / Path(url.database or "").expanduser()))


def is_in_memory(url: URL) -> bool:
    return url.database in (None, "", ":memory:")


def missing_driver(url: URL, extra: str | None) -> ConfigError:
    fix = f"psi-jobs with its `{extra}` extra" if extra else "its SQLAlchemy dialect"
    return ConfigError(f"There is no driver for {url.drivername}. Install {fix}.")


def unless_in_url(options: Mapping[str, Any], url: URL) -> dict[str, Any]:
    """Drop each of our options that the user has set in the URL."""
    return {name: value for name, value in options.items() if name not in url.query}
