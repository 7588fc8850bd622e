"""The kinds of event that make a feature drift."""

from enum import StrEnum
from typing import NamedTuple, Self


class Cause(StrEnum):
    """A likely cause of drift: its stored name, how a report says it, and what to check next."""

    wording: str
    advice: str

    def __new__(cls, name: str, wording: str, advice: str) -> Self:
        cause = str.__new__(cls, name)
        cause._value_, cause.wording, cause.advice = name, wording, advice
        return cause

    MISSING_SURGE = (
        "missing_surge",
        "missing values surged",
        "Check the join or feed that fills this column.",
    )
    MISSING_DROP = (
        "missing_drop",
        "missing values are being filled in",
        "Check for a new default, imputation or data source.",
    )
    NEW_LEVEL = (
        "new_level",
        "a new level",
        "Check for a new product, code list or spelling, and how the model treats it.",
    )
    TAKEOVER = ("takeover", "one value took over", "Check for a default value or a stuck feed.")
    SHIFT_UP = (
        "shift_up",
        "values shifted up",
        "Check units, currency and the calculation; then a real change in behaviour.",
    )
    SHIFT_DOWN = (
        "shift_down",
        "values shifted down",
        "Check units, partial history and the calculation; then a real change in behaviour.",
    )
    LEVEL_SHIFT = (
        "level_shift",
        "rows shifted from one level to the other",
        "Check the rule that sets this column; then a real change in behaviour.",
    )
    SEGMENT_MIX = (
        "segment_mix",
        "the mix of segments changed",
        "Confirm the change in population, and that the model is validated for it.",
    )
    ONE_SEGMENT = (
        "one_segment",
        "one segment changed",
        "Check that segment's source system first.",
    )
    RESHAPED = (
        "reshaped",
        "the distribution changed shape",
        "Compare the bins that moved with recent changes.",
    )


CAUSES_BY_NAME = {str(cause): cause for cause in Cause}


class LikelyCause(NamedTuple):
    """A lead for whoever looks into a breach: its likely cause, and a sentence on what moved."""

    cause: Cause
    sentence: str


class Pace(StrEnum):
    """How quickly a breach came about."""

    SUDDEN = "sudden"
    GRADUAL = "gradual"
    UNKNOWN = ""
