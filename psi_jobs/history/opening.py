"""Connect to history, and bring it to today's format."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from psi_jobs.config.connections import (
    create_connector,
    in_folder,
    parse_url,
    unless_in_url,
    with_driver,
)
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.config.urls import AIRFLOW
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import ConfigError, PsiError, UsageError, summarise
from psi_jobs.history.codec import json_text
from psi_jobs.history.damage import json_or_damaged
from psi_jobs.history.database import History
from psi_jobs.history.postgresql import PostgresHistory
from psi_jobs.history.sqlite import SqliteHistory
from psi_jobs.history.tables import REVISION, VERSION_TABLE

log = logging.getLogger(__name__)


def history_url(configured: str, folder: Path) -> sa.URL:
    url = parse_url(configured)
    if configured.startswith(AIRFLOW) and url.get_backend_name() not in ("sqlite", "postgresql"):
        raise ConfigError(f"History lives in SQLite or PostgreSQL, and {configured} is neither.")
    return in_folder(url, folder) if _is_sqlite(url) else with_driver(url, "postgresql+psycopg")


def sqlite_file(settings: RuntimeSettings) -> Path | None:
    url = history_url(settings.history, settings.folder)
    return Path(url.database or "") if _is_sqlite(url) else None


def is_absent_file(settings: RuntimeSettings) -> bool:
    """Say whether connecting would create an empty SQLite file."""
    file = sqlite_file(settings)
    return file is not None and not file.exists()


@contextmanager
def open_history(settings: RuntimeSettings, create: bool = True) -> Iterator[History]:
    """Open history in today's format. Commands that only read it do not `create` it."""
    absent = UsageError("There is no history yet. Start it with `psi-jobs run`.")
    if not create and is_absent_file(settings):
        raise absent
    with connect_history(settings) as history:
        found = stored_format(history)
        if found is None and not create:
            raise absent
        if found != REVISION:
            _migrate(history)
        yield history


@contextmanager
def open_as_it_is(settings: RuntimeSettings) -> Iterator[History]:
    """Open history for a web page, which must neither create it nor start a long upgrade."""
    not_ready = PsiError(
        Failure.HISTORY_UNREACHABLE,
        "No night has run on this history with this release. The next one makes it ready.",
    )
    if is_absent_file(settings):
        raise not_ready
    with connect_history(settings) as history:
        if stored_format(history) != REVISION:
            raise not_ready
        yield history


@contextmanager
def connect_history(settings: RuntimeSettings) -> Iterator[History]:
    """Open history as it is, whatever its format."""
    url = history_url(settings.history, settings.folder)
    database = SqliteHistory if _is_sqlite(url) else PostgresHistory
    engine = create_connector(
        settings.history,
        url,
        unless_in_url(database.connect_args, url),
        extra="postgres",
        isolation_level="AUTOCOMMIT",  # transactions are explicit, and short
        json_serializer=json_text,
        json_deserializer=json_or_damaged,
    )
    if engine.dialect.driver == "psycopg":
        sa.event.listen(engine, "connect", _use_our_json)
    elif engine.dialect.driver == "psycopg2":
        # It refuses them under AUTOCOMMIT, even inside our own BEGIN.
        engine.dialect.supports_server_side_cursors = False
    try:
        connection = engine.connect()
    except Exception as error:  # a hook's errors are not the driver's
        raise _unreachable(error) from None
    try:
        with connection:
            yield database(connection)
    except sa.exc.DBAPIError as error:
        raise _unreachable(error) from None


def _use_our_json(driver_connection: Any, _record: Any) -> None:
    """SQLAlchemy tells psycopg of these only when it connects by itself, and not through a hook."""
    from psycopg.types.json import set_json_dumps, set_json_loads

    set_json_dumps(json_text, driver_connection)
    set_json_loads(json_or_damaged, driver_connection)


def _unreachable(error: Exception) -> PsiError:
    message = f"History cannot be read or written: {summarise(error)}"
    return PsiError(Failure.HISTORY_UNREACHABLE, message)


def stored_format(history: History) -> str | None:
    """Return history's format, or None if it has no tables. Refuse that of a later release."""
    if not sa.inspect(history.connection).has_table(VERSION_TABLE):
        return None
    found: str | None = history.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if found and found > REVISION:
        message = f"History has format {found}, from a later release. Upgrade psi-jobs."
        raise PsiError(Failure.HISTORY_UNREACHABLE, message)
    return found


def _migrate(history: History) -> None:
    """It is one transaction, so a migration that is killed leaves history as it was."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"history": history})
    config.set_main_option("script_location", "psi_jobs.history:migrations")
    with history.migration_lock():
        found = stored_format(history)
        if found == REVISION:  # another process did it while we waited
            return
        if found:
            log.info("Upgrading history from format %s to %s", found, REVISION)
        try:
            with history.transaction():
                command.upgrade(config, "head")
        except Exception as error:  # whatever it is, the readers must hear that nothing was checked
            message = f"History cannot be brought to format {REVISION}, and is unchanged:"
            raise PsiError(Failure.HISTORY_UNREACHABLE, f"{message} {summarise(error)}") from None
        if found:
            history.after_migration()


def _is_sqlite(url: sa.URL) -> bool:
    return url.get_backend_name() == "sqlite"
