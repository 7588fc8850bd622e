"""Count numeric features that have a column each, many to a scan."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from psi_jobs.stats.cells import count_in_groups, count_slots_in_groups
from psi_jobs.stats.fit import Values
from psi_jobs.warehouse.aggregates import Aggregates
from psi_jobs.warehouse.batches import Batch
from psi_jobs.warehouse.connection import Warehouse
from psi_jobs.warehouse.failures import TornRead
from psi_jobs.warehouse.grouping import (
    Group,
    GroupCells,
    Grouping,
    NumericColumn,
    too_many_segments,
)
from psi_jobs.warehouse.sql import Expression, Query, integer
from psi_jobs.warehouse.weights import WEIGHT, cases_in


class CountingQuery(NamedTuple):
    """A query for each group's keys and rows, followed by each feature's aggregates."""

    query: Query
    features: list[Aggregates]


def count_columns(grouping: Grouping, features: Sequence[NumericColumn]) -> GroupCells:
    """Count each group's rows, and the cells of any features."""
    warehouse = grouping.source.warehouse
    if features and warehouse.engine.counting in ("fetched values", "fetched slots"):
        most = warehouse.engine.select_entries - grouping.width
        size = min(most, math.ceil(len(features) / warehouse.workers))
        parts = [features[at : at + size] for at in range(0, len(features), size)]
        scans = warehouse.map(
            lambda reader, part: reader.stoppably(partial(_count_here, reader, grouping, part)),
            parts,
        )
    else:
        scans = [_count_in_sql(grouping, planned) for planned in plan_queries(grouping, features)]
    first, *others = scans
    if any(rows_by_group(other) != rows_by_group(first) for other in others):
        raise TornRead
    return {
        group: np.concatenate([cells, *(other[group][1:] for other in others)])
        for group, cells in first.items()
    }


def rows_by_group(cells: GroupCells) -> dict[Group, int]:
    return {group: int(counts[0]) for group, counts in cells.items()}


def plan_queries(grouping: Grouping, features: Sequence[NumericColumn]) -> list[CountingQuery]:
    """Plan as few queries as the engine's limit on a select list allows."""
    source, engine = grouping.source, grouping.source.sql.engine

    def aggregates_at(position: int, feature: NumericColumn) -> Aggregates:
        value: Expression = sa.column(f"psi_v{position}")
        if source.weight_column:
            return engine.weighted_aggregates(source.sql, value, feature.cuts, sa.column(WEIGHT))
        return engine.aggregates(source.sql, value, feature.cuts)

    parts: list[list[tuple[NumericColumn, Aggregates]]] = [[]]
    room = limit = engine.select_entries - grouping.width - 1
    for feature in features:
        aggregates = aggregates_at(len(parts[-1]), feature)
        if parts[-1] and len(aggregates.entries) > room:
            parts.append([])
            room, aggregates = limit, aggregates_at(0, feature)
        parts[-1].append((feature, aggregates))
        room -= len(aggregates.entries)
    planned = []
    for part in parts:
        values = [source.number(feature.name) for feature, _ in part] or [integer(1)]
        selected = grouping.select(*values)
        if source.weight_column:  # which every aggregate uses
            selected = engine.computed_once(selected)
        rows = selected.subquery("psi_rows")
        keys = grouping.keys(rows)
        entries = [entry for _, aggregates in part for entry in aggregates.entries]
        query = sa.select(*keys, cases_in(rows), *entries).select_from(rows).group_by(*keys)
        query = query.limit(grouping.most_groups + 1) if grouping.segments else query
        planned.append(CountingQuery(query, [aggregates for _, aggregates in part]))
    return planned


def _add(cells: GroupCells, group: Group, counts: NDArray[np.int64]) -> None:
    cells[group] = cells[group] + counts if group in cells else counts


def _count_in_sql(grouping: Grouping, planned: CountingQuery) -> GroupCells:
    found = grouping.source.warehouse.rows(planned.query)
    if len(found) > grouping.most_groups:
        raise too_many_segments(grouping.segments)
    cells: GroupCells = {}
    for row in found:
        if rows := grouping.checked_count(row[grouping.width]):
            counts, at = [rows], grouping.width + 1
            for entries, decode in planned.features:
                counts += decode(row[at : at + len(entries)], rows)
                at += len(entries)
            _add(cells, grouping.group_of(row), np.array(counts, np.int64))
    return cells


def _count_here(
    reader: Warehouse, grouping: Grouping, features: Sequence[NumericColumn]
) -> GroupCells:
    """Fetch the rows, where that and NumPy together are faster than the engine's aggregates."""
    values, engine = [grouping.source.number(feature.name) for feature in features], reader.engine
    count: Callable[..., NDArray[np.int64]] = count_in_groups
    if engine.counting == "fetched slots":
        count, cuts = count_slots_in_groups, [feature.cuts for feature in features]
        batches = engine.slot_batches(reader, grouping.select(), values, cuts)
    else:
        width = grouping.width + len(grouping.source.weight_entries)
        batches = engine.batches(reader, grouping.select(*values), width)
    cells: GroupCells = {}
    for batch in batches:
        keys, group_of_row = _groups_in(batch, grouping.width)
        weights = _weights_in(batch) if grouping.source.weight_column else None
        counts = [
            count(column, feature.cuts, group_of_row, len(keys), weights)
            for feature, column in zip(features, batch.values, strict=True)
        ]
        rows = counts[0].sum(axis=1, keepdims=True)
        for key, counted in zip(keys, np.hstack([rows, *counts]), strict=True):
            group = grouping.group_of(key)
            _add(cells, group, counted)
            grouping.checked_count(int(cells[group][0]))
        if len(cells) > grouping.most_groups:
            raise too_many_segments(grouping.segments)
    return cells


def _weights_in(batch: Batch) -> Values:
    """They are fetched as one more key."""
    codes, distinct = batch.keys[-1]
    weights: Values = np.array(distinct, np.float64).round()[codes]
    return weights


def _groups_in(batch: Batch, width: int) -> tuple[list[Group], NDArray[np.intp]]:
    """Return the combinations of keys in a batch, and each row's position among them."""
    keys: list[Group] = [()]
    group_of_row = np.zeros(batch.rows if width else 0, np.intp)
    for codes, values in batch.keys[:width]:
        if len(keys) == 1:
            keys, group_of_row = [(*keys[0], value) for value in values], codes.astype(np.intp)
        else:
            pairs, group_of_row = np.unique(group_of_row * len(values) + codes, return_inverse=True)
            keys = [(*keys[p // len(values)], values[p % len(values)]) for p in pairs.tolist()]
    return keys, group_of_row
