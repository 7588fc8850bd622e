"""What a history on PostgreSQL has besides its rows: grants, other views, and dead space."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa
from alembic import op

from psi_jobs.history.database import History

_VIEWS_OF_COUNTS = sa.text("""
    SELECT DISTINCT format(
        'CREATE OR REPLACE VIEW %s %s AS %s',
        CAST(v.oid AS regclass),
        'WITH (' || array_to_string(v.reloptions, ', ') || ')',
        pg_get_viewdef(v.oid)
    ) AS statement
    FROM pg_depend d
    JOIN pg_rewrite rule ON d.classid = CAST('pg_rewrite' AS regclass) AND rule.oid = d.objid
    JOIN pg_class v ON v.oid = rule.ev_class
    JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
    WHERE d.refobjid = CAST('psi_day_counts' AS regclass) AND a.attname = 'counts'
""")
_GRANTS = sa.text("""
    SELECT privilege_type AS privilege,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS TEXT) END AS role
    FROM pg_class, aclexplode(relacl)
    WHERE oid = CAST(:table AS regclass)
""")


def views_that_read_day_counts(history: History) -> list[str]:
    """Return a statement that defines each again.

    A view follows its table when that is renamed, and would then read the packed counts.
    """
    return [row.statement for row in history.rows(_VIEWS_OF_COUNTS)]


def define_again(history: History, statements: Iterable[str]) -> None:
    for statement in statements:
        _run_as_written(history, statement)


def copy_grants(history: History, source: str, targets: Sequence[str]) -> None:
    """Whoever could use a table can use the new tables and views that hold part of it."""
    for privilege, role in history.rows(_GRANTS.bindparams(table=source)):
        _run_as_written(history, f"GRANT {privilege} ON {', '.join(targets)} TO {role}")


def shrink(table: str, column: str, column_type: str) -> None:
    """Give back the space of the old rows, by making PostgreSQL write the table afresh.

    Giving a column a new value through a change of type does that. VACUUM FULL could not run in
    this transaction, and after it would keep the old rows for any process that is waiting for us.
    """
    same_value = f"coalesce({column}, {column})"
    op.execute(f"ALTER TABLE {table} ALTER {column} TYPE {column_type} USING {same_value}")


def _run_as_written(history: History, statement: str) -> None:
    history.connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
