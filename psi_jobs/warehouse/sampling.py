"""Read baseline values for fitting, in memory that does not grow with the baseline."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.periods import Period
from psi_jobs.stats.fit import EXACT_ROWS, Values
from psi_jobs.stats.resample import resample
from psi_jobs.warehouse.failures import TornRead
from psi_jobs.warehouse.source import Source
from psi_jobs.warehouse.spill import Spill, spill
from psi_jobs.warehouse.sql import HASH_RANGE, Expression, Query, column, integer
from psi_jobs.warehouse.weights import WEIGHT

Span = tuple[float, float]
SORTING_THREADS = 2
SAMPLE_ROWS = 500_000  # a decile is then 0.2 points out about once in 400,000
HASHED_COLUMNS = 6
GOLDEN_STEP = 648_055  # HASH_RANGE × 0.618: its multiples spread evenly and follow no cycle


class Sample(NamedTuple):
    """One feature's baseline values in order: all of them, or a reproducible part.

    A value that has a weight is there that many times, or in proportion to it.
    """

    ordered: Values
    is_whole: bool
    span: Span | None  # of the whole baseline, where `ordered` is not all of it


def each_sample[T](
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
    sizes = _sizes(source, features, rows, period)
    spans = _spans(source, [f for f in features if sizes[f.name] > EXACT_ROWS], period)

    def use_part(part: list[Feature]) -> Iterator[tuple[str, T]]:
        is_all_read = sizes[part[0].name] <= EXACT_ROWS
        with _values_of(source, part, period, sizes[part[0].name], in_order) as spilled:

            def use_column(at: int, feature: Feature) -> tuple[str, T]:
                values = spilled.column(at)
                if source.weight_column:
                    weights = spilled.column(len(part) + at)
                    cases = float(weights.sum())
                    values = resample(
                        values, weights, feature.binning, feature.precision, EXACT_ROWS
                    )
                else:
                    cases = len(values)
                    values.sort()
                if is_all_read and cases != rows[feature.name]:
                    raise TornRead
                sample = Sample(values, rows[feature.name] <= EXACT_ROWS, spans.get(feature.name))
                return feature.name, use(feature, sample)

            with ThreadPoolExecutor(SORTING_THREADS) as pool:
                yield from pool.map(use_column, range(len(part)), part)

    return dict(chain.from_iterable(map(use_part, _read_together(source, features, sizes))))


def _sizes(
    source: Source, features: Sequence[Feature], rows: Mapping[str, int], period: Period | None
) -> Mapping[str, int]:
    """Return each feature's cases, or its stored rows if those are few enough to read them all."""
    names = [feature.name for feature in features]
    if not source.weight_column or all(rows[name] <= EXACT_ROWS for name in names):
        return rows
    stored = source.stored_rows_by_feature(names, period)
    return {name: stored[name] if stored[name] <= EXACT_ROWS else rows[name] for name in names}


@contextmanager
def _values_of(
    source: Source, features: list[Feature], period: Period | None, rows: int, in_order: bool
) -> Iterator[Spill]:
    """Read the features in one query. The first of them has the most `rows`.

    If there are weights, a column of those for each feature follows the columns of values.
    """
    warehouse, is_whole = source.warehouse, rows <= EXACT_ROWS
    share = 1.0 if is_whole else SAMPLE_ROWS / rows
    limit = source.rows_to_hold(EXACT_ROWS, len(features))

    def split(piece: list[Values]) -> list[Values]:
        if not source.weight_column:
            return source.split_values(piece, len(features))
        *columns, weights = piece
        weights = weights.round() / _chance_of_being_taken(weights, share)
        values = source.split_values(columns, len(features))
        return [*values, *source.split_weights(columns, weights, len(features))]

    def read(query: Query, values: Spill) -> int:
        rows_read = 0
        for piece in warehouse.engine.column_pieces(warehouse, query):
            values.add(split(piece))
            rows_read += len(piece[0])
        return rows_read

    # A sample by hash that reaches the limit has been cut off, so it is taken again in order.
    for ordered, is_last_try in ((in_order, False), (True, True)):
        query = plan_sample_query(source, features, period, share, ordered)
        with spill(len(features) * (2 if source.weight_column else 1)) as values:
            query = query if is_whole else query.limit(limit)
            rows_read = warehouse.stoppably(partial(read, query, values))
            if is_whole or rows_read < limit or is_last_try:
                yield values
                return


def _chance_of_being_taken(weights: Values, share: float) -> Values:
    """Return the share of all hashes that `plan_sample_query` lets pass, for each weight."""
    passing: Values = np.ceil(weights * (share * HASH_RANGE)).clip(1, HASH_RANGE)
    return passing / HASH_RANGE


def _read_together(
    source: Source, features: Sequence[Feature], rows: Mapping[str, int]
) -> list[list[Feature]]:
    """Split the features into queries, largest first. One query samples them all at one rate."""

    def has_room(part: list[Feature], feature: Feature) -> bool:
        most = rows[part[0].name]
        is_whole = most <= EXACT_ROWS
        suits_the_rate = is_whole or rows[feature.name] > max(EXACT_ROWS, 0.8 * most)
        return suits_the_rate and len(part) < source.features_a_read

    parts: list[list[Feature]] = []
    for feature in sorted(features, key=lambda feature: -rows[feature.name]):
        if not (parts and has_room(parts[-1], feature)):
            parts.append([])
        parts[-1].append(feature)
    return parts


def plan_sample_query(
    source: Source, features: Sequence[Feature], period: Period | None, share: float, in_order: bool
) -> Query:
    """Plan a query for this share of the cases, with any weight as its last column.

    A row's chance grows with its weight, so one that could move an edge is always taken.
    """

    def cutoff(weight: Expression | None) -> Expression:
        if weight is None:
            return integer(round(share * HASH_RANGE))
        return weight * source.sql.number(share * HASH_RANGE)

    query = source.select_values([feature.name for feature in features], period)
    query = query.add_columns(*source.weight_entries)
    if share == 1:
        return query
    row_hash = None if in_order else source.sql.row_hash(_columns_to_hash(source, features))
    if row_hash is not None:
        return query.where(row_hash < cutoff(query.selected_columns.get(WEIGHT)))
    rows = query.subquery("psi_values")
    number = sa.func.row_number().over(order_by=list(rows.c)).label("place")
    places = sa.select(*rows.c, number).subquery("psi_places")
    *values, place = places.c
    long_place = sa.cast(place, sa.BigInteger)  # Spark numbers rows in 32 bits
    return sa.select(*values).where(
        long_place * integer(GOLDEN_STEP) % integer(HASH_RANGE) < cutoff(places.c.get(WEIGHT))
    )


def _columns_to_hash(source: Source, features: Sequence[Feature]) -> list[Expression]:
    """Pick columns that tell rows apart, as times and amounts do."""
    varying_types = (ColumnType.DOUBLE, ColumnType.TIMESTAMP, ColumnType.ZONED)
    unhashable = (ColumnType.OTHER, ColumnType.MONEY, ColumnType.DURATION, ColumnType.NOT_GRANTED)
    in_use = source.columns_in_use([feature.name for feature in features])
    simple = [name for name in in_use if source.columns[name] not in unhashable]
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
    size = min(source.features_a_read, source.sql.engine.select_entries // 2)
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
