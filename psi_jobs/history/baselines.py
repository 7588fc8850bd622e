"""Stored baselines. A version is never changed or removed."""

from dataclasses import replace
from datetime import date
from typing import Any

import sqlalchemy as sa

from psi_jobs.domain.baseline import Baseline, BaselineSummary
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import WHOLE
from psi_jobs.domain.periods import Period
from psi_jobs.domain.privacy import Privacy
from psi_jobs.history import codec
from psi_jobs.history.damage import reading
from psi_jobs.history.database import History, Row
from psi_jobs.history.tables import baselines, now
from psi_jobs.version import VERSION


def add(history: History, baseline: Baseline, reason: str, actor: str) -> Baseline:
    """Store the baseline as its model's next version, and return it as stored."""
    last = sa.select(sa.func.max(baselines.c.version)).where(baselines.c.model == baseline.model)
    version = (history.scalar(last) or 0) + 1
    stored = replace(baseline, version=version, reason=reason, fitted_by=actor, fitted_at=now())
    values = {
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
            "undocumented": stored.undocumented,
            "unmonitored": {name: holds.name.lower() for name, holds in stored.unmonitored.items()},
            "daily_rows": stored.daily_rows,
            "privacy": stored.privacy,
        },
        "counts": codec.json_text(stored.counts),
        "reason": reason,
        "fitted_by": actor,
        "fitted_at": stored.fitted_at,
        "product_version": VERSION,
    }
    return replace(stored, id=history.insert(baselines, values))


def ids_newest_first(history: History, model: str) -> list[int]:
    query = sa.select(baselines.c.id).where(baselines.c.model == model)
    return [row.id for row in history.rows(query.order_by(baselines.c.version.desc()))]


def by_id(history: History, baseline_id: int) -> Baseline:
    with reading(_row_named(baseline_id)):
        row = history.rows(baselines.select().where(baselines.c.id == baseline_id))[0]
        features = {entry["name"]: codec.load_feature(entry) for entry in row.features}
        counts = codec.load_counts(row.counts)
        if not features.keys() <= counts[WHOLE].features.keys():
            raise LookupError
        return Baseline(features=features, counts=counts, **_summary_of(row))


def summary(history: History, baseline_id: int) -> BaselineSummary:
    small = [column for column in baselines.c if column.name not in ("features", "counts")]
    with reading(_row_named(baseline_id)):
        row = history.rows(sa.select(*small).where(baselines.c.id == baseline_id))[0]
        return BaselineSummary(**_summary_of(row))


def versions(history: History, model: str) -> dict[int, int]:
    """Return the version of each of a model's baselines, by its id."""
    query = sa.select(baselines.c.id, baselines.c.version).where(baselines.c.model == model)
    return {row.id: row.version for row in history.rows(query)}


def models(history: History) -> list[str]:
    """Return the name of every model that has ever had a baseline."""
    query = sa.select(baselines.c.model).distinct().order_by(baselines.c.model)
    return [row.model for row in history.rows(query)]


def latest(history: History, model: str) -> Baseline | None:
    ids = ids_newest_first(history, model)
    return by_id(history, ids[0]) if ids else None


def _row_named(baseline_id: int) -> str:
    return f"The baseline in row {baseline_id} of psi_baselines"


def _summary_of(row: Row) -> dict[str, Any]:
    layout = row.layout
    return {
        "model": row.model,
        "definition": {key: row.definition[key] for key in ("source", "segments")},
        "period": row.period_start and Period(row.period_start, row.period_end),
        "segments": layout["segments"],
        "unselected": layout["unselected"],
        "undocumented": layout.get("undocumented", []),
        "unmonitored": {name: ColumnType[t.upper()] for name, t in layout["unmonitored"].items()},
        "daily_rows": {date.fromisoformat(day): n for day, n in layout["daily_rows"].items()},
        "privacy": {name: Privacy(value) for name, value in layout.get("privacy", {}).items()},
        "is_screened": "privacy" in layout,
        "id": row.id,
        "version": row.version,
        "reason": row.reason,
        "fitted_by": row.fitted_by,
        "fitted_at": row.fitted_at,
    }
