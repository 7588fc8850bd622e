"""The interface of a history database: reading, writing, transactions and locks."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from hashlib import sha256
from typing import Any, ClassVar, NamedTuple

import sqlalchemy as sa

from psi_jobs.domain.problems import AlertKey, Failure, Problem
from psi_jobs.history.damage import UNREADABLE, DamagedRow

ROWS_A_FETCH = 2_000
DAMAGE_NAMED = 5
Row = sa.Row[*tuple[Any, ...]]


def select_record(record: type[NamedTuple], *tables: sa.FromClause) -> sa.Select[*tuple[Any, ...]]:
    """Select the record's fields, each from the first of the tables that has such a column.

    A record is a named tuple whose fields have the names of columns.
    """
    columns = (next(t.c[name] for t in tables if name in t.c) for name in record._fields)
    return sa.select(*columns)


class LockTaken(Exception):
    """Another process holds a lock, and the caller chose not to wait."""


class History(ABC):
    """An open connection to history. A subclass has what differs for its kind of database."""

    begin_statement: ClassVar[str]
    connect_args: ClassVar[dict[str, Any]]

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self._in_transaction = False
        self._damaged: list[str] = []

    def _execute(
        self, statement: sa.Executable, values: Any = None, **options: Any
    ) -> sa.CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(statement, values, execution_options=options)

    @contextmanager
    def skipping_damage(self, what: str) -> Iterator[None]:
        """Leave the block if it meets a damaged row, and note that in `damage`."""
        try:
            yield
        except UNREADABLE as error:
            self._damaged.append(str(error if isinstance(error, DamagedRow) else DamagedRow(what)))

    @property
    def damage(self) -> list[Problem]:
        """One problem that names what has been skipped, if anything has."""
        message = " ".join(list(dict.fromkeys(self._damaged))[:DAMAGE_NAMED])
        return [Problem(AlertKey(Failure.HISTORY_DAMAGED), message)] if message else []

    def rows(self, query: sa.Executable) -> Sequence[Row]:
        return self._execute(query).all()

    def records[Record: NamedTuple](
        self, record: type[Record], query: sa.Executable
    ) -> list[Record]:
        """Run a query that `select_record` began."""
        return list(map(record._make, self.rows(query)))

    def first[Record: NamedTuple](
        self, record: type[Record], query: sa.Select[*tuple[Any, ...]]
    ) -> Record | None:
        return next(iter(self.records(record, query.limit(1))), None)

    def stream_columns[Record: NamedTuple](
        self, record: type[Record], query: sa.Executable
    ) -> Iterator[Record]:
        """Read a long result in parts. Each field of a record holds one column of one part.

        Use history for nothing else until the result has ended.
        """
        with self._execute(query, yield_per=ROWS_A_FETCH) as result:
            for rows in result.partitions():
                yield record._make(zip(*rows, strict=True))

    def scalar(self, query: sa.Executable) -> Any:
        return self._execute(query).scalar()

    def run(self, statement: sa.Executable) -> None:
        self._execute(statement)

    def run_for_each(self, statement: sa.Executable, values: Sequence[Mapping[str, Any]]) -> None:
        if values:
            self._execute(statement, values)

    def insert(self, table: sa.Table, values: Mapping[str, Any]) -> int:
        """Insert one row, and return its id."""
        inserted = self._execute(table.insert().returning(table.c.id), values)
        return int(inserted.scalar_one())

    def insert_columns(self, table: sa.Table, **columns: Sequence[Any]) -> None:
        """Insert many rows quickly, given the plain values of each column."""
        # A column of nothing but NULL need not be sent.
        given = {
            name: values for name, values in columns.items() if any(v is not None for v in values)
        }
        if given:
            self._insert_rows(table, list(given), list(zip(*given.values(), strict=True)))

    @abstractmethod
    def _insert_rows(
        self, table: sa.Table, names: list[str], rows: list[tuple[Any, ...]]
    ) -> None: ...

    @abstractmethod
    def is_among(self, column: sa.ColumnElement[Any], values: list[Any]) -> sa.ColumnElement[bool]:
        """Like `column.in_(values)`, but with one parameter however many values there are."""

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.run(sa.text(self.begin_statement))
        self._in_transaction = True
        try:
            yield
        except BaseException:
            with suppress(sa.exc.SQLAlchemyError):
                self.connection.exec_driver_sql("ROLLBACK")
            raise
        finally:
            self._in_transaction = False
        self.connection.exec_driver_sql("COMMIT")

    def model_lock(self, model: str, wait: bool = True) -> AbstractContextManager[None]:
        """Hold this to write a model's baselines, counts, results or alerts."""
        return self._lock(_lock_key(f"model {model}"), wait)

    def decision_lock(self) -> AbstractContextManager[None]:
        """Hold this to record a decision. Take it last, so that it is never held for long."""
        return self._lock(_lock_key("decision"))

    def pack_lock(self) -> AbstractContextManager[None]:
        """Hold this to issue or sign a pack. No night takes it."""
        return self._lock(_lock_key("pack"))

    def mail_lock(self) -> AbstractContextManager[None]:
        """Hold this to queue or send. Whoever needs a model's lock too takes this one first."""
        return self._lock(_lock_key("mail"))

    def migration_lock(self) -> AbstractContextManager[None]:
        return self._lock(_lock_key("migration"))

    @abstractmethod
    def _lock(self, key: int, wait: bool = True) -> AbstractContextManager[None]:
        """Wait for any other holder, or raise `LockTaken`. A holder that is killed frees it."""

    @abstractmethod
    def after_migration(self) -> None:
        """Do the tidying that cannot be part of a transaction. History is whole without it."""

    @abstractmethod
    def can_create_tables(self) -> bool: ...


def _lock_key(name: str) -> int:
    return int.from_bytes(sha256(f"psi-jobs {name}".encode()).digest()[:7])
