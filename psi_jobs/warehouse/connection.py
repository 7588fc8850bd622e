"""A read-only connection with a time limit, whose failures become problems that can be mailed."""

import logging
import math
import os
import re
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import sqlalchemy as sa

from psi_jobs.config.connections import database_url, is_in_memory, missing_driver
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError, summarise
from psi_jobs.warehouse.engines import engine_named
from psi_jobs.warehouse.sql import Query, Sql

log = logging.getLogger(__name__)
T = TypeVar("T")
R = TypeVar("R")
ATTEMPTS = 3
DUCKDB_MEMORY = "256MB"  # it would otherwise keep every block it reads, up to 80% of the machine

_MISSING = re.compile(
    r"(relation|table|view|schema|catalog|object)\b.*(does ?n.t exist|not found|cannot be found)"
    r"|no such table|no files found|invalid object name|not found: table",
    re.IGNORECASE,
)
# Errors about a value quote it, and it may be a customer's.
_ABOUT_A_VALUE = re.compile(
    r"cannot cast|conver(t|sion)|invalid (input|value|format|number|character)|pars(e|ing)\b"
    r"|malformed|out of range|not recognized|incorrect .* value|decode",
    re.IGNORECASE,
)


class TornRead(Exception):
    """Two queries over the same rows saw different rows."""


class Warehouse:
    def __init__(self, connection: sa.Connection, timeout: float) -> None:
        self.connection = connection
        self.timeout = timeout
        dialect = connection.dialect
        is_mariadb = getattr(dialect, "is_mariadb", False)
        self.engine = engine_named("mariadb" if is_mariadb else dialect.name)
        self.sql = Sql(dialect, self.engine)
        self.has_memory_cap = (
            dialect.name == "duckdb" and "memory_limit" not in connection.engine.url.query
        )

    def begin(self) -> None:
        if not self.connection.in_transaction():
            limit = {"seconds": math.ceil(self.timeout), "ms": math.ceil(self.timeout * 1000)}
            for statement in self.engine.begin:
                self.connection.exec_driver_sql(statement.format(**limit))

    @contextmanager
    def guarded(self) -> Iterator[Any]:
        """The driver's own connection, inside a transaction and under the time limit."""
        started = time.monotonic()
        driver = self.connection.connection.driver_connection
        timer = None
        if self.engine.interrupt:
            timer = threading.Timer(self.timeout, getattr(driver, self.engine.interrupt))
            timer.start()
        try:
            self.begin()
            yield driver
        except (PsiError, TornRead):
            raise
        except Exception as error:
            raise self._failure(error, time.monotonic() - started) from None
        finally:
            if timer:
                timer.cancel()

    def render(self, query: Query) -> str:
        statement = self.sql.render(query)
        log.debug("%s", statement)
        return statement

    @contextmanager
    def result(self, query: Query) -> Iterator[sa.CursorResult[*tuple[Any, ...]]]:
        statement, options = self.render(query), {"no_parameters": True}
        with (
            self.guarded(),
            self.connection.exec_driver_sql(statement, execution_options=options) as result,
        ):
            yield result

    def rows(self, query: Query) -> Sequence[Sequence[Any]]:
        def read() -> Sequence[Sequence[Any]]:
            with self.result(query) as result:
                return result.all()

        return self._with_enough_memory(read)

    def consistently(self, read: Callable[[], T]) -> T:
        """Run queries that must see the same rows, again if a load lands between them."""
        for _ in range(ATTEMPTS):
            try:
                return self._with_enough_memory(read)
            except TornRead:
                continue
            finally:
                # A transaction left open would hold up the warehouse's own loads.
                with suppress(sa.exc.SQLAlchemyError):
                    self.connection.rollback()
        raise PsiError(Failure.UNSETTLED, "The rows kept changing while they were being counted.")

    def map(self, work: Callable[["Warehouse", T], R], parts: Sequence[T]) -> list[R]:
        """Do each part, on connections of their own where the engine gains from it."""
        if min(self.workers, len(parts)) < 2:
            return [work(self, part) for part in parts]

        def on_own_connection(part: T) -> R:
            with _connect(self.connection.engine, self.timeout) as other:
                return work(other, part)

        with ThreadPoolExecutor(self.workers) as pool:
            return list(pool.map(on_own_connection, parts))

    @property
    def workers(self) -> int:
        return min(self.engine.connections, os.cpu_count() or 1)

    def _with_enough_memory(self, read: Callable[[], T]) -> T:
        """Our limit on DuckDB keeps a scan small. A sort or a join that needs more gets it."""
        try:
            return read()
        except PsiError as error:
            if not (self.has_memory_cap and "Out of Memory" in str(error)):
                raise
        self.has_memory_cap = False
        self.connection.rollback()
        with self.guarded():
            self.connection.exec_driver_sql("RESET memory_limit")
        return read()

    def _failure(self, error: Exception, seconds: float) -> PsiError:
        if seconds >= self.timeout:
            return PsiError(
                Failure.TIMEOUT, f"A query ran past its limit of {self.timeout:g} seconds."
            )
        reason = summarise(error)
        if getattr(error, "connection_invalidated", False):
            return PsiError(Failure.WAREHOUSE_UNREACHABLE, f"The warehouse hung up: {reason}")
        is_syntax = re.search("syntax|parser error", reason, re.IGNORECASE)
        cause = getattr(error, "orig", error)
        is_data_error = any(base.__name__ == "DataError" for base in type(cause).__mro__)
        if is_data_error or (_ABOUT_A_VALUE.search(reason) and not is_syntax):
            reason = (
                f"a value could not be read or converted ({type(cause).__name__}). It is not "
                "shown, as it may be personal data; run the model's query to see it."
            )
        elif _MISSING.search(reason):
            return PsiError(Failure.MISSING_TABLE, f"The table cannot be found: {reason}")
        return PsiError(Failure.QUERY_FAILED, f"The warehouse refused a query: {reason}")


