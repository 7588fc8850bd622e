"""Find whether one segment, or the mix of segments, explains a breach in the whole population."""

from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.causes import Cause, LikelyCause
from psi_jobs.domain.counts import (
    WHOLE,
    Counts,
    FeatureCounts,
    LevelCounts,
    add_feature_counts,
    counts_of,
    is_segment_of,
    rows_in,
)
from psi_jobs.domain.results import Result
from psi_jobs.phrases import listing, moved
from psi_jobs.stats.judge import judge


def cause_among_segments(
    baseline: Baseline, current: Counts, breach: Result, in_breach: list[str], lead: LikelyCause
) -> LikelyCause:
    """Refine the `lead` of a whole-population breach, given which segments are `in_breach`."""
    feature, bins = breach.feature, baseline.features[breach.feature].bins_or_levels

    def breach_vanishes(before: list[FeatureCounts], after: list[FeatureCounts]) -> bool:
        if not (before and after):
            return False
        psi = judge(bins, add_feature_counts(before), add_feature_counts(after), breach.rules).psi
        return psi is not None and psi < min(breach.rules.warning, (breach.verdict.psi or 0) / 2)

    def by_segment(counts: Counts, column: str) -> dict[str, FeatureCounts]:
        found = {s: counts_of(counts, feature, s) for s in counts if is_segment_of(s, column)}
        return {segment: part for segment, part in found.items() if part and rows_in(part)}

    for column in baseline.segments:
        if column == feature:
            continue
        before, after = by_segment(baseline.counts, column), by_segment(current, column)
        culprits = [segment for segment in in_breach if is_segment_of(segment, column)]
        both = [segment for segment in after if segment in before]
        if len(culprits) == 1:
            rest = [segment for segment in both if segment not in culprits]
            if breach_vanishes([before[s] for s in rest], [after[s] for s in rest]):
                return LikelyCause(Cause.ONE_SEGMENT, f"{lead.sentence} Only {culprits[0]} moved.")
        elif not culprits and both:
            remixed = [_scaled(before[s], rows_in(after[s]) / rows_in(before[s])) for s in both]
            if breach_vanishes(remixed, list(after.values())):
                segment, shares = _largest_rise(baseline.counts, current, both)
                detail = f"Each {column} is stable, but {segment} {moved(*shares)} of rows."
                return LikelyCause(Cause.SEGMENT_MIX, f"{lead.sentence} {detail}")
    is_about_shares = lead.cause in (Cause.TAKEOVER, Cause.LEVEL_SHIFT, Cause.RESHAPED)
    if feature in baseline.segments and is_about_shares:
        return lead._replace(cause=Cause.SEGMENT_MIX)
    if not in_breach:
        return lead
    is_everywhere = {s for s in current if s and counts_of(current, feature, s)} <= set(in_breach)
    where = "every segment" if is_everywhere else listing(in_breach, 3)
    return lead._replace(sentence=f"{lead.sentence} Seen in {where}.")


def _largest_rise(
    baseline: Counts, current: Counts, segments: list[str]
) -> tuple[str, tuple[float, float]]:
    shares = {
        s: (baseline[s].rows / baseline[WHOLE].rows, current[s].rows / current[WHOLE].rows)
        for s in segments
    }
    return max(shares.items(), key=lambda item: item[1][1] - item[1][0])


def _scaled(counts: FeatureCounts, factor: float) -> FeatureCounts:
    if isinstance(counts, LevelCounts):
        scaled = {level: round(count * factor) for level, count in counts.counts.items()}
        return LevelCounts(scaled, {}, round(counts.other * factor), round(counts.missing * factor))
    return [round(count * factor) for count in counts]
