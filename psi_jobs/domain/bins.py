"""The frozen bins of a numeric feature, and the cells that it is counted in.

The warehouse does not count bins. It counts cells, which are the stretches between `cuts`, and a
last cell for missing values. The cuts include the bins' edges, and also each special value, each
cut-off and the ends of the baseline's range. So one scan serves the PSI and every check, and a bin
is a sum of cells.

Every edge and cut belongs to the stretch above it. A bin that is closed on the right, such as
(0, 2], has its edges just above those numbers.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from psi_jobs.phrases import number, with_commas

Cells = list[int]
BinKind = Literal["range", "value", "special", "level", "other", "missing"]
Origin = Literal["fitted", "stated", "documented"]


def just_above(value: float) -> float:
    """Return the next double up. The stretch from `value` to it holds that value alone."""
    return math.nextafter(value, math.inf)


class _EdgeWording(NamedTuple):
    text: str
    is_just_above: bool  # the edge lies just above the value in `text`, as in "> 5" and "≤ 5"


@dataclass(frozen=True)
class NumericBins:
    """A numeric feature's bins: its ranges in order, then each special value, then missing."""

    edges: tuple[float, ...]
    points: tuple[float, ...] = ()  # values with a bin to themselves
    specials: tuple[float, ...] = ()
    span: tuple[float, float] | None = None  # the baseline's least and greatest ordinary values
    cutoffs: tuple[tuple[float, float | None], ...] = ()
    redacted_extremes: tuple[float, ...] = ()  # ends of the span that few rows hold
    upper_ends: tuple[float, ...] = ()  # values that close a bin on the right, under an edge
    rounding: int | None = None  # the decimals that values are rounded to before they are binned
    # A documented baseline knows only its bins' totals. Which cell of a bin has them means nothing.
    origin: Origin = "fitted"
    masses: tuple[float, ...] = ()  # common values inside stated bins, each with a cell
    # Bins that a bins file has as one, by position. The first has their rows, and all one label.
    joined: tuple[tuple[int, ...], ...] = ()

    @property
    def range_count(self) -> int:
        """How many bins the edges make, before the special values and missing."""
        return len(self.edges) + 1

    @property
    def bin_count(self) -> int:
        return self.range_count + len(self.specials) + 1

    def counted_in(self, position: int) -> int:
        return next((group[0] for group in self.joined if position in group), position)

    @cached_property
    def edge_values(self) -> list[float]:
        """The number that each edge stands for. It differs if it belongs to the bin below."""
        under = {just_above(value): value for value in (*self.points, *self.upper_ends)}
        return [edge if edge in self.points else under.get(edge, edge) for edge in self.edges]

    @cached_property
    def cuts(self) -> list[float]:
        cuts = set(self.edges)
        # Zero has a cell because it is what a broken feed most often fills in.
        for value in (0.0, *self.specials, *self.masses):
            cuts |= {value, just_above(value)}
        if self.span:
            cuts |= {self.span[0], just_above(self.span[1])}
        cuts |= {bound for band in self.cutoffs for bound in band if bound is not None}
        return sorted(filter(math.isfinite, cuts))

    @cached_property
    def cell_starts(self) -> list[float]:
        return [-math.inf, *self.cuts]

    @cached_property
    def bin_of_cell(self) -> list[int]:
        special = {value: self.range_count + at for at, value in enumerate(self.specials)}
        positions = [
            *(special.get(start, bisect_right(self.edges, start)) for start in self.cell_starts),
            self.bin_count - 1,
        ]
        return list(map(self.counted_in, positions)) if self.joined else positions

    def holds_one_value(self, cell: int) -> bool:
        return 0 < cell < len(self.cuts) and self.cuts[cell] == just_above(self.cuts[cell - 1])

    def total_by_bin(self, cells: Cells) -> list[int]:
        totals = [0] * self.bin_count
        for position, count in zip(self.bin_of_cell, cells, strict=True):
            totals[position] += count
        return totals

    def rows_between(self, cells: Sequence[int], low: float, high: float | None = None) -> int:
        """Count the rows in [low, high), special values aside. Each bound is a cut or infinite."""
        return sum(
            count
            for start, count in zip(self.cell_starts, cells, strict=False)
            if low <= start and (high is None or start < high) and start not in self.specials
        )

    @cached_property
    def labels(self) -> list[str]:
        ranges = (self.label(position, position) for position in range(self.range_count))
        labels = [*ranges, *(f"{number(value, 7)} (special)" for value in self.specials), "missing"]
        for group in self.joined:
            joint = " or ".join(labels[position] for position in group)
            labels = [joint if at in group else label for at, label in enumerate(labels)]
        return labels

    @cached_property
    def kinds(self) -> list[BinKind]:
        kinds: list[BinKind] = [
            "value" if self._is_point(position) else "range" for position in range(self.range_count)
        ]
        for first, *_ in self.joined:
            if first < self.range_count:
                kinds[first] = "range"
        kinds += ["special"] * len(self.specials)
        return [*kinds, "missing"]

    def label(self, first: int, last: int) -> str:
        """Word the range that the bins from `first` to `last` cover together."""
        if first == last and self._is_point(first):
            return self._edge_wordings[first - 1].text
        low = self._edge_wordings[first - 1] if first else None
        if last == len(self.edges):
            return f"{'>' if low.is_just_above else '≥'} {low.text}" if low else "any value"
        high = self._edge_wordings[last]
        upper = f"{'≤' if high.is_just_above else '<'} {high.text}"
        return f"{'> ' if low.is_just_above else ''}{low.text} to {upper}" if low else upper

    def _is_point(self, position: int) -> bool:
        is_inner = 0 < position < len(self.edges)
        return is_inner and self.edges[position - 1] in self.points

    @cached_property
    def _edge_wordings(self) -> list[_EdgeWording]:
        values = self.edge_values
        # As few digits as still tell the edges apart.
        for digits in range(4, 18):
            words = {value: number(value, digits) for value in values}
            if len(set(words.values())) == len(words):
                break
        if any(abs(value) >= 10_000 for value in values):
            words = {value: with_commas(text) for value, text in words.items()}
        for value in self.redacted_extremes:
            words[value] = "baseline max" if self.span and value == self.span[1] else "baseline min"
        return [
            _EdgeWording(words[value], value != edge)
            for value, edge in zip(values, self.edges, strict=True)
        ]
