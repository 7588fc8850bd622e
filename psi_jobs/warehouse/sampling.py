"""Read baseline values for fitting, in memory that does not grow with the baseline."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import sqlalchemy as sa

from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.periods import Period
from psi_jobs.stats.fit import EXACT_ROWS, Values
from psi_jobs.warehouse.batches import read_columns
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.failures import TornRead
from psi_jobs.warehouse.source import Source
from psi_jobs.warehouse.sql import HASH_RANGE, Expression, Query, column, integer

T = TypeVar("T")
Span = tuple[float, float]
VALUES_AT_ONCE = 6_000_000
SAMPLE_ROWS = 500_000  # a decile is then 0.2 points out about once in 400,000
HASHED_COLUMNS = 6
GOLDEN_STEP = 648_055  # HASH_RANGE × 0.618: its multiples spread evenly and follow no cycle


class Sample(NamedTuple):
    """One feature's baseline values in order: all of them, or a reproducible part."""

    ordered: Values
    is_whole: bool
    span: Span | None  # of the whole baseline, where `ordered` is not all of it


def each_sample(
    source: Source,
    features: Sequence[Feature],
    rows: Mapping[str, int],
    period: Period | None,
    use: Callable[[Feature, Sample], T],
    in_order: bool = False,
) -> dict[str, T]:
    """Call `use` on each feature's sample, and return what it gave by the feature's name.

    A sample takes the rows whose hash is small, which needs no sort but can be skewed by many
    identical rows. With `in_order` it takes evenly spaced rows of the sorted baseline instead.
    """
    spans = _spans(source, [f for f in features if rows[f.name] > EXACT_ROWS], period)

    def read(warehouse: Warehouse, part: list[Feature]) -> dict[str, T]:
        most = rows[part[0].name]
        is_whole = most <= EXACT_ROWS
        share = 1.0 if is_whole else SAMPLE_ROWS / most
        limit = source.rows_to_hold(EXACT_ROWS, len(part))
        # A sample by hash that reaches the limit has been cut off, so it is taken again in order.
        for ordered in (in_order, True):
            query = plan_sample_query(source, part, period, share, ordered)
            columns = read_columns(warehouse, query if is_whole else query.limit(limit))
            if is_whole or len(columns[0]) < limit:
                break
        columns = source.split_values(columns, len(part))
        done = {}
        for feature in part:
            values = columns.pop(0)
            if is_whole and len(values) != rows[feature.name]:
                raise TornRead
            values.sort()
            done[feature.name] = use(feature, Sample(values, is_whole, spans.get(feature.name)))
        return done

    parts = source.warehouse.map(read, _read_together(source, features, rows))
    return {name: value for part in parts for name, value in part.items()}


def _read_together(
    source: Source, features: Sequence[Feature], rows: Mapping[str, int]
) -> list[list[Feature]]:
    """Split the features into queries, largest first. One query samples them all at one rate."""

    def has_room(part: list[Feature], feature: Feature) -> bool:
        most = rows[part[0].name]
        is_whole = most <= EXACT_ROWS
        suits_the_rate = is_whole or rows[feature.name] > max(EXACT_ROWS, 0.8 * most)
        doubles = (most if is_whole else SAMPLE_ROWS) * source.doubles_per_value
        return suits_the_rate and len(part) < min(source.features_a_read, VALUES_AT_ONCE // doubles)

    parts: list[list[Feature]] = []
    for feature in sorted(features, key=lambda feature: -rows[feature.name]):
        if not (parts and has_room(parts[-1], feature)):
            parts.append([])
        parts[-1].append(feature)
    return parts


def plan_sample_query(
    source: Source, features: Sequence[Feature], period: Period | None, share: float, in_order: bool
) -> Query:
    query = source.select_values([feature.name for feature in features], period)
    if share == 1:
        return query
    cutoff = integer(round(share * HASH_RANGE))
    row_hash = None if in_order else source.sql.row_hash(_columns_to_hash(source))
    if row_hash is not None:
        return query.where(row_hash < cutoff)
    rows = query.subquery("psi_values")
    number = sa.func.row_number().over(order_by=list(rows.c)).label("place")
    *values, place = sa.select(*rows.c, number).subquery("psi_places").c
    return sa.select(*values).where(place * integer(GOLDEN_STEP) % integer(HASH_RANGE) < cutoff)


def _columns_to_hash(source: Source) -> list[Expression]:
    """Pick columns that tell rows apart. Identifiers tend to come first; times and amounts vary."""
    varying_types = (ColumnType.DOUBLE, ColumnType.TIMESTAMP, ColumnType.ZONED)
    unhashable = (ColumnType.OTHER, ColumnType.MONEY, ColumnType.DURATION)
    simple = [name for name, holds in source.columns.items() if holds not in unhashable]
    varied = [name for name in simple if source.columns[name] in varying_types]
    return list(map(column, dict.fromkeys(simple[:HASHED_COLUMNS] + varied[:HASHED_COLUMNS])))


def plan_span_query(source: Source, features: Sequence[Feature], period: Period | None) -> Query:
    """Plan a query for each feature's least and greatest value that is finite and not special."""

    def if_ordinary(feature: Feature, value: Expression) -> Expression:
        specials = feature.binning.special_values
        others = (~source.sql.counts_as(value, code, feature.precision) for code in specials)
        return sa.case((sa.and_(source.sql.is_finite(value), *others), value))

    values = source.select_values([feature.name for feature in features], period)
    filters = [partial(if_ordinary, feature) for feature in features]
    return source.select_extremes(values.subquery("psi_values"), filters)


def _spans(source: Source, features: Sequence[Feature], period: Period | None) -> dict[str, Span]:
    spans = {}
    size = source.warehouse.engine.stacked_features
    for first in range(0, len(features), size):
        part = features[first : first + size]
        found = source.warehouse.rows(plan_span_query(source, part, period))
        ends = [end for row in found for end in row]
        if len(ends) != 2 * len(part):
            raise TornRead
        for feature, low, high in zip(part, ends[::2], ends[1::2], strict=True):
            if low is not None:
                spans[feature.name] = (float(low), float(high))
    return spans
