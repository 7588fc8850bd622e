"""Stored measurements. A rerun adds nothing, unless its counts or settings differ."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from psi_jobs.domain.alert_volumes import AlertVolume
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.periods import Period
from psi_jobs.domain.signals import SignalBasis
from psi_jobs.history import codec, outcomes, problems, results
from psi_jobs.history.database import History, select_record
from psi_jobs.history.tables import measurements, now
from psi_jobs.version import VERSION


class MeasurementHeader(NamedTuple):
    """A stored measurement, without its results and problems."""

    id: int
    model: str
    period_start: date
    period_end: date
    baseline_id: int | None
    row_count: int | None  # None when the model could not be counted at all
    is_complete: bool
    count_ids: list[int]  # the stored days that it was computed from
    result_count: int
    digest: str
    superseded_at: datetime | None

    @property
    def period(self) -> Period:
        return Period(self.period_start, self.period_end)


class StoredBasis(NamedTuple):
    """A `SignalBasis` as history has it, with its days by their ids."""

    limits_id: int | None
    day_ids: list[int]
    holidays: list[str]
    on_breach: list[str]


_HEADERS = select_record(MeasurementHeader, measurements)
_NEWEST_FIRST = measurements.c.period_end.desc(), measurements.c.id.desc()


def add(
    history: History, measurement: Measurement, day_ids: Mapping[date, int] | None = None
) -> MeasurementHeader | None:
    """Store a measurement, and return the one that it replaces as its day's result, if any.

    `day_ids` has the stored days that it was computed from, unless it is a failure to count. Such
    a failure never replaces a result: its alert and event are its record.
    """
    count_ids = [day_ids[day] for day in measurement.period.days()] if day_ids else []
    start, end = measurement.period
    digest = _digest(measurement, count_ids)
    replaced = header_on(history, measurement.model, end)
    if replaced and (replaced.digest == digest or _says_no_more(measurement, replaced)):
        return None
    if replaced:
        same = are_current(measurement.model, Period(end, end)) & (
            measurements.c.period_start == start
        )
        history.run(measurements.update().where(same).values(superseded_at=now()))
    values = {
        "model": measurement.model,
        "period_start": start,
        "period_end": end,
        "baseline_id": measurement.baseline_id,
        "row_count": measurement.rows,
        "is_complete": measurement.is_complete,
        "count_ids": list(count_ids),
        "result_count": len(measurement.results),
        "digest": digest,
        "product_version": VERSION,
        "measured_at": now(),
        "signal_basis": _stored_basis(measurement.basis, day_ids or {}),
        "alert_volumes": [volume._asdict() for volume in measurement.alert_volumes] or None,
        "outcomes": measurement.outcomes and outcomes.review_as_json(measurement.outcomes),
    }
    measurement_id = history.insert(measurements, values)
    if measurement.baseline_id:
        results.add(history, measurement_id, measurement.baseline_id, measurement.results)
    problems.add(history, measurement_id, measurement.problems)
    return replaced


def _says_no_more(measurement: Measurement, stored: MeasurementHeader) -> bool:
    if measurement.rows is None:
        return stored.row_count is not None
    return measurement.rows == stored.row_count == 0 and measurement.period == stored.period


def headers(history: History, model: str, ending: Period) -> dict[date, MeasurementHeader]:
    """Return the current measurement that ends on each day. Of two windows, the later counts."""
    query = _HEADERS.where(are_current(model, ending)).order_by(measurements.c.id)
    by_day = {header.period_end: header for header in history.records(MeasurementHeader, query)}
    return dict(sorted(by_day.items()))


def header_on(history: History, model: str, day: date) -> MeasurementHeader | None:
    return headers(history, model, Period(day, day)).get(day)


def latest_with_rows(history: History, model: str) -> MeasurementHeader | None:
    counted = are_current(model, Period(date.min, date.max)) & (measurements.c.row_count > 0)
    return history.first(MeasurementHeader, _HEADERS.where(counted).order_by(*_NEWEST_FIRST))


def every_header(
    history: History, models: Collection[str], ending: Period
) -> list[MeasurementHeader]:
    """Include the superseded. No `models` means all, even those that are no longer configured."""
    query = _HEADERS.where(measurements.c.period_end.between(*ending))
    query = query.where(measurements.c.model.in_(models)) if models else query
    in_order = query.order_by(measurements.c.model, measurements.c.period_end)
    return history.records(MeasurementHeader, in_order)


def last_stored_at(history: History, models: Collection[str], ending: Period) -> datetime | None:
    chosen = measurements.c.model.in_(models) & measurements.c.period_end.between(*ending)
    moment: datetime | None = history.scalar(
        sa.select(sa.func.max(measurements.c.measured_at)).where(chosen)
    )
    return moment


def first_day(history: History, model: str) -> date | None:
    query = sa.select(sa.func.min(measurements.c.period_end)).where(measurements.c.model == model)
    day: date | None = history.scalar(query)
    return day


def load(
    history: History,
    header: MeasurementHeader,
    only: results.Condition | None = None,
    with_bins: bool = True,
) -> Measurement:
    """Read a measurement. `only` narrows its results, as in `results.of_features(["amount"])`."""
    query = sa.select(measurements.c.alert_volumes, measurements.c.outcomes)
    ((volumes, review),) = history.rows(query.where(measurements.c.id == header.id))
    return Measurement(
        model=header.model,
        period=header.period,
        results=results.load(history, header.id, header.baseline_id, only, with_bins),
        problems=problems.load(history, header.id),
        baseline_id=header.baseline_id,
        rows=header.row_count,
        alert_volumes=_volumes_from(volumes),
        outcomes=review and outcomes.review_from(review),
    )


def load_day(
    history: History, model: str, day: date, only: results.Condition
) -> Measurement | None:
    header = header_on(history, model, day)
    return header and load(history, header, only)


def stored_basis(history: History, header: MeasurementHeader) -> StoredBasis | None:
    """Return what a measurement's signals rest on, or None if each was simply a breach."""
    query = sa.select(measurements.c.signal_basis).where(measurements.c.id == header.id)
    stored = history.scalar(query)
    return stored and StoredBasis(**stored)


