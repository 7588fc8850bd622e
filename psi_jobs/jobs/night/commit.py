"""Step 4: store the counts, the results, the alerts and their events, all or none."""

from collections.abc import Iterable
from datetime import date
from functools import partial

from psi_jobs.alerts.records import Change, Event
from psi_jobs.alerts.settings import describe_changes, recorded_settings
from psi_jobs.config.model import Model
from psi_jobs.domain.measurement import Measurement
from psi_jobs.evaluation import onset_of
from psi_jobs.history import alerts, days, measurements, nights, results
from psi_jobs.history.database import History
from psi_jobs.jobs.night.count import CountedDays
from psi_jobs.jobs.night.evaluate import ModelRun


def commit(history: History, model: Model, night: date, run: ModelRun, moves_alerts: bool) -> None:
    with history.transaction():
        # The alerts go first, because they need the results that this run is about to replace.
        if moves_alerts:
            _move_alerts(history, model, night, run)
        if run.counted:
            store_measured(history, run.counted, run.measurements)
        elif run.tonight:
            measurements.add(history, run.tonight)


def store_measured(history: History, counted: CountedDays, measured: Iterable[Measurement]) -> None:
    """Store the fresh counts, and the measurements on them. Call this inside a transaction."""
    ids = {day: header.id for day, header in counted.stored.headers.items()}
    for day, counts in counted.fresh.items():
        ids[day] = days.add(history, counted.baseline, day, counts)
    for measurement in measured:
        measurements.add(history, measurement, ids)


def _move_alerts(history: History, model: Model, night: date, run: ModelRun) -> None:
    if counted := run.counted:
        find_onset = partial(onset_of, model, counted.baseline, counted.observations)
        book = alerts.stored_book(history, model.name, night, find_onset)
        book.supersede_other_baselines(counted.baseline.id, counted.baseline.version)
    else:
        book = alerts.stored_book(history, model.name, night)
    book.supersede(
        "The feature is no longer monitored.",
        lambda alert: bool(alert.key.feature) and not model.monitors(alert.key.feature),
    )
    for measurement in run.revisited:
        raising = results.raising_alerts()
        replaced = measurements.load_day(history, model.name, measurement.day, raising)
        book.observe_past_day(measurement, replaced)
    for measurement in run.new_days:
        book.observe(measurement)
    book.expire_acknowledgements()

    last, settings = nights.latest(history, model.name), recorded_settings(model)
    edits = describe_changes(last.settings, settings) if last else ()
    changes = [Event(model.name, night, Change.SETTINGS, edit) for edit in edits]
    alerts.save(history, book.alerts, [*book.events, *changes])
    nights.record(history, model, night, run.outcome, settings, run.undated_rows)
