"""The nights that have moved each model's alerts. Backfills and old dates are not among them."""

from datetime import date
from typing import Any

import sqlalchemy as sa

from psi_jobs.domain.periods import Period
from psi_jobs.history.database import History, Row
from psi_jobs.history.tables import nights, now

COMPLETE, INCOMPLETE, IDLE = "complete", "incomplete", "idle"


def record(
    history: History, model: str, night: date, day: date, outcome: str, settings: Any = None
) -> None:
    history.run(nights.delete().where(nights.c.model == model, nights.c.night == night))
    values = {"day": day, "outcome": outcome, "settings": settings, "finished_at": now()}
    history.run(nights.insert().values(model=model, night=night, **values))


def latest_night(history: History) -> date | None:
    night: date | None = history.scalar(sa.select(sa.func.max(nights.c.night)))
    return night


def latest(history: History, model: str, before: date = date.max) -> Row | None:
    query = nights.select().where(nights.c.model == model, nights.c.night < before)
    found = history.rows(query.order_by(nights.c.night.desc()).limit(1))
    return found[0] if found else None


def first_day(history: History, model: str) -> date | None:
    query = sa.select(nights.c.day).where(nights.c.model == model).order_by(nights.c.night)
    day: date | None = history.scalar(query.limit(1))
    return day


def during(history: History, period: Period) -> dict[tuple[str, date], Row]:
    rows = history.rows(nights.select().where(nights.c.night.between(*period)))
    return {(row.model, row.night): row for row in rows}
