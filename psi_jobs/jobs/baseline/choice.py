"""Decide which baseline serves the configuration. Nothing here stores anything.

A frozen baseline gets another population only when its source or dates change, or by a refit.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.problems import AlertKey, Failure, Problem
from psi_jobs.errors import PsiError
from psi_jobs.history import baselines, usual
from psi_jobs.history.damage import DamagedRow
from psi_jobs.history.database import History
from psi_jobs.jobs.baseline.definition import definition_of, reasons_to_refit
from psi_jobs.jobs.baseline.population import has_its_rows
from psi_jobs.jobs.baseline.unfit_columns import (
    failing_the_screen,
    no_longer_shown,
    without_columns,
)
from psi_jobs.phrases import listing
from psi_jobs.warehouse.source import Source

AUTOMATIC_ACTOR = "psi-jobs"


class Choice(NamedTuple):
    """The baseline to use, and why it must be stored as a new version, if it must."""

    baseline: Baseline | None  # None if one has to be fitted
    reason: str | None = None
    problem: Problem | None = None  # an edit could not be applied
    is_as_stored: bool = True  # so its limits still hold


def choose_baseline(
    project: Project,
    model: Model,
    history: History,
    live: Source,
    day: date,
    has_limits: bool = True,
) -> Choice:
    """`has_limits` is false for a history in the format of release 1.0."""
    ids = baselines.ids_newest_first(history, model.name)
    if not ids:
        return Choice(None, "First use.")

    def unfit_in(baseline: Baseline) -> set[str]:
        # Limits are learnt only after the screen, so they show that it was passed.
        if baseline.is_screened or (has_limits and usual.latest(history, baseline.id)):
            return no_longer_shown(model, baseline)
        return failing_the_screen(model, baseline, live, day)

    latest = baselines.by_id(history, ids[0])
    unfit = unfit_in(latest)
    changed = reasons_to_refit(project, model, latest)
    if not (changed or unfit):
        return Choice(latest)
    reason = f"The configuration changed: {listing(changed)}."
    if not changed:
        reason = f"Screened for people, accounts and amounts: {listing(sorted(unfit))}."
    if fault := _fault_in_its_bins_file(project, model, latest, live, day):
        return _as_frozen(model, latest, unfit, f"{fault} The baseline stays as it was frozen.")
    # A change that is undone gets its old bins back, even if the warehouse has purged their rows.
    for older in _readable(history, ids[1:]):
        if not reasons_to_refit(project, model, older) and not unfit_in(older):
            return Choice(older, reason)
    if (
        not model.baseline.has_rows
        or definition_of(project, model)["source"] != latest.definition["source"]
        or has_its_rows(project, model, live, _lineage(history, ids))
    ):
        return Choice(None, reason)
    message = (
        f"The baseline needs fitting again ({listing(changed or sorted(unfit))}), but its rows no "
        "longer give its stored counts. They were changed or purged, so it stays as it was frozen."
    )
    return _as_frozen(model, latest, unfit, message)


def _fault_in_its_bins_file(
    project: Project, model: Model, latest: Baseline, live: Source, day: date
) -> str | None:
    """A slip in editing the file must not stop the monitoring that was running."""
    if latest.is_documented and model.baseline.bins == latest.definition["source"]["bins"]:
        from psi_jobs.jobs.baseline.documented.build import documented_baseline

        try:
            documented_baseline(project, model, live, day)
        except PsiError as error:
            if error.kind is not Failure.BASELINE:
                raise
            return str(error)
    return None


def _as_frozen(model: Model, latest: Baseline, unfit: set[str], message: str) -> Choice:
    problem = Problem(AlertKey(Failure.BASELINE_CHANGED), message)
    kept = without_columns(latest, unfit)
    if not any(map(model.monitors, kept.features)):
        raise PsiError(Failure.BASELINE, message)
    if not unfit:
        return Choice(latest, problem=problem)
    reason = f"Left out until it is refitted: {listing(sorted(unfit))}."
    return Choice(kept, reason, problem, is_as_stored=False)


def _readable(history: History, ids: list[int]) -> Iterator[Baseline]:
    for baseline_id in ids:
        with suppress(DamagedRow):  # a refit is the way past one
            yield baselines.by_id(history, baseline_id)


def _lineage(history: History, ids: list[int]) -> Iterator[Baseline]:
    """Yield the versions that share the newest one's population, back to a refit by a person."""
    source = None
    for baseline in _readable(history, ids):
        source = source or baseline.definition["source"]
        if baseline.definition["source"] != source:
            return
        yield baseline
        if baseline.fitted_by != AUTOMATIC_ACTOR:
            return
