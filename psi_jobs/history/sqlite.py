"""History in a SQLite file."""

import fcntl
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import sqlalchemy as sa

from psi_jobs.errors import summarise
from psi_jobs.history.codec import json_text
from psi_jobs.history.database import History, LockTaken

log = logging.getLogger(__name__)
BUSY_SECONDS = 600


class SqliteHistory(History):
    """History in one file, with a folder of lock files beside it."""

    # It must take the write lock first: a reader that turns writer fails without waiting.
    begin_statement = "BEGIN IMMEDIATE"
    connect_args: ClassVar[dict[str, Any]] = {"timeout": BUSY_SECONDS}

    def _insert_rows(self, table: sa.Table, names: list[str], rows: list[tuple[Any, ...]]) -> None:
        marks = ", ".join("?" * len(names))
        statement = f"INSERT INTO {table.name} ({', '.join(names)}) VALUES ({marks})"
        self.connection.exec_driver_sql(statement, rows)

    def is_among(self, column: sa.ColumnElement[Any], values: list[Any]) -> sa.ColumnElement[bool]:
        listed = sa.func.json_each(json_text(values)).table_valued("value")
        return column.in_(sa.select(listed.c.value))

    @contextmanager
    def _lock(self, key: int, wait: bool = True) -> Iterator[None]:
        folder = Path(f"{self.connection.engine.url.database}.locks")
        folder.mkdir(exist_ok=True)
        with (folder / f"{key:x}").open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise LockTaken from None
            yield

    def after_migration(self) -> None:
        try:
            self.connection.exec_driver_sql("VACUUM")
        except sa.exc.OperationalError as error:
            log.warning("History keeps its old size, until new rows fill it: %s", summarise(error))

    def can_create_tables(self) -> bool:
        return True
