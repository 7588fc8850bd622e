"""Take out of a stored baseline what must not be counted in the way that it was fitted.

What is taken out becomes a reason to fit again. If that cannot be done, the rest still serves.
"""

from dataclasses import replace
from datetime import date

from psi_jobs.checks.columns import match_columns
from psi_jobs.config.model import Model
from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import is_segment_of, only_features
from psi_jobs.domain.names import find_name
from psi_jobs.domain.periods import Period
from psi_jobs.domain.privacy import Privacy
from psi_jobs.domain.signals import MONTH_DAYS
from psi_jobs.jobs.baseline.screen import screen_levels
from psi_jobs.screening.people import Numbers, judge_numbers
from psi_jobs.warehouse.census import take_census
from psi_jobs.warehouse.source import Source


def no_longer_shown(model: Model, baseline: Baseline) -> set[str]:
    shown = baseline.columns_with(Privacy.SHOWN)
    in_use = [*filter(model.monitors, baseline.features), *baseline.segments]
    return {name for name in shown if name in in_use and not model.shows_values_of(name)}


def failing_the_screen(model: Model, baseline: Baseline, live: Source, day: date) -> set[str]:
    """Release 1.0 screened nothing. Its baseline's rows may be gone, so recent ones stand in."""
    recent = Period.ending(day, MONTH_DAYS)
    columns = live.features(recent)
    features = match_columns(model, baseline, columns).countable
    segments = [name for name in baseline.segments if find_name(name, live.columns)]
    census = take_census(live, recent, segments, features.values())
    found = screen_levels(model, census, features, segments)
    unfit = {*found.numbers, *found.people}
    for name, feature in features.items():
        bins = feature.bins
        if bins and bins.span and not model.shows_values_of(name):
            # An edge that lies just above a value is no whole number, but its value is a point.
            edges = filter(float.is_integer, bins.edges) if bins.points else bins.edges
            values = sorted({*edges, *bins.points, *bins.span})
            if judge_numbers(name, values) is not Numbers.AMOUNTS:
                unfit.add(name)
    measurable = (ColumnType.MONEY, ColumnType.DURATION)
    return unfit | {
        n for n in baseline.unmonitored if model.monitors(n) and columns.get(n) in measurable
    }


def without_columns(baseline: Baseline, names: set[str]) -> Baseline:
    features = {name: one for name, one in baseline.features.items() if name not in names}
    segments = [name for name in baseline.segments if name not in names]
    counts = {
        segment: of
        for segment, of in only_features(baseline.counts, features).items()
        if not any(is_segment_of(segment, name) for name in names)
    }
    return replace(
        baseline,
        definition=baseline.definition | {"segments": sorted(map(str.casefold, segments))},
        features=features,
        counts=counts,
        segments=segments,
        unselected=list(dict.fromkeys([*baseline.unselected, *sorted(names & baseline.columns)])),
        unmonitored={n: holds for n, holds in baseline.unmonitored.items() if n not in names},
        privacy={name: one for name, one in baseline.privacy.items() if name not in names},
    )
