"""Many features' bins as one array, so that thousands of PSIs take one NumPy call.

A series is one feature in one segment. In every array here, the last two axes are the series and
its bins. Empty bins always follow the rule `half_count`.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.bins import Cells, NumericBins
from psi_jobs.domain.counts import WHOLE, Counts, FeatureCounts, LevelCounts, counts_of
from psi_jobs.domain.level_bins import LevelBins
from psi_jobs.domain.method import MIN_LEVEL_SHARE
from psi_jobs.stats.noise import chi2_critical

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Series = tuple[str, str]  # a feature, and a segment
BINS_A_GRID = 4_096  # series × bins, which bounds memory
FEW_LEVELS = 64  # up to this many, it is quicker to keep the rare levels than to find them
MISSING = "missing"  # stands for a fingerprint, which is never this word
_NO_LEVELS = LevelCounts()


class Comparison(NamedTuple):
    """Each series' PSI, which is NaN if a side has no rows, and what its noise bound needs."""

    psi: Array
    inverse_rows: Array  # 1/n + 1/m
    bins: NDArray[np.int64]  # in use

    def bound(self, significance: Array) -> Array:
        """Return each series' noise bound. A significance of 0 turns it off."""
        quantiles = np.zeros(self.psi.shape)
        for alpha in set(significance.tolist()) - {0.0}:
            has_alpha = significance == alpha
            bins = self.bins[..., has_alpha]
            table = np.zeros(bins.max(initial=0) + 1)
            for used in np.bincount(bins.ravel()).nonzero()[0].tolist():
                table[used] = chi2_critical(alpha, used - 1)
            quantiles[..., has_alpha] = table[bins]
        return np.where(np.isnan(self.psi), 0, self.inverse_rows) * quantiles


class Grid(ABC):
    """Turns the counts of some series into an array. Short rows are padded with empty bins."""

    series: Sequence[Series]
    width: int

    def of(self, counts: Counts) -> Array:
        features = defaultdict(dict, {segment: of.features for segment, of in counts.items()})
        return self.array([features[segment].get(feature) for feature, segment in self.series])

    def of_days(self, days: Iterable[Counts]) -> Array:
        return np.array(list(map(self.of, days))).reshape(-1, len(self.series), self.width)

    @abstractmethod
    def array(self, counts: Sequence[FeatureCounts | None]) -> Array:
        """`counts` has an entry for each series."""

    @abstractmethod
    def peaks_to_store(self, position: int, shares: list[float]) -> list[float] | dict[str, float]:
        """Return a share for each bin of one series, in a form that suits any later grid."""

    @abstractmethod
    def stored_peaks(self, position: int, stored: object) -> list[float]:
        """Undo `peaks_to_store`. A bin that can have no peak gets 1, which no share exceeds."""

    def compare(self, before: Array, after: Array) -> Comparison:
        """Apply the formula of `BinTable` to every series."""
        n, m = before.sum(-1, keepdims=True), after.sum(-1, keepdims=True)
        is_used = (before + after) > 0
        with np.errstate(divide="ignore", invalid="ignore"):
            p, q = before / n, after / m
            p, q = (
                np.where(before > 0, p, np.minimum(0.5 / n, q)),
                np.where(after > 0, q, np.minimum(0.5 / m, p)),
            )
            psi = np.where(is_used, (q - p) * np.log(q / p), 0).sum(-1)
            inverse_rows = (1 / n + 1 / m)[..., 0]
        psi[np.isinf(inverse_rows)] = np.nan
        return Comparison(psi, inverse_rows, is_used.sum(-1))


class NumberGrid(Grid):
    """Numeric features, whose cells are added up into their bins."""

    def __init__(self, series: Sequence[Series], bins: Sequence[NumericBins]) -> None:
        self.series, self._bins = series, bins
        self.width = max(found.bin_count for found in bins)
        self._cells = [len(found.bin_of_cell) for found in bins]
        starts = np.repeat(np.arange(len(series)) * self.width, self._cells)
        self._places = starts + np.fromiter(chain(*(b.bin_of_cell for b in bins)), np.int64)

    def array(self, counts: Sequence[FeatureCounts | None]) -> Array:
        cells = [cast(Cells, c) or [0] * n for c, n in zip(counts, self._cells, strict=True)]
        flat = np.fromiter(chain(*cells), np.int64, len(self._places))
        totals = np.bincount(self._places, flat, len(self.series) * self.width)
        return cast(Array, totals).reshape(-1, self.width)

    def peaks_to_store(self, position: int, shares: list[float]) -> list[float]:
        return shares[: self._bins[position].bin_count]

    def stored_peaks(self, position: int, stored: object) -> list[float]:
        peaks = list(cast(Sequence[float], stored))
        return peaks + [1.0] * (self.width - len(peaks))


