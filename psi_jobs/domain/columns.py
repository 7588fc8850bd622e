"""The types of a warehouse's columns."""

from enum import StrEnum


class ColumnType(StrEnum):
    """What a column holds, as far as monitoring cares. Each value is how messages say it."""

    INTEGER = "integer"
    REAL = "real"
    DOUBLE = "double"
    TEXT = "text"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"
    ZONED = "timestamp with a zone"
    OTHER = "JSON, binary or another type"
    EMPTY = "nothing but NULL"

    @property
    def is_number(self) -> bool:
        return self in (ColumnType.INTEGER, ColumnType.REAL, ColumnType.DOUBLE)

    @property
    def can_be_feature(self) -> bool:
        return self.is_number or self in (ColumnType.TEXT, ColumnType.BOOLEAN, ColumnType.EMPTY)

    def compares_with(self, other: "ColumnType") -> bool:
        """Say whether values of the two types can be counted in the same bins."""
        if self is other or ColumnType.EMPTY in (self, other):
            return True
        return self.is_number and other.is_number
