"""Make a numeric feature's bins from the lines of a bins file."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from psi_jobs.domain.bins import Cells, NumericBins, just_above
from psi_jobs.domain.method import Binning
from psi_jobs.domain.precision import Precision
from psi_jobs.jobs.baseline.documented.lines import Line
from psi_jobs.jobs.baseline.documented.notation import (
    Interval,
    NumberPart,
    Value,
    Word,
    number_parts,
    number_text,
)
from psi_jobs.jobs.baseline.documented.table import Entry

_IF_ROUNDED = "If the values have a fixed number of decimals, say so with `round`."
Parts = dict[Line, list[NumberPart]]


class InexactCutoff(ValueError):
    """A cut-off that lies inside one of the file's bins."""


class _Stretch(NamedTuple):
    """A part of a bin, as the doubles from `start` up to but not including `end`."""

    start: float
    end: float
    part: Interval | Value
    line: Line


def numeric_bins(
    entries: Sequence[Entry], binning: Binning, decimals: int | None, decimal_mark: str | None
) -> tuple[NumericBins, Cells]:
    """`decimals` is the most that the feature's values can have, if that is known."""
    parts = _with_specials(
        {entry.line: _parts(entry, binning, decimal_mark) for entry in entries}, binning
    )
    stretches = sorted(_stretches(parts), key=lambda one: (one.start, one.end))
    _refuse_gaps_and_overlaps(stretches, decimals)
    edges = sorted({edge for one in stretches for edge in one[:2] if math.isfinite(edge)})
    upper_ends = {end for one in stretches for end in _upper_ends(one.part) if math.isfinite(end)}
    every_part = [part for of_line in parts.values() for part in of_line]
    values = sorted(part for part in every_part if isinstance(part, Value))
    bins = NumericBins(
        tuple(edges),
        points=tuple(one.value for one in values if not one.is_special),
        specials=tuple(one.value for one in values if one.is_special),
        cutoffs=binning.cutoffs,
        upper_ends=tuple(sorted(upper_ends)),
        rounding=binning.rounding,
        origin="documented",
    )
    positions = {line: sorted(_position(bins, part) for part in its) for line, its in parts.items()}
    joined = sorted(tuple(its) for its in positions.values() if len(its) > 1)
    bins = replace(bins, joined=tuple(joined))
    cells = [0] * len(bins.bin_of_cell)
    fullest = max(entries, key=lambda entry: (entry.rows, entry.line.bin))
    for entry in (entry for entry in entries if entry.rows):
        position = positions[entry.line][:1]  # none if every special value has another line
        possible = _possible_cells(bins, position[0], decimals) if position else []
        if not possible:
            raise entry.line.mistake(f"{entry.line.bin} has rows, but no value can lie in it.")
        _refuse_cutoffs_inside(bins, possible, entry.line)
        cells[_cell_for_total(bins, possible, entry is fullest)] = entry.rows
    return bins, cells


def _parts(entry: Entry, binning: Binning, decimal_mark: str | None) -> list[NumberPart]:
    line = entry.line
    parts: list[NumberPart] = []
    try:
        found = number_parts(line.bin, decimal_mark)
    except ValueError as error:
        raise line.mistake(f"in {line.bin}, {error}") from None
    for part in found:
        if part is None or part in (Word.OTHER, Word.RARE):
            raise line.mistake(
                f"{line.feature} is numeric, but {line.bin!r} is not an interval such as "
                "(20, 60], a number, `special` or `missing`."
            )
        if part is Word.SPECIAL and entry.rows and not binning.special_values:
            raise line.mistake(
                f"say which values these are, in `special_values` of {line.feature}."
            )
        if isinstance(part, Interval) and part == (part.low, part.low, True, True):
            part = Value(part.low)
        parts.append(part)
    return parts


def _with_specials(parts: Parts, binning: Binning) -> Parts:
    """Mark the numbers that lie inside an interval as special, and spell out the word `special`."""
    seen: dict[float | Word, Line] = {}
    for line, of_line in parts.items():
        for part in (part for part in of_line if not isinstance(part, Interval)):
            key = part.value if isinstance(part, Value) else part
            if key in seen:
                raise line.mistake(f"{line.bin} repeats line {seen[key].number}.")
            if isinstance(key, float) and Precision(rounding=binning.rounding).written(key) != key:
                raise line.mistake(f"no value is {line.bin} with `round: {binning.rounding}`.")
            seen[key] = line
    intervals = [one for one in _stretches(parts) if isinstance(one.part, Interval)]

    def marked(part: NumberPart) -> list[NumberPart]:
        if part is Word.SPECIAL:
            return [Value(code, True) for code in binning.special_values if code not in seen]
        if isinstance(part, Value) and (
            part.value in binning.special_values
            or any(one.start <= part.value < one.end for one in intervals)
        ):
            return [Value(part.value, True)]
        return [part]

    return {line: [one for part in its for one in marked(part)] for line, its in parts.items()}


