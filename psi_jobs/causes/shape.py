"""Find a breach's likely cause from the way in which its bins changed."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import cast

from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.bin_table import Bin
from psi_jobs.domain.bins import Cells, NumericBins
from psi_jobs.domain.causes import Cause, LikelyCause
from psi_jobs.domain.counts import Counts, LevelCounts, counts_of
from psi_jobs.domain.method import Rules
from psi_jobs.domain.results import Result, Verdict
from psi_jobs.phrases import listing, moved, percent
from psi_jobs.stats.judge import judge
from psi_jobs.stats.noise import Share, two_bin_psi

# The part of the PSI that some bins must account for, to be given as its cause.
MISSING_PART = 0.5
NEW_VALUE_PART = 0.3
TAKEOVER_PART = 0.7
NEARLY_ALL = 0.9  # of the rows


def cause_from_shape(baseline: Baseline, current: Counts, breach: Result) -> LikelyCause:
    """Return the first cause that fits, in the order that docs/method.md gives."""
    verdict = breach.verdict
    rows = list(verdict.bins)

    def gain(row: Bin) -> float:
        before, after = _shares(verdict, [row])
        return after - before

    def about(row: Bin, cause: Cause) -> LikelyCause:
        return LikelyCause(cause, f"{_subject(row)} {moved(*_shares(verdict, [row]))} of rows.")

    largest = max(rows, key=lambda row: row.contribution)
    for row in rows:
        if row.kind == "missing" and (
            row is largest or _part_of_psi(verdict, [row]) >= MISSING_PART
        ):
            return about(row, Cause.MISSING_SURGE if gain(row) > 0 else Cause.MISSING_DROP)
    new = [row for row in rows if row.kind == "level" and not row.baseline_count]
    if new and _part_of_psi(verdict, new) >= NEW_VALUE_PART:
        names = listing([row.label for row in sorted(new, key=gain, reverse=True)], 3)
        subject = f"New level {names} takes" if len(new) == 1 else f"New levels {names} take"
        share = percent(_shares(verdict, new)[1])
        return LikelyCause(Cause.NEW_LEVEL, f"{subject} {share} of rows.")

    riser = max(rows, key=gain)
    dominates = _part_of_psi(verdict, [riser]) >= TAKEOVER_PART
    # The bin that a special value emptied can contribute more than the special value does.
    if riser.kind == "special" and _part_of_psi(verdict, [riser]) >= NEW_VALUE_PART:
        return about(riser, Cause.TAKEOVER)
    has_two_values = sum(row.kind != "missing" for row in rows) == 2
    is_one_value = riser.kind in ("value", "level") and not _is_group(baseline, breach, riser)
    if dominates and is_one_value and _took_over(*_shares(verdict, [riser]), has_two_values):
        return about(riser, Cause.TAKEOVER)
    if has_two_values and riser.kind == "level":
        return about(riser, Cause.LEVEL_SHIFT)
    if bins := baseline.features[breach.feature].bins:
        before = cast(Cells, counts_of(baseline.counts, breach.feature, breach.segment))
        after = cast(Cells, counts_of(current, breach.feature, breach.segment))
        # A bins file does not say what lay inside its bins.
        may_be_filled_in = dominates and riser.kind == "range" and bins.origin != "documented"
        if may_be_filled_in and (cell := _filled_in_cell(bins, before, after)):
            if bins.cell_starts[cell] != 0:
                return about(riser, Cause.TAKEOVER)
            zeros = before[cell] / verdict.baseline_rows, after[cell] / verdict.current_rows
            return LikelyCause(Cause.TAKEOVER, f"The value 0 {moved(*zeros)} of rows.")
        if shift := _shift(bins, before, after, least_psi=largest.contribution / 2):
            return shift
    return about(largest, Cause.RESHAPED)


def _is_group(baseline: Baseline, breach: Result, row: Bin) -> bool:
    counts = counts_of(baseline.counts, breach.feature)
    listed = baseline.features[breach.feature].listed
    return isinstance(counts, LevelCounts) and any(
        counts.names[one.key] == row.label and not one.is_one_value for one in listed or ()
    )


def _took_over(before: float, after: float, has_two_values: bool) -> bool:
    """Say whether one value's rise in share looks like a default or a stuck feed."""
    if after >= NEARLY_ALL:
        return 1 - after <= (1 - before) / 2
    # Of two values, one always holds half of the rows.
    return not has_two_values and after >= max(0.5, 2 * before)


