"""Stored results and problems. A rerun adds nothing, unless its counts or settings differ."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date
from typing import Any

import sqlalchemy as sa

from psi_jobs.checks import KINDS
from psi_jobs.domain.bin_table import NO_BINS
from psi_jobs.domain.causes import CAUSES_BY_NAME, LikelyCause
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.method import Rules
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import AlertKey, Problem
from psi_jobs.domain.results import Result, Status, Verdict
from psi_jobs.history import codec
from psi_jobs.history.database import History, Row
from psi_jobs.history.tables import measurements, now, problems, results
from psi_jobs.version import VERSION

_STATUSES = {status.value: status for status in Status}


def add(history: History, measurement: Measurement, count_ids: Sequence[int] = ()) -> None:
    """A failure to count never replaces a result: its alert and event are its record."""
    start, end = measurement.period
    current = _current(measurement.model, Period(end, end)) & (measurements.c.period_start == start)
    digest = _digest(measurement, count_ids)
    for earlier in history.rows(measurements.select().where(current)):
        if earlier.digest == digest or (measurement.rows is None and earlier.row_count is not None):
            return
        history.run(measurements.update().where(current).values(superseded_at=now()))
    measurement_id = history.insert(
        measurements,
        {
            "model": measurement.model,
            "period_start": start,
            "period_end": end,
            "baseline_id": measurement.baseline_id,
            "row_count": measurement.rows,
            "is_complete": measurement.is_complete,
            "count_ids": count_ids,
            "result_count": len(measurement.results),
            "digest": digest,
            "product_version": VERSION,
            "measured_at": now(),
        },
    )
    history.insert_many(
        results, [(measurement_id, at, *_dump(r)) for at, r in enumerate(measurement.results)]
    )
    history.insert_many(
        problems,
        [
            (measurement_id, at, *dump_key(problem.key), problem.message, problem.is_certain)
            for at, problem in enumerate(measurement.problems)
        ],
    )


def headers(history: History, model: str, period: Period) -> dict[date, Row]:
    """The current measurement that ends on each day. Of two windows, the later one counts."""
    query = measurements.select().where(_current(model, period)).order_by(measurements.c.id)
    return dict(sorted({row.period_end: row for row in history.rows(query)}.items()))


def latest_header(history: History, model: str) -> Row | None:
    counted = _current(model, Period(date.min, date.max)) & (measurements.c.row_count > 0)
    newest_first = measurements.c.period_end.desc(), measurements.c.id.desc()
    found = history.rows(measurements.select().where(counted).order_by(*newest_first).limit(1))
    return found[0] if found else None


def every_header(history: History, models: Collection[str], period: Period) -> Sequence[Row]:
    """Superseded measurements too. No models means all, even those no longer configured."""
    query = measurements.select().where(measurements.c.period_end.between(*period))
    query = query.where(measurements.c.model.in_(models)) if models else query
    return history.rows(query.order_by(measurements.c.model, measurements.c.period_end))


def first_day(history: History, model: str) -> date | None:
    query = sa.select(sa.func.min(measurements.c.period_end)).where(measurements.c.model == model)
    day: date | None = history.scalar(query)
    return day


def notable(history: History, header: Row, psi: float, features: Collection[str]) -> Measurement:
    """Without the stable results under that PSI, except those of these features."""
    wanted = (results.c.psi >= psi) | (results.c.status != Status.STABLE.value)
    return load(history, header, wanted | results.c.feature.in_(features), with_bins=False)


def load(
    history: History,
    header: Row,
    *conditions: sa.ColumnElement[bool],
    with_bins: bool = True,
    **only: Collection[str],
) -> Measurement:
    """`only` narrows the results, as in `feature=["amount"]`."""
    columns = [*list(results.c)[2:-1], results.c.bins if with_bins else sa.null()]
    own = sa.select(*columns).where(results.c.measurement_id == header.id, *conditions)
    own = own.where(*(results.c[name].in_(values) for name, values in only.items()))
    raised = problems.select().where(problems.c.measurement_id == header.id)
    return Measurement(
        header.model,
        Period(header.period_start, header.period_end),
        list(map(_load, history.rows(own.order_by(results.c.position)))),
        [
            Problem(load_key(row), row.message, row.is_certain)
            for row in history.rows(raised.order_by(problems.c.position))
        ],
        header.baseline_id,
        header.row_count,
    )


def on_day(history: History, model: str, day: date, **options: Any) -> Measurement | None:
    header = headers(history, model, Period(day, day)).get(day)
    return load(history, header, **options) if header else None


def trend(
    history: History, model: str, period: Period, segment: str = ""
) -> Iterator[tuple[date, str, Status, float | None]]:
    """Each day's status and PSI, for every feature."""
    days = {row.id: day for day, row in headers(history, model, period).items()}
    query = sa.select(results.c.measurement_id, results.c.feature, results.c.status, results.c.psi)
    query = query.where(results.c.measurement_id.in_(days), results.c.segment == (segment or None))
    for measurement_id, name, status, psi in history.rows(query):
        yield days[measurement_id], name, _STATUSES[status], psi


def dump_key(key: AlertKey) -> tuple[str | None, ...]:
    return tuple(part or None for part in key)


def load_key(row: Row) -> AlertKey:
    return AlertKey(KINDS[row.kind], row.feature or "", row.segment or "", row.detail or "")


def _current(model: str, ending: Period) -> sa.ColumnElement[bool]:
    return sa.and_(
        measurements.c.model == model,
        measurements.c.period_end.between(*ending),
        measurements.c.superseded_at.is_(None),
    )


def _digest(measurement: Measurement, count_ids: Sequence[int]) -> str:
    """Of what went in. Messages are left out: they can name a port or a time that varies."""
    judged = [(r.feature, r.rules, r.verdict.status) for r in measurement.results]
    raised = [problem.key for problem in measurement.certain_problems]
    return codec.digest([measurement.baseline_id, count_ids, judged, raised])


def _dump(result: Result) -> tuple[Any, ...]:
    status, *numbers, bins = result.verdict
    lead = result.lead or (None, None)
    where = result.feature, result.segment or None
    return (*where, *result.rules, status.value, *numbers, *lead, codec.dump_bins(bins))


def _load(row: Row) -> Result:
    feature, segment, *rules, status, psi, bound, n, m, note, cause, sentence, bins = row
    worked = codec.load_bins(bins, Rules(*rules)) if bins else NO_BINS
    verdict = Verdict(_STATUSES.get(status, status), psi, bound, n, m, note, worked)
    return Result(
        feature,
        segment or "",
        Rules(*rules),
        verdict,
        cause and LikelyCause(CAUSES_BY_NAME[cause], sentence),
    )
