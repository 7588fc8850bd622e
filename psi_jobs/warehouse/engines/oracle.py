"""Oracle Database."""

from typing import ClassVar

from psi_jobs.domain.columns import ColumnType
from psi_jobs.warehouse.engines.base import Engine


class Oracle(Engine):
    """An Oracle server, read in one read-only transaction."""

    begin = ("SET TRANSACTION READ ONLY",)
    interrupt = "cancel"
    double = "CAST({} AS BINARY_DOUBLE)"
    double_from: ClassVar[dict[ColumnType, str]] = {
        ColumnType.NUMERIC_TEXT: "CAST({} AS BINARY_DOUBLE DEFAULT NULL ON CONVERSION ERROR)",
    }
    number = "{}d"
    text = "TO_CHAR({})"
