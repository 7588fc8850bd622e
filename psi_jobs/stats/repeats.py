"""How likely counts are to be exactly those of a recent day, if nothing is wrong."""

import math
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from psi_jobs.domain.counts import WHOLE, Counts, FeatureCounts, LevelCounts, are_same, rows_in
from psi_jobs.domain.periods import DAY
from psi_jobs.domain.signals import WEEK_DAYS

LEAST_CHANGES = 2  # with fewer days that changed, nothing is expected
COMPARED_LEVELS = 30
NEGLIGIBLE = 1e-30
SATURDAY = 5
LEAST_COUNTS = 20  # so many counts are all even by chance about once in a million times
LEAST_DISTINCT_COUNTS = 10  # a table that is filled by quota has a few round counts


class Part(NamedTuple):
    """One feature of a segment or, with no `feature`, all of them together."""

    segment: str
    feature: str = ""

    def has_rows(self, counts: Counts) -> bool:
        found = counts.get(self.segment)
        return bool(
            found and (rows_in(found.features.get(self.feature)) if self.feature else found.rows)
        )

    def is_same(self, one: Counts, other: Counts) -> bool:
        if self.segment not in other:
            return False
        ours, theirs = one[self.segment], other[self.segment]
        if self.feature:
            return are_same(ours.features[self.feature], theirs.features.get(self.feature))
        if ours.rows != theirs.rows:
            return False
        shared = ours.features.keys() & theirs.features.keys()
        return all(are_same(ours.features[name], theirs.features[name]) for name in shared)


def nonzero_counts(counts: Counts) -> list[int]:
    features = counts[WHOLE].features.values()
    each = (
        found.counts.values() if isinstance(found, LevelCounts) else found for found in features
    )
    return list(filter(None, chain.from_iterable(each)))


def are_varied(counts: Counts) -> bool:
    """Say whether they are too many, and too unlike each other, to fit a pattern by chance."""
    found = nonzero_counts(counts)
    return len(found) >= LEAST_COUNTS and len(set(found)) >= LEAST_DISTINCT_COUNTS


def repeated_day(part: Part, day: date, days: Mapping[date, Counts]) -> date | None:
    """Return the latest of the seven days before `day` that has the same counts."""
    counts = days[day]
    if not part.has_rows(counts):
        return None
    earlier = (day - back * DAY for back in range(1, WEEK_DAYS + 1))
    return next((one for one in earlier if one in days and part.is_same(counts, days[one])), None)


def learn_chances(part: Part, days: Mapping[date, Counts]) -> list[float]:
    """Return the chance of a repeat on each weekday, from Monday."""
    scored = [day for day in sorted(days) if part.has_rows(days[day])]
    is_repeat = {day: repeated_day(part, day, days) is not None for day in scored[1:]}
    changes = [(days[old], days[new]) for old, new in pairwise(scored) if not is_repeat[new]]
    if len(changes) < LEAST_CHANGES:
        return [1.0] * WEEK_DAYS
    by_chance = WEEK_DAYS * chance_of_a_repeat(part, changes)  # as a day is compared with so many

    def on(weekday: int) -> float:
        seen = [repeats for day, repeats in is_repeat.items() if day.weekday() == weekday]
        # A weekend that was never seen may be one on which the table rests.
        share = sum(seen) / len(seen) if seen else weekday >= SATURDAY
        return float(f"{min(1, max(share, by_chance, NEGLIGIBLE)):.2g}")

    return list(map(on, range(WEEK_DAYS)))


def chance_of_a_repeat(part: Part, changes: Sequence[tuple[Counts, Counts]]) -> float:
    """`changes` has some pairs of one period's counts and the next one's."""
    chance = 1.0
    for feature in [part.feature] if part.feature else changes[0][0][part.segment].features:
        pairs = [[side[part.segment].features.get(feature) for side in pair] for pair in changes]
        chance *= _chance_of_no_change([(old, new) for old, new in pairs if old and new])
        if WEEK_DAYS * chance < NEGLIGIBLE:
            break
    return chance


def _chance_of_no_change(changes: Sequence[tuple[FeatureCounts, FeatureCounts]]) -> float:
    """A count that usually moves by d stays put about once in 1 + 2d days, or less often.

    The count that moves most is left out, because the others may settle it.
    """
    if not changes:
        return 1.0
    first = changes[0][0]
    levels = []
    if isinstance(first, LevelCounts):
        levels = sorted(first.counts, key=first.counts.__getitem__)[-COMPARED_LEVELS:]

    def as_list(counts: FeatureCounts) -> list[int]:
        if isinstance(counts, LevelCounts):
            return [counts.other, counts.missing, *(counts.counts.get(at, 0) for at in levels)]
        return counts

    sides = np.array([list(map(as_list, pair)) for pair in changes])
    moves = np.sort(np.median(np.abs(sides[:, 1] - sides[:, 0]), axis=0))
    return 1 / math.prod((1 + 2 * moves[:-1]).tolist())
