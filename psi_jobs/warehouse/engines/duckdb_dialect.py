"""As much of a SQLAlchemy dialect for DuckDB as reading needs.

The published ones hold DuckDB under version 2, which cannot open a file that version 2 wrote.
"""

from typing import Any

import duckdb
import sqlalchemy as sa
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.sql.compiler import IdentifierPreparer


class _Quoting(IdentifierPreparer):
    def _requires_quotes(self, value: str) -> bool:
        """Quotes never change which name is meant, so no list of its keywords is needed."""
        return True


class DuckDbDialect(DefaultDialect):
    name = "duckdb"
    driver = "psi_jobs"
    preparer = _Quoting
    supports_native_boolean = True
    supports_statement_cache = False

    @classmethod
    def import_dbapi(cls) -> Any:
        return duckdb

    def create_connect_args(self, url: sa.URL) -> tuple[list[Any], dict[str, Any]]:
        return [], {"database": url.database or ":memory:"}

    def do_rollback(self, dbapi_connection: Any) -> None:
        """No transaction is ever begun: a file that is open to read cannot change."""
