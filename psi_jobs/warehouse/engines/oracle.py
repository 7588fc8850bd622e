"""Oracle Database."""

from psi_jobs.warehouse.engines.base import Engine


class Oracle(Engine):
    """An Oracle server, read in one read-only transaction."""

    begin = ("SET TRANSACTION READ ONLY",)
    interrupt = "cancel"
    double = "CAST({} AS BINARY_DOUBLE)"
    number = "{}d"
    text = "TO_CHAR({})"
