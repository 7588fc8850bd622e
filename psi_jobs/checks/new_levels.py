"""Check for many new levels, each so rare that PSI pools it with the rare levels that it knows."""

from collections.abc import Iterator
from functools import partial
from typing import cast

from psi_jobs.checks.evidence import Evidence
from psi_jobs.checks.shares import ShareOf, WatchedShare
from psi_jobs.domain.counts import LevelCounts
from psi_jobs.domain.problems import AlertKey, Kind, Policy, Problem, Scope
from psi_jobs.phrases import percent
from psi_jobs.stats.new_levels import expected_share, has_risen, pooled_new_share
from psi_jobs.stats.noise import adjusted_alpha, shares_differ


class Kinds(Kind):
    """The problems that this check finds."""

    NEW_LEVELS = (
        "new_levels",
        Policy(
            "Many new levels",
            Scope.VALUES,
            "Check for a new code list or spelling, and how the model treats unseen codes.",
            explains_drift=True,
        ),
    )


def find_problems(evidence: Evidence) -> Iterator[Problem]:
    for feature, before, after in evidence.counted_features():
        if not (isinstance(before, LevelCounts) and isinstance(after, LevelCounts)):
            continue
        rules, expected = evidence.model.rules(feature.name), expected_share(before)
        tonight = pooled_new_share(before, after, feature.levels)
        if not has_risen(expected, tonight, rules):
            continue
        alpha = adjusted_alpha(rules.significance, len(evidence.features))
        watched = WatchedShare(
            evidence,
            feature.name,
            cast(ShareOf, partial(pooled_new_share, before, levels=feature.levels)),
            usual=None,
            has_moved=partial(has_risen, expected, rules=rules),
            is_beyond_chance=partial(shares_differ, expected, significance=alpha),
        )
        if found := watched.judge(tonight):
            sentence = (
                f"Rare levels that the baseline lacks hold {percent(found.share.value)} of rows, "
                f"where {percent(expected.value)} was expected."
            )
            yield found.problem(AlertKey(Kinds.NEW_LEVELS, feature.name), sentence)
