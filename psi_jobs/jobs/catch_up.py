"""Measure a model's night, with the days before it that were missed or have changed."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date

from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.domain.problems import AlertKey, Failure, Problem
from psi_jobs.history import measurements, nights
from psi_jobs.history.database import History
from psi_jobs.jobs.baselines import current_baseline, refuse_overlap
from psi_jobs.jobs.ledger import Ledger
from psi_jobs.jobs.sources import model_source
from psi_jobs.phrases import plural


@dataclass
class ModelRun:
    tonight: Measurement | None = None  # None on an idle day
    caught_up: list[Measurement] = field(default_factory=list)  # days since the last night
    revisited: list[Measurement] = field(default_factory=list)  # earlier days, failed or changed
    ledger: Ledger | None = None

    @property
    def in_order(self) -> list[Measurement]:
        return [*self.caught_up, *([self.tonight] if self.tonight else [])]

    @property
    def is_complete(self) -> bool:
        return self.tonight is None or self.tonight.is_complete


def measure_night(
    project: Project, model: Model, history: History, night: date, moves_alerts: bool
) -> ModelRun:
    day = model.day_of(night)
    refuse_overlap(model, model.period(day))
    last = nights.latest(history, model.name) if moves_alerts else None
    look_back = max(project.catch_up_days, project.recount_days) if moves_alerts else 0
    with model_source(project, model) as source:
        baseline = current_baseline(project, model, history, source, day)
        ledger = Ledger(model, history, source, baseline, Period(day - look_back * DAY, day))
        changed = ledger.changed(Period.ending(day - DAY, project.recount_days if look_back else 0))

        def can_measure(end: date) -> bool:
            return not (baseline.period and baseline.period.overlaps(model.period(end)))

        recent = list(filter(can_measure, Period.ending(day - DAY, project.catch_up_days).days()))
        caught_up = [end for end in recent if last and end > last.day]
        ledger.inspect(Period(min([day, *caught_up]), day))
        revisited = _to_revisit(ledger, recent, changed, day) if moves_alerts else set()
        revisit = sorted(filter(can_measure, revisited - set(caught_up)))
        ledger.count([*revisit, *caught_up, day], again={day, *changed}, may_empty={day})

    def measure(ends: list[date]) -> list[Measurement]:
        return list(filter(None, map(ledger.measure, ends)))

    work = ModelRun(ledger.measure(day), measure(caught_up), measure(revisit), ledger)
    if moves_alerts and work.in_order:
        newest = work.in_order[-1]
        missed = _missed(project, model, history, night, can_measure)
        newest = replace(newest, problems=[*newest.problems, *missed])
        if work.tonight:
            work.tonight = newest
        else:
            work.caught_up[-1] = newest
    return work


def _to_revisit(ledger: Ledger, recent: list[date], changed: set[date], day: date) -> set[date]:
    """Recent days that could not be counted in full, and the periods that hold a changed day."""
    model, history = ledger.model, ledger.history
    stored = measurements.headers(history, model.name, Period(ledger.reach.start, day - DAY))
    began = nights.first_day(history, model.name) or day

    def is_ours(end: date) -> bool:
        """Results on an earlier baseline stay as they were."""
        return end in stored and stored[end].baseline_id == ledger.baseline.id

    def is_unfinished(end: date) -> bool:
        if end not in stored or stored[end].row_count is None:
            return end >= began and not (model.is_idle(end) and end in ledger.rows)
        return is_ours(end) and not stored[end].is_complete and ledger.is_stale(end)

    holding = {
        end for own in changed for end in Period(own, own + (model.window_days - 1) * DAY).days()
    }
    affected = {end for end in holding if is_ours(end) or (end in changed and model.is_idle(end))}
    return affected | set(filter(is_unfinished, recent))


def _missed(
    project: Project,
    model: Model,
    history: History,
    night: date,
    can_measure: Callable[[date], bool],
) -> list[Problem]:
    previous = nights.latest(history, model.name, before=night)
    if previous is None:
        return []
    gap = Period(previous.day + DAY, model.day_of(night) - (project.catch_up_days + 1) * DAY)
    done = measurements.headers(history, model.name, gap) if gap.length > 0 else {}
    days = [d for d in gap.days() if d not in done and not model.is_idle(d) and can_measure(d)]
    if not days:
        return []
    message = (
        f"{plural(len(days), 'day')} went unchecked, too long ago to catch up. "
        f"Run: psi-jobs backfill --start {days[0]} --end {days[-1]}"
    )
    return [Problem(AlertKey(Failure.MISSED_NIGHTS), message)]
