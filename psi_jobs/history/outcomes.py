"""Stored outcomes: each matured day's counts, and those that they are compared with."""

from collections.abc import Collection, Mapping
from datetime import date
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import TypeAdapter

from psi_jobs.domain.outcomes import OutcomeBaseline, OutcomeCounts, OutcomeDay, OutcomeReview
from psi_jobs.domain.periods import Period
from psi_jobs.domain.usual import LearntFrom
from psi_jobs.history.damage import reading
from psi_jobs.history.database import History
from psi_jobs.history.tables import now, outcome_baselines, outcome_days


class OutcomeSeries(NamedTuple):
    """Days whose counts add up, as they agree in all of this. The fields are columns."""

    baseline_id: int
    score: str
    outcome_column: str
    matures_days: int

    def matches(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return sa.and_(*(table.c[name] == value for name, value in self._asdict().items()))


def add_days(
    history: History, series: OutcomeSeries, days: Mapping[date, OutcomeCounts]
) -> dict[date, OutcomeDay]:
    """Store these days. An earlier count of one is superseded, and kept."""
    added = {}
    for day, counts in days.items():
        earlier = _current(series, Period(day, day))
        history.run(outcome_days.update().where(earlier).values(superseded_at=now()))
        values = series._asdict() | {"day": day, "counts": counts._asdict(), "counted_at": now()}
        added[day] = OutcomeDay(history.insert(outcome_days, values), counts)
    return added


def days_during(history: History, series: OutcomeSeries, period: Period) -> dict[date, OutcomeDay]:
    return _days(history, _current(series, period))


def days_by_id(history: History, ids: Collection[int]) -> dict[date, OutcomeDay]:
    return _days(history, outcome_days.c.id.in_(ids))


def add_baseline(
    history: History, series: OutcomeSeries, source: LearntFrom, days: Mapping[date, OutcomeCounts]
) -> OutcomeBaseline:
    stored = {str(day): counts._asdict() for day, counts in days.items()}
    values = series._asdict() | {"learnt_from": str(source), "days": stored, "learnt_at": now()}
    return OutcomeBaseline(source, days, history.insert(outcome_baselines, values))


def latest_baseline(history: History, series: OutcomeSeries) -> OutcomeBaseline | None:
    query = sa.select(sa.func.max(outcome_baselines.c.id)).where(series.matches(outcome_baselines))
    found = history.scalar(query)
    return baseline_by_id(history, found)[1] if found else None


def baseline_by_id(history: History, row_id: int) -> tuple[OutcomeSeries, OutcomeBaseline]:
    with reading(f"The outcomes in row {row_id} of psi_outcome_baselines"):
        (row,) = history.rows(outcome_baselines.select().where(outcome_baselines.c.id == row_id))
        days = {date.fromisoformat(day): OutcomeCounts(**of) for day, of in row.days.items()}
        series = OutcomeSeries._make(getattr(row, name) for name in OutcomeSeries._fields)
        return series, OutcomeBaseline(LearntFrom(row.learnt_from), days, row_id)


def review_as_json(review: OutcomeReview) -> dict[str, Any]:
    """Its records keep their fields' names, so that an auditor can read it."""

    def named(value: Any) -> Any:
        if hasattr(value, "_asdict"):
            return {name: named(part) for name, part in value._asdict().items()}
        return list(map(named, value)) if isinstance(value, list) else value

    stored: dict[str, Any] = named(review)
    return stored


def review_from(stored: dict[str, Any]) -> OutcomeReview:
    return _review_reader().validate_python(stored)


@cache
def _review_reader() -> TypeAdapter[OutcomeReview]:
    return TypeAdapter(OutcomeReview)


def _current(series: OutcomeSeries, period: Period) -> sa.ColumnElement[bool]:
    is_current = outcome_days.c.superseded_at.is_(None)
    return series.matches(outcome_days) & outcome_days.c.day.between(*period) & is_current


def _days(history: History, condition: sa.ColumnElement[bool]) -> dict[date, OutcomeDay]:
    query = sa.select(outcome_days.c.id, outcome_days.c.day, outcome_days.c.counts).where(condition)
    with reading("A day in psi_outcome_days"):
        rows = history.rows(query.order_by(outcome_days.c.day))
        return {row.day: OutcomeDay(row.id, OutcomeCounts(**row.counts)) for row in rows}
