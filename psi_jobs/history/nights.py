"""The nights that have moved each model's alerts. Backfills and old dates are not among them."""

from collections.abc import Iterator
from datetime import date, datetime
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa

from psi_jobs.config.model import Model
from psi_jobs.history.database import History, select_record
from psi_jobs.history.tables import nights, now


class NightOutcome(StrEnum):
    """How a model's night ended."""

    COMPLETE = "complete"
    INCOMPLETE = "incomplete"
    IDLE = "idle"


class NightRecord(NamedTuple):
    """One model's run on one night."""

    model: str
    night: date
    day: date  # the last day that it measured, which is earlier than the night if there is a lag
    outcome: NightOutcome
    settings: dict[str, Any]
    finished_at: datetime
    reported_at: datetime | None = None


_OUTCOMES = {str(outcome): outcome for outcome in NightOutcome}
_RECORDS = select_record(NightRecord, nights)


def record(
    history: History,
    model: Model,
    night: date,
    outcome: NightOutcome,
    settings: dict[str, Any],
    undated_rows: int | None,
) -> None:
    history.run(nights.delete().where(nights.c.model == model.name, nights.c.night == night))
    finished = NightRecord(model.name, night, model.day_of(night), outcome, settings, now())
    values = finished._asdict() | {"outcome": str(outcome), "undated_rows": undated_rows}
    history.run(nights.insert().values(values))


def mark_reported(history: History, night: date, read_at: datetime) -> None:
    """Mark the runs that had finished when the night's report was read from history."""
    taken_in = (nights.c.night == night) & (nights.c.finished_at <= read_at)
    history.run(nights.update().where(taken_in).values(reported_at=read_at))


def undated_rows_before(history: History, model: str, night: date) -> int | None:
    """Return how many rows had no usable time, on the last night that looked for them."""
    query = sa.select(nights.c.undated_rows).where(nights.c.undated_rows.is_not(None))
    query = query.where(nights.c.model == model, nights.c.night < night)
    rows: int | None = history.scalar(query.order_by(nights.c.night.desc()).limit(1))
    return rows


def latest_night(history: History, before: date = date.max) -> date | None:
    query = sa.select(sa.func.max(nights.c.night)).where(nights.c.night < before)
    night: date | None = history.scalar(query)
    return night


def is_current(history: History, night: date) -> bool:
    """Say whether no later night has run. Only such a night may move alerts and send mail."""
    return night >= (latest_night(history) or night)


def latest(history: History, model: str, before: date = date.max) -> NightRecord | None:
    query = _RECORDS.where(nights.c.model == model, nights.c.night < before)
    return _newest(history, query)


def latest_not_idle(history: History, model: str) -> NightRecord | None:
    query = _RECORDS.where(nights.c.model == model, nights.c.outcome != str(NightOutcome.IDLE))
    return _newest(history, query)


def of_day(history: History, model: str, day: date) -> NightRecord | None:
    """Return the first night that measured this day or caught it up, if any did."""
    query = _RECORDS.where(nights.c.model == model, nights.c.night >= day, nights.c.day >= day)
    return next(_load(history, query.order_by(nights.c.night).limit(1)), None)


def first_day(history: History, model: str) -> date | None:
    query = sa.select(nights.c.day).where(nights.c.model == model).order_by(nights.c.night)
    day: date | None = history.scalar(query.limit(1))
    return day


def outcomes_on(history: History, night: date) -> dict[str, NightOutcome]:
    """Return the outcome of each model that has run on that night."""
    return {
        run.model: run.outcome for run in _load(history, _RECORDS.where(nights.c.night == night))
    }


def _newest(history: History, query: sa.Select[*tuple[Any, ...]]) -> NightRecord | None:
    return next(_load(history, query.order_by(nights.c.night.desc()).limit(1)), None)


def _load(history: History, query: sa.Executable) -> Iterator[NightRecord]:
    for run in history.records(NightRecord, query):
        # A damaged row must not stop the next night from being recorded after it.
        outcome = _OUTCOMES.get(run.outcome, NightOutcome.INCOMPLETE)
        settings = run.settings if isinstance(run.settings, dict) else {}
        yield run._replace(outcome=outcome, settings=settings)
