"""What a night owes a model. One that scores by the week or the month is mostly owed nothing."""

from datetime import date
from enum import Enum, auto

from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.history import measurements, nights
from psi_jobs.history.database import History
from psi_jobs.history.nights import NightOutcome
from psi_jobs.jobs.dates import awaits_first_period


class Due(Enum):
    """The work that a night has to do."""

    PERIOD = auto()  # measure the latest period
    LATE_ROWS = auto()  # that was done a few nights ago, so look for rows that have come since
    NOTHING = auto()


def work_due(
    project: Project, model: Model, history: History, night: date, moves_alerts: bool
) -> Due:
    if model.calendar.is_daily:
        return Due.PERIOD
    if awaits_first_period(model, night):
        return Due.NOTHING
    day = model.day_of(night)
    if not moves_alerts:
        # Of an old month's thirty nights, only the first counts it again.
        header = measurements.header_on(history, model.name, day)
        is_done = header and header.is_complete and night > model.calendar.first_night(day)
        return Due.NOTHING if is_done else Due.PERIOD
    # A backfill's result does not do, as the alerts have not seen it.
    last = nights.latest_not_idle(history, model.name)
    if last is None or last.day != day or last.outcome is not NightOutcome.COMPLETE:
        return Due.PERIOD
    if last.night == night:  # tonight is being run again
        return Due.PERIOD
    return Due.LATE_ROWS if (night - last.night).days <= project.recount_days else Due.NOTHING
