"""Check the share of rows beyond each cut-off, which can change while the deciles do not."""

from collections.abc import Iterator
from functools import partial
from typing import cast

from psi_jobs.checks.evidence import Evidence
from psi_jobs.checks.shares import MovedShare, ShareOf, against_the_baseline
from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.bins import Cells, NumericBins
from psi_jobs.domain.counts import FeatureCounts
from psi_jobs.domain.problems import AlertKey, Kind, Policy, Problem, Scope
from psi_jobs.phrases import moved, number
from psi_jobs.stats.noise import Share

FACTOR = 1.5  # a share that grows or shrinks by this much is a problem
_AT_OR_ABOVE = "at or above"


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


def watched_shares(feature: Feature, baseline: FeatureCounts) -> dict[str, ShareOf]:
    """Return the share beyond each cut-off, by the words for it."""
    bins = feature.bins
    return {_wording(*band): partial(_share, bins, *band) for band in bins.cutoffs} if bins else {}


def find_problems(evidence: Evidence) -> Iterator[Problem]:
    # Cut-offs are few and chosen, so α is divided among them and not among all the features.
    checks = sum(len(f.bins.cutoffs) for f in evidence.baseline.features.values() if f.bins)
    shares = against_the_baseline(evidence, watched_shares, _changed_by_the_factor, checks)
    for band, watched, before, tonight in shares:
        if found := watched.judge(tonight):
            sentence = f"The share {band} {moved(before.value, found.share.value)} of rows"
            if evidence.model.is_score(watched.feature) and band.startswith(_AT_OR_ABOVE):
                sentence += f": {_change_in_workload(evidence, before, found)}"
            yield found.problem(
                AlertKey(Kinds.CUTOFF, watched.feature, detail=band), f"{sentence}."
            )


def _wording(low: float, high: float | None) -> str:
    if high is None:
        return f"{_AT_OR_ABOVE} {number(low, 10)}"
    return f"from {number(low, 10)} to under {number(high, 10)}"


def _share(bins: NumericBins, low: float, high: float | None, counts: FeatureCounts) -> Share:
    cells = cast(Cells, counts)
    return Share(bins.rows_between(cells, low, high), sum(cells))


def _changed_by_the_factor(before: Share, after: Share) -> bool:
    # The shares are cross-multiplied, so that no rounding hides a change of exactly 1.5 times.
    lesser, greater = sorted((before.hits * after.rows, after.hits * before.rows))
    return greater > 0 and greater >= FACTOR * lesser


def _change_in_workload(evidence: Evidence, before: Share, found: MovedShare) -> str:
    after = found.share
    scored_days = sum(bool(evidence.observed.rows[day]) for day in found.days)
    cases = abs(after.value - before.value) * after.rows / scored_days
    rounded = float(f"{cases:.2g}")
    return f"about {rounded:,.10g} {'more' if after.value > before.value else 'fewer'} alerts a day"
