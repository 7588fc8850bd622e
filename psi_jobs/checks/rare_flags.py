"""Check that a flag which is rarely raised has not gone quiet. PSI would hardly notice."""

from collections.abc import Iterator
from functools import partial, reduce
from itertools import takewhile

from psi_jobs.checks.evidence import Evidence
from psi_jobs.checks.shares import ShareOf, WatchedShare, against_the_baseline
from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.bins import NumericBins
from psi_jobs.domain.counts import WHOLE, FeatureCounts, LevelCounts, rows_in
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.domain.problems import AlertKey, Kind, Policy, Problem, Scope
from psi_jobs.phrases import moved, plural
from psi_jobs.stats.noise import Share

RARE_SHARE = 0.10  # a flag is rare if it is raised on no more of the baseline than this
QUIET_FACTOR = 5  # it is quiet once its share has fallen to a fifth
POOLED_DAYS = 17  # the longest run of earlier quiet days that is added to a small period

Value = str | int  # a level's fingerprint, or a cell's position
_OTHER_LEVELS = -1


class Kinds(Kind):
    """The problems that this check finds."""

    RARE_FLAG = (
        "rare_flag",
        Policy(
            "Flag gone quiet",
            Scope.VALUES,
            "Check that the list or feed behind the flag still loads.",
        ),
    )


def watched_shares(feature: Feature, baseline: FeatureCounts) -> dict[str, ShareOf]:
    """Return the share of rows on which the flag is raised, if the feature is a rare flag."""
    resting = _resting_value(baseline)
    if _is_one_value(feature.bins, resting) and 0 < _raised(resting, baseline).value <= RARE_SHARE:
        return {"raised": partial(_raised, resting)}
    return {}


def find_problems(evidence: Evidence) -> Iterator[Problem]:
    flags = against_the_baseline(evidence, watched_shares, _is_quiet, len(evidence.features))
    for _, watched, before, tonight in flags:
        if found := watched.judge(_with_quiet_days_before(evidence, watched, tonight)):
            after, expected = found.share, before.value * found.share.rows
            sentence = (
                f"This rare flag went quiet: it {moved(before.value, after.value)} of rows "
                f"({plural(after.hits, 'row')}, where about {expected:,.0f} were expected)."
            )
            yield found.problem(AlertKey(Kinds.RARE_FLAG, watched.feature), sentence)


def _with_quiet_days_before(evidence: Evidence, watched: WatchedShare, tonight: Share) -> Share:
    """One small night proves little, but a run of quiet ones does."""
    if not watched.has_moved(tonight) or watched.is_beyond_chance(tonight):
        return tonight
    earlier = Period.ending(evidence.period.start - DAY, POOLED_DAYS)
    days = reversed(evidence.observed.days_of(watched.feature, WHOLE, earlier).values())
    return reduce(Share.plus, takewhile(watched.has_moved, map(watched.share_of, days)), tonight)


def _rows_by_value(counts: FeatureCounts) -> dict[Value, int]:
    """Leave out the missing rows."""
    if isinstance(counts, LevelCounts):
        return {_OTHER_LEVELS: counts.other} | dict(counts.counts.items())
    return dict(enumerate(counts[:-1]))


def _resting_value(baseline: FeatureCounts) -> Value | None:
    """Return what the flag holds when it is not raised. None means that it is NULL then."""
    rows = _rows_by_value(baseline)
    if sum(rows.values()) <= RARE_SHARE * rows_in(baseline):
        return None
    return max(rows, key=rows.__getitem__)


def _is_one_value(bins: NumericBins | None, resting: Value | None) -> bool:
    """Say whether the resting value is a single value. A whole range of them is no flag."""
    if bins and isinstance(resting, int):
        return bins.cell_starts[resting] in (0, *bins.points)
    return True


def _raised(resting: Value | None, counts: FeatureCounts) -> Share:
    hits = sum(rows for value, rows in _rows_by_value(counts).items() if value != resting)
    return Share(hits, rows_in(counts))


def _is_quiet(baseline: Share, current: Share) -> bool:
    return current.value * QUIET_FACTOR <= baseline.value
