"""How much of a column's values may be stored and shown."""

from collections.abc import Mapping
from enum import StrEnum


class Privacy(StrEnum):
    """What is done with the values of one feature or segment column."""

    SHOWN = "shown"  # the model lists it under `show_values`
    GUARDED = "guarded"  # only a level that itself looks personal is withheld
    WITHHELD = "withheld"  # the column looks like people or accounts


PrivacyByColumn = Mapping[str, Privacy]  # a column that is absent is guarded
