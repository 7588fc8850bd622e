"""Make a categorical feature's bins from the lines of a bins file."""

from collections.abc import Sequence

from psi_jobs.domain.columns import TRUTH_BY_SPELLING, ColumnType
from psi_jobs.domain.counts import LevelCounts
from psi_jobs.domain.level_bins import ListedBin
from psi_jobs.jobs.baseline.documented.lines import Line
from psi_jobs.jobs.baseline.documented.notation import JOIN, LevelPart, Word, level_parts
from psi_jobs.jobs.baseline.documented.table import Entry
from psi_jobs.screening.withholding import is_stand_in
from psi_jobs.stats.levels import fingerprint, is_shortened, level_label, number_level

NAMED_LEVELS = 5  # in a group's label
_TRUTHS = {text: "true" if is_yes else "false" for text, is_yes in TRUTH_BY_SPELLING.items()}
_KEY_OF_OTHER = fingerprint("\0every other level")


def listed_bins(
    entries: Sequence[Entry], holds: ColumnType
) -> tuple[tuple[ListedBin, ...], LevelCounts]:
    listed, counts = [], LevelCounts()
    seen: dict[LevelPart, Line] = {}
    for line, rows in entries:
        parts = _parts(line, rows, holds, entries)
        for part in parts:
            key = Word.OTHER if part is Word.RARE else part
            if key in seen:
                name = part.value if isinstance(part, Word) else level_label(part)
                raise line.mistake(f"{name} is on line {seen[key].number} too.")
            seen[key] = line
        if parts == [Word.MISSING]:
            counts.missing = rows
        elif parts == [Word.RARE]:
            counts.other = rows
        elif Word.RARE in parts:
            raise line.mistake(f"{Word.RARE.value} cannot share a bin. Write `other`.")
        elif parts:
            listed.append(one := _listed_bin(parts))
            counts.counts[one.key], counts.names[one.key] = rows, _label(one)
    counts.counts = dict(sorted(counts.counts.items()))
    counts.names = dict(sorted(counts.names.items()))
    return tuple(sorted(listed)), counts


def _parts(line: Line, rows: int, holds: ColumnType, entries: Sequence[Entry]) -> list[LevelPart]:
    try:
        parts = level_parts(line.bin, holds.is_number)
    except ValueError as error:
        raise line.mistake(f"in {line.bin}, {error}") from None
    if parts == [Word.SPECIAL]:
        if not rows:
            return []
        # OptBinning lists levels in brackets, and does not say which ones are special.
        if any(entry.line.bin.startswith("[") for entry in entries):
            raise line.mistake("write the special levels in its place, such as ['none' 'n/a'].")
    if Word.SPECIAL in parts:  # a level like any other, in the file's own spelling
        spelling = next(t.strip() for t in line.bin.split(JOIN) if t.strip().lower() == "special")
        parts[parts.index(Word.SPECIAL)] = spelling
    return [part if isinstance(part, Word) else _as_counted(line, part, holds) for part in parts]


def _as_counted(line: Line, level: str, holds: ColumnType) -> str:
    """Spell a number or a truth as the warehouse's are spelt. A stand-in stays as it is."""
    if is_stand_in(level) or not (holds.is_number or holds is ColumnType.BOOLEAN):
        return level
    spelt = _number_level(level) if holds.is_number else _TRUTHS.get(level.casefold())
    if spelt is None:
        raise line.mistake(f"{line.feature} holds {holds} values, and {level!r} is not one.")
    return spelt


def _number_level(text: str) -> str | None:
    try:
        return str(int(text)) if text.lstrip("-").isdecimal() else number_level(float(text))
    except ValueError:
        return None


def _listed_bin(parts: Sequence[LevelPart]) -> ListedBin:
    levels = tuple(sorted(part for part in parts if isinstance(part, str)))
    key = fingerprint(levels[0]) if levels else _KEY_OF_OTHER
    return ListedBin(key, levels, Word.MISSING in parts, Word.OTHER in parts)


def _label(one: ListedBin) -> str:
    names = [
        level if is_shortened(level) else level_label(level) for level in one.levels[:NAMED_LEVELS]
    ]
    if len(one.levels) > NAMED_LEVELS:
        names.append(f"{len(one.levels) - NAMED_LEVELS:,} more")
    if one.takes_the_rest:
        names.append("other")
    if one.takes_missing:
        names.append("missing")
    return " or ".join(names)
