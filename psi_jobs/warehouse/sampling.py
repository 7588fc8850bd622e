"""Read baseline values for fitting, in memory that does not grow with the baseline."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import sqlalchemy as sa

from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.periods import Period
from psi_jobs.stats.fit import EXACT_ROWS, Values, special_values
from psi_jobs.warehouse.batches import read_columns
from psi_jobs.warehouse.connection import TornRead, Warehouse
from psi_jobs.warehouse.source import POSITION, LongSource, Source
from psi_jobs.warehouse.sql import HASH_RANGE, Expression, Query, choose, column, integer

T = TypeVar("T")
Span = tuple[float, float]
VALUES_AT_ONCE = 6_000_000
SAMPLE_ROWS = 500_000  # a decile is then 0.2 points out about once in 400,000
HASHED_COLUMNS = 6
GOLDEN_STEP = 648_055  # HASH_RANGE × 0.618: its multiples spread evenly and follow no cycle


class Sample(NamedTuple):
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
    """Call `use` on each feature's sorted values: all of them, or a reproducible sample.

    A sample takes the rows whose hash is small, which needs no sort but can be skewed by many
    identical rows. With `in_order` it takes evenly spaced rows of the sorted baseline instead.
    """
    spans = _spans(source, [f for f in features if rows[f.name] > EXACT_ROWS], period)

    def read(warehouse: Warehouse, part: list[Feature]) -> dict[str, T]:
        most = rows[part[0].name]
        is_whole = most <= EXACT_ROWS
        share = 1.0 if is_whole else SAMPLE_ROWS / most
        limit = EXACT_ROWS * (len(part) if isinstance(source, LongSource) else 1)
        for ordered in (in_order, True):
            query = plan_sample_query(source, part, period, share, ordered)
            columns = read_columns(warehouse, query if is_whole else query.limit(limit))
            if is_whole or len(columns[0]) < limit:
                break
        if isinstance(source, LongSource):
            columns = [columns[1][columns[0] == at] for at in range(len(part))]
        done = {}
        for feature in part:
            values = columns.pop(0)
            if is_whole and len(values) != rows[feature.name]:
                raise TornRead
            values.sort()
            done[feature.name] = use(feature, Sample(values, is_whole, spans.get(feature.name)))
        return done

    parts = source.warehouse.map(read, _parts(source, features, rows))
    return {name: value for part in parts for name, value in part.items()}


def _parts(
    source: Source, features: Sequence[Feature], rows: Mapping[str, int]
) -> list[list[Feature]]:
    """Features to read together, largest first. Those of a part are sampled at one rate."""
    engine, is_long = source.warehouse.engine, isinstance(source, LongSource)
    widest = engine.stacked_features if is_long else engine.select_entries - 1
    parts: list[list[Feature]] = []
    for feature in sorted(features, key=lambda feature: -rows[feature.name]):
        own, most = rows[feature.name], rows[parts[-1][0].name] if parts else 0
        each = (most if most <= EXACT_ROWS else SAMPLE_ROWS) * (1 + is_long)
        alike = most <= EXACT_ROWS or own > max(EXACT_ROWS, 0.8 * most)
        if not (parts and alike and len(parts[-1]) < min(widest, VALUES_AT_ONCE // each)):
            parts.append([])
        parts[-1].append(feature)
    return parts


def _values(source: Source, names: Sequence[str], period: Period | None) -> Query:
    if not isinstance(source, LongSource):
        return source.select(
            period, *(source.number(n).label(f"v{at}") for at, n in enumerate(names))
        )
    entries = source.sql.double(POSITION).label("v0"), source.number("").label("v1")
    return source.stacked(source.select(period, *entries), names)


def plan_sample_query(
    source: Source, features: Sequence[Feature], period: Period | None, share: float, in_order: bool
) -> Query:
    query = _values(source, [feature.name for feature in features], period)
    if share == 1:
        return query
    cutoff = integer(round(share * HASH_RANGE))
    # Identifiers tend to come first, and times and amounts vary most.
    simple = [name for name, kind in source.columns.items() if kind is not ColumnType.OTHER]
    varied = [
        n
        for n in simple
        if source.columns[n] in (ColumnType.DOUBLE, ColumnType.TIMESTAMP, ColumnType.ZONED)
    ]
    hashed = dict.fromkeys(simple[:HASHED_COLUMNS] + varied[:HASHED_COLUMNS])
    row_hash = None if in_order else source.sql.row_hash([column(name) for name in hashed])
    if row_hash is not None:
        return query.where(row_hash < cutoff)
    rows = query.subquery("psi_values")
    number = sa.func.row_number().over(order_by=list(rows.c)).label("place")
    *values, place = sa.select(*rows.c, number).subquery("psi_places").c
    return sa.select(*values).where(place * integer(GOLDEN_STEP) % integer(HASH_RANGE) < cutoff)


def plan_span_query(source: Source, features: Sequence[Feature], period: Period | None) -> Query:
    rows = _values(source, [feature.name for feature in features], period).subquery("psi_values")

    def ordinary(feature: Feature, value: Expression) -> Expression:
        specials = special_values(feature.binning, feature.type is ColumnType.REAL)
        others = (value != source.sql.number(special) for special in specials)
        return sa.case((sa.and_(source.sql.is_finite(value), *others), value))

    if isinstance(source, LongSource):
        value = choose(rows.c.v0, [ordinary(feature, rows.c.v1) for feature in features])
        ends = sa.func.min(value), sa.func.max(value)
        return sa.select(*ends).group_by(rows.c.v0).order_by(rows.c.v0)
    values = map(ordinary, features, rows.c)
    return sa.select(*(end(value) for value in values for end in (sa.func.min, sa.func.max)))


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
