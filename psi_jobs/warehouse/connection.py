"""A read-only connection with a time limit, whose failures become problems that can be mailed."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, cast

import sqlalchemy as sa

from psi_jobs.config.secrets import without_passwords
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError, summarise
from psi_jobs.warehouse.engines.base import Engine, Running
from psi_jobs.warehouse.failures import TornRead, query_failure
from psi_jobs.warehouse.sql import Sql, Statement
from psi_jobs.warehouse.stopping import cancelling_if_stopped

log = logging.getLogger(__name__)
ATTEMPTS = 3


class Warehouse:
    """An open connection to a warehouse. Every query of ours goes through it."""

    def __init__(self, connection: sa.Connection, engine: Engine, timeout: float) -> None:
        self.connection = connection
        self.engine = engine.for_connection(connection)
        self.timeout = timeout
        self.sql = Sql(connection.dialect, self.engine)
        self._running: Running | None = None
        sa.event.listen(connection, "before_cursor_execute", self._note_cursor)

    def begin(self) -> None:
        if not self.connection.in_transaction():
            self.connection.begin()
            self.engine.begin_reading(self.connection, self.timeout)

    @contextmanager
    def guarded(self) -> Iterator[Any]:
        """Lend the driver's own connection, inside a transaction and under the time limit."""
        started = time.monotonic()

        def refuse_if_late() -> None:
            if time.monotonic() - started >= self.timeout:
                message = f"A query ran past its limit of {self.timeout:g} seconds."
                raise PsiError(Failure.TIMEOUT, message) from None

        timer = threading.Timer(self.timeout, self.cancel)
        timer.daemon = True
        timer.start()
        try:
            self.begin()
            self._running = Running(self.connection.connection.driver_connection)
            yield self._running.driver
        except PsiError, TornRead:
            raise
        except Exception as error:
            refuse_if_late()
            raise query_failure(error) from None
        finally:
            self._running = None
            timer.cancel()
        refuse_if_late()  # Trino's driver ends a cancelled query as though it had no more rows

    def _note_cursor(self, _: sa.Connection, cursor: Any, *__: Any) -> None:
        if self._running:
            self._running = self._running._replace(cursor=cursor)

    def cancel(self) -> None:
        """Ask the server to give up the running query. Any thread may call this."""
        try:
            if running := self._running:
                self.engine.cancel(running, self.connection.engine)
        except Exception as error:
            log.warning("A query could not be cancelled: %s", summarise(error))

    def stoppably[T](self, read: Callable[[], T]) -> T:
        """Do a read that may be long. An engine inside our process stops when that does."""
        return read() if self.engine.is_file else cancelling_if_stopped(read, self.cancel)

    def render(self, query: Statement) -> str:
        statement = self.sql.render(query)
        if log.isEnabledFor(logging.DEBUG):
            log.debug("%s", without_passwords(statement))
        return statement

    @contextmanager
    def result(
        self, query: Statement, is_large: bool = False
    ) -> Iterator[sa.CursorResult[*tuple[Any, ...]]]:
        """The rows of a result that `is_large` stay on the server until they are fetched."""
        statement = self.engine.as_sent(self.render(query))
        options = {"no_parameters": True, "stream_results": is_large}
        with (
            self.guarded(),
            self.connection.exec_driver_sql(statement, execution_options=options) as result,
        ):
            yield result

    def rows(self, query: Statement) -> Sequence[Sequence[Any]]:
        def read() -> Sequence[Sequence[Any]]:
            with self.result(query) as result:
                # Straight from the driver: SQLAlchemy would only wrap each row.
                return cast(Sequence[Sequence[Any]], result.cursor.fetchall())

        return self._recovering(partial(self.stoppably, read))

    def consistently[T](self, read: Callable[[], T]) -> T:
        """Run queries that must see the same rows, and again if a load lands between them."""
        for _ in range(ATTEMPTS):
            try:
                return self._recovering(read)
            except TornRead:
                continue
            finally:
                # A transaction left open would hold up the warehouse's own loads.
                with suppress(sa.exc.SQLAlchemyError):
                    self.connection.rollback()
        raise PsiError(Failure.UNSETTLED, "The rows kept changing while they were being counted.")

    def map[T, R](self, work: Callable[[Warehouse, T], R], parts: Sequence[T]) -> list[R]:
        """Do each part, on connections of their own where the engine gains from it."""
        if min(self.workers, len(parts)) < 2:
            return [work(self, part) for part in parts]

        def on_own_connection(part: T) -> R:
            with connect(self.connection.engine, self.engine, self.timeout) as other:
                return work(other, part)

        with ThreadPoolExecutor(self.workers) as pool:
            return list(pool.map(on_own_connection, parts))

    @property
    def server(self) -> str:
        """Such as "postgresql 15", with the major version if the dialect has asked for it."""
        dialect = self.connection.dialect
        return " ".join(map(str, [dialect.name, *(dialect.server_version_info or ())[:1]]))

    @property
    def workers(self) -> int:
        return min(self.engine.connections, os.cpu_count() or 1)

    def _recovering[T](self, read: Callable[[], T]) -> T:
        try:
            return read()
        except PsiError as error:
            if not self.engine.recover_from(error, self):
                raise
        return read()


@contextmanager
def connect(connector: sa.Engine, engine: Engine, timeout: float) -> Iterator[Warehouse]:
    try:
        warehouse = Warehouse(connector.connect(), engine, timeout)
        warehouse.begin()
    except Exception as error:
        message = f"The warehouse cannot be reached: {summarise(error)}"
        raise PsiError(Failure.WAREHOUSE_UNREACHABLE, message) from None
    try:
        yield warehouse
    finally:
        with suppress(sa.exc.SQLAlchemyError):
            warehouse.connection.close()
