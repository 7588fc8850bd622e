"""Who is asking, and what they may do."""

from typing import NamedTuple


class Visitor(NamedTuple):
    """Someone who has logged in."""

    login: str  # unique, unlike a display name
    may_write: bool
