"""Count again days that have a result, without moving any alert."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from psi_jobs.config.model import Model
from psi_jobs.domain.measurement import Measurement
from psi_jobs.domain.periods import Period, consecutive
from psi_jobs.history import baselines, measurements
from psi_jobs.history.database import History
from psi_jobs.history.measurements import MeasurementHeader
from psi_jobs.jobs.night.as_then import calendar_then, measure_as_then
from psi_jobs.jobs.night.commit import store_measured
from psi_jobs.jobs.night.count import count_needed_days
from psi_jobs.jobs.night.past import read_stored_days
from psi_jobs.warehouse.counting import days_a_scan
from psi_jobs.warehouse.source import Source


def recount_as_then(
    history: History, source: Source, model: Model, headers: Iterable[MeasurementHeader]
) -> Iterator[Measurement]:
    """Yield each measurement as it stands afterwards. The caller holds the model's lock."""
    for (baseline_id, window), run in groupby(headers, lambda h: (h.baseline_id, h.period.length)):
        assert baseline_id  # as each has rows
        by_day = {header.period_end: header for header in run}
        baseline = baselines.by_id(history, baseline_id)
        # Today's model says which features may still be counted.
        counting = model.model_copy(update={"cadence": "daily", "window_days": window})
        for part in consecutive(by_day, days_a_scan(baseline)):
            stored, ends = read_stored_days(history, counting, baseline, part), part.days()
            calendar = calendar_then(history, model, by_day[part.start])
            new_days = Period(calendar.step(part.start).start, part.end)
            columns = source.features(new_days)
            counted = count_needed_days(source, counting, stored, columns, ends, new_days.days())
            again = {end: measure_as_then(history, model, counted, by_day[end]) for end in ends}
            with history.transaction():
                store_measured(history, counted, filter(None, again.values()))
            for end, measurement in again.items():
                yield measurement or measurements.load(history, by_day[end])
