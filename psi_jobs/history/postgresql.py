"""History in PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, NamedTuple, cast

import sqlalchemy as sa

from psi_jobs.history.database import History, LockTaken
from psi_jobs.history.tables import metadata


class PostgresHistory(History):
    """History on a server. Its locks belong to the session, and so end with it."""

    begin_statement = "BEGIN"
    connect_args: ClassVar[dict[str, Any]] = {"connect_timeout": 30}

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        self._held: list[int] = []

    def _execute(
        self, statement: sa.Executable, values: Any = None, **options: Any
    ) -> sa.CursorResult[*tuple[Any, ...]]:
        """A server or a firewall may end the session while it waits for the warehouse."""
        if self._in_transaction:
            return super()._execute(statement, values, **options)
        if not self.connection.invalidated:
            try:
                return super()._execute(statement, values, **options)
            except sa.exc.DBAPIError as error:
                if not error.connection_invalidated:
                    raise
        self.connection.rollback()  # which lets it connect again
        for key in self._held:
            super()._execute(_take_lock(key))
        return super()._execute(statement, values, **options)

    def stream_columns[Record: NamedTuple](
        self, record: type[Record], query: sa.Executable
    ) -> Iterator[Record]:
        with self.transaction():  # a cursor on the server lives only inside one
            yield from super().stream_columns(record, query)

    def _insert_rows(self, table: sa.Table, names: list[str], rows: list[tuple[Any, ...]]) -> None:
        if self.connection.dialect.driver != "psycopg":
            self.run_for_each(table.insert(), [dict(zip(names, row, strict=True)) for row in rows])
            return
        import psycopg

        statement = f"COPY {table.name} ({', '.join(names)}) FROM STDIN"
        driver = cast(psycopg.Connection[Any], self.connection.connection.driver_connection)
        try:
            with driver.cursor() as cursor, cursor.copy(statement) as copy:
                for row in rows:
                    copy.write_row(row)
        except psycopg.Error as error:  # callers know only SQLAlchemy's errors
            raise sa.exc.DBAPIError(statement, None, error) from None

    def is_among(self, column: sa.ColumnElement[Any], values: list[Any]) -> sa.ColumnElement[bool]:
        return column == sa.any_(sa.literal(values, sa.ARRAY(column.type)))

    @contextmanager
    def _lock(self, key: int, wait: bool = True) -> Iterator[None]:
        if wait:
            self.run(_take_lock(key))
        elif not self.scalar(sa.text(f"SELECT pg_try_advisory_lock({key})")):
            raise LockTaken
        self._held.append(key)
        try:
            yield
        finally:
            self._held.pop()
            with suppress(sa.exc.SQLAlchemyError):
                self.connection.exec_driver_sql(f"SELECT pg_advisory_unlock({key})")

    def after_migration(self) -> None:
        self.connection.exec_driver_sql(f"ANALYZE {', '.join(metadata.tables)}")

    def can_create_tables(self) -> bool:
        may_create = sa.func.has_schema_privilege(sa.func.current_schema(), "CREATE")
        return bool(self.scalar(sa.select(may_create)))


def _take_lock(key: int) -> sa.TextClause:
    return sa.text(f"SELECT pg_advisory_lock({key})")
