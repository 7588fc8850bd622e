"""Microsoft SQL Server 2016 and later."""

import re
from itertools import pairwise
from typing import ClassVar

import sqlalchemy as sa

from psi_jobs.domain.columns import ColumnType
from psi_jobs.warehouse.columns import Column, typed_by_name
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.engines.base import Engine
from psi_jobs.warehouse.sql import Query, Snippet, verbatim

_DESCRIBE = "EXEC sp_describe_first_result_set {}"
_COLUMN_GRANTS = (
    "SELECT name, HAS_PERMS_BY_NAME({0}, 'OBJECT', 'SELECT', name, 'COLUMN') FROM sys.columns "
    "WHERE object_id = OBJECT_ID({0}) AND is_hidden = 0 ORDER BY column_id"
)
_COMMENT = r"--[^\n]*|/\*.*?\*/"
_TOKEN = re.compile(rf"""'[^']*'|"[^"]*"|\[(?:[^]]|]])*]|{_COMMENT}|[(),]|[\w@#$]+""", re.DOTALL)


class SqlServer(Engine):
    """A SQL Server database."""

    double = "CAST({} AS FLOAT(53))"
    double_from: ClassVar[dict[ColumnType, str]] = {
        ColumnType.NUMERIC_TEXT: "TRY_CAST(NULLIF(LTRIM({}), '') AS FLOAT(53))",
    }
    not_finite = ()
    # Every collation ignores trailing spaces, so text is compared as bytes.
    text = "CAST(CAST({} AS NVARCHAR(4000)) AS VARBINARY(8000))"
    text_encoding = "utf-16-le"
    number_text = "CONVERT(NVARCHAR(60), {}, 3)"  # a CAST keeps six digits of a FLOAT
    truth = "{} = 1"
    date = "CAST('{}' AS DATE)"
    timestamp = "CAST('{}' AS DATETIME2)"
    zoned = "CAST('{} +00:00' AS DATETIMEOFFSET)"
    type_names = (
        (r"float", ColumnType.DOUBLE),
        (r"(small)?money", ColumnType.MONEY),
        (r"bit", ColumnType.BOOLEAN),
        (r"datetimeoffset.*", ColumnType.ZONED),
        (r"(small)?datetime.*", ColumnType.TIMESTAMP),
        (r"timestamp", ColumnType.OTHER),  # a row's version
    )
    stacked_features = 32  # CASE nests ten deep at most

    def column_grants(self, warehouse: Warehouse, table: str) -> dict[str, bool]:
        spelt = sa.literal(warehouse.sql.spelt(table), sa.Unicode)
        return {name: bool(may) for name, may in warehouse.rows(Snippet(_COLUMN_GRANTS, spelt))}

    def columns(self, warehouse: Warehouse, no_rows: Query, table: str | None) -> list[Column]:
        """The server is asked, because its drivers tell no REAL from a FLOAT."""
        statement = sa.literal(warehouse.sql.render(no_rows), sa.Unicode)
        return [
            typed_by_name(name, type_name or "", self.type_names)
            for _, _, name, _, _, type_name, *_ in warehouse.rows(Snippet(_DESCRIBE, statement))
        ]

    def own_query(self, select: str) -> sa.FromClause:
        """WITH may only start a statement. SQLAlchemy moves its own there, so they become those."""
        named, final = split_with(select)
        ctes = (verbatim(body).cte(sa.quoted_name(name, quote=False)) for name, body in named)
        return verbatim(final).add_cte(*ctes).subquery("psi_source")


def split_with(select: str) -> tuple[list[tuple[str, str]], str]:
    """Split `WITH a (x) AS (one), b AS (two) final` into its names and queries, and the rest."""
    tokens = [one for one in _TOKEN.finditer(select) if not re.match(_COMMENT, one[0], re.DOTALL)]
    if not tokens or tokens[0][0].upper() != "WITH":
        return [], select
    named: list[tuple[str, str]] = []
    name, depth, body_start = "", 0, None
    for before, token in pairwise(tokens):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if body_start is not None:
            if depth == 0:
                named.append((name.strip(), select[body_start : token.start()]))
                name, body_start = "", None
        elif token[0] == "(" and before[0].upper() == "AS":
            body_start = token.end()
        elif named and not name and before[0] == ")":
            if token[0] != ",":
                return named, select[token.start() :]
        elif token[0].upper() != "AS":
            name += f" {token[0]}"
    return [], select  # the server will say what is wrong with it
