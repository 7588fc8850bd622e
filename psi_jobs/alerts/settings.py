"""Notice when someone changes what counts as an alert."""

from collections.abc import Iterator
from typing import Any

from psi_jobs.config.model import Model
from psi_jobs.phrases import listing

# What was in force on the nights of release 1.0, which had no such settings.
_BEFORE_THEY_WERE_RECORDED: dict[str, Any] = {
    "alert_on": "breach",
    "holidays": [],
    "volume_tolerance": None,
}


def recorded_settings(model: Model) -> dict[str, Any]:
    """Return the settings that each night stores, for the next one to compare with its own."""

    def rules_of(feature: str | None) -> dict[str, Any]:
        alert_on = "breach" if model.alerts_on_breach(feature) else "unusual"
        return model.rules(feature)._asdict() | {"alert_on": alert_on}

    overridden = {name.casefold(): rules_of(name) for name in model.overrides}
    usual = rules_of(None)
    return {
        "rules": usual,
        "overrides": {name: rules for name, rules in overridden.items() if rules != usual},
        "exclude": sorted(name.casefold() for name in model.exclude),
        "features": sorted(name.casefold() for name in model.features),
        "holidays": sorted(model.holidays),
        "volume_tolerance": model.volume_tolerance,
    }


def describe_changes(before: dict[str, Any], after: dict[str, Any]) -> Iterator[str]:
    """Yield a sentence for each difference between two sets of recorded settings."""

    def describe(old: dict[str, Any], new: dict[str, Any]) -> str:
        old = _BEFORE_THEY_WERE_RECORDED | old
        return ", ".join(
            f"{key} from {old[key]} to {new[key]}" for key in new if old[key] != new[key]
        )

    def follows_the_model(key: str, old: dict[str, Any], new: dict[str, Any]) -> bool:
        return (old.get(key), new[key]) == (before["rules"].get(key), after["rules"][key])

    if text := describe(before["rules"], after["rules"]):
        yield f"Thresholds and rules changed: {text}."
    for name in sorted(before["overrides"].keys() | after["overrides"].keys()):
        old, new = (side["overrides"].get(name, side["rules"]) for side in (before, after))
        # What only followed the model's own setting has been said already.
        own = {key: value for key, value in new.items() if not follows_the_model(key, old, new)}
        if text := describe(old, own):
            yield f"Thresholds and rules of {name} changed: {text}."
    if text := describe(before, {key: after[key] for key in ("holidays", "volume_tolerance")}):
        yield f"What counts as usual changed: {text}."
    dropped = {*after["exclude"]} - {*before["exclude"]}
    if after["features"]:
        dropped |= {*before["features"]} - {*after["features"]}
        if not before["features"]:
            yield f"Only these features are now monitored: {listing(after['features'], 20)}."
    if dropped:
        yield f"No longer monitored: {listing(sorted(dropped), 20)}."
