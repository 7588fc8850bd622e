"""Say that the job cannot work at all: its configuration is broken, or its history is away."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from psi_jobs.alerts.book import AlertBook
from psi_jobs.channels import configured_channels
from psi_jobs.channels.base import Channel
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.measurement import PROJECT, Measurement
from psi_jobs.domain.messages import Notice, Refused
from psi_jobs.domain.periods import Period
from psi_jobs.domain.problems import AlertKey, Failure, Problem
from psi_jobs.errors import PsiError
from psi_jobs.history import alerts, measurements, nights, problems
from psi_jobs.history import project as stored_project
from psi_jobs.history.database import History
from psi_jobs.jobs.notify.delivery import DeliveryResult, mail_problem
from psi_jobs.jobs.notify.folder import Edition, ReportsFolder
from psi_jobs.jobs.notify.report_data import csv_of
from psi_jobs.phrases import plural
from psi_jobs.report.data import ModelNight, ReportData
from psi_jobs.report.nightly import Renderer


def record_project_state(
    settings: RuntimeSettings, history: History, night: date, found: Sequence[Problem]
) -> None:
    """Move the project's own alerts, and enter the outages that history could not see."""
    folder = ReportsFolder(settings)
    outages = folder.outage_notes()
    with history.transaction():
        book = alerts.stored_book(history, PROJECT, night)
        for missed_night, message in outages.items():
            if _is_entered(history, missed_night):
                continue
            outage = Problem(AlertKey(Failure.HISTORY_UNREACHABLE), message)
            measurement = _about_project(missed_night, [outage])
            measurements.add(history, measurement)
            book.observe_past_day(measurement, None)
        tonight = _about_project(night, found)
        if found:
            measurements.add(history, tonight)
        book.observe(tonight)
        book.expire_acknowledgements()
        alerts.save(history, book.alerts, book.events)
    for missed_night in outages:
        folder.remove_outage_note(missed_night)


def lost_nights(history: History, night: date, reported: Sequence[date]) -> list[Problem]:
    """Find reports of nights that history has never heard of. It was emptied, or restored."""
    previous = nights.latest_night(history, before=night) or date.min
    last_report = stored_project.load(history).last_report or previous
    lost = [one for one in reported if previous < one < night or one > last_report]
    if not lost:
        return []
    message = (
        f"History lacks {plural(len(lost), 'night')} whose reports are in the reports folder, from "
        f"{lost[0]} to {lost[-1]}. Its alerts and its frozen baselines may be lost too, and a "
        "baseline that is fitted again may hide a change."
    )
    return [Problem(AlertKey(Failure.HISTORY_LOST), message)]


def report_without_history(
    settings: RuntimeSettings, night: date, problem: Problem
) -> DeliveryResult:
    """Tell the readers of a problem that history cannot record.

    With no outbox, messages go straight out. A note in the folder tells a rerun who is left.
    """
    book = AlertBook(PROJECT, night)
    book.observe(_about_project(night, [problem]))
    models = [ModelNight(model) for model in settings.all_models()]
    data = ReportData(settings, night, models, book.alerts, book.events)
    renderer, folder = Renderer(settings), ReportsFolder(settings)
    channels, is_rerun = configured_channels(settings), folder.has_outage_note(night)
    still_to_tell, not_told = folder.not_told_of_outage(night), []
    with csv_of(None, data) as csv:
        outcome = folder.write(night, Edition.OUTAGE, renderer.full_report(data, csv))
        for channel in channels:
            readers = channel.audience(settings.all_models()).regular
            if recipients := [to for to in readers if not is_rerun or to in still_to_tell]:
                about = data.about([PROJECT]), "nothing could be checked"
                notice = (
                    renderer.brief(*about) if channel.is_brief else renderer.message(*about, csv)
                )
                sending, to_retry = _send_now(channel, notice, recipients)
                outcome = outcome.then(sending)
                not_told += to_retry
    if outcome.sent or not channels:
        with suppress(OSError):
            folder.write_outage_note(night, problem.message, not_told)
    return outcome


def _send_now(
    channel: Channel, notice: Notice, recipients: list[str]
) -> tuple[DeliveryResult, list[str]]:
    """Return how it went, and the recipients whom another try may reach."""
    try:
        refused = channel.send_now(notice, recipients)
    except PsiError as error:
        return DeliveryResult(problems=[mail_problem(str(error))]), recipients
    failures = [mail_problem(channel.describe(to, why)) for to, why in refused.items()]
    to_retry = [to for to, why in refused.items() if why.kind is not Refused.RECIPIENT]
    return DeliveryResult(sent=int(len(refused) < len(recipients)), problems=failures), to_retry


def _is_entered(history: History, night: date) -> bool:
    headers = measurements.every_header(history, [PROJECT], Period(night, night))
    kinds = {problem.key.kind for one in headers for problem in problems.load(history, one.id)}
    return Failure.HISTORY_UNREACHABLE in kinds


def _about_project(night: date, found: Sequence[Problem]) -> Measurement:
    """With no problem, it counts as a night that looked for one, and so clears the alerts."""
    return Measurement(PROJECT, Period(night, night), problems=found, rows=None if found else 0)
