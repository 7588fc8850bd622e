"""Recompute history from its own counts and settings, or its counts from the warehouse."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from pydantic_core import from_json

from psi_jobs.config.project import Project
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.bin_table import is_same_figure
from psi_jobs.domain.calendar import Calendar
from psi_jobs.domain.counts import Counts, add_counts, counts_of
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.periods import Period
from psi_jobs.domain.results import Result, Status, Verdict
from psi_jobs.domain.signals import SignalBasis
from psi_jobs.domain.usual import LearntFrom
from psi_jobs.history import baselines, codec, days, measurements, packs, usual
from psi_jobs.history.damage import UNREADABLE
from psi_jobs.history.database import History
from psi_jobs.history.measurements import MeasurementHeader, StoredBasis
from psi_jobs.history.opening import open_history
from psi_jobs.history.usual import UsualHeader
from psi_jobs.jobs.review.models import reviewable
from psi_jobs.jobs.review.outcomes import review_again
from psi_jobs.jobs.review.recount import recount_days
from psi_jobs.jobs.review.verify_packs import differences_in_pack, models_restated_since
from psi_jobs.learning import learn_usual
from psi_jobs.phrases import listing
from psi_jobs.stats.alert_volumes import alert_volumes
from psi_jobs.stats.judge import BLIND_SPOTS, judge, judge_feature
from psi_jobs.stats.signals import with_signals

log = logging.getLogger(__name__)
PROGRESS_EVERY = 200


@dataclass
class Verification:
    """How much was recomputed, and each difference that was found."""

    results: int = 0
    recounted_days: int = 0
    packs: int = 0
    differences: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # worth knowing, though nothing is wrong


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
        reviewable(project, history, names)  # which refuses a name that never was a model's
        headers = measurements.every_header(history, names, period)
        _recompute(history, headers, verification)
        _check_packs(history, names, period, verification)
        for model in project.select(names) if recount else ():
            current = [h for h in headers if h.model == model.name and not h.superseded_at]
            for baseline_id in sorted(
                {h.baseline_id for h in current if h.baseline_id and h.count_ids}
            ):
                periods = [h.period for h in current if h.baseline_id == baseline_id]
                baseline = baselines.by_id(history, baseline_id)
                for day, change in recount_days(project, model, history, baseline, periods):
                    verification.recounted_days += 1
                    if change:
                        verification.differences.append(f"{model.name}, {day}: {change}")
    return verification


def _check_packs(
    history: History, names: Sequence[str], ending: Period, verification: Verification
) -> None:
    for pack in reversed(packs.headers(history)):
        if not ending.start <= pack.period.end <= ending.end:
            continue
        where = f"The pack for {pack.period}, version {pack.version}"
        found = list(differences_in_pack(history, pack, names))
        verification.packs += 1
        verification.differences += [f"{where}: {difference}" for difference in found]
        is_latest = pack == packs.versions(history, pack.period)[0]
        if is_latest and not found and (restated := models_restated_since(history, pack)):
            since = f"results of {listing(restated)} were added or restated since"
            verification.notes.append(f"{where}, is out of date: {since}. Issue it again.")


def _recompute(
    history: History, headers: Sequence[MeasurementHeader], verification: Verification
) -> None:
    @lru_cache(4)
    def baseline_with(baseline_id: int, limits_id: int | None) -> Baseline:
        baseline = baselines.by_id(history, baseline_id)
        if limits_id is None:
            return baseline
        stored = usual.header_by_id(history, limits_id)
        baseline = replace(baseline, usual=usual.load(history, stored))
        where = f"{baseline.model}, the limits of baseline version {baseline.version}"
        found = (f"{where}: {one}" for one in _differences_in_limits(history, baseline, stored))
        verification.differences += [one for one in found if one not in verification.differences]
        return baseline

    window: dict[int, _StoredDay] = {}
    for done, header in enumerate(headers, 1):
        try:
            basis = measurements.stored_basis(history, header)
            ids = {*header.count_ids, *(basis.day_ids if basis else ())}
            window = _read_window(history, ids, window)
            measured = measurements.load(history, header)
            baseline = None
            if header.baseline_id:
                baseline = baseline_with(header.baseline_id, basis.limits_id if basis else None)
            found = list(_differences(header, measured, baseline, basis, window))
            review = measured.outcomes
            if baseline and review and not _agrees(review, review_again(history, baseline, review)):
                found.append("its outcomes differ from those that their days give")
            verification.results += len(measured.results)
        except UNREADABLE as error:
            found = [f"its stored rows cannot be read ({type(error).__name__})"]
        where = f"{header.model}, {header.period}{' (superseded)' if header.superseded_at else ''}"
        verification.differences += [f"{where}: {difference}" for difference in found]
        if done % PROGRESS_EVERY == 0:
            log.info("%d of %d periods verified", done, len(headers))


def _differences_in_limits(
    history: History, baseline: Baseline, stored: UsualHeader
) -> Iterator[str]:
    learnt_from = _read_window(history, stored.day_ids, {}).values()
    yield from _alterations(learnt_from)
    counted = {one.day: one.counts for one in learnt_from}
    fresh = learn_usual(baseline, counted, LearntFrom(stored.learnt_from), stored.window_days)
    if not _agrees(*(from_json(usual.as_json(limits)) for limits in (baseline.usual, fresh))):
        yield "they differ from those that their days give"


def _alterations(stored_days: Iterable[_StoredDay]) -> Iterator[str]:
    for stored_day in stored_days:
        if stored_day.is_altered:
            yield f"the counts of {stored_day.day} were altered after they were stored"


def _read_window(
    history: History, ids: Collection[int], previous: Mapping[int, _StoredDay]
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
    basis: StoredBasis | None,
    window: Mapping[int, _StoredDay],
) -> Iterator[str]:
    if len(measured.results) != header.result_count:
        yield f"{len(measured.results)} results are stored, of {header.result_count} written"
    own_days = [window[day_id] for day_id in header.count_ids if day_id in window]
    pooled = {
        window[i].day: window[i].counts for i in (basis.day_ids if basis else ()) if i in window
    }
    lacks_own = header.row_count is not None and [d.day for d in own_days] != header.period.days()
    if lacks_own or (basis and len(pooled) < len(basis.day_ids)):
        yield "the counts of some of its days are gone"
    yield from _alterations(own_days)
    current = add_counts(stored_day.counts for stored_day in own_days)
    if baseline and (volumes := measured.alert_volumes):
        calendar, by_day = Calendar(volumes[0].cadence), {one.day: one.counts for one in own_days}
        if not _agrees(volumes, alert_volumes(baseline, volumes[0].score, calendar, by_day)):
            yield "its alert volumes differ from those that its days give"
    reasons = {problem.message for problem in measured.certain_problems}

    def has_counts(stored: Verdict) -> bool:
        return not (stored.status is Status.ERROR and stored.psi is None and stored.note in reasons)

    counted = [result for result in measured.results if has_counts(result.verdict)]
    fresh = [result._replace(verdict=Verdict(Status.ERROR)) for result in counted]
    if baseline:
        fresh = [_judged_again(baseline, current, result) for result in counted]
        fresh = fresh if basis else list(map(_without_blind_spots, fresh))
        holidays = list(map(date.fromisoformat, basis.holidays)) if basis else []
        on_breach = basis.on_breach if basis else baseline.features
        signal_basis = SignalBasis(baseline.usual.id, pooled, holidays, on_breach)
        fresh = with_signals(baseline, header.period, current, fresh, signal_basis, pooled)
    for (feature, segment, _, stored, _), again in zip(counted, fresh, strict=True):
        if again.verdict != stored and (wrong := list(_disagreements(stored, again.verdict))):
            yield f"{feature}{f' [{segment}]' if segment else ''}: {'; '.join(wrong)}"


def _judged_again(baseline: Baseline, current: Counts, stored: Result) -> Result:
    feature, segment, rules, verdict, _ = stored
    fresh = judge_feature(baseline, current, feature, segment, rules)
    if not segment or fresh.verdict.bins == verdict.bins:
        return fresh
    # Release 1.0 named a segment's levels from that segment's counts alone.
    before, after = (counts_of(side, feature, segment) for side in (baseline.counts, current))
    return fresh._replace(verdict=judge(baseline.features[feature].bins, before, after, rules))


def _without_blind_spots(result: Result) -> Result:
    """Release 1.0 called such a result stable."""
    if result.verdict.note not in BLIND_SPOTS:
        return result
    return result._replace(verdict=result.verdict._replace(status=Status.STABLE, note=None))


def _disagreements(stored: Verdict, fresh: Verdict) -> Iterator[str]:
    for name, old, new in zip(Verdict._fields, stored, fresh, strict=True):
        if _agrees(old, new):
            continue
        if name == "bins":
            yield "bins differ"
        elif name != "signal":
            yield f"{name} is {old}, recomputed {new}"
        elif stored.signal_level != fresh.signal_level:
            was, now = (verdict.signal_level or "none" for verdict in (stored, fresh))
            yield f"signal is {was}, recomputed {now}"
        else:
            yield "the signal's working differs"


def _agrees(stored: object, fresh: object) -> bool:
    """Compare two values, or each part of them, allowing for the last digits of a float."""
    if stored == fresh:
        return True
    if isinstance(stored, float) and isinstance(fresh, float):
        return is_same_figure(stored, fresh)
    if isinstance(stored, dict) and isinstance(fresh, dict):
        return stored.keys() == fresh.keys() and all(_agrees(stored[k], fresh[k]) for k in stored)
    if isinstance(stored, list | tuple) and isinstance(fresh, list | tuple):
        return len(stored) == len(fresh) and all(map(_agrees, stored, fresh, strict=True))
    return False
