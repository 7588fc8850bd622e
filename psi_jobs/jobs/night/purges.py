"""Tell a day that the warehouse has purged, in whole or in part, from one that was mended."""

from datetime import date
from statistics import median

from psi_jobs.domain.periods import Period
from psi_jobs.jobs.night.past import StoredDays
from psi_jobs.warehouse.counting import rows_by_day
from psi_jobs.warehouse.source import Source


def is_purged(source: Source, stored: StoredDays, day: date, rows: int, is_tonight: bool) -> bool:
    """`rows` is how many the day has now. A purge takes the oldest rows first.

    Tonight's rows may be being loaded again, so losing them is not by itself a sign.
    """
    had = stored.rows.get(day, 0)
    if rows >= had:
        return False
    known = {d: n for d, n in {**stored.baseline.daily_rows, **stored.rows}.items() if n}
    # Against the usual too, so that taking the copies out of a repeated load is no purge.
    lost_most = 2 * rows < min(had, median(known.values()))
    before = max((other for other in known if other < day), default=None)
    is_oldest = before is not None and not rows_by_day(source, Period(before, before))[before]
    return (lost_most and is_oldest) if is_tonight else (lost_most or is_oldest)
