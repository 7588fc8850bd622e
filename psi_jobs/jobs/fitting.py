"""Fit a baseline: find each feature's bins, and count the baseline's rows in them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

from psi_jobs.checks.volume import USUAL_DAYS
from psi_jobs.config.model import Model
from psi_jobs.domain.baseline import Baseline, Feature
from psi_jobs.domain.bins import Cells
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import WHOLE, Counts, SegmentCounts
from psi_jobs.domain.periods import Period
from psi_jobs.jobs.planning import Plan
from psi_jobs.phrases import plural
from psi_jobs.stats.cells import count_sorted
from psi_jobs.stats.fit import fit_bins
from psi_jobs.warehouse.counting import count_whole, rows_by_day
from psi_jobs.warehouse.failures import TornRead
from psi_jobs.warehouse.sampling import Sample, each_sample
from psi_jobs.warehouse.source import Source

log = logging.getLogger(__name__)
SAMPLE_TOLERANCE = 0.002


class Fitted(NamedTuple):
    feature: Feature
    cells: Cells  # of the values that were read
    is_whole: bool


def fit_baseline(model: Model, plan: Plan, definition: dict[str, Any]) -> Baseline:
    log.info(
        "%s: fitting %s on %s",
        model.name,
        plural(len(plan.features), "feature"),
        plural(plan.rows, "baseline row"),
    )
    fitted, counts = fit_features(plan.source, plan.features, plan.segments, plan.period, plan.rows)
    daily = {}
    if plan.period and not model.baseline.is_separate:
        start = max(plan.period.start, Period.ending(plan.period.end, 3 * USUAL_DAYS).start)
        daily = rows_by_day(plan.source, Period(start, plan.period.end))
    return Baseline(
        model=model.name,
        definition=definition,
        features={name: replace(feature, name=name) for name, feature in fitted.items()},
        counts=counts,
        period=plan.period,
        segments=plan.segments,
        unselected=plan.unselected,
        unmonitored=plan.unmonitored,
        daily_rows=daily,
    )


def fit_features(
    source: Source,
    features: Mapping[str, Feature],
    segments: Sequence[str],
    period: Period | None,
    rows: int,
) -> tuple[dict[str, Feature], Counts]:
    """The features with their bins, and their counts. Several may share one column."""
    numeric = {name: feature for name, feature in features.items() if feature.is_numeric}
    sharing: dict[str, list[str]] = {}
    for name, feature in numeric.items():
        sharing.setdefault(feature.name, []).append(name)

    def fit_column(column: Feature, sample: Sample) -> dict[str, Fitted]:
        fitted = {}
        for name in sharing[column.name]:
            own = numeric[name]
            bins = fit_bins(sample.ordered, own.binning, own.type is ColumnType.REAL, sample.span)
            cells = count_sorted(sample.ordered, bins.cuts)
            fitted[name] = Fitted(replace(own, bins=bins), cells, sample.is_whole)
        return fitted

    given = iter([rows])

    def attempt() -> tuple[dict[str, Feature], Counts]:
        # A later attempt means that rows arrived, so the caller's figure no longer holds.
        total = next(given, None) or count_whole(source, {}, (), period)[WHOLE].rows
        sizes = source.rows_by_feature(sharing, period, total)

        def fit(columns: Sequence[str], in_order: bool) -> dict[str, Fitted]:
            read = [numeric[sharing[column][0]] for column in columns]
            done = each_sample(source, read, sizes, period, fit_column, in_order)
            return {name: own for column in done.values() for name, own in column.items()}

        fitted = fit(list(sharing), in_order=False)
        counts = _count(source, features, fitted, segments, period, total)
        skewed = {own.feature.name for name, own in fitted.items() if _is_skewed(own, counts, name)}
        if skewed:
            fitted |= fit(sorted(skewed), in_order=True)
            counts = _count(source, features, fitted, segments, period, total)
        return {**features, **{name: own.feature for name, own in fitted.items()}}, counts

    return source.warehouse.consistently(attempt)


def _count(
    source: Source,
    features: Mapping[str, Feature],
    fitted: Mapping[str, Fitted],
    segments: Sequence[str],
    period: Period | None,
    rows: int,
) -> Counts:
    """Values that were all read to find the edges are not scanned again, unless segments ask."""
    known = {name: own.cells for name, own in fitted.items() if own.is_whole and not segments}
    rest = {
        n: fitted[n].feature if n in fitted else f for n, f in features.items() if n not in known
    }
    counts = count_whole(source, rest, segments, period) if rest else {WHOLE: SegmentCounts(rows)}
    if counts[WHOLE].rows != rows:
        raise TornRead
    counts[WHOLE].features |= known
    return counts


def _is_skewed(fitted: Fitted, counts: Counts, name: str) -> bool:
    bins = fitted.feature.bins
    if fitted.is_whole or bins is None:
        return False
    sampled = bins.total_by_bin(fitted.cells)
    exact = bins.total_by_bin(cast(Cells, counts[WHOLE].features[name]))
    n, m = sum(sampled), sum(exact)
    return not n or any(
        abs(a / n - b / m) > SAMPLE_TOLERANCE for a, b in zip(sampled, exact, strict=True)
    )
