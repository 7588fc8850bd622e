"""Count the score's cells for each outcome. Its column splits the rows, as a segment's does."""

from datetime import date

import numpy as np

from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.columns import TRUTH_BY_SPELLING
from psi_jobs.domain.outcomes import UNDATED, OutcomeCounts
from psi_jobs.domain.periods import Period, consecutive
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError
from psi_jobs.warehouse.counting import DAYS_A_SCAN, tally
from psi_jobs.warehouse.grouping import Grouping
from psi_jobs.warehouse.source import Source

_YES, _NO, _UNKNOWN, _UNREADABLE = range(4)
SPELLINGS = {
    **{text: _YES if is_yes else _NO for text, is_yes in TRUTH_BY_SPELLING.items()},
    **dict.fromkeys(("", "null", "\\n", "na", "n/a", "nan"), _UNKNOWN),
}


def count_outcomes(
    source: Source, score: Feature, column: str, period: Period | None
) -> dict[date, OutcomeCounts]:
    """Count each day of the period. With no period, all the rows are one day, `UNDATED`."""
    if period is None:
        return {UNDATED: _count(Grouping(source, None, [column]), score)[0]}
    days: dict[date, OutcomeCounts] = {}
    for part in consecutive(period.days(), DAYS_A_SCAN):
        counted = _count(Grouping(source, part, [column], by_day=True), score)
        days |= zip(part.days(), counted, strict=True)
    return days


def _count(grouping: Grouping, score: Feature) -> list[OutcomeCounts]:
    try:
        groups = tally(grouping, [score]).cells
    except PsiError as error:
        if error.kind is not Failure.SEGMENTS_FAILED:
            raise
        message = f"{grouping.segments[0]} has thousands of values, so it cannot be yes or no."
        raise PsiError(Failure.CONFIGURATION, message) from None
    table = np.zeros((grouping.days, 4, len(score.thresholds) + 2), np.int64)
    for (day, text), rows_and_cells in groups.items():
        table[day, SPELLINGS.get((text or "").strip().lower(), _UNREADABLE)] += rows_and_cells[1:]
    table[:, _UNKNOWN] += table[:, _UNREADABLE]
    return [OutcomeCounts(yes, no, unknown, sum(odd)) for yes, no, unknown, odd in table.tolist()]
