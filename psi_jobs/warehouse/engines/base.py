"""The interface of an engine. Its defaults are standard SQL."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import sqlalchemy as sa

from psi_jobs.config.connections import in_folder, unless_in_url, with_driver
from psi_jobs.domain.columns import ColumnType
from psi_jobs.errors import PsiError
from psi_jobs.stats.fit import Values
from psi_jobs.warehouse.aggregates import (
    Aggregates,
    Cuts,
    count_under_each_cut,
    weigh_under_each_cut,
)
from psi_jobs.warehouse.batches import Batch, batches_from_rows
from psi_jobs.warehouse.columns import Column, TypeNames, driver_columns, typed_by_name
from psi_jobs.warehouse.sql import Expression, Query, Sql, choose, subquery

if TYPE_CHECKING:
    from psi_jobs.warehouse.connection import Warehouse

ConnectArgs = dict[str, Any]


class Running(NamedTuple):
    """A query in progress, as the driver's own objects."""

    driver: Any  # the connection
    cursor: Any = None


class Engine:
    """How to connect to one kind of warehouse, spell its SQL, and count in it quickly.

    A subclass overrides only what differs. In a piece of SQL, `{}` stands for the operand.
    """

    is_unlisted = False

    # Connecting
    default_driver: str | None = None  # for a URL that names none
    extra: str | None = None  # the extra of psi-jobs that installs that driver
    is_file = False  # whether the URL names a file, and not a server
    reads_files_as_tables = False  # whether a `table` may be the name of a CSV or Parquet file
    connect_args: ClassVar[ConnectArgs] = {}
    connections = 1  # how many may read at once
    begin: tuple[str, ...] = ()  # run before each transaction; {seconds} and {ms} are the limit

    # Spelling
    double = "CAST({} AS DOUBLE PRECISION)"
    # Other types as doubles, where the engine can. Text that is no number must give NULL.
    double_from: ClassVar[dict[ColumnType, str]] = {}
    single: str | None = "CAST({} AS REAL)"  # None where it has no single precision
    not_finite: tuple[str, ...] = ("NaN", "Infinity", "-Infinity")  # text that `double` reads
    number = "{}"  # wraps a literal such as 1.5e0, where that is not read as an exact double
    text = "CAST({} AS VARCHAR(4000))"  # must compare exactly, whatever the column's collation
    number_text = "{}"  # a number as `text` accepts it, with all its digits
    whole = "FLOOR({})"  # gives a number back unchanged only if it is whole
    truth = "{}"  # a boolean column as a condition
    date = "DATE '{}'"
    timestamp = "TIMESTAMP '{}'"
    zoned = "TIMESTAMP '{} +00:00'"  # the operand is in UTC
    text_instant: str | None = None  # turns ISO text into UTC text, where dates are stored as text
    row_hash: str | None = None  # an integer from a list of columns
    hashable = "{}"  # a column as `row_hash` accepts it

    type_names: TypeNames = ()  # those that are its own, or that it uses in its own way
    text_encoding = "utf-8"  # where `text` gives bytes
    needs_from = False  # whether constants too must be selected from something

    # Limits and planning
    select_entries = 1_000  # the longest select list
    stacked_features = 250  # the most in one query that has a row for each feature
    # Some planners turn an inner join with our list of features round, and scan once for each.
    needs_outer_join = True
    # How a wide table's numbers are counted. docs/architecture.md says which suits what, and why.
    counting: Literal["aggregates", "slots", "fetched values", "fetched slots"] = "aggregates"

    def locate(self, url: sa.URL, folder: Path) -> sa.URL:
        """Complete a configured URL with our default driver, or with its file's full path."""
        return in_folder(url, folder) if self.is_file else with_driver(url, self.default_driver)

    @contextmanager
    def opening(self, url: sa.URL, folder: Path) -> Iterator[tuple[sa.URL, ConnectArgs]]:
        """Give what to connect with. The block lasts as long as the warehouse is open."""
        yield url, unless_in_url(self.connect_args, url)

    def for_connection(self, connection: sa.Connection) -> Engine:
        """Set up a new connection, and return the engine that suits the server that answered."""
        return self

    def begin_reading(self, connection: sa.Connection, timeout: float) -> None:
        """Start a transaction, and give the server the time limit of a query."""
        limit = {"seconds": math.ceil(timeout), "ms": math.ceil(timeout * 1000)}
        for statement in self.begin:
            connection.exec_driver_sql(statement.format(**limit)).close()

    def cancel(self, running: Running, connector: sa.Engine) -> None:
        """Stop a query from another thread. `connector` opens more connections to its server."""
        for owner in running:
            for method in ("cancel", "interrupt"):  # what drivers call it
                if hasattr(owner, method):
                    getattr(owner, method)()

    def compiling_with(self, dialect: sa.Dialect) -> sa.Dialect:
        """Return the dialect that spells our queries, given the one that connects."""
        return dialect

    def as_sent(self, statement: str) -> str:
        """Return a statement as the driver must be given it."""
        return statement

    def for_other_clients(self) -> Engine:
        """Return an engine whose SQL needs nothing that `for_connection` has set up."""
        return self

    def recover_from(self, error: PsiError, warehouse: Warehouse) -> bool:
        """Mend the cause of a failed read if that is possible, and say whether to try again."""
        return False

    def ready_for_next_model(self, warehouse: Warehouse) -> bool:
        """Clear what one model left on a connection, and say whether the next may use it.

        A server might drop an idle connection, so by default each model opens its own.
        """
        return False

    def column_grants(self, warehouse: Warehouse, table: str) -> dict[str, bool]:
        """Say which of a table's columns this login may read. With no answer, all are read."""
        return {}

    def columns(self, warehouse: Warehouse, no_rows: Query, table: str | None) -> list[Column]:
        """Describe the columns of a query for no rows. `table` is what it reads, if that is one."""
        described = driver_columns(warehouse, no_rows)
        return [typed_by_name(one.name, str(one.type_code), self.type_names) for one in described]

    def own_query(self, select: str) -> sa.FromClause:
        """Return a model's `query` as something to select from."""
        return subquery(select)

    def aggregates(self, sql: Sql, value: Expression, cuts: Cuts) -> Aggregates:
        """Return the SQL that counts one numeric feature's cells."""
        return count_under_each_cut(sql, value, cuts)

    def weighted_aggregates(
        self, sql: Sql, value: Expression, cuts: Cuts, weight: Expression
    ) -> Aggregates:
        """Like `aggregates`, where each row counts as `weight`, a double, says."""
        return weigh_under_each_cut(sql, value, cuts, weight)

    def computed_once(self, rows: Query) -> Query:
        """Keep the planner from working out a subquery's columns again for each use of them."""
        return rows

    def in_slots(self, sql: Sql, values: Query, cuts: Sequence[Cuts]) -> Query:
        """Turn the query's last column into slots. The one before it says whose `cuts` apply."""
        *keys, position, value = values.subquery("psi_rows").c
        slot = choose(position, [sql.slot(value, its_cuts) for its_cuts in cuts])
        return sa.select(*keys, position, slot.label("slot"))

    def slot_batches(
        self, warehouse: Warehouse, keys: Query, values: Sequence[Expression], cuts: Sequence[Cuts]
    ) -> Iterator[Batch]:
        """For "fetched slots": read each row's keys, and the slot of each of its values."""
        raise NotImplementedError

    def unnested(self, sql: Sql, query: Query, values: Sequence[Expression]) -> Query | None:
        """Repeat each row for each value, as psi_v1, with the value's position as psi_v0.

        Return None if the engine has no faster way than a join.
        """
        return None

    def levels_of_one_day(
        self, warehouse: Warehouse, query: Query, levels: Sequence[Expression]
    ) -> Query | None:
        """Count what `unnested` gives, as `n`, if there is a faster way than to group it."""
        return None

    def batches(self, warehouse: Warehouse, query: Query, keys: int) -> Iterator[Batch]:
        """Read a query whose first `keys` columns are to group by, and whose others are doubles."""
        return batches_from_rows(warehouse, query, keys)

    def column_pieces(self, warehouse: Warehouse, query: Query) -> Iterator[list[Values]]:
        """Read a query of doubles, for fitting: some of its rows at a time, as columns."""
        return (batch.values for batch in self.batches(warehouse, query, 0))
