"""History in PostgreSQL."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, NamedTuple, cast

import sqlalchemy as sa

from psi_jobs.history.database import History, Record
from psi_jobs.history.tables import metadata


class PostgresHistory(History):
    """History on a server. Its locks belong to the session, and so end with it."""

    begin_statement = "BEGIN"
    connect_args: ClassVar[dict[str, Any]] = {"connect_timeout": 30}

    def stream(self, record: type[Record], query: sa.Executable) -> Iterator[Record]:
        with self.transaction():  # a cursor on the server lives only inside one
            yield from super().stream(record, query)

    def insert_records(self, table: sa.TableClause, records: Sequence[NamedTuple]) -> None:
        if not records or self.connection.dialect.driver != "psycopg":
            self.run_for_each(table.insert(), [record._asdict() for record in records])
            return
        import psycopg

        statement = f"COPY {table.name} ({', '.join(records[0]._fields)}) FROM STDIN"
        driver = cast(psycopg.Connection[Any], self.connection.connection.driver_connection)
        try:
            with driver.cursor() as cursor, cursor.copy(statement) as copy:
                for record in records:
                    copy.write_row(record)
        except psycopg.Error as error:  # callers know only SQLAlchemy's errors
            raise sa.exc.DBAPIError(statement, None, error) from None

    @contextmanager
    def _lock(self, key: int) -> Iterator[None]:
        self.connection.exec_driver_sql(f"SELECT pg_advisory_lock({key})")
        try:
            yield
        finally:
            with suppress(sa.exc.SQLAlchemyError):
                self.connection.exec_driver_sql(f"SELECT pg_advisory_unlock({key})")

    def after_migration(self) -> None:
        self.connection.exec_driver_sql(f"ANALYZE {', '.join(metadata.tables)}")

    def can_create_tables(self) -> bool:
        may_create = sa.func.has_schema_privilege(sa.func.current_schema(), "CREATE")
        return bool(self.scalar(sa.select(may_create)))
