"""Compare numbers at the precision of the coarser of the two columns that hold them.

A REAL holds 0.7 as 0.699999988, and a DECIMAL(9, 6) holds a third as 0.333333. Casting every value
would differ from engine to engine. So each cut is moved instead, to the place where rounding would
carry a value over it. The setting `round` works in the same way, after the columns' own rounding.
"""

import math
import struct
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import accumulate

from psi_jobs.domain.bins import NumericBins, just_above

DOUBLE_DIGITS = 15  # that a double is sure to keep
_LARGEST_SINGLE = 3.4e38
_LARGEST_ROUNDED = 1e300
_HALF = Fraction(1, 2)


@dataclass(frozen=True)
class Precision:
    """How a column rounds. The default is a double's, which is no rounding at all."""

    is_single: bool = False
    decimals: int | None = None
    rounding: int | None = None  # the setting `round`. Halves go away from zero

    def shared_with(self, other: Precision) -> Precision:
        """Return what a baseline and a model's rows are compared at."""
        scales = [one.decimals for one in (self, other) if one.decimals is not None]
        # Two equal scales give equal doubles, unless they have more digits than a double does.
        are_alike = self == other and min(scales, default=0) <= DOUBLE_DIGITS
        decimals = None if are_alike else min(scales, default=None)
        return Precision(self.is_single or other.is_single, decimals)

    def with_rounding(self, rounding: int | None) -> Precision:
        if rounding == self.rounding:
            return self
        # At the same scale, it is the stated rule that decides the halves.
        decimals = None if self.decimals == rounding else self.decimals
        return replace(self, decimals=decimals, rounding=rounding)

    def written(self, value: float) -> float:
        """Return the number that a stored value stands for, such as 0.7 for 0.699999988."""
        if self._rounds(value):
            return float(self._nearest_step(value) * self._step)
        if self.decimals is not None:
            value = round(value, self.decimals)
        if self.is_single and abs(value) < _LARGEST_SINGLE:
            shortest_first = (float(f"{value:.{digits}g}") for digits in range(1, 18))
            value = next(
                short
                for short in shortest_first
                if abs(short) < _LARGEST_SINGLE and _single(short) == _single(value)
            )
        return value + 0.0

    def bounds(self, value: float) -> tuple[float, float]:
        """Return the range, without its upper end, of the doubles that count as this value."""
        if self._rounds(value):
            step = self._nearest_step(value)
            return self._start_of(step), max(self._start_of(step + 1), just_above(value))
        low, high = value, just_above(value)
        if self.decimals is not None:
            value = round(value, self.decimals)
            half = max(10.0**-self.decimals / 2, abs(value) * 10.0**-DOUBLE_DIGITS)
            low, high = min(low, value - half), max(high, value + half)
        if self.is_single and abs(value) < _LARGEST_SINGLE:
            under, over = _halfway_to_the_next_singles(value)
            low, high = min(low, under), max(high, over)
        return (low, high) if math.isfinite(high - low) else (value, just_above(value))

    def thresholds(self, bins: NumericBins) -> list[float]:
        """Return the double that stands for each of the cuts when rows are counted."""
        precision = self.with_rounding(bins.rounding)
        if precision == EXACT:
            return bins.cuts
        values = {0.0, *bins.points, *bins.specials, *bins.masses, *(bins.span or ())}

        def threshold(cut: float) -> float:
            if cut in values:
                return precision.bounds(cut)[0]
            if (under := math.nextafter(cut, -math.inf)) in values:
                return precision.bounds(under)[1]
            # With one decimal, an edge of 0.74 has 0.7 under it and 0.8 over it.
            if under in bins.upper_ends:
                return precision.bounds(under)[precision._to_decimals(under) <= under]
            return precision.bounds(cut)[precision._to_decimals(cut) < cut]

        return list(accumulate(map(threshold, bins.cuts), max))

    def _to_decimals(self, value: float) -> float:
        if self._rounds(value):
            return self.written(value)
        return value if self.decimals is None else round(value, self.decimals)

    def _rounds(self, value: float) -> bool:
        return self.rounding is not None and abs(value) < _LARGEST_ROUNDED

    @property
    def _step(self) -> Fraction:
        return Fraction(10) ** -(self.rounding or 0)

    @property
    def _of_columns(self) -> Precision:
        return Precision(self.is_single, self.decimals)

    def _nearest_step(self, value: float) -> int:
        """Round the number as it is written: the double nearest to 2.675 is a little under it."""
        steps = Fraction(str(self._of_columns.written(value))) / self._step
        size = math.floor(abs(steps) + _HALF)
        return size if steps > 0 else -size

    def _start_of(self, step: int) -> float:
        """Return the least double that rounds to this many steps or more."""
        half = float((step - _HALF) * self._step)
        return self._of_columns.bounds(half)[self._nearest_step(half) < step]


EXACT, SINGLE = Precision(), Precision(is_single=True)


def _single(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


def _halfway_to_the_next_singles(value: float) -> tuple[float, float]:
    size = _single(abs(value))
    (bits,) = struct.unpack("I", struct.pack("f", size))
    smaller, larger = struct.unpack("2f", struct.pack("2I", max(bits - 1, 0), bits + 1))
    over = (size + larger) / 2
    under = (size + smaller) / 2 if bits else -over
    return (under, over) if value >= 0 else (-over, -under)
