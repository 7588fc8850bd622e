"""The JSON inside history's rows. It is a stored format: a change needs a migration."""

from hashlib import sha256
from typing import Any

from pydantic_core import from_json, to_json

from psi_jobs.domain.baseline import Feature
from psi_jobs.domain.bins import NumericBins
from psi_jobs.domain.columns import ColumnType
from psi_jobs.domain.counts import Counts, FeatureCounts, LevelCounts, SegmentCounts
from psi_jobs.domain.level_bins import ListedBin
from psi_jobs.domain.method import Binning
from psi_jobs.domain.precision import Precision

# Each stored key, and the field that it holds.
_NUMERIC_BINS_FIELDS = {
    "edges": "edges",
    "points": "points",
    "specials": "specials",
    "span": "span",
    "cutoffs": "cutoffs",
    "unspoken": "redacted_extremes",
    "upper_ends": "upper_ends",
    "rounding": "rounding",
    "origin": "origin",
    "masses": "masses",
    "joined": "joined",
}


def json_text(value: Any) -> str:
    return to_json(value).decode()


def digest(value: Any) -> str:
    """Return the SHA-256 of the value's JSON."""
    return sha256(to_json(value)).hexdigest()


def load_counts(text: str) -> Counts:
    return counts_from(from_json(text))


def counts_from(parsed: dict[str, Any]) -> Counts:
    return {
        name: SegmentCounts(segment["rows"], features_from(segment["features"]))
        for name, segment in parsed.items()
    }


def features_from(parsed: dict[str, Any]) -> dict[str, FeatureCounts]:
    return {
        feature: LevelCounts(**counts) if isinstance(counts, dict) else counts
        for feature, counts in parsed.items()
    }


def dump_feature(feature: Feature) -> dict[str, Any]:
    return {
        "name": feature.name,
        "type": feature.type.name.lower(),
        "binning": feature.binning._asdict(),
        # The cuts can be derived, but an auditor who reads the counts should not have to.
        "cuts": feature.bins and feature.bins.cuts,
        "bins": feature.bins and _dump_numeric_bins(feature.bins),
        "precision": feature.precision,
        "listed": feature.listed and [one._asdict() for one in feature.listed],
    }


def load_feature(stored: dict[str, Any]) -> Feature:
    binning = Binning(**_frozen(stored["binning"]))
    origin = "stated" if binning.strategy == "custom" else "fitted"
    bins = stored["bins"] and _load_numeric_bins({"origin": origin} | _frozen(stored["bins"]))
    precision = Precision(**stored.get("precision", {}))
    listed = _frozen(stored.get("listed"))
    listed = listed and tuple(ListedBin(**one) for one in listed)
    holds = ColumnType[stored["type"].upper()]
    return Feature(stored["name"], holds, binning, bins, precision, listed)


def _dump_numeric_bins(bins: NumericBins) -> dict[str, Any]:
    return {stored: getattr(bins, name) for stored, name in _NUMERIC_BINS_FIELDS.items()}


def _load_numeric_bins(values: dict[str, Any]) -> NumericBins:
    """Release 1.0 stored only the first six keys."""
    return NumericBins(**{_NUMERIC_BINS_FIELDS[stored]: value for stored, value in values.items()})


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
