"""Fit a baseline: find each feature's bins, and count the baseline's rows in them."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, cast

from psi_jobs.config.model import Model
from psi_jobs.domain.baseline import Baseline, Feature
from psi_jobs.domain.bins import Cells
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import WHOLE, Counts, only_features
from psi_jobs.domain.periods import Period
from psi_jobs.domain.privacy import Privacy, PrivacyByColumn
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError
from psi_jobs.jobs.baseline.count import Counted, count_baseline
from psi_jobs.jobs.baseline.plan import BaselinePlan
from psi_jobs.phrases import listing, plural
from psi_jobs.screening.people import Numbers, judge_numbers
from psi_jobs.screening.withholding import with_round_edges
from psi_jobs.stats.cells import count_sorted
from psi_jobs.stats.fit import Values, finite_part, fit_bins
from psi_jobs.warehouse.census import Census, take_census
from psi_jobs.warehouse.sampling import Sample, each_sample
from psi_jobs.warehouse.wanted import Counting

log = logging.getLogger(__name__)
SAMPLE_TOLERANCE = 0.002  # how far a bin's share in a sample may be from its true share
SCREENED_VALUES = 500
DAILY_ROWS_KEPT = 182  # the baseline's last days, whose rows set what volume is usual


class _Fitted(NamedTuple):
    feature: Feature
    cells: Cells  # of the values that were read
    is_whole: bool  # whether those were all of the baseline's values
    seems: Numbers


def fit_baseline(model: Model, plan: BaselinePlan, definition: dict[str, Any]) -> Baseline:
    size = plural(len(plan.features), "feature"), plural(plan.rows, "baseline row")
    log.info("%s: fitting %s on %s", model.name, *size)
    counting = Counting(plan.features, plan.segments, plan.privacy)
    census, fitted, counted = _fit(plan.census, counting, wants_days=True)
    features = {**plan.features, **{name: fit.feature for name, fit in fitted.items()}}
    unmonitored, privacy = dict(plan.unmonitored), dict(plan.privacy)
    for name, fit in fitted.items():
        if fit.seems is Numbers.IDENTIFIERS and not model.asks_for(name):
            unmonitored[name] = ColumnType.IDENTIFIER
            del features[name]
        elif fit.seems is not Numbers.AMOUNTS:
            privacy[name] = Privacy.WITHHELD
    if not features:
        reasons = listing([f"{name} ({holds})" for name, holds in unmonitored.items()])
        raise PsiError(Failure.BASELINE, f"No column can be monitored: {reasons}.")
    daily_rows = {}
    if (period := census.period) and not model.baseline.is_separate:
        last_days = Period.ending(period.end, min(period.length, DAILY_ROWS_KEPT))
        daily_rows = census.daily_rows(last_days)
    return Baseline(
        model=model.name,
        definition=definition,
        features={name: replace(feature, name=name) for name, feature in features.items()},
        counts=only_features(counted.counts, features),
        fitted_days={day: only_features(its, features) for day, its in counted.days.items()},
        period=period,
        segments=plan.segments,
        unselected=plan.unselected,
        unmonitored=unmonitored,
        privacy=privacy,
        daily_rows=daily_rows,
    )


def fit_features(census: Census, counting: Counting) -> tuple[dict[str, Feature], Counts]:
    """Return numeric features with their bins, and their counts. Several may share one column."""
    _, fitted, counted = _fit(census, counting, wants_days=False)
    return {name: fit.feature for name, fit in fitted.items()}, counted.counts


def _fit(
    first: Census, counting: Counting, wants_days: bool
) -> tuple[Census, dict[str, _Fitted], Counted]:
    source, period, unused = first.source, first.period, [first]
    numeric = {name: f for name, f in counting.features.items() if f.is_numeric}

    def attempt() -> tuple[Census, dict[str, _Fitted], Counted]:
        # A later attempt means that rows have arrived, so the first census no longer holds.
        features = counting.features.values()
        census = unused.pop() if unused else take_census(source, period, first.segments, features)

        def count(fitted: Mapping[str, _Fitted]) -> Counted:
            binned = {**counting.features, **{name: fit.feature for name, fit in fitted.items()}}
            known = {name: fit.cells for name, fit in fitted.items() if fit.is_whole}
            return count_baseline(census, counting._replace(features=binned), known, wants_days)

        fitted = _fit_numeric(census, numeric, counting.privacy, in_order=False)
        counted = count(fitted)
        skewed = {f.feature.name for n, f in fitted.items() if _is_skewed(f, counted.counts, n)}
        if skewed:
            by_column = sorted(numeric.items(), key=lambda item: item[1].name)
            again = {name: feature for name, feature in by_column if feature.name in skewed}
            fitted |= _fit_numeric(census, again, counting.privacy, in_order=True)
            counted = count(fitted)
        return census, fitted, counted

    return source.warehouse.consistently(attempt)


def _fit_numeric(
    census: Census, features: Mapping[str, Feature], privacy: PrivacyByColumn, in_order: bool
) -> dict[str, _Fitted]:
    """Read each column's values once, and fit every feature that uses that column."""
    users: dict[str, list[str]] = defaultdict(list)
    for name, feature in features.items():
        users[feature.name].append(name)

    def fit_column(column: Feature, sample: Sample) -> dict[str, _Fitted]:
        fitted = {}
        for name in users[column.name]:
            feature, seems = features[name], Numbers.AMOUNTS
            bins = fit_bins(sample.ordered, feature.binning, feature.precision, sample.span)
            if privacy.get(name) is not Privacy.SHOWN:
                seems = judge_numbers(column.name, _some_distinct(sample.ordered))
            if seems is not Numbers.AMOUNTS:
                bins = with_round_edges(bins, keeps_edges=feature.binning.strategy == "custom")
            feature = replace(feature, bins=bins)
            cells = count_sorted(sample.ordered, feature.thresholds)
            fitted[name] = _Fitted(feature, cells, sample.is_whole, seems)
        return fitted

    columns = [features[names[0]] for names in users.values()]
    source, period = census.source, census.period
    sizes = source.rows_by_feature(users, period, census.total)
    by_column = each_sample(source, columns, sizes, period, fit_column, in_order)
    return {name: fit for fitted in by_column.values() for name, fit in fitted.items()}


def _some_distinct(ordered: Values) -> list[float]:
    finite = finite_part(ordered)
    return sorted(set(finite[:: max(1, len(finite) // SCREENED_VALUES)].tolist()))


def _is_skewed(fitted: _Fitted, counts: Counts, name: str) -> bool:
    """Say whether a bin's share of the sample is too far from its share of all the rows."""
    bins = fitted.feature.bins
    if fitted.is_whole or bins is None:
        return False
    sampled = bins.total_by_bin(fitted.cells)
    exact = bins.total_by_bin(cast(Cells, counts[WHOLE].features[name]))
    sampled_rows, exact_rows = sum(sampled), sum(exact)
    return not sampled_rows or any(
        abs(in_sample / sampled_rows - in_all / exact_rows) > SAMPLE_TOLERANCE
        for in_sample, in_all in zip(sampled, exact, strict=True)
    )