def _stretches(parts: Parts) -> Iterator[_Stretch]:
    for line, of_line in parts.items():
        for part in of_line:
            if isinstance(part, Interval):
                start, end = _doubles_in(part)
                if start >= end:
                    raise line.mistake(f"{line.bin} holds no number. Are its ends rounded?")
                yield _Stretch(start, end, part, line)
            elif isinstance(part, Value) and not part.is_special:
                yield _Stretch(part.value, just_above(part.value), part, line)


def _doubles_in(interval: Interval) -> tuple[float, float]:
    low, high, includes_low, includes_high = interval
    return (
        low if includes_low or math.isinf(low) else just_above(low),
        just_above(high) if includes_high and math.isfinite(high) else high,
    )


def _upper_ends(part: Interval | Value) -> Iterator[float]:
    if isinstance(part, Interval):
        if not part.includes_low:
            yield part.low
        if part.includes_high:
            yield part.high


def _refuse_gaps_and_overlaps(stretches: Sequence[_Stretch], decimals: int | None) -> None:
    """Single numbers beyond the intervals, such as codes, need not touch their neighbours."""
    intervals = [at for at, one in enumerate(stretches) if isinstance(one.part, Interval)]
    for lower, upper in pairwise(stretches[intervals[0] : intervals[-1] + 1] if intervals else ()):
        other = f"{lower.line.bin} on line {lower.line.number}"
        if lower[:2] == upper[:2]:
            raise upper.line.mistake(f"{upper.line.bin} repeats line {lower.line.number}.")
        if upper.start < lower.end:
            raise upper.line.mistake(f"{upper.line.bin} overlaps {other}.")
        are_single = isinstance(lower.part, Value) and isinstance(upper.part, Value)
        if not are_single and _holds_a_value(lower.end, upper.start, decimals):
            hint = f" {_IF_ROUNDED}" if decimals is None else ""
            raise upper.line.mistake(f"there is a gap between {other} and {upper.line.bin}.{hint}")


def _holds_a_value(start: float, end: float, decimals: int | None) -> bool:
    if decimals is None or math.isinf(start) or math.isinf(end):
        return start < end
    step = Fraction(10) ** -decimals
    return math.ceil(Fraction(str(start)) / step) * step < Fraction(str(end))


def _position(bins: NumericBins, part: NumberPart) -> int:
    if isinstance(part, Word):
        return bins.bin_count - 1
    start = _doubles_in(part)[0] if isinstance(part, Interval) else part.value
    if isinstance(part, Value) and part.is_special:
        return bins.range_count + bins.specials.index(start)
    return bins.edges.index(start) + 1 if math.isfinite(start) else 0


def _possible_cells(bins: NumericBins, position: int, decimals: int | None) -> list[int]:
    """List the cells of a bin that a row could be in."""
    ends = pairwise([*bins.cell_starts, math.inf])
    can_have_rows = [*(_holds_a_value(start, end, decimals) for start, end in ends), True]
    return [at for at, its in enumerate(bins.bin_of_cell) if its == position and can_have_rows[at]]


def _refuse_cutoffs_inside(bins: NumericBins, cells: Sequence[int], line: Line) -> None:
    marks = [int(at in cells) for at in range(len(bins.bin_of_cell))]
    for low, high in bins.cutoffs:
        if 0 < bins.rows_between(marks, low, high) < len(cells):
            asked = f"at or above {number_text(low)}"
            asked += "" if high is None else f" and under {number_text(high)}"
            raise InexactCutoff(
                f"{line.file} does not say how many rows were {asked}, as only some of {line.bin} "
                f"on line {line.number} are. Choose a value at which a bin starts. {_IF_ROUNDED}"
            )


def _cell_for_total(bins: NumericBins, possible: Sequence[int], is_fullest: bool) -> int:
    """Pick one of a bin's cells to hold its rows, so that no check reads more into them.

    On zero they would pass for a flag at rest. On a value that shares its bin with missing ones,
    they would all pass for a raised flag.
    """
    missing = len(bins.cell_starts)
    if possible[-1] == missing and not is_fullest:
        return missing
    return next((at for at in possible if at != bins.cell_starts.index(0)), possible[0])
