"""A day's counts as they are stored, with a small number in place of each level.

A level's fingerprint and name would otherwise be repeated in every segment on every day:

    {"counts": {"b4043b0b8297e379": 990}, "names": {"b4043b0b8297e379": "GB"}, "other": 9, ...}
    {"counts": {"1": 990}, "other": 9, ...}

A level that is named in one place and too rare to be named in another has two numbers. The view
psi_day_counts gives back the first form, to the byte.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from pydantic_core import from_json

from psi_jobs.domain.counts import Counts, FeatureCounts, LevelCounts
from psi_jobs.history import codec
from psi_jobs.history.catalogue import find_entries, unused_numbers
from psi_jobs.history.database import History
from psi_jobs.history.tables import levels


class _LevelRow(NamedTuple):
    baseline_id: int
    number: int
    fingerprint: str
    name: str | None


_Level = tuple[str, str | None]  # a fingerprint, and its name if it has one


def pack_counts(history: History, baseline_id: int, counts: Counts) -> str:
    """Return the JSON to store, and store the levels that are new."""
    used = chain.from_iterable(
        _levels_in(feature)
        for segment in counts.values()
        for feature in segment.features.values()
        if isinstance(feature, LevelCounts)
    )
    numbers = _number_levels(history, baseline_id, dict.fromkeys(used))

    def packed(feature: FeatureCounts) -> Any:
        if not isinstance(feature, LevelCounts):
            return feature
        keys = map(numbers.__getitem__, _levels_in(feature))
        by_number = dict(zip(keys, feature.counts.values(), strict=True))
        return {"counts": by_number, "other": feature.other, "missing": feature.missing}

    return codec.json_text(
        {
            name: {"rows": s.rows, "features": {n: packed(f) for n, f in s.features.items()}}
            for name, s in counts.items()
        }
    )


def unpack_counts(history: History, baseline_id: int, text: str, only: str | None = None) -> Counts:
    segments = from_json(text)
    if only is not None:
        for segment in segments.values():
            segment["features"] = {k: v for k, v in segment["features"].items() if k == only}
    categorical = [
        feature
        for segment in segments.values()
        for feature in segment["features"].values()
        if isinstance(feature, dict)
    ]
    # The same levels recur in many segments, so each run of numbers is looked up once.
    runs = {tuple(feature["counts"]) for feature in categorical}
    used = list(map(int, set().union(*runs)))
    found = find_entries(history, _LevelRow, levels.c.number, baseline_id, used)
    by_number = {str(level.number): level for level in found}
    spelled = {run: _spell(list(map(by_number.__getitem__, run))) for run in runs}
    for feature in categorical:
        fingerprints, names = spelled[tuple(feature["counts"])]
        feature["counts"] = dict(zip(fingerprints, feature["counts"].values(), strict=True))
        feature["names"] = names.copy()
    return codec.counts_from(segments)


def _spell(run: Sequence[_LevelRow]) -> tuple[list[str], dict[str, str]]:
    names = {level.fingerprint: level.name for level in run if level.name is not None}
    return [level.fingerprint for level in run], names


def _levels_in(feature: LevelCounts) -> Iterator[_Level]:
    return zip(feature.counts, map(feature.names.get, feature.counts), strict=True)


def _number_levels(
    history: History, baseline_id: int, used: Collection[_Level]
) -> dict[_Level, str]:
    """Return each level's number, as text because the keys of JSON are text."""
    fingerprints = list({mark for mark, _ in used})
    known = find_entries(history, _LevelRow, levels.c.fingerprint, baseline_id, fingerprints)
    numbers = {(row.fingerprint, row.name): str(row.number) for row in known}
    unknown = [level for level in used if level not in numbers]
    rows = [
        _LevelRow(baseline_id, number, *level)
        for level, number in zip(
            unknown, unused_numbers(history, levels, baseline_id), strict=False
        )
    ]
    history.run_for_each(levels.insert(), [row._asdict() for row in rows])
    return numbers | {(row.fingerprint, row.name): str(row.number) for row in rows}
