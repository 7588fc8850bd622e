"""Count numeric features that have a row for each value, by grouping on each value's slot."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from psi_jobs.stats.cells import cell_of_slot
from psi_jobs.warehouse.grouping import GroupCells, Grouping, NumericColumn, cell_offsets
from psi_jobs.warehouse.sql import Query
from psi_jobs.warehouse.weights import cases_by_the_rest


def count_slots(grouping: Grouping, features: Sequence[NumericColumn]) -> GroupCells:
    """Count the cells of each group that has a value. Its number of rows is left at 0."""
    warehouse, starts = grouping.source.warehouse, cell_offsets(features)
    cells: GroupCells = defaultdict(lambda: np.zeros(starts[-1], np.int64))
    size = warehouse.engine.stacked_features
    for first in range(0, len(features), size):
        for row in warehouse.rows(plan_slot_query(grouping, features[first : first + size])):
            position, slot, count = row[grouping.width :]
            at = first + position
            cell = starts[at] + cell_of_slot(slot, features[at].cuts)
            cells[grouping.group_of(row)][cell] += grouping.checked_count(count)
    return dict(cells)


def plan_slot_query(grouping: Grouping, features: Sequence[NumericColumn]) -> Query:
    """Plan a query for the rows in each group, feature and slot."""
    source, sql = grouping.source, grouping.source.sql
    names, cuts = zip(*features, strict=True)
    values = source.stacked_numbers(grouping.select(), names)
    return cases_by_the_rest(sql.engine.in_slots(sql, values, cuts).subquery("psi_slots"))
