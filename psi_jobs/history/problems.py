"""The stored problems of each measurement."""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from psi_jobs.checks import KINDS
from psi_jobs.domain.problems import AlertKey, Problem
from psi_jobs.history.database import History, Row
from psi_jobs.history.tables import problems


def add(history: History, measurement_id: int, found: Sequence[Problem]) -> None:
    rows = [
        key_columns(problem.key)
        | {
            "measurement_id": measurement_id,
            "position": position,
            "message": problem.message,
            "is_certain": problem.is_certain,
            "is_usual": problem.is_usual,
            "is_critical": problem.is_critical,
        }
        for position, problem in enumerate(found)
    ]
    history.run_for_each(problems.insert(), rows)


def load(history: History, measurement_id: int) -> list[Problem]:
    query = problems.select().where(problems.c.measurement_id == measurement_id)
    rows = history.rows(query.order_by(problems.c.position))
    return [
        Problem(key_from(row), row.message, row.is_certain, row.is_usual, row.is_critical)
        for row in rows
    ]


def any_critical(history: History, measurement_ids: Collection[int]) -> bool:
    query = sa.select(problems.c.kind).where(problems.c.measurement_id.in_(measurement_ids))
    return bool(history.scalar(query.where(problems.c.is_certain, problems.c.is_critical).limit(1)))


def key_columns(key: AlertKey) -> dict[str, Any]:
    """Return the columns that store a key. A part that is empty is stored as NULL."""
    return {name: str(part) or None for name, part in key._asdict().items()}


def key_from(row: Row) -> AlertKey:
    return AlertKey(KINDS[row.kind], row.feature or "", row.segment or "", row.detail or "")
