"""Recompute history from its own counts and settings, or its counts from the warehouse."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache, partial
from typing import NamedTuple

from psi_jobs.checks.columns import match_columns
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.bin_table import is_same_figure
from psi_jobs.domain.counts import WHOLE, Counts, add_counts, counts_of
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.periods import Period, consecutive
from psi_jobs.domain.results import Status, Verdict
from psi_jobs.evaluation import monitored_rules
from psi_jobs.history import baselines, codec, days, measurements
from psi_jobs.history.database import History
from psi_jobs.history.measurements import MeasurementHeader
from psi_jobs.history.opening import open_history
from psi_jobs.jobs.night.count import days_a_scan, scan_days
from psi_jobs.jobs.sources import model_source
from psi_jobs.phrases import listing
from psi_jobs.stats.judge import judge, judge_feature

log = logging.getLogger(__name__)
PROGRESS_EVERY = 200


@dataclass
class Verification:
    """How much was recomputed, and each difference that was found."""

    results: int = 0
    recounted_days: int = 0
    differences: list[str] = field(default_factory=list)


class _StoredDay(NamedTuple):
    day: date
    counts: Counts
    is_altered: bool


def verify(project: Project, names: Sequence[str], period: Period, recount: bool) -> Verification:
    """Recompute the results that end in the period, the superseded ones too.

    No `names` means every model that history has.
    """
    verification = Verification()
    with open_history(project, create=False) as history:
        headers = measurements.every_header(history, names, period)
        _recompute(history, headers, verification)
        for model in project.select(names) if recount else ():
            current = [h for h in headers if h.model == model.name and not h.superseded_at]
            for baseline_id in sorted(
                {h.baseline_id for h in current if h.baseline_id and h.count_ids}
            ):
                periods = [h.period for h in current if h.baseline_id == baseline_id]
                baseline = baselines.by_id(history, baseline_id)
                _recount(project, model, history, baseline, periods, verification)
    return verification


def _recompute(
    history: History, headers: Sequence[MeasurementHeader], verification: Verification
) -> None:
    baseline_by_id = lru_cache(4)(partial(baselines.by_id, history))
    window: dict[int, _StoredDay] = {}
    for done, header in enumerate(headers, 1):
        try:
            window = _read_window(history, header.count_ids, window)
            measured = measurements.load(history, header)
            baseline = baseline_by_id(header.baseline_id) if header.baseline_id else None
            found = list(_differences(header, measured, baseline, list(window.values())))
            verification.results += len(measured.results)
        except codec.UNREADABLE as error:
            found = [f"its stored rows cannot be read ({type(error).__name__})"]
        where = f"{header.model}, {header.period}{' (superseded)' if header.superseded_at else ''}"
        verification.differences += [f"{where}: {difference}" for difference in found]
        if done % PROGRESS_EVERY == 0:
            log.info("%d of %d periods verified", done, len(headers))


def _read_window(
    history: History, ids: Sequence[int], previous: Mapping[int, _StoredDay]
) -> dict[int, _StoredDay]:
    """A window shares all but one of its days with the `previous` one, so those are reused."""
    window = {day_id: previous[day_id] for day_id in ids if day_id in previous}
    for header in days.by_id(history, set(ids) - window.keys()):
        counts = days.read_counts(history, header.id)
        window[header.id] = _StoredDay(header.day, counts, codec.digest(counts) != header.digest)
    return window


def _differences(
    header: MeasurementHeader,
    measured: Measurement,
    baseline: Baseline | None,
    window: Sequence[_StoredDay],
) -> Iterator[str]:
    if len(measured.results) != header.result_count:
        yield f"{len(measured.results)} results are stored, of {header.result_count} written"
    if header.row_count is not None and sorted(d.day for d in window) != header.period.days():
        yield "the counts of some of its days are gone"
    for stored_day in window:
        if stored_day.is_altered:
            yield f"the counts of {stored_day.day} were altered after they were stored"
    current = add_counts(stored_day.counts for stored_day in window)
    reasons = {problem.message for problem in measured.certain_problems}
    for feature, segment, rules, stored, _ in measured.results:
        if stored.status is Status.ERROR and stored.psi is None and stored.note in reasons:
            continue  # there are no counts to recompute it from
        fresh = Verdict(Status.ERROR)
        if baseline:
            fresh = judge_feature(baseline, current, feature, segment, rules).verdict
            if segment and fresh.bins != stored.bins:
                # Release 1.0 named a segment's levels from that segment's counts alone.
                before = counts_of(baseline.counts, feature, segment)
                after = counts_of(current, feature, segment)
                fresh = judge(baseline.features[feature].bins, before, after, rules)
        if fresh != stored and (wrong := list(_disagreements(stored, fresh))):
            yield f"{feature}{f' [{segment}]' if segment else ''}: {'; '.join(wrong)}"


def _disagreements(stored: Verdict, fresh: Verdict) -> Iterator[str]:
    for name, old, new in zip(Verdict._fields, stored, fresh, strict=True):
        if not _agrees(old, new):
            yield "bins differ" if name == "bins" else f"{name} is {old}, recomputed {new}"


def _agrees(stored: object, fresh: object) -> bool:
    if isinstance(stored, float) and isinstance(fresh, float):
        return is_same_figure(stored, fresh)
    return stored == fresh


def _recount(
    project: Project,
    model: Model,
    history: History,
    baseline: Baseline,
    periods: list[Period],
    verification: Verification,
) -> None:
    every_day = {day for period in periods for day in period.days()}
    monitored = list(monitored_rules(model, baseline))
    with model_source(project, model) as source:
        for part in consecutive(every_day, days_a_scan(baseline)):
            log.info("%s: recounting %s", model.name, part)
            stored = days.during(history, baseline, part)
            features = match_columns(model, baseline, source.features(part)).countable
            for day, fresh in scan_days(source, baseline, features, part).counts.items():
                if day in stored:
                    verification.recounted_days += 1
                    counts = days.read_counts(history, stored[day].id)
                    if change := _change_in_counts(counts, fresh, monitored):
                        verification.differences.append(f"{model.name}, {day}: {change}")


def _change_in_counts(stored: Counts, fresh: Counts, monitored: list[str]) -> str | None:
    old, new = stored[WHOLE].rows, fresh[WHOLE].rows
    if old != new:
        return f"{old:,} rows were counted, and the warehouse now has {new:,}"
    changed = [
        name
        for name in monitored
        if any(
            name in counts.features and counts_of(fresh, name, segment) != counts.features[name]
            for segment, counts in stored.items()
        )
    ]
    return f"the warehouse now gives other counts for {listing(changed, 20)}" if changed else None
