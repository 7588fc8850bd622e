"""Count stored days again in the warehouse, and say what has changed."""

import logging
from collections.abc import Iterator
from datetime import date

from psi_jobs.checks.columns import match_columns
from psi_jobs.config.model import Model
from psi_jobs.config.project import Project
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.counts import WHOLE, Counts, counts_of
from psi_jobs.domain.periods import Period, consecutive
from psi_jobs.evaluation import monitored_rules
from psi_jobs.history import days
from psi_jobs.history.database import History
from psi_jobs.jobs.night.count import scan_days
from psi_jobs.jobs.review.outcomes import recount_outcomes
from psi_jobs.jobs.sources import model_source
from psi_jobs.phrases import listing
from psi_jobs.warehouse.counting import days_a_scan

log = logging.getLogger(__name__)


def recount_days(
    project: Project,
    model: Model,
    history: History,
    baseline: Baseline,
    periods: list[Period],
) -> Iterator[tuple[date, str | None]]:
    """Yield each stored day of the periods, and how it has changed, if it has."""
    every_day = {day for period in periods for day in period.days()}
    monitored = list(monitored_rules(model, baseline))
    with model_source(project, model) as source:
        for part in consecutive(every_day, days_a_scan(baseline)):
            log.info("%s: recounting %s", model.name, part)
            stored = days.during(history, baseline, part)
            features = match_columns(model, baseline, source.features(part)).countable
            for day, fresh in scan_days(source, baseline, features, part).counts.items():
                if day in stored:
                    counts = days.read_counts(history, stored[day].id)
                    yield day, _change_in_counts(counts, fresh, monitored)
        if model.outcome:
            span = Period(min(every_day), max(every_day))
            yield from recount_outcomes(model, history, source, baseline, span)


def _change_in_counts(stored: Counts, fresh: Counts, monitored: list[str]) -> str | None:
    old, new = stored[WHOLE].rows, fresh[WHOLE].rows
    if old != new:
        return f"{old:,} rows were counted, and the warehouse now has {new:,}"
    changed = [
        name
        for name in monitored
        if any(
            name in counts.features and counts_of(fresh, name, segment) != counts.features[name]
            for segment, counts in stored.items()
        )
    ]
    return f"the warehouse now gives other counts for {listing(changed, 20)}" if changed else None