@contextmanager
def open_warehouse(configured: str, folder: Path, timeout: float) -> Iterator[Warehouse]:
    url = database_url(configured, folder)
    backend = url.get_backend_name()
    options = {k: v for k, v in engine_named(backend).connect_args.items() if k not in url.query}
    with ExitStack() as stack:
        if backend == "sqlite" and not is_in_memory(url):
            read_only = {"mode": "ro", "uri": "true"}
            url = url.set(database=f"file:{quote(url.database or '')}").update_query_dict(read_only)
        elif backend == "duckdb":
            # File names inside a query start at the configuration's folder, like any other path.
            stack.enter_context(chdir(folder))
            settings = {
                "memory_limit": DUCKDB_MEMORY,
                "temp_directory": str(Path(tempfile.gettempdir(), f"psi-jobs-{os.getpid()}")),
            }
            options["config"] = {k: v for k, v in settings.items() if k not in url.query}
            options["read_only"] = not is_in_memory(url)
        try:
            engine = sa.create_engine(url, connect_args=options, poolclass=sa.NullPool)
        except (ImportError, sa.exc.NoSuchModuleError):
            raise missing_driver(url) from None
        stack.callback(engine.dispose)
        yield stack.enter_context(_connect(engine, timeout))


@contextmanager
def _connect(engine: sa.Engine, timeout: float) -> Iterator[Warehouse]:
    try:
        warehouse = Warehouse(engine.connect(), timeout)
        warehouse.begin()
    except Exception as error:
        message = f"The warehouse cannot be reached: {summarise(error)}"
        raise PsiError(Failure.WAREHOUSE_UNREACHABLE, message) from None
    try:
        if engine.dialect.name == "sqlite":
            # SQLite's own parser can miss the nearest double by one bit.
            driver: Any = warehouse.connection.connection.driver_connection
            driver.create_function("exact_double", 1, float, deterministic=True)
        yield warehouse
    finally:
        with suppress(sa.exc.SQLAlchemyError):
            warehouse.connection.close()
