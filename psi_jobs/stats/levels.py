"""The rules for a categorical feature's levels, which keep customers' names out of the counts."""

import math
import re
from collections.abc import Container, Mapping
from hashlib import sha256
from typing import NamedTuple

from psi_jobs.domain.counts import LevelCounts
from psi_jobs.domain.level_bins import USUAL_LEVELS, LevelBins
from psi_jobs.phrases import number

MOST_LEVELS = 10_000  # told apart in one column on one day; the rarer ones count as `other`
LONGEST_LABEL = 120


class AdmittedLevel(NamedTuple):
    """A level that is common enough to be counted under its fingerprint."""

    fingerprint: str
    label: str
    text: str


def fingerprint(level: str) -> str:
    return sha256(level.encode(errors="replace")).hexdigest()[:16]


def level_label(level: str) -> str:
    """Return the level as it is shown: in quotes if it could pass for our own bins, or nothing."""
    text = shortened(level)
    if len(text) > LONGEST_LABEL:
        return text
    ambiguous = text in ("missing", "other", "") or text != text.strip() or text[0] == '"'
    return f'"{text}"' if ambiguous else text


def shortened(level: str) -> str:
    text = level.replace("\0", "\N{SYMBOL FOR NULL}")
    is_long = len(text) > LONGEST_LABEL
    return f"{text[:LONGEST_LABEL]}… {fingerprint(level)[:6]}" if is_long else text


def is_shortened(text: str) -> bool:
    return re.fullmatch(r"… [\da-f]{6}", text[LONGEST_LABEL:]) is not None


def level_of_label(label: str) -> str:
    """Undo `level_label`, but for the shortening."""
    is_quoted = label.startswith('"') and label.endswith('"')
    return label[1:-1] if is_quoted else label


def number_level(value: float) -> str | None:
    """Spell a number that is used as a code in one way, whichever engine printed it."""
    return number(value, 15) if math.isfinite(value) else None


def admitted_levels(
    rows_by_level: Mapping[str | None, int],
    baseline_fingerprints: Container[str],
    levels: LevelBins = USUAL_LEVELS,
) -> list[AdmittedLevel]:
    """List the levels that have reached 10 rows, here or in the baseline, in stored order."""
    fingerprints = {text: fingerprint(text) for text in rows_by_level if text is not None}
    return sorted(
        AdmittedLevel(mark, level_label(text), text)
        for text, mark in fingerprints.items()
        if rows_by_level[text] >= levels.min_rows or mark in baseline_fingerprints
    )


def storable_counts(
    rows_by_level: Mapping[str | None, int],
    rows: int,
    admitted: list[AdmittedLevel],
    levels: LevelBins = USUAL_LEVELS,
) -> LevelCounts:
    """Keep the counts of the admitted levels. The rest of the `rows` are `other` or missing."""
    counts, names, least_to_name = {}, {}, levels.rows_for_a_bin(rows)
    for mark, label, text in admitted:
        if count := rows_by_level.get(text):
            counts[mark] = count
            if count >= least_to_name:
                names[mark] = label
    missing = rows_by_level.get(None, 0)
    return LevelCounts(counts, names, rows - missing - sum(counts.values()), missing)
