"""Numbers and names as they appear in sentences."""

from collections.abc import Iterable, Sequence
from datetime import date
from decimal import ROUND_DOWN, Decimal


def percent(share: float) -> str:
    value = share * 100
    if 0 < value < 0.01:
        return "under 0.01%"
    if 99.9 < value < 100:
        return "over 99.9%"
    if 10 <= value <= 99 or value == 100:
        return f"{value:.0f}%"
    return f"{value:.3g}%" if value > 99 else f"{value:.2g}%"


def moved(before: float, after: float) -> str:
    """Word a change of share, as in "rose from 2% to 6%"."""
    old, new = percent(before), percent(after)
    for places in (1, 2, 3):
        if old == new:
            old, new = f"{before:.{places}%}", f"{after:.{places}%}"
    return f"{'rose' if after > before else 'fell'} from {old} to {new}"


def psi_text(value: float, places: int = 2) -> str:
    """Cut, not rounded: a stable 0.09999 must not read as the warning threshold."""
    return str(Decimal(repr(value)).quantize(Decimal(1).scaleb(-places), ROUND_DOWN))


def short_day(day: date) -> str:
    return f"{day.day} {day:%b}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float, digits: int = 4) -> str:
    """Write a number with at least `digits` significant digits, and all those before the point."""
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:.0f}"
    return f"{value + 0.0:.{digits}g}"  # adding zero turns -0 into 0


def with_commas(digits: str) -> str:
    """Add thousands separators, if it is a whole number."""
    return f"{int(digits):,}" if digits.lstrip("-").isdecimal() else digits


def listing(names: Sequence[str], most: int = 5) -> str:
    """Join the first few names with commas, and say how many more there are."""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def closest(name: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    from difflib import get_close_matches

    folded = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(name.casefold(), folded, n=1, cutoff=likeness)
    return folded[matches[0]] if matches else None


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or else lists them."""
    choices = list(known)
    match = closest(name, choices)
    return f"Did you mean {match!r}?" if match else f"Choose from: {listing(choices, 30)}."


def one_line(text: str, longest: int | None = None) -> str:
    """Make users' text safe for a terminal or a line of plain text."""
    if not text.isprintable():
        text = "".join(character if character.isprintable() else " " for character in text)
    return f"{text[: longest - 1]}…" if longest and len(text) > longest else text
