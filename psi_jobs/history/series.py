"""One feature's results through time, read by index however long history is."""

from datetime import date
from typing import Any, NamedTuple

import sqlalchemy as sa

from psi_jobs.domain.counts import WHOLE
from psi_jobs.domain.periods import Period
from psi_jobs.history.database import History, select_record
from psi_jobs.history.measurements import are_current
from psi_jobs.history.results import of_feature_in_any_case, of_whole_population
from psi_jobs.history.tables import measurements, results


class PeriodPsi(NamedTuple):
    """A result without its bins."""

    period_start: date
    period_end: date
    baseline_id: int
    status: str
    signal: str | None
    psi: float | None
    noise_bound: float | None
    warning_threshold: float
    critical_threshold: float
    current_rows: int
    signal_basis: dict[str, Any] | None

    @property
    def limits_id(self) -> int | None:
        return self.signal_basis["limits_id"] if self.signal_basis else None


def of_feature(
    history: History, model: str, feature: str, ending: Period, segment: str = WHOLE
) -> list[PeriodPsi]:
    """Return the current result of each period that has one, oldest first."""
    is_its_whole = (results.c.feature == feature) & of_whole_population()
    joined = measurements.join(results, (results.c.measurement_id == measurements.c.id))
    wanted: sa.FromClause = results
    if segment:
        wanted = results.alias("in_segment")
        joined = joined.join(wanted, _is_in_segment(wanted, segment))
    query = select_record(PeriodPsi, wanted, measurements).select_from(joined)
    query = query.where(are_current(model, ending), is_its_whole)
    # Of two windows that end on one day, the later counts.
    found = history.records(PeriodPsi, query.order_by(measurements.c.period_end, measurements.c.id))
    return list({point.period_end: point for point in found}.values())


def latest_name(history: History, model: str, typed: str | None) -> str | None:
    """Return the feature as the latest results spell it. With none `typed`, it is their first."""
    has_results = are_current(model, Period(date.min, date.max)) & (measurements.c.result_count > 0)
    latest = (
        sa.select(measurements.c.id).where(has_results).order_by(measurements.c.period_end.desc())
    )
    query = sa.select(results.c.feature).where(
        results.c.measurement_id == latest.limit(1).scalar_subquery()
    )
    wanted = (
        of_whole_population() & of_feature_in_any_case(typed) if typed else results.c.position == 0
    )
    name: str | None = history.scalar(query.where(wanted).limit(1))
    return name


def _is_in_segment(wanted: sa.FromClause, segment: str) -> sa.ColumnElement[bool]:
    """Segments have no index, but a feature's are stored just after its whole population."""
    later = results.alias("later")
    its_place = (
        sa.select(later.c.position)
        .where(later.c.measurement_id == results.c.measurement_id)
        .where(later.c.position > results.c.position)
        .where((later.c.segment == segment) | later.c.segment.is_(None))
        .order_by(later.c.position)
        .limit(1)
        .correlate(results)
    )
    return sa.and_(
        wanted.c.measurement_id == results.c.measurement_id,
        wanted.c.position == its_place.scalar_subquery(),
        wanted.c.segment.is_not(None),
    )
