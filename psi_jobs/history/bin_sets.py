"""The half of a result's bins that is the same night after night: labels and baseline counts."""

from collections.abc import Sequence
from typing import NamedTuple

from psi_jobs.domain.bin_table import BinTable
from psi_jobs.history import codec
from psi_jobs.history.catalogue import find_entries, unused_numbers
from psi_jobs.history.database import History
from psi_jobs.history.tables import bin_sets

DIGEST_LENGTH = 32


class _Numbered(NamedTuple):
    digest: str
    number: int


def number_bin_sets(
    history: History, baseline_id: int, tables: Sequence[BinTable]
) -> list[int | None]:
    """Return the number of each table's bin set, and store those that are new."""
    digests = [_digest(table) if table.labels else None for table in tables]
    distinct = {digest: table for digest, table in zip(digests, tables, strict=True) if digest}
    numbers = dict(find_entries(history, _Numbered, bin_sets.c.digest, baseline_id, list(distinct)))
    unknown = [digest for digest in distinct if digest not in numbers]
    numbers.update(zip(unknown, unused_numbers(history, bin_sets, baseline_id), strict=False))
    history.insert_columns(
        bin_sets,
        baseline_id=[baseline_id] * len(unknown),
        number=[numbers[digest] for digest in unknown],
        digest=unknown,
        labels=[codec.json_text(distinct[digest].labels) for digest in unknown],
        kinds=[codec.json_text(distinct[digest].kinds) for digest in unknown],
        baseline_counts=[codec.json_text(distinct[digest].baseline_counts) for digest in unknown],
    )
    return [numbers[digest] if digest else None for digest in digests]


def _digest(table: BinTable) -> str:
    return codec.digest((table.labels, table.kinds, table.baseline_counts))[:DIGEST_LENGTH]
