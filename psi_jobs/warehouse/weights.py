"""Rows that each stand for several cases.

Weights are added up as doubles. Those hold every whole number to 2⁵³ exactly, and overflow on no
engine. A weight that is not a number of cases is replaced by TOO_MANY, so the sum that it is part
of gives it away, and no query has to look for it.
"""

from collections.abc import Sequence

import sqlalchemy as sa

from psi_jobs.warehouse.packed_sums import DIGITS_A_SLOT
from psi_jobs.warehouse.sql import Expression, Query, Snippet, Sql, integer

WEIGHT = "psi_w"  # the label of a row's weight
TOO_MANY: int = 10**DIGITS_A_SLOT


def checked_weight(sql: Sql, stored: Expression) -> Expression:
    value, too_many = sql.double(stored), sql.number(TOO_MANY)
    is_whole = stored == Snippet(sql.engine.whole, stored)
    return sa.case(
        (sa.and_(value >= integer(0), value < too_many, is_whole), value), else_=too_many
    )


def may_count(stored: Expression) -> Expression:
    """Leave out only a weight of 0. A NULL must reach the sum, to be noticed."""
    return stored.is_(None) | (stored != integer(0))


def cases_in(rows: sa.Subquery) -> Expression:
    """Count the rows, each by its weight if they have one."""
    return sa.func.sum(rows.c[WEIGHT]) if WEIGHT in rows.c else sa.func.count()


def cases_with(rows: sa.Subquery, value: Expression) -> Expression:
    """Like `cases_in`, for the rows in which the value is not NULL."""
    if WEIGHT not in rows.c:
        return sa.func.count(value)
    return sa.func.sum(sa.case((value.is_not(None), rows.c[WEIGHT]), else_=integer(0)))


def without_weight(rows: sa.Subquery) -> Sequence[Expression]:
    return [entry for entry in rows.c if entry.name != WEIGHT]


def cases_by_the_rest(rows: sa.Subquery, label: str | None = None) -> Query:
    """Group by every column but the weight, and count each group's cases."""
    keys, cases = without_weight(rows), cases_in(rows)
    return sa.select(*keys, cases.label(label) if label else cases).group_by(*keys)
