"""Write a frozen baseline as a bins file."""

import csv
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from psi_jobs.domain.baseline import Baseline, Feature
from psi_jobs.domain.bins import Cells, NumericBins
from psi_jobs.domain.counts import WHOLE, LevelCounts
from psi_jobs.errors import UsageError
from psi_jobs.jobs.baseline.documented.notation import JOIN, Interval, Value, Word, levels_text
from psi_jobs.phrases import listing, plural
from psi_jobs.report.night_csv import as_text
from psi_jobs.stats.levels import level_of_label


def write_bins_file(baseline: Baseline, path: Path) -> Iterator[str]:
    """Write the file, and then yield the sentences that its reader needs."""
    if path.suffix.lower() != ".csv":
        raise UsageError(f"The bins are written as CSV, so end the name of {path.name} in .csv.")
    lines = []
    for name, feature in baseline.features.items():
        counts = baseline.counts[WHOLE].features[name]
        if isinstance(counts, LevelCounts):
            bins = _level_lines(feature, counts)
        else:
            assert feature.bins
            bins = _number_lines(feature.bins, counts)
        lines += [(as_text(name), text, rows) for text, rows in bins]
    try:
        with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the BOM
            csv.writer(file).writerows([("feature", "bin", "count"), *lines])
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}.") from None
    yield f"Wrote the bins of {plural(len(baseline.features), 'feature')} to {path}."
    numeric = {name: one.bins for name, one in baseline.features.items() if one.bins}
    if merged := [name for name, bins in numeric.items() if bins.redacted_extremes]:
        yield (
            "An edge at an extreme that few rows hold is left out, and its two bins are joined, "
            f"so the file may give a lower PSI for: {listing(merged, 20)}."
        )
    if rounded := [name for name, bins in numeric.items() if bins.rounding is not None]:
        yield f"Keep the setting `round` when you use the file, for: {listing(rounded, 20)}."
    if baseline.segments:
        yield "The file has the whole population, and no segments."


def _number_lines(bins: NumericBins, cells: Cells) -> Iterator[tuple[str, int]]:
    totals = bins.total_by_bin(cells)
    parts: dict[int, list[str]] = defaultdict(list)
    rows: dict[int, int] = defaultdict(int)
    others = [*(str(Value(code, True)) for code in bins.specials), Word.MISSING.value]
    own_bins = [(text, [at]) for at, text in enumerate(others, bins.range_count)]
    for text, positions in [*_ranges(bins), *own_bins]:
        counted_in = bins.counted_in(positions[0])
        parts[counted_in].append(text)
        rows[counted_in] += sum(totals[at] for at in positions)
    return ((JOIN.join(parts[at]), rows[at]) for at in parts)


def _ranges(bins: NumericBins) -> Iterator[tuple[str, list[int]]]:
    """Yield each range between the edges that may be shown, and the bins that it covers."""
    first, low, includes_low = 0, -math.inf, False
    edges = zip([*bins.edges, math.inf], [*bins.edge_values, math.inf], strict=True)
    for last, (edge, high) in enumerate(edges):
        if high not in bins.redacted_extremes:
            is_point = first == last and low in bins.points and includes_low
            part = Value(low) if is_point else Interval(low, high, includes_low, high != edge)
            yield str(part), list(range(first, last + 1))
            first, low, includes_low = last + 1, high, high == edge


def _level_lines(feature: Feature, counts: LevelCounts) -> Iterator[tuple[str, int]]:
    """Levels that are too rare to be named in history are not named here either."""
    listed = {one.key: one for one in feature.listed or ()}
    for key, label in sorted(counts.names.items(), key=lambda item: -counts.counts[item[0]]):
        one = listed.get(key)
        levels = list(one.levels) if one else [level_of_label(label)]
        parts = [levels_text(levels, feature.type.is_number)] if levels else []
        if one and one.takes_the_rest:
            parts.append(Word.OTHER.value)
        if one and one.takes_missing:
            parts.append(Word.MISSING.value)
        yield JOIN.join(parts), counts.counts[key]
    if not any(one.takes_the_rest for one in listed.values()):
        named = sum(counts.counts[key] for key in counts.names)
        yield Word.RARE.value, counts.rows - named - counts.missing
    if not any(one.takes_missing for one in listed.values()):
        yield Word.MISSING.value, counts.missing
