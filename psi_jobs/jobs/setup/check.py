"""Try the configuration against the warehouse, history and each channel. Nothing is stored."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import NamedTuple

from psi_jobs.channels import configured_channels
from psi_jobs.channels.base import Channel
from psi_jobs.checks.columns import match_columns
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.counts import Counts
from psi_jobs.domain.messages import Notice
from psi_jobs.domain.names import find_name
from psi_jobs.domain.problems import Failure, Kind
from psi_jobs.domain.usual import LearntFrom
from psi_jobs.errors import ConfigError, PsiError
from psi_jobs.history import days, usual
from psi_jobs.history.opening import connect_history, is_absent_file, sqlite_file, stored_format
from psi_jobs.history.tables import REVISION
from psi_jobs.jobs.baseline.choice import choose_baseline
from psi_jobs.jobs.baseline.days import count_baseline_days
from psi_jobs.jobs.baseline.definition import definition_of
from psi_jobs.jobs.baseline.documented.build import documented_baseline
from psi_jobs.jobs.baseline.fit import fit_baseline
from psi_jobs.jobs.baseline.plan import BaselinePlan, plan_baseline, refuse_mistyped_exclusions
from psi_jobs.jobs.dates import awaits_first_period, refuse_overlap
from psi_jobs.jobs.night.outcomes import outcome_column
from psi_jobs.jobs.notify.folder import ReportsFolder
from psi_jobs.jobs.ownership import refuse_if_not_own
from psi_jobs.jobs.setup.rehearse import rehearse, without_days
from psi_jobs.jobs.sources import model_source
from psi_jobs.phrases import listing, one_line, plural
from psi_jobs.report.environment import check_templates
from psi_jobs.report.omissions import left_out_of_the_file, omissions, read_from_text
from psi_jobs.stats.stated_edges import advice_on_edges
from psi_jobs.warehouse.counting import count_whole, rows_by_day
from psi_jobs.warehouse.proof import prove
from psi_jobs.warehouse.source import Source
from psi_jobs.warehouse.wanted import Counting

TEST_NOTICE = Notice(
    "[PSI] Test message",
    "psi-jobs can reach you at this address. This test says nothing about any model.\n",
)


class Trial(NamedTuple):
    """What `check` tried, and how it went. The message may have several lines."""

    subject: str
    message: str
    failure: Kind | None = None


def try_configuration(
    project: Project, night: date, send_test: bool, is_quick: bool = False
) -> Iterator[Trial]:
    trials: dict[str, Callable[[], str]] = {
        "history": partial(_try_history, project),
        "reports": partial(_try_reports, project),
    }
    for model in project.models:
        trials[f"model {model.name}"] = partial(_try_model, project, model, night, is_quick)
    channels = configured_channels(project)
    for channel in channels:
        trials[channel.name] = partial(_try_channel, project, channel, send_test)
    if not channels:
        trials["email"] = partial(_without_channels, send_test)
    for subject, trial in trials.items():
        try:
            yield Trial(subject, trial())
        except PsiError as error:
            yield Trial(subject, str(error), error.kind)


def _require_writable(path: Path, kind: Kind, may_create_folders: bool) -> None:
    candidates = (path, *path.parents) if may_create_folders else (path, path.parent)
    nearest = next((candidate for candidate in candidates if candidate.exists()), None)
    if not (nearest and os.access(nearest, os.W_OK) and (nearest == path or nearest.is_dir())):
        raise PsiError(kind, f"{path} cannot be written.")


def _try_history(project: Project) -> str:
    if file := sqlite_file(project):
        _require_writable(file, Failure.HISTORY_UNREACHABLE, may_create_folders=False)
    if not is_absent_file(project):
        with connect_history(project) as history:
            found = stored_format(history)
            if found == REVISION:
                refuse_if_not_own(project, history, is_draft=True)
                return f"Reached, format {found}."
            if not history.can_create_tables():
                message = "Its login may not create tables. Grant CREATE."
                raise PsiError(Failure.HISTORY_UNREACHABLE, message)
            if found:
                return f"Reached, format {found}. The next command will upgrade it to {REVISION}."
    return "The first run will create its tables."


def _try_reports(project: Project) -> str:
    folder = ReportsFolder(project).path
    _require_writable(folder, Failure.REPORT, may_create_folders=True)
    check_templates(project)
    return f"Reports go to {folder}."


def _frozen_baseline(
    project: Project, model: Model, live: Source, day: date
) -> tuple[Baseline | None, dict[date, Counts]]:
    """Return the baseline in use, and any of its days that history has.

    It is read without a migration. Every format so far stores baselines in the same way.
    """
    with ExitStack() as stack:
        found = None
        with suppress(PsiError):  # history has a line of its own
            if not is_absent_file(project):
                history = stack.enter_context(connect_history(project))
                found = stored_format(history)
        if not found:
            return None, {}
        choice = choose_baseline(project, model, history, live, day, has_limits=found == REVISION)
        if choice.problem:
            raise PsiError(choice.problem.key.kind, choice.problem.message)
        if choice.baseline and found == REVISION:
            learnt = usual.latest(history, choice.baseline.id)
            if learnt and learnt.learnt_from == LearntFrom.BASELINE:
                return choice.baseline, days.read_many(history, learnt.day_ids)
        return choice.baseline, {}


def _try_model(project: Project, model: Model, night: date, is_quick: bool) -> str:
    day = model.day_of(night)
    if not awaits_first_period(model, night):
        refuse_overlap(model, model.period(day))
    with model_source(project, model) as source:
        prove(source, project.warehouse_of(model).url)
        baseline, its_days = _frozen_baseline(project, model, source, day)
        if baseline:
            columns = source.features(model.calendar.step(day))
            refuse_mistyped_exclusions(project, model, columns, baseline.columns)
            problems = match_columns(model, baseline, columns).problems
            if problems:
                raise PsiError(problems[0].key.kind, " ".join(p.message for p in problems[:5]))
            chosen: Baseline | BaselinePlan = baseline
            notes = [f"Baseline {baseline}."]
        elif not model.baseline.has_rows:
            chosen = baseline = documented_baseline(project, model, source, day)
            size = plural(baseline.rows, "row")
            notes = [f"The next run will freeze the baseline in {model.baseline.bins}, of {size}."]
        else:
            with plan_baseline(project, model, source, day) as plan:
                chosen = plan
                notes = [f"The next run will fit a baseline on {plural(plan.rows, 'row')}."]
                if not is_quick:
                    chosen = baseline = fit_baseline(model, plan, definition_of(project, model))
        if baseline and not (its_days or is_quick):
            its_days = count_baseline_days(project, model, source, baseline)
        recent: Counts = {}
        if baseline and baseline.is_documented:
            recent = _count_period(model, baseline, source, day)
            notes += _on_the_bins_file(project, model, baseline, source, day)
        rows = sum(rows_by_day(source, model.period(day)).values())
        if model.outcome and (score := find_name(model.score or "", chosen.features)):
            outcome_column(model.outcome, source, chosen.features[score])
    notes.append(f"{model.period(day)} has {plural(rows, 'row')}.")
    if awaits_first_period(model, night):
        notes.append(f"Nothing is due until a {model.calendar.noun} after the baseline has ended.")
    elif not rows and not model.is_idle(day):
        notes.append("A run for that date would report no_data.")
    features = list(model.monitored(chosen.features).values())
    unmonitored = model.monitored(chosen.unmonitored)
    notes += [*read_from_text(features), *omissions(unmonitored, chosen.privacy)]
    notes.append("The warehouse counts the test values correctly.")
    lines = [" ".join([f"{plural(len(features), 'feature')}.", *notes])]
    if baseline:
        lines += [
            advice for name, advice in advice_on_edges(baseline, recent) if model.monitors(name)
        ]
    if not is_quick:
        lines += (
            rehearse(model, baseline, its_days) if baseline and its_days else [without_days(model)]
        )
    return "\n".join(map(one_line, lines))


def _count_period(model: Model, baseline: Baseline, live: Source, day: date) -> Counts:
    period = model.period(day)
    features = match_columns(model, baseline, live.features(period)).countable
    return count_whole(live, Counting.on(baseline, features), period)


def _on_the_bins_file(
    project: Project, model: Model, baseline: Baseline, live: Source, day: date
) -> Iterator[str]:
    columns = filter(model.monitors, live.features(model.period(day)))
    yield from left_out_of_the_file([c for c in columns if not find_name(c, baseline.features)])
    if model.baseline.bins and not project.path(model.baseline.bins).exists():
        yield f"{model.baseline.bins} is gone, but the frozen baseline does not need it."


def _try_channel(project: Project, channel: Channel, send_test: bool) -> str:
    recipients = channel.audience(project.models).recipients
    if not send_test:
        return channel.probe(recipients)
    if refused := channel.send_now(TEST_NOTICE, recipients):
        lines = [channel.describe(recipient, why) for recipient, why in refused.items()]
        if reached := [recipient for recipient in recipients if recipient not in refused]:
            lines.append(f"A test message went to {listing(reached)}.")
        raise PsiError(Failure.MAIL, "\n".join(lines))
    return f"A test message went to {listing(recipients)}."


def _without_channels(send_test: bool) -> str:
    if send_test:
        raise ConfigError("There is no `email` section to test, and no `notify`.")
    return "Not configured: reports are written, and nobody is told."
