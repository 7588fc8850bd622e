"""Notice when someone changes what counts as an alert."""

from collections.abc import Iterator
from typing import Any

from psi_jobs.config.model import Model
from psi_jobs.phrases import listing


def recorded_settings(model: Model) -> dict[str, Any]:
    """Return the settings that each night stores, for the next one to compare with its own."""
    overridden = {name.casefold(): model.rules(name)._asdict() for name in model.overrides}
    usual = model.rules()._asdict()
    return {
        "rules": usual,
        "overrides": {name: rules for name, rules in overridden.items() if rules != usual},
        "exclude": sorted(name.casefold() for name in model.exclude),
        "features": sorted(name.casefold() for name in model.features),
    }


def describe_changes(before: dict[str, Any], after: dict[str, Any]) -> Iterator[str]:
    """Yield a sentence for each difference between two sets of recorded settings."""

    def describe(old: dict[str, Any], new: dict[str, Any]) -> str:
        return ", ".join(
            f"{key} from {old[key]} to {new[key]}" for key in new if old[key] != new[key]
        )

    if text := describe(before["rules"], after["rules"]):
        yield f"Thresholds and rules changed: {text}."
    for name in sorted(before["overrides"].keys() | after["overrides"].keys()):
        old, new = (side["overrides"].get(name, side["rules"]) for side in (before, after))
        if text := describe(old, new):
            yield f"Thresholds and rules of {name} changed: {text}."
    dropped = {*after["exclude"]} - {*before["exclude"]}
    if after["features"]:
        dropped |= {*before["features"]} - {*after["features"]}
        if not before["features"]:
            yield f"Only these features are now monitored: {listing(after['features'], 20)}."
    if dropped:
        yield f"No longer monitored: {listing(sorted(dropped), 20)}."
