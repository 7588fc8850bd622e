"""Stored limits. Each set names the days that it was learnt from, and is never changed."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic_core import from_json

from psi_jobs.domain.usual import LearntFrom, Usual, UsualPsi, UsualShare
from psi_jobs.history import codec
from psi_jobs.history.damage import reading
from psi_jobs.history.database import History, select_record
from psi_jobs.history.tables import limits, now
from psi_jobs.version import VERSION


class UsualHeader(NamedTuple):
    """A stored set of limits, without the limits."""

    id: int
    baseline_id: int
    learnt_from: str
    window_days: int
    day_ids: list[int]


_HEADERS = select_record(UsualHeader, limits)


def add(history: History, baseline_id: int, usual: Usual, day_ids: Sequence[int]) -> Usual:
    """Store the limits, and return them with their id."""
    values = {
        "baseline_id": baseline_id,
        "learnt_from": str(usual.source),
        "window_days": usual.window_days,
        "day_ids": list(day_ids),
        "limits": as_json(usual),
        "learnt_at": now(),
        "product_version": VERSION,
    }
    return replace(usual, id=history.insert(limits, values))


def latest(history: History, baseline_id: int) -> UsualHeader | None:
    query = _HEADERS.where(limits.c.baseline_id == baseline_id).order_by(limits.c.id.desc())
    return history.first(UsualHeader, query)


def header_by_id(history: History, usual_id: int) -> UsualHeader:
    return history.records(UsualHeader, _HEADERS.where(limits.c.id == usual_id))[0]


def load(history: History, header: UsualHeader) -> Usual:
    text = history.scalar(sa.select(limits.c.limits).where(limits.c.id == header.id))
    with reading(f"The limits in row {header.id} of psi_limits"):
        return _from_stored(header, from_json(text))


def period_limit(history: History, usual_id: int, feature: str, segment: str) -> float:
    """Read one limit, in a fraction of the time that `load` takes for them all."""
    text = history.scalar(sa.select(limits.c.limits).where(limits.c.id == usual_id))
    with reading(f"The limits in row {usual_id} of psi_limits"):
        stored = from_json(text)["psi"].get(segment, {}).get(feature)
        return _usual_psi(stored).period if stored else 0.0


def _from_stored(header: UsualHeader, stored: dict[str, Any]) -> Usual:
    return Usual(
        source=LearntFrom(header.learnt_from),
        window_days=header.window_days,
        psi={s: {f: _usual_psi(v) for f, v in of.items()} for s, of in stored["psi"].items()},
        aside={s: codec.features_from(of) for s, of in stored["aside"].items()},
        shares={
            feature: {name: UsualShare(*map(tuple, bands)) for name, bands in of.items()}
            for feature, of in stored["shares"].items()
        },
        resting=stored["resting"],
        repeats=stored["repeats"],
        logged={feature: (low, high) for feature, (low, high) in stored["logged"].items()},
        id=header.id,
    )


def as_json(usual: Usual) -> str:
    parts = "psi", "aside", "shares", "resting", "repeats", "logged"
    return codec.json_text({name: getattr(usual, name) for name in parts})


def _usual_psi(stored: list[Any]) -> UsualPsi:
    stored[-1] = list(map(date.fromisoformat, stored[-1]))
    return UsualPsi._make(stored)
