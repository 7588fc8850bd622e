"""Try the configuration against the warehouse, history and SMTP. Nothing is stored."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import NamedTuple

from psi_jobs.alerts.audience import mailbox, readers
from psi_jobs.checks.columns import match_columns
from psi_jobs.config.model import Model
from psi_jobs.config.project import Email, Project
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import Failure, Kind
from psi_jobs.errors import PsiError
from psi_jobs.history import baselines
from psi_jobs.history.database import connect, sqlite_file
from psi_jobs.history.tables import REVISION
from psi_jobs.jobs.baselines import differences, refuse_overlap
from psi_jobs.jobs.planning import plan_baseline
from psi_jobs.jobs.sources import model_source
from psi_jobs.mail.compose import compose
from psi_jobs.mail.smtp import smtp_session
from psi_jobs.phrases import listing, plural
from psi_jobs.report.environment import check_templates
from psi_jobs.warehouse.counting import rows_by_day


class Checked(NamedTuple):
    subject: str
    message: str
    failure: Kind | None = None  # the kind of problem


def check(project: Project, night: date, send_test: bool) -> Iterator[Checked]:
    trials: dict[str, Callable[[], str]] = {
        "history": partial(_history, project),
        "reports": partial(_reports, project),
        **{f"model {m.name}": partial(_model, project, m, night) for m in project.models},
        "email": partial(_email, project, project.email, send_test),
    }
    for subject, trial in trials.items():
        try:
            yield Checked(subject, trial())
        except PsiError as error:
            yield Checked(subject, str(error), error.kind)


def _require_writable(path: Path, kind: Kind, may_create_folders: bool) -> None:
    candidates = (path, *path.parents) if may_create_folders else (path, path.parent)
    nearest = next((candidate for candidate in candidates if candidate.exists()), None)
    if not (nearest and os.access(nearest, os.W_OK) and (nearest == path or nearest.is_dir())):
        raise PsiError(kind, f"{path} cannot be written.")


def _has_history(project: Project) -> bool:
    file = sqlite_file(project)
    return file is None or file.exists()


def _history(project: Project) -> str:
    if file := sqlite_file(project):
        _require_writable(file, Failure.HISTORY_UNREACHABLE, may_create_folders=False)
    if _has_history(project):
        with connect(project) as history:
            history.check_not_newer()
            if revision := history.revision():
                return f"Reached, format {revision}."
            if not history.can_create_tables():
                raise PsiError(
                    Failure.HISTORY_UNREACHABLE, "Its login may not create tables. Grant CREATE."
                )
    return "The first run will create its tables."


def _reports(project: Project) -> str:
    _require_writable(project.path(project.reports), Failure.REPORT, may_create_folders=True)
    check_templates(project)
    return f"Reports go to {project.path(project.reports)}."


def _frozen(project: Project, model: Model) -> Baseline | None:
    with suppress(PsiError):  # history has a line of its own
        if _has_history(project):
            with connect(project) as history:
                latest = history.revision() == REVISION and baselines.latest(history, model.name)
                return latest if latest and not differences(project, model, latest) else None
    return None


def _model(project: Project, model: Model, night: date) -> str:
    day = model.day_of(night)
    refuse_overlap(model, model.period(day))
    with model_source(project, model) as source:
        if frozen := _frozen(project, model):
            features, problems = match_columns(model, frozen, source.features(Period(day, day)))
            if problems:
                raise PsiError(problems[0].key.kind, " ".join(p.message for p in problems[:5]))
            names, unmonitored, notes = list(features), frozen.unmonitored, [f"Baseline {frozen}."]
        else:
            with plan_baseline(project, model, source, Period.ending(day, 7)) as plan:
                names, unmonitored = list(plan.features), plan.unmonitored
                notes = [f"The next run will fit a baseline on {plural(plan.rows, 'row')}."]
        rows = sum(rows_by_day(source, model.period(day)).values())
    notes.append(f"{model.period(day)} has {plural(rows, 'row')}.")
    if not rows and not model.is_idle(day):
        notes.append("A run for that date would report no_data.")
    if unmonitored:
        notes.append(f"Not monitored: {listing([f'{n} ({t})' for n, t in unmonitored.items()])}.")
    return " ".join([f"{plural(len(names), 'feature')}.", *notes])


def _email(project: Project, email: Email | None, send_test: bool) -> str:
    if email is None:
        if send_test:
            raise PsiError(Failure.CONFIGURATION, "There is no `email` section to test.")
        return "Not configured: reports are written, and nobody is told."
    regular, critical = readers(email, project.models)
    addresses = list(regular | critical)
    with smtp_session(project, email) as send:
        if not send_test:
            return (
                f"The server answers. {mailbox(email.sender)} will write to {listing(addresses)}."
            )
        text = "psi-jobs can reach you at this address. This test says nothing about any model.\n"
        _, content = compose(email.sender, addresses, "[PSI] Test message", text)
        if refused := send(addresses, content):
            raise PsiError(
                Failure.MAIL, " ".join(f"{to} was refused: {why}." for to, why in refused.items())
            )
    return f"A test message went to {listing(addresses)}."
