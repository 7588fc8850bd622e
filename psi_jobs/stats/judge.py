"""Turn two sets of counts into bins, a PSI and a status."""

from collections.abc import Mapping
from typing import cast

from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.bin_table import BinTable
from psi_jobs.domain.bins import BinKind, Cells, NumericBins
from psi_jobs.domain.counts import (
    WHOLE,
    Counts,
    FeatureCounts,
    LevelCounts,
    counts_of,
    has_segments,
    is_segment_of,
    rows_in,
)
from psi_jobs.domain.level_bins import USUAL_LEVELS, LevelBins
from psi_jobs.domain.method import Rules
from psi_jobs.domain.results import Result, Status, Verdict
from psi_jobs.stats.new_levels import expected_share, has_risen, pooled_new_share
from psi_jobs.stats.noise import adjusted_alpha, noise_bound, shares_differ
from psi_jobs.stats.stated_edges import may_hide_zeros, miss_the_values, with_values_apart

NO_BASELINE = "the baseline has no such rows"
# With all the rows in one such bin, PSI is 0 whatever has happened to the values.
NOTE_FOR_ONLY_BIN = {
    "missing": "every value is missing, in the baseline too",
    "other": "no level is common enough to have a bin",
}
NEARLY_ALL_RARE = 0.99
NEARLY_ALL_POOLED = "nearly every row is in a level too rare to have a bin"
NEW_LEVELS_POOLED = "many rows are in new levels, each too rare to have a bin"
ALL_IN_ONE_BIN = "the stated edges put nearly every row in one bin"
VALUE_HIDDEN = "the share of one value has moved, but the stated edges hide it inside a bin"
ALL_IN_ONE_GROUP = "every row is in one documented group of levels"
ZEROS_UNKNOWN = "one documented bin holds nearly every row, and mixes zeros with other values"
# Each of these notes turns a result that would be stable into an inconclusive one.
BLIND_SPOTS = (
    NEARLY_ALL_POOLED,
    NEW_LEVELS_POOLED,
    ALL_IN_ONE_BIN,
    VALUE_HIDDEN,
    ALL_IN_ONE_GROUP,
    ZEROS_UNKNOWN,
)


def judge_all(baseline: Baseline, current: Counts, rules: Mapping[str, Rules]) -> list[Result]:
    """Give a result for each feature in `rules`, followed by one for each of its segments."""
    # A day that was counted without segments says nothing about them.
    segments = sorted({*baseline.counts, *current} - {WHOLE}) if has_segments(current) else []
    results = []
    for feature, whole_rules in rules.items():
        results.append(judge_feature(baseline, current, feature, WHOLE, whole_rules))
        alpha = adjusted_alpha(whole_rules.significance, len(segments) * len(rules))
        segment_rules = whole_rules._replace(significance=alpha)
        splits_rows = feature in baseline.segments
        results += [
            judge_feature(baseline, current, feature, segment, segment_rules)
            for segment in segments
            if not (splits_rows and is_segment_of(segment, feature))
        ]
    return results


def judge_feature(
    baseline: Baseline, current: Counts, feature: str, segment: str, rules: Rules
) -> Result:
    before = counts_of(baseline.counts, feature, segment)
    after = counts_of(current, feature, segment)
    bins = baseline.features[feature].bins_or_levels
    needs_names = segment and isinstance(bins, LevelBins)
    names = _level_names(feature, current, baseline.counts) if needs_names else None
    return Result(feature, segment, rules, judge(bins, before, after, rules, names))


def _level_names(feature: str, *sides: Counts) -> dict[str, str]:
    """A level that the whole population names has that name in every segment too."""
    names: dict[str, str] = {}
    for side in sides:
        if isinstance(counts := counts_of(side, feature), LevelCounts):
            names |= counts.names
    return names


def judge(
    bins: NumericBins | LevelBins | None,
    baseline: FeatureCounts | None,
    current: FeatureCounts | None,
    rules: Rules,
    names: Mapping[str, str] | None = None,
) -> Verdict:
    """Compare one feature's counts with its baseline's.

    Pass the feature's `bins_or_levels`. None stands for a categorical feature with the default
    settings. `names` has those of its levels that neither side names.
    """
    baseline_rows, current_rows = rows_in(baseline), rows_in(current)
    if not current_rows:
        return Verdict(Status.NO_DATA, baseline_rows=baseline_rows)
    if not baseline_rows:
        return Verdict(Status.INCONCLUSIVE, current_rows=current_rows, note=NO_BASELINE)
    bins = bins or USUAL_LEVELS
    if isinstance(bins, LevelBins):
        before, after = cast(LevelCounts, baseline), cast(LevelCounts, current)
        names = {**(names or {}), **after.names, **before.names}
        table = _level_table(bins, before, after, rules, names)
    else:
        table = _number_table(bins, cast(Cells, baseline), cast(Cells, current), rules)
    psi, used_bins, alpha = table.psi, len(table), rules.significance
    bound = alpha and noise_bound(baseline_rows, current_rows, used_bins, alpha)
    note = NOTE_FOR_ONLY_BIN.get(table.kinds[0]) if used_bins == 1 else None
    status = status_of(psi, bound, note, rules)
    if status is Status.STABLE:
        if isinstance(bins, LevelBins):
            note = _blind_spot(bins, before, after, table, rules)
        elif bins.origin != "fitted":
            note = _hidden_by_edges(bins, cast(Cells, baseline), cast(Cells, current), rules)
        status = Status.INCONCLUSIVE if note else status
    return Verdict(status, psi, bound, baseline_rows, current_rows, note, table)


