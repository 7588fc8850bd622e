"""Say that the job cannot work at all: its configuration is broken, or its history is away."""

from contextlib import suppress
from datetime import date
from pathlib import Path

from psi_jobs.alerts.audience import readers
from psi_jobs.alerts.book import AlertBook
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.measurement import PROJECT, Measurement
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import AlertKey, Failure, Problem
from psi_jobs.errors import PsiError
from psi_jobs.history import alerts, measurements
from psi_jobs.history.database import History
from psi_jobs.jobs.delivery import DeliveryResult, letter_for, write_file, write_report
from psi_jobs.mail.smtp import smtp_session
from psi_jobs.report.facts import ModelNight, ReportData
from psi_jobs.report.nightly import Renderer

_NOTE = ".history-outage-"  # a file in the reports folder for each night that history missed


def record_project_state(
    site: RuntimeSettings, history: History, night: date, problem: Problem | None
) -> None:
    """Move the project's own alerts, and enter the outages that history could not see."""
    notes = sorted(site.path(site.reports).glob(f"{_NOTE}*"))
    with history.transaction():
        book = AlertBook(PROJECT, night, alerts.open_alerts(history, PROJECT))
        for note in notes:
            missed = Problem(
                AlertKey(Failure.HISTORY_UNREACHABLE), note.read_text(encoding="utf-8")
            )
            measurement = _about_project(date.fromisoformat(note.name.removeprefix(_NOTE)), missed)
            measurements.add(history, measurement)
            book.observe_past_day(measurement, None)
        tonight = _about_project(night, problem)
        if problem:
            measurements.add(history, tonight)
        book.observe(tonight)
        book.expire_acknowledgements()
        alerts.save(history, book.alerts, book.events)
    for note in notes:
        note.unlink()


def report_without_history(site: RuntimeSettings, night: date, problem: Problem) -> DeliveryResult:
    """With no outbox, mail goes straight out, and a file stops a rerun from sending it again."""
    book = AlertBook(PROJECT, night, [])
    book.observe(_about_project(night, problem))
    models = [ModelNight(model) for model in site.all_models()]
    facts = ReportData(site, night, models, book.alerts, book.events)
    renderer = Renderer(site)
    outcome = write_report(site, renderer.report(facts), f"psi-{night}-outage")
    note: Path = site.path(site.reports) / f"{_NOTE}{night}"
    if note.exists():
        return outcome
    try:
        if site.email and (audience := readers(site.email, site.all_models())[0]):
            report = renderer.email(facts.about([PROJECT]), "nothing could be checked")
            letter = letter_for(site.email, report, list(audience))
            with smtp_session(site, site.email) as send:
                refused = send(list(audience), letter.content)
            outcome.sent = int(len(refused) < len(audience))
            outcome.problems += [
                Problem(AlertKey(Failure.MAIL), f"{a}: {why}") for a, why in refused.items()
            ]
    except PsiError as error:
        outcome.problems.append(Problem(AlertKey(Failure.MAIL), str(error)))
    if outcome.sent or not site.email:
        with suppress(OSError):
            write_file(note, problem.message.encode())
    return outcome


def _about_project(night: date, problem: Problem | None) -> Measurement:
    period = Period(night, night)
    return (
        Measurement(PROJECT, period, problems=[problem])
        if problem
        else Measurement(PROJECT, period, rows=0)
    )
