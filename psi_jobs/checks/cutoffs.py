"""Check the share of rows beyond each cut-off, which can change while the deciles do not."""

from collections.abc import Iterator
from typing import cast

from psi_jobs.checks.evidence import Evidence
from psi_jobs.domain.bins import Cells
from psi_jobs.domain.problems import AlertKey, Kind, Policy, Problem, Scope
from psi_jobs.phrases import moved, number
from psi_jobs.stats.noise import Share, adjusted_alpha, shares_differ

FACTOR = 1.5  # a share that grows or shrinks by this much is a problem


class Kinds(Kind):
    """The problems that this check finds."""

    CUTOFF = (
        "cutoff",
        Policy(
            "Cut-off",
            Scope.VALUES,
            "Check whether investigators' workload, or the cases that reach them, changed with it.",
        ),
    )


def find_problems(evidence: Evidence) -> Iterator[Problem]:
    model = evidence.model
    # Cut-offs are few and chosen, so α is divided among them and not among all the features.
    cutoff_count = sum(map(len, model.cutoffs.values()))
    for feature, *sides in evidence.counted_features():
        if feature.bins is None:
            continue
        for low, high in feature.bins.cutoffs:
            before, after = (
                Share(feature.bins.rows_between(cells, low, high), sum(cells))
                for cells in cast(list[Cells], sides)
            )
            if not _changed_by_the_factor(before, after):
                continue
            band = f"at or above {number(low, 10)}"
            if high is not None:
                band = f"from {number(low, 10)} to under {number(high, 10)}"
            message = f"The share {band} {moved(before.value, after.value)} of rows"
            if model.is_score(feature.name) and high is None:
                message += f": {_change_in_workload(evidence, before, after)}"
            alpha = adjusted_alpha(model.rules(feature.name).significance, cutoff_count)
            key = AlertKey(Kinds.CUTOFF, feature.name, detail=band)
            yield Problem(key, f"{message}.", shares_differ(before, after, alpha))


def _changed_by_the_factor(before: Share, after: Share) -> bool:
    # The shares are cross-multiplied, so that no rounding hides a change of exactly 1.5 times.
    lesser, greater = sorted((before.hits * after.rows, after.hits * before.rows))
    return greater > 0 and greater >= FACTOR * lesser


def _change_in_workload(evidence: Evidence, before: Share, after: Share) -> str:
    scored_days = sum(bool(evidence.observed.rows[day]) for day in evidence.period.days())
    cases = abs(after.value - before.value) * after.rows / scored_days
    rounded = float(f"{cases:.2g}")
    return f"about {rounded:,.10g} {'more' if after.value > before.value else 'fewer'} alerts a day"
