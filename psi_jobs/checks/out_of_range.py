"""Check for values beyond the baseline's range, which the open-ended outer bins would hide."""

import math
from collections.abc import Iterator
from typing import cast

from psi_jobs.checks.evidence import Evidence
from psi_jobs.domain.bins import Cells, just_above
from psi_jobs.domain.counts import rows_in
from psi_jobs.domain.problems import AlertKey, Kind, Policy, Problem, Scope
from psi_jobs.phrases import percent
from psi_jobs.stats.noise import Share, adjusted_alpha, shares_differ

TOLERATED_SHARE = 0.01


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


def find_problems(evidence: Evidence) -> Iterator[Problem]:
    for feature, before, after in evidence.counted_features():
        bins, cells = feature.bins, cast(Cells, after)
        if bins is None or bins.span is None:
            continue
        below = bins.rows_between(cells, -math.inf, bins.span[0])
        above = bins.rows_between(cells, just_above(bins.span[1]))
        outside = Share(below + above, sum(cells))
        if outside.hits <= TOLERATED_SHARE * outside.rows:
            continue
        side = "outside" if above and below else "above" if above else "below"
        message = f"{percent(outside.value)} of rows lie {side} the baseline's range."
        # The baseline's own two extremes stand for the rows that chance puts beyond them.
        by_chance = Share(2, rows_in(before) + 2)
        significance = evidence.model.rules(feature.name).significance
        alpha = adjusted_alpha(significance, len(evidence.features))
        is_certain = outside.value > by_chance.value and shares_differ(by_chance, outside, alpha)
        yield Problem(AlertKey(Kinds.OUT_OF_RANGE, feature.name), message, is_certain)
