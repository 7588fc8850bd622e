"""Stored baselines. A version is never changed or removed."""

from dataclasses import replace
from datetime import date

import sqlalchemy as sa

from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.periods import Period
from psi_jobs.history import codec
from psi_jobs.history.database import History, Row
from psi_jobs.history.tables import baselines, now
from psi_jobs.version import VERSION


def add(history: History, baseline: Baseline, reason: str, actor: str) -> Baseline:
    """Store the baseline as its model's next version."""
    last = sa.select(sa.func.max(baselines.c.version)).where(baselines.c.model == baseline.model)
    version = (history.scalar(last) or 0) + 1
    stored = replace(baseline, version=version, reason=reason, fitted_by=actor, fitted_at=now())
    stored.id = history.insert(
        baselines,
        {
            "model": stored.model,
            "version": version,
            "period_start": stored.period and stored.period.start,
            "period_end": stored.period and stored.period.end,
            "row_count": stored.rows,
            "definition": stored.definition,
            "features": [codec.dump_feature(feature) for feature in stored.features.values()],
            "layout": {
                "segments": stored.segments,
                "unselected": stored.unselected,
                "unmonitored": {
                    name: kind.name.lower() for name, kind in stored.unmonitored.items()
                },
                "daily_rows": stored.daily_rows,
            },
            "counts": codec.dump_counts(stored.counts),
            "reason": reason,
            "fitted_by": actor,
            "fitted_at": stored.fitted_at,
            "product_version": VERSION,
        },
    )
    return stored


def ids(history: History, model: str) -> list[int]:
    """Newest first."""
    query = sa.select(baselines.c.id).where(baselines.c.model == model)
    return [row.id for row in history.rows(query.order_by(baselines.c.version.desc()))]


def by_id(history: History, baseline_id: int) -> Baseline:
    return _load(history.rows(baselines.select().where(baselines.c.id == baseline_id))[0])


def summary(history: History, baseline_id: int) -> Baseline:
    """Without its bins and counts, which are most of it."""
    light = [column for column in baselines.c if column.name not in ("features", "counts")]
    query = sa.select(*light, sa.literal("").label("features"), sa.literal("{}").label("counts"))
    return _load(history.rows(query.where(baselines.c.id == baseline_id))[0])


def latest(history: History, model: str) -> Baseline | None:
    found = ids(history, model)
    return by_id(history, found[0]) if found else None


def _load(row: Row) -> Baseline:
    return Baseline(
        model=row.model,
        definition=row.definition,
        features={entry["name"]: codec.load_feature(entry) for entry in row.features},
        counts=codec.load_counts(row.counts),
        period=row.period_start and Period(row.period_start, row.period_end),
        segments=row.layout["segments"],
        unselected=row.layout["unselected"],
        unmonitored={
            name: ColumnType[kind.upper()] for name, kind in row.layout["unmonitored"].items()
        },
        daily_rows={date.fromisoformat(d): n for d, n in row.layout["daily_rows"].items()},
        id=row.id,
        version=row.version,
        reason=row.reason,
        fitted_by=row.fitted_by,
        fitted_at=row.fitted_at,
    )
