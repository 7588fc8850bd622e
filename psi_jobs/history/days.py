"""Each day's stored counts. A recount that differs supersedes the earlier one and keeps it."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from psi_jobs.domain.baseline import BaselineSummary
from psi_jobs.domain.counts import WHOLE, Counts, only_features
from psi_jobs.domain.periods import Period
from psi_jobs.history import codec, tables
from psi_jobs.history.damage import reading
from psi_jobs.history.database import History, select_record
from psi_jobs.history.packed_counts import pack_counts, unpack_counts
from psi_jobs.history.tables import now


class DayHeader(NamedTuple):
    """A stored day, without its counts."""

    id: int
    day: date
    row_count: int
    digest: str


class _StoredCounts(NamedTuple):
    baseline_id: int
    counts: str
    is_packed: bool


class CountsOnDemand(Mapping[date, Counts]):
    """The counts of some stored days. Each is read when it is first needed, as some never are."""

    def __init__(self, history: History, days: Mapping[date, DayHeader]) -> None:
        self._history, self._days = history, days
        self._read: dict[date, Counts] = {}

    def __getitem__(self, day: date) -> Counts:
        if day not in self._read:
            self._read[day] = read_counts(self._history, self._days[day].id)
        return self._read[day]

    def __contains__(self, day: object) -> bool:
        return day in self._days

    def __iter__(self) -> Iterator[date]:
        return iter(self._days)

    def __len__(self) -> int:
        return len(self._days)


def during(history: History, baseline: BaselineSummary, period: Period) -> dict[date, DayHeader]:
    """Return the days that are counted on this baseline's bins."""
    query = select_record(DayHeader, tables.day_counts).where(_current_on(baseline, period))
    return {header.day: header for header in history.records(DayHeader, query)}


def by_id(history: History, ids: Iterable[int]) -> list[DayHeader]:
    query = select_record(DayHeader, tables.day_counts)
    return history.records(DayHeader, query.where(tables.day_counts.c.id.in_(list(ids))))


def read_counts(history: History, day_id: int, feature: str | None = None) -> Counts:
    """With a `feature`, leave out the others, which is much quicker."""
    query = select_record(_StoredCounts, tables.day_counts).where(tables.day_counts.c.id == day_id)
    with reading(f"The day in row {day_id} of psi_days", day_id):
        (stored,) = history.records(_StoredCounts, query)
        if stored.is_packed:
            return unpack_counts(history, stored.baseline_id, stored.counts, feature)
        counts = codec.load_counts(stored.counts)
        return counts if feature is None else only_features(counts, [feature])


def supersede_damaged(history: History, day_id: int) -> date | None:
    """Supersede a damaged row, so that its day is counted again. Return that day, if it will be."""
    table = tables.day_counts
    in_use = (table.c.id == day_id) & table.c.superseded_at.is_(None) & ~table.c.is_baseline
    day: date | None = history.scalar(sa.select(table.c.day).where(in_use))
    history.run(table.update().where(in_use).values(superseded_at=now()))
    return day


def read_many(history: History, ids: Iterable[int]) -> dict[date, Counts]:
    in_order = sorted(by_id(history, ids), key=lambda header: header.day)
    return {header.day: read_counts(history, header.id) for header in in_order}


def row_counts(history: History, model: str, period: Period) -> dict[date, int]:
    """Return each day's rows, under whichever baseline counted it last."""
    query = select_record(DayHeader, tables.day_counts).where(_current(model, period))
    headers = history.records(DayHeader, query.order_by(tables.day_counts.c.id))
    return {header.day: header.row_count for header in headers}


def add(history: History, baseline: BaselineSummary, day: date, counts: Counts) -> int:
    """Store a day's counts, and return their id."""
    earlier = _current_on(baseline, Period(day, day))
    history.run(tables.day_counts.update().where(earlier).values(superseded_at=now()))
    return _insert(history, baseline, day, counts, is_baseline=False)


def add_of_baseline(history: History, baseline: BaselineSummary, day: date, counts: Counts) -> int:
    """Store one of the baseline's own days. Only its id will find it again."""
    return _insert(history, baseline, day, counts, is_baseline=True)


def _insert(
    history: History, baseline: BaselineSummary, day: date, counts: Counts, is_baseline: bool
) -> int:
    values = {
        "baseline_id": baseline.id,
        "model": baseline.model,
        "day": day,
        "row_count": counts[WHOLE].rows,
        "digest": codec.digest(counts),
        "counted_at": now(),
        "counts": pack_counts(history, baseline.id, counts),
        "is_packed": True,
        "is_baseline": is_baseline,
    }
    return history.insert(tables.day_counts, values)


def _current(model: str, period: Period) -> sa.ColumnElement[bool]:
    return sa.and_(
        tables.day_counts.c.model == model,
        tables.day_counts.c.day.between(*period),
        tables.day_counts.c.superseded_at.is_(None),
        ~tables.day_counts.c.is_baseline,
    )


def _current_on(baseline: BaselineSummary, period: Period) -> sa.ColumnElement[bool]:
    return _current(baseline.model, period) & (tables.day_counts.c.baseline_id == baseline.id)
