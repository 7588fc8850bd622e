"""A month's PSI, or any range's: the stored days are added up, and their sum is judged."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from psi_jobs.config.model import Model
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.counts import WHOLE, Counts, add_counts, only_features
from psi_jobs.domain.method import Rules
from psi_jobs.domain.names import find_name
from psi_jobs.domain.periods import Period, consecutive
from psi_jobs.evaluation import evaluate_counts
from psi_jobs.history import baselines, days, measurements, results
from psi_jobs.history.database import History
from psi_jobs.history.measurements import MeasurementHeader
from psi_jobs.report.model_pack import SummedDays
from psi_jobs.stats.alert_volumes import alert_volumes

DAYS_AT_ONCE = 31


class _DaysToSum(NamedTuple):
    baseline: Baseline
    period: Period
    day_ids: list[int]
    last_measurement: int  # whose rules judge the sum


def model_sums(history: History, model: Model, period: Period) -> list[SummedDays]:
    """Counts on different bins do not add up, so there is one sum for each baseline used."""
    parts = []
    for baseline, summed, ids, last in _by_baseline(history, model, period):
        score = list(filter(model.is_score, baseline.features))
        total, scores = add_days(history, ids, score)
        judged = evaluate_counts(baseline, total, rules_of(history, last))
        volumes = alert_volumes(baseline, model.score, model.calendar, scores)
        parts.append(SummedDays(baseline, summed, total[WHOLE].rows, judged, volumes, ids, last))
    return parts


def feature_sums(history: History, model: Model, name: str, period: Period) -> list[SummedDays]:
    """Like `model_sums`, with one feature's results alone. A baseline without it is left out."""
    parts = []
    for baseline, summed, ids, last in _by_baseline(history, model, period):
        rules = rules_of(history, last)
        if feature := find_name(name, rules):
            total = add_counts(days.read_counts(history, one, feature) for one in ids)
            # The other features have no counts to judge, but a segment's α is shared with them.
            judged = [r for r in evaluate_counts(baseline, total, rules) if r.feature == feature]
            parts.append(SummedDays(baseline, summed, total[WHOLE].rows, judged, (), ids, last))
    return parts


def add_days(
    history: History, day_ids: Sequence[int], kept: Sequence[str] = ()
) -> tuple[Counts, dict[date, Counts]]:
    """Return the days' sum, and each day's own counts of the features to be `kept`."""
    total = add_counts([])
    by_day: dict[date, Counts] = {}
    for first in range(0, len(day_ids), DAYS_AT_ONCE):
        stored = days.read_many(history, day_ids[first : first + DAYS_AT_ONCE])
        total = add_counts([total, *stored.values()])
        by_day |= {day: only_features({WHOLE: of[WHOLE]}, kept) for day, of in stored.items()}
    return total, by_day


def rules_of(history: History, measurement_id: int) -> Mapping[str, Rules]:
    stored = results.load(history, measurement_id, None, results.of_whole_population(), False)
    return {result.feature: result.rules for result in stored}


def _by_baseline(history: History, model: Model, period: Period) -> Iterator[_DaysToSum]:
    headers = measurements.headers(history, model.name, period)
    by_baseline: dict[int, list[MeasurementHeader]] = defaultdict(list)
    for header in headers.values():
        if header.row_count and header.baseline_id:
            by_baseline[header.baseline_id].append(header)
    for baseline_id, measured in by_baseline.items():
        baseline = baselines.by_id(history, baseline_id)
        first_day = model.calendar.step(min(headers)).start
        covered = {day for header in measured for day in header.period.days() if day >= first_day}
        stored = {
            day: header.id
            for run in consecutive(covered, len(covered))
            for day, header in days.during(history, baseline, run).items()
        }
        summed = Period(model.calendar.step(measured[0].period_end).start, measured[-1].period_end)
        yield _DaysToSum(baseline, summed, [stored[day] for day in sorted(stored)], measured[-1].id)
