"""Check for values beyond the baseline's range, which the open-ended outer bins would hide."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial
from typing import cast

from psi_jobs.checks.evidence import Evidence
from psi_jobs.checks.shares import ShareOf, WatchedShare
from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.bins import Cells, NumericBins, just_above
from psi_jobs.domain.counts import FeatureCounts, rows_in
from psi_jobs.domain.problems import AlertKey, Kind, Policy, Problem, Scope
from psi_jobs.domain.usual import UsualShare
from psi_jobs.phrases import percent
from psi_jobs.stats.noise import Share, adjusted_alpha, shares_differ

TOLERATED_SHARE = 0.01
MOST_EXCUSED_SHARE = 0.05  # however much ordinary days differ
_SIDES = ("below", "above")


class Kinds(Kind):
    """The problems that this check finds."""

    OUT_OF_RANGE = (
        "out_of_range",
        Policy(
            "Out of range",
            Scope.VALUES,
            "Check units and placeholder values. The baseline has no values like these.",
            explains_drift=True,
        ),
    )


def watched_shares(feature: Feature, baseline: FeatureCounts) -> dict[str, ShareOf]:
    """Return the share of rows just inside each end of the range.

    No day of the baseline lies outside its own range. But where one busy customer or one odd day
    can swell an end, it can also reach a little beyond it.
    """
    bins = feature.bins
    if bins is None or bins.span is None:
        return {}
    cells = (bisect_right(bins.cuts, end) for end in bins.span)
    return {side: partial(_in_cell, cell) for side, cell in zip(_SIDES, cells, strict=True)}


def find_problems(evidence: Evidence) -> Iterator[Problem]:
    for feature, before, after in evidence.counted_features():
        if feature.bins and feature.bins.span and _outside(feature.bins, after).hits:
            yield from _judge(evidence, feature, feature.bins, before, after)


def _judge(
    evidence: Evidence,
    feature: Feature,
    bins: NumericBins,
    before: FeatureCounts,
    after: FeatureCounts,
) -> Iterator[Problem]:
    # The baseline's own two extremes stand for the rows that chance puts beyond them.
    by_chance = Share(2, rows_in(before) + 2)
    alpha = adjusted_alpha(evidence.model.rules(feature.name).significance, len(evidence.features))
    sides = [side for side, rows in zip(_SIDES, _rows_outside(bins, after), strict=True) if rows]
    watched = WatchedShare(
        evidence,
        feature.name,
        partial(_outside, bins),
        _usual_overshoot(evidence, feature, before, sides),
        has_moved=lambda share: share.hits > TOLERATED_SHARE * share.rows,
        is_beyond_chance=lambda share: (
            share.value > by_chance.value and shares_differ(by_chance, share, alpha)
        ),
    )
    if found := watched.judge(_outside(bins, after)):
        where = sides[0] if len(sides) == 1 else "outside"
        sentence = f"{percent(found.share.value)} of rows lie {where} the baseline's range."
        yield found.problem(AlertKey(Kinds.OUT_OF_RANGE, feature.name), sentence)


def _usual_overshoot(
    evidence: Evidence, feature: Feature, before: FeatureCounts, sides: Sequence[str]
) -> UsualShare | None:
    """As many rows may pass an end as ordinarily swell the stretch just inside it."""
    inside = watched_shares(feature, before)
    swells = [
        [high - inside[side](before).value for _, high in usual]
        for side in sides
        if (usual := evidence.usual_share(feature.name, side))
    ]
    if not swells:
        return None
    most = (min(max(0.0, *of_sides), MOST_EXCUSED_SHARE) for of_sides in zip(*swells, strict=True))
    return UsualShare(*((0.0, high) for high in most))


def _in_cell(cell: int, counts: FeatureCounts) -> Share:
    cells = cast(Cells, counts)
    return Share(cells[cell], sum(cells))


def _rows_outside(bins: NumericBins, counts: FeatureCounts) -> tuple[int, int]:
    assert bins.span
    (low, high), cells = bins.span, cast(Cells, counts)
    return bins.rows_between(cells, -math.inf, low), bins.rows_between(cells, just_above(high))


def _outside(bins: NumericBins, counts: FeatureCounts) -> Share:
    return Share(sum(_rows_outside(bins, counts)), rows_in(counts))
