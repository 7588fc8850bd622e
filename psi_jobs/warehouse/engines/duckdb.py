"""DuckDB. It runs in our process, so its rows are handed to NumPy through Arrow."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import sqlalchemy as sa
from sqlalchemy.dialects import registry

from psi_jobs.config.connections import is_in_memory
from psi_jobs.domain.columns import ColumnType
from psi_jobs.errors import PsiError
from psi_jobs.stats.fit import Values
from psi_jobs.warehouse.batches import Batch, KeyColumn
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.engines.base import ConnectArgs, Engine
from psi_jobs.warehouse.sql import Query

MEMORY_CAP = "256MB"  # it would otherwise keep every block that it reads, up to 80% of the machine
IDLE_MEMORY = "64MB"  # what may stay cached from one model to the next
BATCH_ROWS, BATCH_VALUES = 32_768, 2_000_000

registry.register("duckdb.psi_jobs", f"{__name__}_dialect", "DuckDbDialect")


class DuckDb(Engine):
    """A DuckDB file, opened read-only, or an empty database in memory that reads other files."""

    is_file = True
    reads_files_as_tables = True
    connections = 4
    double = "CAST({} AS DOUBLE)"
    double_from: ClassVar[dict[ColumnType, str]] = {
        ColumnType.NUMERIC_TEXT: "TRY_CAST(CAST({} AS VARCHAR) AS DOUBLE)",
        ColumnType.DURATION: "epoch({})",
    }
    text = 'CAST({} AS VARCHAR) COLLATE "binary"'
    zoned = "TIMESTAMPTZ '{}+00'"
    row_hash = "hash({})"
    select_entries = 200  # it holds a block of each column at once, within the memory cap
    needs_outer_join = False
    counting = "fetched values"

    has_memory_cap = False  # whether our own cap is in force on this connection

    @contextmanager
    def opening(self, url: sa.URL, folder: Path) -> Iterator[tuple[sa.URL, ConnectArgs]]:
        settings = {
            "memory_limit": MEMORY_CAP,
            "temp_directory": str(Path(tempfile.gettempdir(), f"psi-jobs-{os.getpid()}")),
        }
        # File names inside a query start at the configuration's folder, like any other path.
        with chdir(folder):
            options = {"config": settings | dict(url.query), "read_only": not is_in_memory(url)}
            yield url.set(drivername="duckdb+psi_jobs"), options

    def for_connection(self, connection: sa.Connection) -> Engine:
        connected = type(self)()
        connected.has_memory_cap = "memory_limit" not in connection.engine.url.query
        return connected

    def recover_from(self, error: PsiError, warehouse: Warehouse) -> bool:
        """Our cap keeps a scan small. A sort or a join that needs more memory gets it."""
        if not (self.has_memory_cap and "Out of Memory" in str(error)):
            return False
        self.has_memory_cap = False
        warehouse.connection.rollback()
        with warehouse.guarded() as driver:
            # RESET changes only what the setting shows. It takes a SET to put that in force.
            driver.execute("RESET memory_limit")
            driver.execute("SET memory_limit = current_setting('memory_limit')")
        return True

    def ready_for_next_model(self, warehouse: Warehouse) -> bool:
        """Opening a file costs more than a small model's scan. Only its cache must shrink."""
        if not self.has_memory_cap:
            return False
        warehouse.connection.rollback()
        with suppress(PsiError), warehouse.guarded() as driver:
            driver.execute(f"SET memory_limit = '{IDLE_MEMORY}'; SET memory_limit = '{MEMORY_CAP}'")
            return True
        return False

    def batches(self, warehouse: Warehouse, query: Query, keys: int) -> Iterator[Batch]:
        statement = warehouse.render(query)
        rows = min(BATCH_ROWS, BATCH_VALUES // len(query.selected_columns))
        with warehouse.guarded() as driver:
            for batch in driver.sql(statement).to_arrow_reader(rows):
                columns = batch.columns
                key_columns = list(map(_key_column, columns[:keys]))
                yield Batch(batch.num_rows, key_columns, list(map(_doubles, columns[keys:])))


# These two read Arrow's buffers directly, because `to_numpy` imports pandas.
def _key_column(column: Any) -> KeyColumn:
    encoded = column.dictionary_encode(null_encoding="encode")
    return KeyColumn(np.from_dlpack(encoded.indices), encoded.dictionary.to_pylist())


def _doubles(column: Any) -> Values:
    validity, data = column.buffers()
    rows = slice(column.offset, column.offset + len(column))
    values: Values = np.frombuffer(data, np.float64, count=rows.stop)[rows]
    if not column.null_count:
        return values
    present = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[rows]
    return np.where(present.view(bool), values, np.nan)
