"""Turn a bins file's counts or shares into whole rows for each of its bins."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from psi_jobs.config.rows import MOST_ROWS, BaselineRows
from psi_jobs.history import codec
from psi_jobs.jobs.baseline.documented.lines import Line, read_lines

_TOTALS = ("", "total", "totals")  # OptBinning leaves that line's bin empty
_IN_THOUSANDS = re.compile(r"[1-9]\d{0,2}([,.' \u00a0\u202f])\d{3}(\1\d{3})*")
_FIGURE = re.compile(r"(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d\d?)?")
_IF_POINT = 'If a point marks thousands, set `decimal: ","`.'
_LEAST_SLACK, _MOST_SLACK = Fraction(1, 10**6), Fraction(3, 100)  # in the sum of the shares


class Entry(NamedTuple):
    """One bin of the file, and the baseline's rows in it."""

    line: Line
    rows: int


Table = dict[str, list[Entry]]  # by the feature's name, in folded case


def read_table(path: Path, settings: BaselineRows) -> Table:
    by_feature: dict[str, list[Line]] = defaultdict(list)
    for line in read_lines(path):
        by_feature[line.feature.casefold()].append(line)
    table = {}
    for name, lines in by_feature.items():
        if name in _TOTALS and not any(line.bin for line in lines):
            continue
        bins = [line for line in lines if line.bin.casefold() not in _TOTALS]
        if not bins:
            raise lines[0].mistake("it names no bin.")
        counts = _counts(bins, _stated_rows(lines, settings), settings)
        if not 0 < sum(counts) <= MOST_ROWS:
            raise bins[0].mistake(f"the counts of {bins[0].feature} add up to {sum(counts):,}.")
        for line in lines:
            if line.bin.casefold() in _TOTALS:
                _check_total(line, bins, sum(counts), settings)
        table[name] = list(map(Entry, bins, counts, strict=True))
    return table


def digest_of(table: Table) -> str:
    """Neither the order of the lines nor the way in which they were saved changes it."""
    lines = [
        (name, entry.line.bin, entry.rows) for name, entries in table.items() for entry in entries
    ]
    return codec.digest(sorted(lines))[:16]


def _stated_rows(lines: Sequence[Line], settings: BaselineRows) -> int | None:
    rows = settings.rows
    for line in (line for line in lines if line.rows):
        if not (stated := _whole(line.rows, settings)):
            raise line.mistake(f"rows is {line.rows!r}, not a whole number above 0. {_IF_POINT}")
        if rows not in (None, stated):
            raise line.mistake(f"rows is {stated:,} here, but {rows:,} elsewhere.")
        rows = stated
    return rows


def _counts(lines: Sequence[Line], rows: int | None, settings: BaselineRows) -> list[int]:
    has_counts = any(line.rows_in_bin for line in lines)
    texts = [line.rows_in_bin if has_counts else line.share for line in lines]
    for line, text in zip(lines, texts, strict=True):
        if text.startswith(("-", "\N{MINUS SIGN}")):
            raise line.mistake(f"{text} is negative.")
        if _figure(text) is None and _whole(text, settings) is None:
            raise line.mistake(f"{text!r} is neither a count nor a share. Write 0 for no rows.")
    wholes = [_whole(text, settings) if has_counts else None for text in texts]
    if None not in wholes:
        counts = [count or 0 for count in wholes]
        if rows in (None, sum(counts)):
            return counts
        if abs(sum(counts) - 100) > 100 * _MOST_SLACK:  # else they are percentages
            total = f"the counts of {lines[0].feature} add up to {sum(counts):,}"
            raise lines[0].mistake(f"{total}, but rows is {rows:,}.")
    if rows is None:
        at = wholes.index(None)
        raise lines[at].mistake(
            f"{texts[at]} is not a count. Shares need `rows`, the size of the baseline, as a "
            f"column or beside `bins`. {_IF_POINT}"
        )
    return _shared_out(lines, _shares(lines, texts), rows)


def _shares(lines: Sequence[Line], texts: Sequence[str]) -> list[Fraction]:
    """Each may be off by half of the last digit that is printed."""
    figures = [_figure(text) or Decimal(0) for text in texts]
    has_signs = any(text.endswith("%") for text in texts)
    whole = 100 if has_signs or sum(figures) > 10 else 1
    last_digit = Fraction(10) ** min(int(figure.as_tuple().exponent) for figure in figures) / whole
    slack = len(figures) * min(last_digit, Fraction(1, 100)) / 2
    total = Fraction(sum(figures)) / whole
    if abs(total - 1) > min(max(slack, _LEAST_SLACK), _MOST_SLACK):
        feature = lines[0].feature
        raise lines[0].mistake(f"the shares of {feature} add up to {float(total) * 100:.6g}%.")
    return [Fraction(figure) / whole / total for figure in figures]


def _shared_out(lines: Sequence[Line], shares: Sequence[Fraction], rows: int) -> list[int]:
    """The rows that rounding down leaves over go to the bins that it cost most."""
    counts = [int(share * rows) for share in shares]
    losers = sorted(range(len(lines)), key=lambda at: (-(shares[at] * rows % 1), lines[at].bin))
    for at in losers[: rows - sum(counts)]:
        counts[at] += 1
    return counts


def _check_total(line: Line, bins: Sequence[Line], rows: int, settings: BaselineRows) -> None:
    """A line that is not the sum may be a bin that has lost its name."""
    if line.rows_in_bin:
        printed = sum(_whole(one.rows_in_bin, settings) or 0 for one in bins)
        is_sum = _whole(line.rows_in_bin, settings) in (rows, printed)
        is_sum |= rows != printed and _figure(line.rows_in_bin) in (1, 100)
    else:
        is_sum = not line.share or round(_figure(line.share) or Decimal(0), 1) in (1, 100)
    if not is_sum:
        raise line.mistake(f"it names no bin, and is not the total of {line.feature} either.")


def _whole(text: str, settings: BaselineRows) -> int | None:
    """Counts have no decimals, so 1,250 has a thousands separator. 1.250 has one only if told."""
    if grouped := _IN_THOUSANDS.fullmatch(text):
        is_in_doubt = grouped[1] == "." and not grouped[2] and settings.decimal != ","
        return None if is_in_doubt else int(text.replace(grouped[1], ""))
    figure = None if text.endswith("%") else _figure(text)
    return int(figure) if figure is not None and figure == int(figure) else None


def _figure(text: str) -> Decimal | None:
    text = text.removesuffix("%").strip()
    return Decimal(text.replace(",", ".")) if _FIGURE.fullmatch(text) else None