def _shares(verdict: Verdict, rows: Sequence[Bin]) -> tuple[float, float]:
    return (
        sum(row.baseline_count for row in rows) / verdict.baseline_rows,
        sum(row.current_count for row in rows) / verdict.current_rows,
    )


def _part_of_psi(verdict: Verdict, rows: Sequence[Bin]) -> float:
    """Return the part of the PSI that is left if these bins are one, and all the others another."""
    before = Share(sum(row.baseline_count for row in rows), verdict.baseline_rows)
    after = Share(sum(row.current_count for row in rows), verdict.current_rows)
    every_bin = replace(verdict.bins, rules=Rules())
    return two_bin_psi(before, after) / (every_bin.psi or 1)


def _subject(row: Bin) -> str:
    wording = {
        "missing": "Missing",
        "other": "The share of rare levels",
        "level": f"Level {row.label}",
        "range": f"The share of values {row.label}",
    }
    return wording.get(row.kind, f"The value {row.label}")


def _filled_in_cell(bins: NumericBins, before: Cells, after: Cells) -> int | None:
    """Return the one cell that all the extra rows went to, if it is zero or in the old range."""
    baseline_rows, current_rows = sum(before), sum(after)
    gains = [
        new / current_rows - old / baseline_rows
        for old, new in zip(before[:-1], after[:-1], strict=True)
    ]
    cell = max(range(len(gains)), key=gains.__getitem__)
    start = bins.cell_starts[cell]
    is_alone = gains[cell] >= 0.95 * sum(gain for gain in gains if gain > 0)
    # A shift thins the far bins most. A filled-in value thins all the others alike.
    rest = [[0 if at == cell else n for at, n in enumerate(side)] for side in (before, after)]
    rest_is_even = not judge(bins, rest[0], rest[1], Rules()).status.is_breach
    is_inside = bins.span is not None and bins.span[0] <= start <= bins.span[1]
    return cell if is_alone and rest_is_even and (start == 0 or is_inside) else None


def _shift(bins: NumericBins, before: Cells, after: Cells, least_psi: float) -> LikelyCause | None:
    """Find a shift: the two sides' running shares part mostly in one direction.

    The range that its sentence names must have grown, and must account for `least_psi`.
    """
    ranges = bins.range_count
    old, new = bins.total_by_bin(before)[:ranges], bins.total_by_bin(after)[:ranges]
    old_rows, new_rows = sum(old), sum(new)
    is_in_order = all(first >= ranges for first, *_ in bins.joined)
    if not (old_rows and new_rows and bins.edges and is_in_order):
        return None
    gaps = [
        old_under / old_rows - new_under / new_rows
        for old_under, new_under in zip(accumulate(old[:-1]), accumulate(new[:-1]), strict=True)
    ]
    up, down = max(gaps), -min(gaps)
    if min(up, down) >= max(up, down) / 2:
        return None
    if up > down:
        first, last, cause = gaps.index(up) + 1, ranges - 1, Cause.SHIFT_UP
    else:
        first, last, cause = 0, gaps.index(-down), Cause.SHIFT_DOWN
    was = Share(sum(old[first : last + 1]), sum(before))
    now = Share(sum(new[first : last + 1]), sum(after))
    if now.value <= was.value or two_bin_psi(was, now) < least_psi:
        return None
    label = bins.label(first, last)
    sentence = f"The share of values {label} {moved(was.value, now.value)} of rows."
    return LikelyCause(cause, sentence)