class LevelGrid(Grid):
    """Categorical features. A row is `other`, `missing`, and then the levels."""

    def __init__(
        self, series: Sequence[Series], levels: Sequence[Sequence[str]], bins: Sequence[LevelBins]
    ) -> None:
        self.series, self._levels = series, levels
        self.width = max(map(len, levels)) + 2
        self._padded = [[*found, *[""] * (self.width - 2 - len(found))] for found in levels]
        self._may_be_pooled = np.array(
            [
                [True, False, *(level not in one.listed_keys for level in padded)]
                for one, padded in zip(bins, self._padded, strict=True)
            ]
        )
        self._min_rows = np.array([[one.min_rows] for one in bins])
        ratios = np.array([one.share_as_ratio for one in bins], float)
        self._part, self._whole = ratios[:, :1], ratios[:, 1:]

    def array(self, counts: Sequence[FeatureCounts | None]) -> Array:
        flat: list[int] = []
        for found, levels in zip(counts, self._padded, strict=True):
            found = cast(LevelCounts, found or _NO_LEVELS)
            flat += found.rows, found.missing
            flat += map(found.counts.get, levels, repeat(0))
        table = np.fromiter(flat, np.int64, len(flat)).reshape(-1, self.width).astype(float)
        table[:, 0] -= table[:, 1:].sum(1)  # all the rows, less those that have a column
        return table

    def peaks_to_store(self, position: int, shares: list[float]) -> dict[str, float]:
        named = zip([MISSING, *self._levels[position]], shares[1:], strict=False)
        return {level: share for level, share in named if share >= MIN_LEVEL_SHARE}

    def stored_peaks(self, position: int, stored: object) -> list[float]:
        if not isinstance(stored, dict):
            return [1.0] * self.width
        peaks = [1.0, *(stored.get(level, 0.0) for level in [MISSING, *self._levels[position]])]
        return peaks + [1.0] * (self.width - len(peaks))

    def compare(self, before: Array, after: Array) -> Comparison:
        """As in a result, a level has a bin only if it is common on one side or the other."""

        def is_rare(counts: Array) -> Mask:
            by_share = counts.sum(-1, keepdims=True) * self._part / self._whole
            return cast(Mask, counts < np.maximum(self._min_rows, by_share))

        is_other = is_rare(before) & is_rare(after) & self._may_be_pooled
        is_other[..., 0] = True

        def pooled(counts: Array) -> Array:
            kept = np.where(is_other, 0, counts)
            kept[..., 0] = np.where(is_other, counts, 0).sum(-1)
            return kept

        return super().compare(pooled(before), pooled(after))


def grids(baseline: Baseline, series: Iterable[Series], seen: Sequence[Counts]) -> Iterator[Grid]:
    """Split the series among grids of similar width. `seen` has the counts that they must hold."""
    levels: dict[str, list[str]] = {}
    alike: dict[tuple[bool, int], list[Series]] = defaultdict(list)
    sizes: dict[str, tuple[bool, int]] = {}
    for one in series:
        if (name := one[0]) not in sizes:
            if not (bins := baseline.features[name].bins):
                levels[name] = _levels_that_matter(baseline, name, seen)
            width = bins.bin_count if bins else len(levels[name]) + 2
            sizes[name] = bins is None, 1 << (max(width, 16) - 1).bit_length()
        alike[sizes[name]].append(one)
    for (has_levels, width), members in alike.items():
        step = max(1, BINS_A_GRID // width)
        for first in range(0, len(members), step):
            part = members[first : first + step]
            if has_levels:
                rules = [baseline.features[name].levels for name, _ in part]
                yield LevelGrid(part, [levels[name] for name, _ in part], rules)
            else:
                yield NumberGrid(
                    part, [cast(NumericBins, baseline.features[n].bins) for n, _ in part]
                )


def _levels_that_matter(baseline: Baseline, feature: str, seen: Sequence[Counts]) -> list[str]:
    """Leave out the levels that are too rare everywhere to have a bin in any sum of counts."""
    seen = [baseline.counts, *seen]
    bins = baseline.features[feature].levels
    part, of_whole = bins.share_as_ratio
    whole = (counts_of(counts, feature, WHOLE) for counts in seen)
    levels = set().union(*(found.counts for found in whole if isinstance(found, LevelCounts)))
    if len(levels) > FEW_LEVELS:
        levels = set(bins.listed_keys)
        for segment in chain.from_iterable(counts.values() for counts in seen):
            if isinstance(found := segment.features.get(feature), LevelCounts):
                least = found.rows * part / of_whole
                levels.update([level for level, rows in found.counts.items() if rows >= least])
    return sorted(levels)
