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
    tolerance = evidence.model.cutoff_tolerance
    has_moved = partial(_has_changed_by, tolerance.warning)
    shares = against_the_baseline(evidence, watched_shares, has_moved, checks)
    for band, watched, before, tonight in shares:
        if found := watched.judge(tonight):
            sentence = f"The share {band} {moved(before.value, found.share.value)} of rows"
            is_critical = False
            if evidence.model.is_score(watched.feature) and band.startswith(_AT_OR_ABOVE):
                sentence += f": {_change_in_workload(evidence, before, found)}"
                is_critical = _has_changed_by(tolerance.critical, before, found.share)
                if not found.share.hits:
                    sentence += ". The model raised no cases"
            key = AlertKey(Kinds.CUTOFF, watched.feature, detail=band)
            yield found.problem(key, f"{sentence}.")._replace(is_critical=is_critical)


def _wording(low: float, high: float | None) -> str:
    if high is None:
        return f"{_AT_OR_ABOVE} {number(low, 10)}"
    return f"from {number(low, 10)} to under {number(high, 10)}"


def _share(bins: NumericBins, low: float, high: float | None, counts: FeatureCounts) -> Share:
    cells = cast(Cells, counts)
    return Share(bins.rows_between(cells, low, high), sum(cells))


def _has_changed_by(factor: float, before: Share, after: Share) -> bool:
    # The shares are cross-multiplied, so that no rounding hides a change of exactly that factor.
    lesser, greater = sorted((before.hits * after.rows, after.hits * before.rows))
    return greater > 0 and greater >= factor * lesser


def _change_in_workload(evidence: Evidence, before: Share, found: MovedShare) -> str:
    after = found.share
    calendar = evidence.model.calendar
    steps = {calendar.step(day) for day in found.days if evidence.observed.rows[day]}
    cases = abs(after.value - before.value) * after.rows / len(steps)
    rounded = float(f"{cases:.2g}")
    more = "more" if after.value > before.value else "fewer"
    return f"about {rounded:,.10g} {more} alerts a {calendar.noun}"
