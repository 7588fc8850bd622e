"""Recompute history from its own counts and settings, or its counts from the warehouse."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.counts import WHOLE, Counts, add_counts
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.periods import Period, consecutive
from psi_jobs.domain.results import Status, Verdict
from psi_jobs.history import baselines, codec, days, measurements
from psi_jobs.history.database import History, Row, open_history
from psi_jobs.history.days import CountedDay
from psi_jobs.jobs.ledger import Ledger, days_a_scan
from psi_jobs.jobs.sources import model_source
from psi_jobs.phrases import listing
from psi_jobs.stats.judge import judge_feature

log = logging.getLogger(__name__)
PROGRESS_EVERY = 200


@dataclass
class Verified:
    results: int = 0
    recounted_days: int = 0
    differences: list[str] = field(default_factory=list)


def verify(project: Project, names: Sequence[str], period: Period, recount: bool) -> Verified:
    """Superseded results are checked too. No `names` means every model that history has."""
    verified = Verified()
    with open_history(project, create=False) as history:
        baseline_of = lru_cache(4)(partial(baselines.by_id, history))
        headers = measurements.every_header(history, names, period)
        loaded: dict[int, CountedDay] = {}
        for done, header in enumerate(headers, 1):
            where = f"{header.model}, {Period(header.period_start, header.period_end)}"
            where += " (superseded)" if header.superseded_at else ""
            try:
                # A window shares all but one of its days with the one before.
                kept = {own: loaded[own] for own in header.count_ids if own in loaded}
                loaded = kept | days.by_id(history, set(header.count_ids) - kept.keys())
                measured = measurements.load(history, header)
                baseline = baseline_of(header.baseline_id) if header.baseline_id else None
                found = list(_differences(header, measured, baseline, loaded))
                verified.results += len(measured.results)
            except (ValueError, LookupError, TypeError) as error:
                found = [f"its stored rows cannot be read ({type(error).__name__})"]
            verified.differences += [f"{where}: {difference}" for difference in found]
            if done % PROGRESS_EVERY == 0:
                log.info("%d of %d periods verified", done, len(headers))
        for model in project.select(names) if recount else ():
            own = [h for h in headers if h.model == model.name and not h.superseded_at]
            for baseline_id in sorted({header.baseline_id for header in own if header.count_ids}):
                periods = [
                    Period(h.period_start, h.period_end)
                    for h in own
                    if h.baseline_id == baseline_id
                ]
                _recount(project, model, history, baseline_of(baseline_id), periods, verified)
    return verified


def _differences(
    header: Row, measured: Measurement, baseline: Baseline | None, counted: dict[int, CountedDay]
) -> Iterator[str]:
    if len(measured.results) != header.result_count:
        yield f"{len(measured.results)} results are stored, of {header.result_count} written"
    if (
        header.row_count is not None
        and sorted(d.day for d in counted.values()) != measured.period.days()
    ):
        yield "the counts of some of its days are gone"
    for day in counted.values():
        if codec.digest(day.text) != day.digest:
            yield f"the counts of {day.day} were altered after they were stored"
    current = add_counts(day.counts for day in counted.values())
    causes = {problem.message for problem in measured.certain_problems}
    for feature, segment, rules, stored, _ in measured.results:
        if stored.status is Status.ERROR and stored.psi is None and stored.note in causes:
            continue  # there are no counts to recompute it from
        fresh = (
            judge_feature(baseline, current, feature, segment, rules).verdict
            if baseline
            else Verdict(Status.ERROR)
        )
        if fresh != stored:
            wrong = [
                "bins differ" if name == "bins" else f"{name} is {old}, recomputed {new}"
                for name, old, new in zip(Verdict._fields, stored, fresh, strict=True)
                if not _agrees(old, new)
            ]
            if wrong:
                yield f"{feature}{f' [{segment}]' if segment else ''}: {'; '.join(wrong)}"


def _agrees(stored: Any, fresh: Any) -> bool:
    """Another machine's logarithm may differ in its last digits."""
    if isinstance(stored, float) and isinstance(fresh, float):
        return math.isclose(stored, fresh, rel_tol=1e-9, abs_tol=1e-15)
    return bool(stored == fresh)


def _recount(
    project: Project,
    model: Model,
    history: History,
    baseline: Baseline,
    periods: list[Period],
    verified: Verified,
) -> None:
    every_day = {day for period in periods for day in period.days()}
    with model_source(project, model) as source:
        for part in consecutive(every_day, days_a_scan(baseline)):
            log.info("%s: recounting %s", model.name, part)
            ledger = Ledger(model, history, source, baseline, part)
            ledger.inspect(part)
            for day, counts in ledger.count_period(part).items():
                if day in ledger.days:
                    verified.recounted_days += 1
                    if change := _change(ledger.days[day].counts, counts, list(ledger.rules)):
                        verified.differences.append(f"{model.name}, {day}: {change}")


def _change(stored: Counts, fresh: Counts, monitored: list[str]) -> str | None:
    old, new = stored[WHOLE].rows, fresh[WHOLE].rows
    if old != new:
        return f"{old:,} rows were counted, and the warehouse now has {new:,}"
    changed = [
        name
        for name in monitored
        if any(
            name in tally.features
            and (s not in fresh or fresh[s].features.get(name) != tally.features[name])
            for s, tally in stored.items()
        )
    ]
    return f"the warehouse now gives other counts for {listing(changed, 20)}" if changed else None
