"""Check that a flag which is rarely raised has not gone quiet. PSI would hardly notice."""

from collections.abc import Iterator

from psi_jobs.checks.evidence import Evidence
from psi_jobs.domain.bins import NumericBins
from psi_jobs.domain.counts import WHOLE, FeatureCounts, LevelCounts, rows_in
from psi_jobs.domain.periods import DAY, Period
from psi_jobs.domain.problems import AlertKey, Kind, Policy, Problem, Scope
from psi_jobs.phrases import moved, plural
from psi_jobs.stats.noise import Share, adjusted_alpha, shares_differ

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


def find_problems(evidence: Evidence) -> Iterator[Problem]:
    for feature, baseline_counts, current_counts in evidence.counted_features():
        resting = _resting_value(baseline_counts)
        if not _is_one_value(feature.bins, resting):
            continue
        before, after = _raised(baseline_counts, resting), _raised(current_counts, resting)
        if not (0 < before.value <= RARE_SHARE and _is_quiet(before, after)):
            continue
        significance = evidence.model.rules(feature.name).significance
        alpha = adjusted_alpha(significance, len(evidence.features))
        # One small night proves little, but a run of quiet ones does.
        if not shares_differ(before, after, alpha):
            earlier = Period.ending(evidence.period.start - DAY, POOLED_DAYS)
            for counts in reversed(
                evidence.observed.days_of(feature.name, WHOLE, earlier).values()
            ):
                day = _raised(counts, resting)
                if not _is_quiet(before, day):
                    break
                after = Share(after.hits + day.hits, after.rows + day.rows)
        expected = before.value * after.rows
        message = (
            f"This rare flag went quiet: it {moved(before.value, after.value)} of rows "
            f"({plural(after.hits, 'row')}, where about {expected:,.0f} were expected)."
        )
        key = AlertKey(Kinds.RARE_FLAG, feature.name)
        yield Problem(key, message, shares_differ(before, after, alpha))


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


def _raised(counts: FeatureCounts, resting: Value | None) -> Share:
    hits = sum(rows for value, rows in _rows_by_value(counts).items() if value != resting)
    return Share(hits, rows_in(counts))


def _is_quiet(baseline: Share, current: Share) -> bool:
    return current.value * QUIET_FACTOR <= baseline.value
