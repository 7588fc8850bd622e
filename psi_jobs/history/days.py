"""Each day's stored counts. A recount that differs supersedes the earlier one and keeps it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import sqlalchemy as sa

from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.counts import WHOLE, Counts
from psi_jobs.domain.periods import Period
from psi_jobs.history import codec
from psi_jobs.history.database import History
from psi_jobs.history.tables import day_counts, now

_COLUMNS = [day_counts.c[name] for name in ("day", "row_count", "counts", "digest", "id")]


@dataclass
class CountedDay:
    day: date
    rows: int
    text: str
    digest: str
    id: int = 0  # until it is stored

    @classmethod
    def counted(cls, day: date, counts: Counts) -> "CountedDay":
        text = codec.dump_counts(counts)
        fresh = cls(day, counts[WHOLE].rows, text, codec.digest(text))
        fresh.__dict__["counts"] = counts
        return fresh

    @cached_property
    def counts(self) -> Counts:
        return codec.load_counts(self.text)


def _current(model: str, period: Period) -> sa.ColumnElement[bool]:
    return sa.and_(
        day_counts.c.model == model,
        day_counts.c.day.between(*period),
        day_counts.c.superseded_at.is_(None),
    )


def during(history: History, baseline: Baseline, period: Period) -> dict[date, CountedDay]:
    own = _current(baseline.model, period) & (day_counts.c.baseline_id == baseline.id)
    return {row.day: CountedDay(*row) for row in history.rows(sa.select(*_COLUMNS).where(own))}


def by_id(history: History, ids: Iterable[int]) -> dict[int, CountedDay]:
    query = sa.select(*_COLUMNS).where(day_counts.c.id.in_(list(ids)))
    return {row.id: CountedDay(*row) for row in history.rows(query)}


def row_counts(history: History, model: str, period: Period) -> dict[date, int]:
    """Rows a day, under whichever baseline counted them last."""
    query = sa.select(day_counts.c.day, day_counts.c.row_count).where(_current(model, period))
    return {row.day: row.row_count for row in history.rows(query.order_by(day_counts.c.id))}


def add(history: History, baseline: Baseline, day: CountedDay) -> None:
    earlier = _current(baseline.model, Period(day.day, day.day))
    earlier &= day_counts.c.baseline_id == baseline.id
    history.run(day_counts.update().where(earlier).values(superseded_at=now()))
    day.id = history.insert(
        day_counts,
        {
            "baseline_id": baseline.id,
            "model": baseline.model,
            "day": day.day,
            "row_count": day.rows,
            "digest": day.digest,
            "counted_at": now(),
            "counts": day.text,
        },
    )