def trend(
    history: History, model: str, period: Period, only: results.Condition
) -> list[results.NightlyPsi]:
    days = {header.id: day for day, header in headers(history, model, period).items()}
    return results.nightly_psi(history, days, only)


def alert_volumes(
    history: History, model: str, ends: Sequence[date]
) -> dict[date, list[AlertVolume]]:
    """Return those of the period that ends on each day, which are none if it was not measured."""
    query = sa.select(measurements.c.period_end, measurements.c.alert_volumes)
    query = query.where(are_current(model, Period(ends[0], ends[-1]))).order_by(measurements.c.id)
    stored = {row.period_end: row.alert_volumes for row in history.rows(query)}
    return {end: _volumes_from(stored.get(end)) for end in ends}


def last_with_outcomes(history: History, model: str, ending: Period) -> MeasurementHeader | None:
    query = _HEADERS.where(are_current(model, ending), measurements.c.outcomes.is_not(None))
    return history.first(MeasurementHeader, query.order_by(*_NEWEST_FIRST))


def _volumes_from(stored: list[dict[str, Any]] | None) -> list[AlertVolume]:
    return [AlertVolume(**volume) for volume in stored or ()]


def are_current(model: str, ending: Period) -> sa.ColumnElement[bool]:
    return sa.and_(
        measurements.c.model == model,
        measurements.c.period_end.between(*ending),
        measurements.c.superseded_at.is_(None),
    )


def _stored_basis(basis: SignalBasis | None, day_ids: Mapping[date, int]) -> dict[str, Any] | None:
    if basis is None:
        return None
    ids, holidays = [day_ids[day] for day in basis.days], list(map(str, basis.holidays))
    return StoredBasis(basis.usual_id, ids, holidays, list(basis.on_breach))._asdict()


def _digest(measurement: Measurement, count_ids: Sequence[int]) -> str:
    """Digest what went in. Messages are left out: they can name a port or a time that varies."""
    judged = [(r.feature, tuple(r.rules), str(r.verdict.status)) for r in measurement.results]
    raised = [problem.key for problem in measurement.certain_problems]
    # A signal that only repeats its status adds nothing, so a digest of format 0001 still holds.
    signals = [
        (position, verdict.signal.level)
        for position, verdict in enumerate(result.verdict for result in measurement.results)
        if verdict.signal and str(verdict.signal.level) != verdict.status
    ]
    critical = [problem.key for problem in measurement.certain_problems if problem.is_critical]
    reviewed = [measurement.outcomes.basis] if measurement.outcomes else []
    return codec.digest(
        [measurement.baseline_id, count_ids, judged, raised, *signals, *critical, *reviewed]
    )
