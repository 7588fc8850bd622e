"""A query that a person can read and run, to get one feature's counts by bin."""

from collections.abc import Sequence

import sqlalchemy as sa

from psi_jobs.config.secrets import without_passwords
from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.level_bins import MIN_ROWS
from psi_jobs.domain.periods import Period
from psi_jobs.warehouse.source import Source
from psi_jobs.warehouse.sql import Expression, Sql, column
from psi_jobs.warehouse.weights import WEIGHT, cases_by_the_rest, cases_in


def plain_sql(source: Source, feature: Feature, period: Period, segments: Sequence[str]) -> str:
    """Write the query, laid out with one bin to a line."""
    sql = Sql(source.sql.dialect, source.sql.engine.for_other_clients())
    shown: Expression
    if bins := feature.bins:
        value: Expression = sa.column("psi_value")
        *labels, missing = bins.labels
        ranges = bins.range_count
        thresholds = dict(zip(bins.cuts, feature.thresholds, strict=True))
        is_special = (sql.counts_as(value, code, feature.precision) for code in bins.specials)
        is_under = (sql.below(value, thresholds[edge]) for edge in bins.edges)
        shown = sa.case(
            (value.is_(None) | ~sql.is_finite(value), missing),
            *zip(is_special, labels[ranges:], strict=True),
            *zip(is_under, labels, strict=False),
            else_=labels[ranges - 1],
        )
        raw = source.number(feature.name)
    else:
        shown = sa.column("psi_value")
        raw = source.level(feature.name, feature.type)
    keys = [
        source.column_as_level(name).label(f"segment_{at}") for at, name in enumerate(segments, 1)
    ]
    # The day has been counted, so its weights need no second check.
    weight = (
        [sql.double(column(source.weight_column)).label(WEIGHT)] if source.weight_column else []
    )
    values = source.select(period, *keys, *weight, raw.label("psi_value"))
    rows = source.rows_of(values, feature.name).subquery("psi_rows")
    binned = (
        sa.select(*list(rows.c)[:-1], shown.label("bin")).select_from(rows).subquery("psi_bins")
    )
    query = cases_by_the_rest(binned, "row_count")
    text = sql.render(query if bins else query.having(cases_in(binned) >= MIN_ROWS))
    text = without_passwords(text)
    return text.replace(" WHEN ", "\n  WHEN ").replace(" ELSE ", "\n  ELSE ")
