"""How a name that someone typed is matched with the name of a column."""

from collections.abc import Collection


def find_name(name: str, names: Collection[str]) -> str | None:
    """Return the exact name, or else the only one that differs from it in letter case alone."""
    if name in names:
        return name
    folded = name.casefold()
    matches = [candidate for candidate in names if candidate.casefold() == folded]
    return matches[0] if len(matches) == 1 else None
