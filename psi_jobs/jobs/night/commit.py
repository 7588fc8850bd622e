"""Step 4: store the counts, the results, the alerts and their events, all or none."""

from collections.abc import Iterable
from datetime import date
from functools import partial

from psi_jobs.alerts.book import AlertBook
from psi_jobs.checks import outcomes
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.measurement import Measurement
from psi_jobs.evaluation import onset_of
from psi_jobs.history import alerts, days, measurements, nights, results
from psi_jobs.history.database import History
from psi_jobs.jobs.night.count import CountedDays
from psi_jobs.jobs.night.edits import take_in_edits
from psi_jobs.jobs.night.evaluate import ModelRun
from psi_jobs.jobs.night.restatements import restatement


def commit(
    project: Project, model: Model, history: History, night: date, run: ModelRun, moves_alerts: bool
) -> None:
    with history.transaction():
        # The alerts go first, because they need the results that this run is about to replace.
        if moves_alerts:
            _move_alerts(project, model, history, night, run)
        if run.counted:
            store_measured(history, run.counted, run.measurements, moves_alerts)
        elif run.tonight:
            measurements.add(history, run.tonight)


def store_measured(
    history: History,
    counted: CountedDays,
    measured: Iterable[Measurement],
    moved_alerts: bool = False,
) -> None:
    """Store the fresh counts, and the measurements on them. Call this inside a transaction.

    Each result that this replaces is listed as a restatement.
    """
    ids = {day: header.id for day, header in counted.stored.headers.items()}
    for day, counts in counted.fresh.items():
        ids[day] = days.add(history, counted.baseline, day, counts)
    for measurement in measured:
        if replaced := measurements.add(history, measurement, ids):
            night = nights.latest_night(history) or measurement.day
            event = restatement(history, replaced, measurement, night, moved_alerts)
            alerts.save(history, [], [event])


def _move_alerts(
    project: Project, model: Model, history: History, night: date, run: ModelRun
) -> None:
    if counted := run.counted:
        find_onset = partial(onset_of, model, counted.baseline, counted.observations)
        book = alerts.stored_book(history, model.name, night, find_onset, model.calendar)
        book.supersede_other_baselines(counted.baseline.id, counted.baseline.version)
    else:
        book = alerts.stored_book(history, model.name, night, calendar=model.calendar)
    _close_unmonitored(book, model)
    settings, edits = take_in_edits(project, model, history, book, night)
    for measurement in run.revisited:
        raising = results.raising_alerts()
        replaced = measurements.load_day(history, model.name, measurement.day, raising)
        book.observe_past_day(measurement, replaced)
    _close_unmonitored(book, model)  # an old day is measured with the features that it had
    for measurement in run.new_days:
        book.observe(measurement)
    book.make_corrections()
    book.expire_acknowledgements()
    alerts.save(history, book.alerts, [*edits, *book.events])
    nights.record(history, model, night, run.outcome, settings, run.undated_rows)


def _close_unmonitored(book: AlertBook, model: Model) -> None:
    book.supersede(
        "The feature is no longer monitored.",
        lambda alert: bool(alert.key.feature) and not model.monitors(alert.key.feature),
    )
    if not model.outcome:
        book.supersede(
            "Outcomes are no longer monitored.",
            lambda alert: isinstance(alert.key.kind, outcomes.Kinds),
        )
