"""Count a baseline in its new bins. One read gives both its totals and its days."""

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from psi_jobs.domain.bins import Cells
from psi_jobs.domain.counts import WHOLE, Counts
from psi_jobs.domain.periods import Period, consecutive
from psi_jobs.jobs.baseline.days import are_too_few, days_to_keep, to_learn_from
from psi_jobs.warehouse.census import Census, dated, undated
from psi_jobs.warehouse.count_numbers import rows_by_group
from psi_jobs.warehouse.counting import Tally, counts_by_day, days_that_fit, tally
from psi_jobs.warehouse.failures import TornRead
from psi_jobs.warehouse.grouping import GroupCells, Grouping
from psi_jobs.warehouse.wanted import Counting


class Counted(NamedTuple):
    """A baseline's counts, and those of the days that limits can be learnt from."""

    counts: Counts
    days: dict[date, Counts]


def count_baseline(
    census: Census, counting: Counting, known: Mapping[str, Cells], wants_days: bool
) -> Counted:
    """The `known` cells came from reading all of a feature's values, and may spare a scan."""
    categorical = {name: one for name, one in counting.features.items() if not one.bins}
    # This fixes the segments and the levels that each day is counted by.
    so_far = counts_by_day(counting._replace(features=categorical), census.whole)[None]
    kept = days_to_keep(census.period, len(so_far) * len(counting.features)) if wants_days else None
    days: dict[date, Counts] = {}
    if kept and not are_too_few(census.daily_rows(kept).values()):
        cells, days = _count_by_day(census, counting._replace(baseline=so_far), kept)
        known = {}
    else:
        known = {} if counting.segments else known
        counting = counting._replace(
            features={name: one for name, one in counting.features.items() if name not in known}
        )
        cells = _count_as_one(census, counting)
    if rows_by_group(cells) != undated(census.rows):
        raise TornRead
    counts = counts_by_day(counting, Tally(cells, census.levels))[None]
    counts[WHOLE].features |= known
    return Counted(counts, days)


def _count_as_one(census: Census, counting: Counting) -> GroupCells:
    numeric = [feature for feature in counting.features.values() if feature.bins]
    if not numeric:
        return census.whole.cells
    grouping = Grouping(census.source, census.period, census.segments)
    return dated(tally(grouping, numeric).cells, None)


def _count_by_day(
    census: Census, counting: Counting, kept: Period
) -> tuple[GroupCells, dict[date, Counts]]:
    """Return the cells of the whole baseline, and the counts of the days that are kept."""
    assert census.period and counting.baseline
    uncounted = [
        f for f in counting.features.values() if f.bins or f.name not in census.daily_levels
    ]
    total: GroupCells = {}
    days: dict[date, Counts] = {}
    days_a_scan = days_that_fit(len(counting.baseline) * len(counting.features))
    for part in consecutive(census.period.days(), days_a_scan):
        found = tally(Grouping(census.source, part, census.segments, by_day=True), uncounted)
        cells = dated(found.cells, part)
        if any(census.rows.get(group) != rows for group, rows in rows_by_group(cells).items()):
            raise TornRead
        total = undated(total | cells)
        levels = census.daily_levels | {n: dated(one, part) for n, one in found.levels.items()}
        days |= to_learn_from(counts_by_day(counting, Tally(cells, levels)), kept)
    return total, days