def _hidden_by_edges(
    bins: NumericBins, baseline: Cells, current: Cells, rules: Rules
) -> str | None:
    """Say why stated edges keep a low PSI from meaning that nothing has changed."""
    if bins.origin == "stated":
        finer, alpha = with_values_apart(bins, baseline, current, rules), rules.significance
        bound = alpha and noise_bound(sum(baseline), sum(current), len(finer), alpha)
        if status_of(finer.psi, bound, None, rules).is_breach:
            return VALUE_HIDDEN
    elif may_hide_zeros(bins, baseline, current):
        return ZEROS_UNKNOWN
    return ALL_IN_ONE_BIN if miss_the_values(bins, baseline, current) else None


def _blind_spot(
    levels: LevelBins, baseline: LevelCounts, current: LevelCounts, table: BinTable, rules: Rules
) -> str | None:
    """Say why a bin of many levels keeps a low PSI from meaning that nothing has changed."""
    if len(table) == 1 and any(
        baseline.counts.get(b.key) for b in levels.listed if not b.is_one_value
    ):
        return ALL_IN_ONE_GROUP
    if "other" not in table.kinds[-2:]:
        return None
    at = table.kinds.index("other")
    sides = table.baseline_counts, table.current_counts
    if all(counts[at] >= NEARLY_ALL_RARE * sum(counts) for counts in sides):
        return NEARLY_ALL_POOLED
    expected, found = expected_share(baseline), pooled_new_share(baseline, current, levels)
    if has_risen(expected, found, rules) and shares_differ(expected, found, rules.significance):
        return NEW_LEVELS_POOLED
    return None


def status_of(psi: float, bound: float | None, note: str | None, rules: Rules) -> Status:
    if psi >= rules.warning and (bound is None or psi > bound):
        return Status.CRITICAL if psi >= rules.critical else Status.WARNING
    if psi >= rules.warning or (bound or 0) >= rules.critical or note:
        return Status.INCONCLUSIVE
    return Status.STABLE


def _number_table(bins: NumericBins, baseline: Cells, current: Cells, rules: Rules) -> BinTable:
    before, after = bins.total_by_bin(baseline), bins.total_by_bin(current)
    if rules.empty_bins != "merge":
        return BinTable.of_used_bins(bins.labels, bins.kinds, before, after, rules)
    ranges = bins.range_count
    groups = _merged_ranges(before[:ranges], after[:ranges])
    labels = [bins.label(g[0], g[-1]) if len(g) > 1 else bins.labels[g[0]] for g in groups]
    labels += bins.labels[ranges:]
    groups += [[position] for position in range(ranges, len(before))]
    return BinTable.of_used_bins(
        labels,
        [bins.kinds[group[0]] if len(group) == 1 else "range" for group in groups],
        [sum(before[position] for position in group) for group in groups],
        [sum(after[position] for position in group) for group in groups],
        rules,
    )


def _merged_ranges(before: list[int], after: list[int]) -> list[list[int]]:
    """Group the bins' positions so that every group has rows on both sides.

    A bin that is empty on one side joins the next one up, or at the top the one below. If that
    would leave a single group, and so hide everything, nothing is merged.
    """
    groups: list[list[int]] = []
    waiting: list[int] = []
    for position in range(len(before)):
        if before[position] or after[position]:
            waiting.append(position)
            if any(before[at] for at in waiting) and any(after[at] for at in waiting):
                groups.append(waiting)
                waiting = []
    if len(groups) < 2:
        return [[position] for position in range(len(before))]
    groups[-1] += waiting
    return groups


def _level_table(
    levels: LevelBins,
    baseline: LevelCounts,
    current: LevelCounts,
    rules: Rules,
    names: Mapping[str, str],
) -> BinTable:
    """Give a bin to each level that is common on either side, the baseline's commonest first."""
    baseline_rows, current_rows = baseline.rows, current.rows
    common = set(levels.listed_keys)
    for side, rows in ((baseline, baseline_rows), (current, current_rows)):
        least = levels.rows_for_a_bin(rows)
        common.update([level for level, count in side.counts.items() if count >= least])
    lines = sorted(
        [
            (
                -baseline.counts.get(level, 0),
                names.get(level) or f"unnamed level {level[:6]}",
                current.counts.get(level, 0),
            )
            for level in common
        ]
    )
    labels = [label for _, label, _ in lines]
    before = [-negated for negated, _, _ in lines]
    after = [count for _, _, count in lines]
    kinds: list[BinKind] = ["level"] * len(lines)
    return BinTable.of_used_bins(
        [*labels, "other", "missing"],
        [*kinds, "other", "missing"],
        [*before, baseline_rows - sum(before) - baseline.missing, baseline.missing],
        [*after, current_rows - sum(after) - current.missing, current.missing],
        rules,
    )
