"""The types of a warehouse's columns, and how text spells a boolean."""

from enum import StrEnum


class ColumnType(StrEnum):
    """What a column holds, as far as monitoring cares. Each value is how messages say it."""

    INTEGER = "integer"
    REAL = "real"
    DOUBLE = "double"
    MONEY = "money"
    DURATION = "duration"  # it is measured in seconds
    TEXT = "text"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"
    ZONED = "timestamp with a zone"
    OTHER = "JSON, binary or another type"
    EMPTY = "nothing but NULL"
    NOT_GRANTED = "values that this login may not read"
    # No warehouse declares these. A baseline's values show them.
    NUMERIC_TEXT = "numbers stored as text"
    FORMATTED_TEXT = "numbers stored as text that cannot be read as they are"
    IDENTIFIER = "numbers that look like accounts or people"

    @property
    def is_number(self) -> bool:
        return self in _NUMBERS

    @property
    def can_be_feature(self) -> bool:
        return self.is_number or self in (ColumnType.TEXT, ColumnType.BOOLEAN, ColumnType.EMPTY)

    def compares_with(self, other: ColumnType) -> bool:
        """Say whether values of the two types can be counted in the same bins."""
        if self is other or ColumnType.EMPTY in (self, other):
            return True
        is_text = {self, other} == {ColumnType.TEXT, ColumnType.NUMERIC_TEXT}
        return is_text or (self.is_number and other.is_number)


_NUMBERS = {
    *(ColumnType.INTEGER, ColumnType.REAL, ColumnType.DOUBLE),
    *(ColumnType.MONEY, ColumnType.DURATION, ColumnType.NUMERIC_TEXT),
}

# The usual spellings of yes and no, in lower case.
TRUTH_BY_SPELLING = {
    **dict.fromkeys(("yes", "y", "true", "t", "1", "1.0"), True),
    **dict.fromkeys(("no", "n", "false", "f", "0", "0.0"), False),
}
