"""Rewrite the results and day counts of format 0001, one measurement or day at a time.

A row that would not read back as it was, because it is damaged or was edited, is left as it is. So
nothing is lost, and `verify` still finds it.
"""

import logging
from itertools import chain

import sqlalchemy as sa
from pydantic_core import from_json

from psi_jobs.domain.bin_table import BinTable, is_same_figure
from psi_jobs.domain.method import Rules
from psi_jobs.history import codec
from psi_jobs.history.bin_sets import number_bin_sets
from psi_jobs.history.damage import UNREADABLE
from psi_jobs.history.database import History, Row
from psi_jobs.history.packed_counts import pack_counts, unpack_counts

log = logging.getLogger(__name__)
PROGRESS_EVERY = 200

_RESULTS = sa.text(
    "SELECT position, empty_bins, epsilon, baseline_rows, current_rows, bin_counts "
    "FROM psi_results WHERE measurement_id = :measurement ORDER BY position"
)
_SET_BINS = sa.text(
    "UPDATE psi_results SET bin_set = :bin_set, bin_counts = :bin_counts "
    "WHERE measurement_id = :measurement AND position = :position"
)
_COUNTS = sa.text("SELECT counts FROM psi_days WHERE id = :day")
_SET_COUNTS = sa.text("UPDATE psi_days SET counts = :counts, is_packed = TRUE WHERE id = :day")


def convert_rows(history: History) -> None:
    for table, convert in (("psi_measurements", _convert_results), ("psi_days", _convert_day)):
        query = f"SELECT id, baseline_id FROM {table} WHERE baseline_id IS NOT NULL ORDER BY id"
        rows = history.rows(sa.text(query))
        for done, row in enumerate(rows, 1):
            convert(history, row.id, row.baseline_id)
            if done % PROGRESS_EVERY == 0:
                log.info("%s: %d of %d converted", table, done, len(rows))


def _convert_results(history: History, measurement_id: int, baseline_id: int) -> None:
    rows = history.rows(_RESULTS.bindparams(measurement=measurement_id))
    tables = {row.position: table for row in rows if (table := _sound_bins(row))}
    numbers = number_bin_sets(history, baseline_id, list(tables.values()))
    changes = [
        {
            "measurement": measurement_id,
            "position": position,
            "bin_set": number,
            "bin_counts": codec.json_text(table.current_counts),
        }
        for (position, table), number in zip(tables.items(), numbers, strict=True)
    ]
    history.run_for_each(_SET_BINS, changes)


def _sound_bins(row: Row) -> BinTable | None:
    """Return a result's bins, if the working that was stored follows from their counts."""
    rules = Rules(empty_bins=row.empty_bins, epsilon=row.epsilon)
    try:
        lines = from_json(row.bin_counts)
        labels, kinds, before, after, *_ = zip(*lines, strict=True)
        table = BinTable(labels, kinds, before, after, rules)
        stored = [figure for line in lines for figure in line[4:]]
        fresh = list(chain(*table.working()))
        is_sound = (sum(before), sum(after)) == (row.baseline_rows, row.current_rows) and (
            stored == fresh
            or all(is_same_figure(*pair) for pair in zip(stored, fresh, strict=True))
        )
    except UNREADABLE:
        return None
    return table if is_sound else None


def _convert_day(history: History, day_id: int, baseline_id: int) -> None:
    text = history.scalar(_COUNTS.bindparams(day=day_id))
    try:
        packed = pack_counts(history, baseline_id, codec.load_counts(text))
        reads_back = codec.json_text(unpack_counts(history, baseline_id, packed)) == text
    except UNREADABLE:
        return
    if reads_back:
        history.run(_SET_COUNTS.bindparams(day=day_id, counts=packed))
