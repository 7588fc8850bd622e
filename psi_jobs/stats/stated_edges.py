"""Find what edges that a person stated keep PSI from seeing.

Fitted edges give a common value a bin to itself. Stated ones may put it in a bin with others.
"""

from collections.abc import Iterator

from psi_jobs.domain.baseline import Baseline
from psi_jobs.domain.bin_table import BinTable
from psi_jobs.domain.bins import Cells, NumericBins
from psi_jobs.domain.counts import Counts, counts_of
from psi_jobs.domain.level_bins import MIN_ROWS
from psi_jobs.domain.method import Rules
from psi_jobs.phrases import number, percent

MASS = 0.1  # of the rows, on one value
CROWDED = 0.9  # of the rows, in one bin
NEARLY_ALL = 0.99
STRAYS_ONE_IN = 1_000


def with_values_apart(bins: NumericBins, baseline: Cells, current: Cells, rules: Rules) -> BinTable:
    """Return the table that there would be if zero and each mass had a bin to themselves."""
    apart = list(_value_cells(bins))

    def totals(cells: Cells) -> list[int]:
        rest = bins.total_by_bin(cells)
        for cell in apart:
            rest[bins.bin_of_cell[cell]] -= cells[cell]
        return [*rest, *(cells[cell] for cell in apart)]

    before, after = totals(baseline), totals(current)
    return BinTable.of_used_bins([""] * len(before), ["range"] * len(before), before, after, rules)


def miss_the_values(bins: NumericBins, baseline: Cells, current: Cells) -> bool:
    """Say whether one range holds all but a few stray rows, so that no edge parts anything."""
    before, after = (bins.total_by_bin(side)[: bins.range_count] for side in (baseline, current))
    fullest = before.index(max(before))
    strays = sum(before) - before[fullest]
    known = (current,) if bins.origin == "documented" else (baseline, current)
    return (
        strays < MIN_ROWS
        and strays * STRAYS_ONE_IN <= sum(before)
        and 2 * before[fullest] >= sum(baseline)  # else missing and special values tell enough
        and after[fullest] >= NEARLY_ALL * sum(after)
        and not all(_is_one_value(bins, fullest, side) for side in known)
    )


def may_hide_zeros(bins: NumericBins, baseline: Cells, current: Cells) -> bool:
    """Say whether zeros on an edge share a crowded bin. A bins file never says how many did."""
    cell = bins.cell_starts.index(0)
    position = bins.bin_of_cell[cell]
    if 0 not in bins.edge_values or position >= bins.range_count:
        return False
    before, after = (bins.total_by_bin(side)[position] for side in (baseline, current))
    is_crowded = before >= CROWDED * sum(baseline) and after >= CROWDED * sum(current)
    return is_crowded and min(current[cell], after - current[cell]) >= MASS * after


def advice_on_edges(baseline: Baseline, recent: Counts | None = None) -> Iterator[tuple[str, str]]:
    """Yield each feature whose stated edges hide much, with the sentences that say so.

    A bins file does not show what lies on an edge, so some `recent` counts stand in for it.
    """
    for name, feature in baseline.features.items():
        bins, cells = feature.bins, counts_of(baseline.counts, name)
        if not bins or bins.origin == "fitted" or not isinstance(cells, list):
            continue
        seen = counts_of(recent or {}, name) if bins.origin == "documented" else cells
        if found := _findings(bins, cells, seen if isinstance(seen, list) else []):
            yield name, f"The edges of {name} can hide a change. {' '.join(found)}"


def _findings(bins: NumericBins, baseline: Cells, seen: Cells) -> list[str]:
    found, totals = [], bins.total_by_bin(baseline)
    fullest = max(range(bins.range_count), key=totals.__getitem__)
    if totals[fullest] >= CROWDED * sum(baseline) and not _is_one_value(bins, fullest, seen):
        share = totals[fullest] / sum(baseline)
        found.append(f"{percent(share)} of the baseline is in the bin {bins.labels[fullest]}.")
    remedy = "Choose edges that split it."
    for cell in _value_cells(bins) if any(seen) else ():
        value, position = bins.cell_starts[cell], bins.bin_of_cell[cell]
        share = seen[cell] / sum(seen)
        if value in bins.edge_values and share >= MASS and not _is_one_value(bins, position, seen):
            found.append(
                f"{percent(share)} of rows are exactly on the edge {number(value, 10)}, and share "
                f"the bin {bins.labels[position]} with other values."
            )
            other_side = "left" if value in bins.upper_ends else "right"
            remedy = f"Set `closed: {other_side}`, or choose other edges."
    if bins.origin == "documented":
        remedy = "Check the file's brackets and edges, or use a baseline that has rows."
    return [*found, remedy] if found else []


def _value_cells(bins: NumericBins) -> Iterator[int]:
    for value in sorted({0.0, *bins.masses} - {*bins.specials}):
        yield bins.cell_starts.index(value)


def _is_one_value(bins: NumericBins, position: int, cells: Cells) -> bool:
    """Say whether a bin's rows nearly all have one value, as those of a flag at rest do."""
    if bins.kinds[position] == "value":
        return True
    inside = {at: rows for at, rows in enumerate(cells) if bins.bin_of_cell[at] == position}
    least = NEARLY_ALL * sum(inside.values())
    return any(rows >= least and bins.holds_one_value(at) for at, rows in inside.items())
