"""Say that the job cannot work at all: its configuration is broken, or its history is away."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from psi_jobs.alerts.book import AlertBook
from psi_jobs.channels import configured_channels
from psi_jobs.channels.base import Channel
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.measurement import PROJECT, Measurement
from psi_jobs.domain.messages import Notice
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import AlertKey, Failure, Problem
from psi_jobs.errors import PsiError
from psi_jobs.history import alerts, measurements
from psi_jobs.history.database import History
from psi_jobs.jobs.notify.delivery import DeliveryResult, mail_problem
from psi_jobs.jobs.notify.folder import Edition, ReportsFolder
from psi_jobs.jobs.notify.report_data import csv_of
from psi_jobs.report.data import ModelNight, ReportData
from psi_jobs.report.nightly import Renderer


def record_project_state(
    settings: RuntimeSettings, history: History, night: date, problem: Problem | None
) -> None:
    """Move the project's own alerts, and enter the outages that history could not see."""
    folder = ReportsFolder(settings)
    outages = folder.outage_notes()
    with history.transaction():
        book = alerts.stored_book(history, PROJECT, night)
        for missed_night, message in outages.items():
            outage = Problem(AlertKey(Failure.HISTORY_UNREACHABLE), message)
            measurement = _about_project(missed_night, outage)
            measurements.add(history, measurement)
            book.observe_past_day(measurement, None)
        tonight = _about_project(night, problem)
        if problem:
            measurements.add(history, tonight)
        book.observe(tonight)
        book.expire_acknowledgements()
        alerts.save(history, book.alerts, book.events)
    for missed_night in outages:
        folder.remove_outage_note(missed_night)


def report_without_history(
    settings: RuntimeSettings, night: date, problem: Problem
) -> DeliveryResult:
    """Tell the readers of a problem that history cannot record.

    With no outbox, messages go straight out. A note in the folder stops a rerun sending more.
    """
    book = AlertBook(PROJECT, night)
    book.observe(_about_project(night, problem))
    models = [ModelNight(model) for model in settings.all_models()]
    data = ReportData(settings, night, models, book.alerts, book.events)
    renderer, folder = Renderer(settings), ReportsFolder(settings)
    channels = configured_channels(settings)
    with csv_of(None, data) as csv:
        outcome = folder.write(night, Edition.OUTAGE, renderer.full_report(data, csv))
        if folder.has_outage_note(night):
            return outcome
        for channel in channels:
            if recipients := list(channel.audience(settings.all_models()).regular):
                notice = renderer.message(data.about([PROJECT]), "nothing could be checked", csv)
                outcome = outcome.then(_send_now(channel, notice, recipients))
    if outcome.sent or not channels:
        with suppress(OSError):
            folder.write_outage_note(night, problem.message)
    return outcome


def _send_now(channel: Channel, notice: Notice, recipients: Sequence[str]) -> DeliveryResult:
    try:
        refused = channel.send_now(notice, recipients)
    except PsiError as error:
        return DeliveryResult(problems=[mail_problem(str(error))])
    problems = [mail_problem(f"{recipient}: {why}") for recipient, why in refused.items()]
    return DeliveryResult(sent=int(len(refused) < len(recipients)), problems=problems)


def _about_project(night: date, problem: Problem | None) -> Measurement:
    """With no problem, it counts as a night that looked for one, and so clears the alerts."""
    if problem:
        return Measurement(PROJECT, Period(night, night), problems=[problem])
    return Measurement(PROJECT, Period(night, night), rows=0)
